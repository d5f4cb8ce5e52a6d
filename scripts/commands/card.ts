import { readFileSync, statSync } from 'node:fs';
import { readCard } from '../../probes/card/card.ts';
import { resultOf, type Ending } from '../../probes/checks/result.ts';
import { Exchange } from '../../probes/evidence/exchange.ts';
import { Redactor } from '../../probes/evidence/redactor.ts';
import { isObject, type JsonObject } from '../../probes/json.ts';
import { parseJson } from '../../probes/parse-json.ts';
import { LIMITS, megabytes } from '../../probes/limits.ts';
import { messageOf } from '../../probes/outcomes.ts';
import type { ProbeSettings } from '../../probes/settings.ts';
import { SYMBOLS } from '../../reports/phrases.ts';
import { plainText } from '../../reports/text.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { checks } from '../../specs/index.ts';

function readCardFile(file: string): JsonObject {
  try {
    if (statSync(file).size > LIMITS.cardBytes) throw new Error(`it is larger than ${megabytes(LIMITS.cardBytes)}`);
    const text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
    // Where it is not JSON, the parser itself says where it went wrong.
    const card: unknown = parseJson(text) ?? JSON.parse(text);
    if (isObject(card)) return card;
    throw new Error('it holds no JSON object');
  } catch (error) {
    throw new UsageError(`Cannot read ${file} as a JSON card in UTF-8: ${messageOf(error)}`);
  }
}

/** Runs the checks that need nothing but the card's content. */
export async function lintCard(file: string): Promise<number> {
  const exchange = new Exchange('Agent Card', 'anonymous');
  const card = readCard(readCardFile(file), exchange.notes);
  const facts = { card, settings: {} as ProbeSettings };
  const counts = { passed: 0, warned: 0, failed: 0, skipped: 0, untested: 0, errored: 0 };
  for (const check of checks) {
    if (!check.lint || !check[card.form] || check.when?.some(({ gap }) => gap(facts))) continue;
    let ending: Ending = {};
    try {
      await check.lint({ card, exchange });
    } catch (thrown) {
      ending = { thrown };
    }
    const {
      status,
      level,
      section,
      detail = '',
    } = resultOf({ check, version: card.form }, ending, { redactor: new Redactor(), startedAt: 0 });
    counts[status]++;
    if (status !== 'passed')
      console.log(`${SYMBOLS[status]} ${check.name}  ${level} §${section}\n  ${check.rule}\n  ${plainText(detail)}\n`);
  }
  const [verdict, exitCode] = counts.failed ? ['FAIL', 1] : counts.errored ? ['INCONCLUSIVE', 3] : ['PASS', 0];
  const tally = `${counts.passed} passed, ${counts.failed} failed, ${counts.warned} warned`;
  console.log(
    `${verdict}  ${tally}, as a card of A2A ${card.form}. How it is served, and whether it is true, takes a run.`,
  );
  return exitCode;
}

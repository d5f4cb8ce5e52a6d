import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FAULTS } from '../../../fixtures/dummy/faults/index.ts';
import type { Verdict } from '../../../reports/model.ts';
import { plainText } from '../../../reports/text.ts';
import { install, isOnPath } from '../install.ts';
import { CLIENT_RESULTS } from '../results.ts';
import { PYTHON } from '../sdks.ts';
import type { TrialOptions } from '../trial.ts';
import { javascriptClient } from './javascript.ts';
import { isMislabelled, tryFaults, type Outcome } from './labels.ts';
import { withPythonClient } from './python.ts';

const faultsIn = (outcomes: Outcome[]): number => new Set(outcomes.map(({ fault }) => fault)).size;

function linesOf({ fault, binding, version, impact, mishaps }: Outcome): string[] {
  return [
    `${fault} on ${binding} ${version} ${impact ? `is labelled ${impact}` : 'trips none of its checks'}, but:`,
    ...mishaps.map(({ client, job, problem }) => plainText(`  ${client}, ${job}: ${problem}`)),
  ];
}

/** Tries the official clients on the dummy agent's faults whose names hold `part`. */
export async function tryClients(
  part: string,
  { workDir, outputDir, signal }: TrialOptions,
): Promise<{ verdict: Verdict; summary: string }> {
  const copy = join(workDir, PYTHON.name);
  const installed = (await isOnPath(PYTHON.toolchain))
    ? await install(PYTHON, { copy, signal })
    : { error: `Not on the PATH: ${PYTHON.toolchain}.` };
  if ('error' in installed) return { verdict: 'inconclusive', summary: `clients: not run: ${installed.error}` };

  const names = Object.keys(FAULTS).filter((name) => name.includes(part));
  if (names.length === 0) throw new Error(`No fault of the dummy agent has "${part}" in its name.`);
  // The dummy agent's SDK prints every refusal.
  const { error, warn } = console;
  console.error = console.warn = () => undefined;
  const outcomes = await withPythonClient(join(copy, '.venv', 'bin', 'python'), (python) =>
    tryFaults([javascriptClient, python], names, signal),
  ).finally(() => Object.assign(console, { error, warn }));
  writeFileSync(join(outputDir, CLIENT_RESULTS), outcomes.map((outcome) => `${JSON.stringify(outcome)}\n`).join(''));

  const wrong = outcomes.filter(isMislabelled);
  const hurting = outcomes.filter(({ mishaps }) => mishaps.length > 0);
  const tally = `clients: ${faultsIn(hurting)} of ${faultsIn(outcomes)} faults hurt a client, and ${faultsIn(wrong)} of those are mislabelled.`;
  return { verdict: wrong.length > 0 ? 'fail' : 'pass', summary: [tally, ...wrong.flatMap(linesOf)].join('\n') };
}

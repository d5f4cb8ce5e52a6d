import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { clearArtifacts } from '../../reports/artifacts.ts';
import type { Verdict } from '../../reports/model.ts';
import { worstOf } from '../../reports/verdict.ts';
import { CLASSIFICATIONS, type InteropRecord } from './records.ts';
import { SDKS } from './sdks.ts';
import { INSTALL_LOG, type Trial } from './trial.ts';

const RESULTS = 'results.ndjson';
const SUMMARY = 'summary.json';
export const CLIENT_RESULTS = 'clients.ndjson';

export const isUnexplained = ({ classification }: InteropRecord): boolean => classification === 'our-bug-or-regression';

export const whyNotRun = ({ report, records }: Trial): string | undefined =>
  report ? undefined : records.at(-1)?.message;

/** An SDK that could not be installed or started counts for nothing, unless the fault is ours. */
export function verdictOf(trials: Trial[]): Verdict {
  return worstOf(
    trials.flatMap(({ report, records }) => report?.verdict ?? (records.some(isUnexplained) ? 'inconclusive' : [])),
  );
}

/** So that nothing of the last run is taken for this one's. */
export function clearResults(outputDir: string): void {
  mkdirSync(outputDir, { recursive: true });
  for (const { name } of SDKS) clearArtifacts(join(outputDir, name));
  for (const file of [RESULTS, SUMMARY, CLIENT_RESULTS, ...SDKS.map(({ name }) => join(name, INSTALL_LOG))]) {
    rmSync(join(outputDir, file), { force: true });
  }
}

function summaryOf(trial: Trial): object {
  const { sdk, version, report, records } = trial;
  const countOf = (wanted: string): number => records.filter(({ classification }) => classification === wanted).length;
  return {
    sdk: sdk.name,
    package: sdk.package,
    version: version ?? null,
    verdict: report?.verdict ?? 'not run',
    reason: whyNotRun(trial),
    checks: report?.summary,
    classifications: Object.fromEntries(CLASSIFICATIONS.map((name) => [name, countOf(name)])),
  };
}

export function writeResults(outputDir: string, trials: Trial[], verdict: Verdict): void {
  const lines = trials.flatMap(({ sdk, records }) =>
    records.map((record) => `${JSON.stringify({ sdk: sdk.name, ...record })}\n`),
  );
  writeFileSync(join(outputDir, RESULTS), lines.join(''));
  writeFileSync(join(outputDir, SUMMARY), `${JSON.stringify({ verdict, sdks: trials.map(summaryOf) }, null, 2)}\n`);
}

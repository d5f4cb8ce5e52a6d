import type { CheckResult, LostCheck, Report, Status } from './model.ts';
import { countsAgainst } from './verdict.ts';

export type Group<T = CheckResult> = [T, ...T[]];

/** What a reader needs to see of a report, sorted once for every renderer. */
export interface Digest {
  /** Broken rules that fail the run, by check. */
  toFix: Group[];
  /** What would fail the run but for the baseline, by check and reason. */
  accepted: Group[];
  /** Broken rules that do not fail the run, by check. */
  warnings: Group[];
  /** What passed when the baseline was written and was not judged now, by cause. */
  lost: Group<LostCheck>[];
  diagnoses: string[];
  /** Errored results that the diagnoses explain. */
  notRun: CheckResult[];
  /** The other errored results, by detail. */
  errored: Group[];
  /** By detail, which names the setting that would test them. */
  untested: Group[];
}

/** Keeps the order of first appearance. */
export function groupBy<T>(results: T[], keyOf: (result: T) => unknown): Group<T>[] {
  const groups = new Map<string | undefined, Group<T>>();
  for (const result of results) {
    const key = JSON.stringify(keyOf(result));
    const group = groups.get(key);
    if (group) group.push(result);
    else groups.set(key, [result]);
  }
  return [...groups.values()];
}

export function isWaived(result: CheckResult, report: Report): boolean {
  return result.accepted !== undefined && countsAgainst(result, report.fail_on);
}

export function digest(report: Report): Digest {
  const open = (status: Status) => report.checks.filter((each) => each.status === status && !isWaived(each, report));
  const byCheck = (results: CheckResult[]) => groupBy(results, ({ name }) => name);
  const byDetail = (results: CheckResult[]) => groupBy(results, ({ detail }) => detail);
  const isExplained = ({ detail }: CheckResult) => report.diagnoses.length > 0 && detail?.startsWith('Not run:');
  const waived = report.checks.filter((result) => isWaived(result, report));
  const warnings = byCheck(open('warned'));
  const warningsFail = report.fail_on.includes('warned');

  return {
    toFix: [...byCheck(open('failed')), ...(warningsFail ? warnings : [])],
    accepted: groupBy(waived, ({ name, status, accepted }) => [name, status, accepted]),
    warnings: warningsFail ? [] : warnings,
    lost: groupBy(report.lost ?? [], ({ detail }) => detail),
    diagnoses: [...new Set(report.diagnoses)],
    notRun: open('errored').filter(isExplained),
    errored: byDetail(open('errored').filter((result) => !isExplained(result))),
    untested: byDetail(open('untested')),
  };
}

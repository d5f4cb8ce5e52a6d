import { isBroken } from './acceptance.ts';
import type { CheckResult, Finding, LostCheck, Report, Status } from './model.ts';
import { countsAgainst, failsRun } from './verdict.ts';

export type Group<T = CheckResult> = [T, ...T[]];

/** A finding with its results. A report that records no findings has only a title for each. */
export interface Cause extends Partial<Omit<Finding, 'checks'>> {
  title: string;
  /** Those that fail the run come first. */
  results: Group;
}

/** What a reader needs to see of a report, sorted once for every renderer. */
export interface Digest {
  /** Findings that fail the run. */
  toFix: Cause[];
  /** Findings that would fail the run but for the baseline. */
  accepted: Cause[];
  /** Findings that do not fail the run: warnings, and failures below its least impact. */
  noted: Cause[];
  /** Untested results that would fail the run but for the baseline, by reason. */
  acceptedGaps: Group[];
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

const placeOf = (check: Finding['checks'][number]): string =>
  JSON.stringify([check.name, check.binding, check.protocol_version, check.interface]);

/** Every failed or warned result under one cause: that of its finding, or else its check. */
export function causesOf(report: Report): Cause[] {
  const unclaimed = new Map(groupBy(report.checks.filter(isBroken), placeOf).map((same) => [placeOf(same[0]), same]));
  const claim = (place: string): CheckResult[] => {
    const results = unclaimed.get(place) ?? [];
    unclaimed.delete(place);
    return results;
  };
  const recorded = (report.findings ?? []).flatMap(({ checks, ...finding }): Cause[] => {
    const [first, ...others] = checks.map(placeOf).flatMap(claim);
    return first ? [{ ...finding, results: [first, ...others] }] : [];
  });
  const byCheck = groupBy([...unclaimed.values()].flat(), ({ name }) => name).map((results): Cause => ({
    title: results[0].rule ?? results[0].name,
    results,
  }));
  const weightOf = (result: CheckResult) => (failsRun(result, report) ? 2 : Number(isWaived(result, report)));
  const causes = [...recorded, ...byCheck];
  for (const { results } of causes) results.sort((a, b) => weightOf(b) - weightOf(a));
  return causes;
}

export function digest(report: Report): Digest {
  const open = (status: Status) => report.checks.filter((each) => each.status === status && !isWaived(each, report));
  const byDetail = (results: CheckResult[]) => groupBy(results, ({ detail }) => detail);
  const isExplained = ({ detail }: CheckResult) => report.diagnoses.length > 0 && detail?.startsWith('Not run:');
  const waivedGaps = report.checks.filter((result) => result.status === 'untested' && isWaived(result, report));
  const causes = causesOf(report);
  const passing = causes.filter(({ results: [first] }) => !failsRun(first, report));

  return {
    toFix: causes.filter((cause) => !passing.includes(cause)),
    accepted: passing.filter(({ results: [first] }) => isWaived(first, report)),
    noted: passing.filter(({ results: [first] }) => !isWaived(first, report)),
    acceptedGaps: groupBy(waivedGaps, ({ accepted }) => accepted),
    lost: groupBy(report.lost ?? [], ({ detail }) => detail),
    diagnoses: [...new Set(report.diagnoses)],
    notRun: open('errored').filter(isExplained),
    errored: byDetail(open('errored').filter((result) => !isExplained(result))),
    untested: byDetail(open('untested')).sort((a, b) => b.length - a.length),
  };
}

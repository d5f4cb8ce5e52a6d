// What reports change in a baseline. Nothing is dropped on the word of a run that did not look.
import { accept, entriesFor, fullEvidenceFor, isBroken, newCasesOf, nowPasses } from './acceptance.ts';
import type { Baseline, BaselineEntry } from './baseline.ts';
import { updatedRecord, type RecordChange } from './coverage.ts';
import { causesOf } from './digest.ts';
import type { CheckResult, Report } from './model.ts';
import { countsAgainst } from './verdict.ts';

export interface BaselineChanges {
  added: BaselineEntry[];
  /** As they are after the update. */
  kept: BaselineEntry[];
  removed: BaselineEntry[];
  /** The entries that now accept fewer cases or hold for fewer targets, and what each has become. */
  tightened: Map<BaselineEntry, BaselineEntry>;
  records: RecordChange[];
}

const targetsOf = (reports: Report[]): string[] => [...new Set(reports.map(({ target }) => target))];
const reportsOf = (target: string, reports: Report[]): Report[] => reports.filter((each) => each.target === target);

/** The targets that share the file. */
const sharersOf = ({ passed = {} }: Baseline, reports: Report[]): string[] => [
  ...new Set([...Object.keys(passed), ...targetsOf(reports)]),
];

/** The entry without the targets and cases that no longer need it: itself if there are none, nothing if that is all. */
export function stillNeeded(entry: BaselineEntry, baseline: Baseline, reports: Report[]): BaselineEntry | undefined {
  const before = entry.targets ?? sharersOf(baseline, reports);
  const targets = before.filter((target) => !nowPasses(entry, reportsOf(target, reports)));
  if (targets.length === 0) return undefined;
  const narrowed = targets.length < before.length ? { ...entry, targets } : entry;

  const evidence = targets.map((target) => fullEvidenceFor(entry, reportsOf(target, reports)));
  const broken = evidence.flatMap((results) => results?.filter(isBroken) ?? []);
  if (entry.status === 'untested' || evidence.includes(undefined) || broken.some(({ cases }) => !cases?.length)) {
    return narrowed;
  }
  const seen = [...new Set(broken.flatMap(({ cases = [] }) => cases))].sort();
  const cases = entry.cases?.filter((name) => seen.includes(name)) ?? seen;
  if (cases.length === 0) return undefined;
  return cases.length === entry.cases?.length ? narrowed : { ...narrowed, cases };
}

function entryFor({ name, binding, protocol_version, status }: CheckResult, cases: string[]) {
  return {
    check: name,
    ...(binding !== null && { binding }),
    protocol_version,
    // Without its status, an accepted warning or gap would hide a later failure of the same check.
    ...((status === 'warned' || status === 'untested') && { status }),
    ...(cases.length > 0 && { cases }),
  };
}

/** A new case gets an entry of its own, since the reason for the old ones says nothing about it. */
function additions(kept: BaselineEntry[], reports: Report[], reason: string, isShared: boolean): BaselineEntry[] {
  const added = new Map<string, BaselineEntry>();
  for (const { target, checks, fail_on: failOn } of reports) {
    for (const result of checks.filter((each) => countsAgainst(each, failOn))) {
      const entries = entriesFor(result, target, [...kept, ...added.values()]);
      if (accept(entries, result)) continue;
      const entry = entryFor(result, newCasesOf(result, entries));
      const key = JSON.stringify(entry);
      const targets = [...(added.get(key)?.targets ?? []), target];
      added.set(key, { ...entry, ...(isShared && { targets }), reason });
    }
  }
  return [...added.values()];
}

export interface Scope {
  /** Only inherited failures get new entries. */
  inherited?: boolean;
}

/** The report with only the results that an SDK is known to cause. A leak is the owner's to face, whoever caused it. */
export function inheritedOnly(report: Report): Report {
  const inherited = causesOf(report).filter(({ inherited_from: sdk, impact }) => sdk && impact !== 'security');
  return { ...report, checks: inherited.flatMap(({ results }) => results) };
}

export function inheritedReason(reports: Report[]): string {
  const sdks = reports.flatMap(({ findings = [] }) => findings.flatMap(({ inherited_from: sdk }) => sdk ?? []));
  return `Inherited from ${[...new Set(sdks)].join(' or ')}.`;
}

export function changesFor(baseline: Baseline, reports: Report[], reason: string, scope: Scope = {}): BaselineChanges {
  const outcomes = baseline.accepted.map((entry) => [entry, stillNeeded(entry, baseline, reports)] as const);
  const kept = outcomes.flatMap(([, after]) => after ?? []);
  return {
    added: additions(
      kept,
      scope.inherited ? reports.map(inheritedOnly) : reports,
      reason,
      sharersOf(baseline, reports).length > 1,
    ),
    kept,
    removed: outcomes.flatMap(([entry, after]) => (after ? [] : entry)),
    tightened: new Map(outcomes.flatMap(([entry, after]) => (after && after !== entry ? [[entry, after]] : []))),
    records: targetsOf(reports).map((target) => updatedRecord(baseline, target, reportsOf(target, reports))),
  };
}

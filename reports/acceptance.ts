import type { Baseline, BaselineEntry } from './baseline.ts';
import type { CheckResult, Report } from './model.ts';

type Interface = Pick<CheckResult, 'binding' | 'protocol_version'>;

const EXPIRY_NOTE = / ?Its baseline entry expired on \d{4}-\d\d-\d\d\.$/;

/** In UTC, so that a laptop and CI agree. */
export function today(): string {
  return new Date().toISOString().slice(0, 10);
}

export function hasExpired({ expires }: { expires?: string }): boolean {
  return expires !== undefined && expires < today();
}

function isAcceptable({ status }: CheckResult): boolean {
  return status === 'failed' || status === 'warned' || status === 'untested';
}

function spans(entry: Partial<Interface>, where: Interface): boolean {
  return (
    (entry.binding === undefined || entry.binding?.toUpperCase() === where.binding?.toUpperCase()) &&
    (entry.protocol_version === undefined || entry.protocol_version === where.protocol_version)
  );
}

/** Whether the entry is about this result, whatever its status. */
export function names(entry: BaselineEntry, result: CheckResult): boolean {
  return entry.check.toLowerCase() === result.name.toLowerCase() && spans(entry, result);
}

/** Whether the entry accepts this result, or did until it expired. */
export function covers(entry: BaselineEntry, result: CheckResult): boolean {
  return isAcceptable(result) && names(entry, result) && (entry.status ?? result.status) === result.status;
}

/** An entry for several interfaces is still needed while any of them was not seen to pass. */
export function nowPasses(entry: BaselineEntry, reports: Report[]): boolean {
  const results = reports.flatMap(({ checks }) => checks).filter((result) => names(entry, result));
  const judged = results.filter(({ status }) => status !== 'skipped');
  if (judged.length === 0 || judged.some(({ status }) => status !== 'passed')) return false;
  if (results.every(({ binding }) => binding === null)) return true;
  if (entry.binding === undefined && reports.every(({ filter }) => filter.bindings.length > 0)) return false;

  return reports
    .flatMap(({ interfaces }) => interfaces)
    .filter((declared) => spans(entry, declared))
    .every((declared) => results.some((result) => spans(declared, result)));
}

/** Separates what the probe saw from the note that `applyBaseline` adds to it. */
export function splitDetail({ detail = '' }: CheckResult): { seen: string; expiry?: string } {
  return { seen: detail.replace(EXPIRY_NOTE, ''), expiry: EXPIRY_NOTE.exec(detail)?.[0].trim() };
}

/**
 * Sets or clears `accepted`. A baseline replaces what an earlier judgement left on the result; without one, the
 * stored mark stands in for its entry. Only a mark in force is kept, so that scripts can trust its presence.
 */
export function applyBaseline(stored: CheckResult, baseline: Baseline | undefined): CheckResult {
  const { accepted: storedMark, ...result } = stored;
  if (!isAcceptable(result)) return result;

  const { seen, expiry } = splitDetail(result);
  if (baseline && expiry) result.detail = seen;

  const marks = baseline?.accepted.filter((entry) => covers(entry, result)) ?? (storedMark ? [storedMark] : []);
  const mark = marks.find((candidate) => !hasExpired(candidate)) ?? marks[0];
  if (!mark) return result;

  const { reason, expires } = mark;
  if (expires === undefined) return { ...result, accepted: { reason } };
  if (!hasExpired(mark)) return { ...result, accepted: { reason, expires } };
  return { ...result, detail: `${seen} Its baseline entry expired on ${expires}.`.trim() };
}

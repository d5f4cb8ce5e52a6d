import type { Baseline, BaselineEntry } from './baseline.ts';
import type { CheckResult } from './model.ts';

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

/** Whether the entry is about this result, whatever its status. */
export function names(entry: BaselineEntry, result: CheckResult): boolean {
  return (
    entry.check.toLowerCase() === result.name.toLowerCase() &&
    (entry.binding === undefined || entry.binding?.toUpperCase() === result.binding?.toUpperCase()) &&
    (entry.protocol_version === undefined || entry.protocol_version === result.protocol_version)
  );
}

/** Whether the entry accepts this result, or did until it expired. */
export function covers(entry: BaselineEntry, result: CheckResult): boolean {
  return isAcceptable(result) && names(entry, result) && (entry.status ?? result.status) === result.status;
}

/** An entry that names several results is still needed while any of them was not seen to pass. */
export function nowPasses(entry: BaselineEntry, checks: CheckResult[]): boolean {
  const statuses = checks.filter((result) => names(entry, result)).map(({ status }) => status);
  return statuses.includes('passed') && statuses.every((status) => status === 'passed' || status === 'skipped');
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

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

export function isBroken({ status }: CheckResult): boolean {
  return status === 'failed' || status === 'warned';
}

function spans(entry: Partial<Interface>, where: Interface): boolean {
  return (
    (entry.binding === undefined || entry.binding?.toUpperCase() === where.binding?.toUpperCase()) &&
    (entry.protocol_version === undefined || entry.protocol_version === where.protocol_version)
  );
}

export function holdsFor({ targets }: BaselineEntry, target: string): boolean {
  return targets?.includes(target) ?? true;
}

/** Whether the entry is about this result, whatever its status. */
function names(entry: BaselineEntry, result: CheckResult): boolean {
  return entry.check.toLowerCase() === result.name.toLowerCase() && spans(entry, result);
}

/** The results that the entry is about, whatever their status. */
export function resultsFor(entry: BaselineEntry, reports: Report[]): CheckResult[] {
  return reports.flatMap(({ target, checks }) =>
    holdsFor(entry, target) ? checks.filter((result) => names(entry, result)) : [],
  );
}

/** The entries for this result and its status, whatever their cases and dates. */
export function entriesFor(result: CheckResult, target: string, entries: BaselineEntry[]): BaselineEntry[] {
  if (!isBroken(result) && result.status !== 'untested') return [];
  return entries.filter(
    (entry) => holdsFor(entry, target) && names(entry, result) && (entry.status ?? result.status) === result.status,
  );
}

export function newCasesOf({ cases = [] }: CheckResult, entries: BaselineEntry[]): string[] {
  return cases.filter((name) => !entries.some((entry) => entry.cases?.includes(name) ?? true));
}

/** Whether the result's entries, together, accept all that it shows. */
export function accept(entries: BaselineEntry[], result: CheckResult): boolean {
  if (result.cases?.length) return newCasesOf(result, entries).length === 0;
  // A failure that names no cases may be of any.
  return entries.some(({ cases }) => cases === undefined || !isBroken(result));
}

/** The entry's results, if the reports judged all that it is about. Only then do they show what it need not accept. */
export function fullEvidenceFor(entry: BaselineEntry, reports: Report[]): CheckResult[] | undefined {
  const results = resultsFor(entry, reports);
  const judged = results.filter(({ status }) => status !== 'skipped');
  const isOpen = ({ status }: CheckResult) => status === 'untested' || status === 'errored';
  if (judged.every(({ narrowed }) => narrowed) || judged.some(isOpen)) return undefined;
  if (results.every(({ binding }) => binding === null)) return judged;

  const relevant = reports.filter(({ target }) => holdsFor(entry, target));
  if (entry.binding === undefined && relevant.every(({ filter }) => filter.bindings.length > 0)) return undefined;
  const isWhole = relevant
    .flatMap(({ interfaces }) => interfaces)
    .filter((declared) => spans(entry, declared))
    .every((declared) => results.some((result) => spans(declared, result)));
  return isWhole ? judged : undefined;
}

/** An entry for several interfaces is still needed while any of them was not seen to pass. */
export function nowPasses(entry: BaselineEntry, reports: Report[]): boolean {
  return fullEvidenceFor(entry, reports)?.every(({ status }) => status === 'passed') ?? false;
}

/** Separates what the probe saw from the note that `applyBaseline` adds to it. */
export function splitDetail({ detail = '' }: CheckResult): { seen: string; expiry?: string } {
  return { seen: detail.replace(EXPIRY_NOTE, ''), expiry: EXPIRY_NOTE.exec(detail)?.[0].trim() };
}

/**
 * Sets or clears `accepted`. A baseline replaces what an earlier judgement left on the result; without one, the
 * stored mark stands in for its entry. Only a mark in force is kept, so that scripts can trust its presence.
 */
export function applyBaseline(stored: CheckResult, target: string, baseline: Baseline | undefined): CheckResult {
  const { accepted: storedMark, ...result } = stored;
  const { seen, expiry } = splitDetail(result);
  if (baseline) delete result.new_cases;
  if (baseline && expiry) result.detail = seen;

  const standIn = storedMark ? [{ check: result.name, ...storedMark }] : [];
  const entries = entriesFor(result, target, baseline?.accepted ?? standIn);
  if (entries.length === 0) return result;
  if (!accept(entries, result)) return { ...result, new_cases: newCasesOf(result, entries) };

  // Drops each entry that the rest can do without, from the first to expire, so what is left holds the longest.
  const lastDay = ({ expires }: BaselineEntry) => expires ?? '9999';
  let needed = entries.toReversed().sort((a, b) => lastDay(a).localeCompare(lastDay(b)));
  for (const entry of needed) {
    const rest = needed.filter((other) => other !== entry);
    if (accept(rest, result)) needed = rest;
  }
  const reason = [...new Set(needed.map((entry) => entry.reason))].join(' / ');
  const expires = needed[0]?.expires;
  if (expires === undefined) return { ...result, accepted: { reason } };
  if (!hasExpired({ expires })) return { ...result, accepted: { reason, expires } };
  return { ...result, detail: `${seen} Its baseline entry expired on ${expires}.`.trim() };
}

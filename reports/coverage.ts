// The baseline's record of what passed, and what a later run no longer judges of it.
import type { Baseline, PassedChecks } from './baseline.ts';
import type { CheckResult, LostCheck, Report } from './model.ts';
import { areaOf, matches } from './patterns.ts';

type Place = Pick<CheckResult, 'name' | 'binding' | 'protocol_version'>;
type Run = Pick<Report, 'target' | 'checks' | 'diagnoses' | 'filter' | 'agent' | 'interfaces'>;

/** Stands in for the interface of a check that has none, such as a check of the card. */
const ONCE = 'once';

const interfaceKey = ({ binding, protocol_version: version }: Omit<Place, 'name'>): string =>
  binding === null ? ONCE : `${binding.toUpperCase()} ${version}`;
const keyOf = (place: Place): string => `${place.name} ${interfaceKey(place)}`;

export function recordOf({ passed = {} }: Baseline, target: string): PassedChecks | undefined {
  return Object.hasOwn(passed, target) ? passed[target] : undefined;
}

function expand(record: PassedChecks = {}): Place[] {
  return Object.entries(record).flatMap(([interfaces, areas]) =>
    interfaces.split(',').flatMap((each) => {
      const [binding = '', protocol_version = ''] = each.trim().toUpperCase().split(/\s+/);
      const where = { binding: binding === ONCE.toUpperCase() ? null : binding, protocol_version };
      return Object.entries(areas).flatMap(([area, names]) =>
        names.map((name) => ({ name: `${area}.${name}`.toLowerCase(), ...where })),
      );
    }),
  );
}

/** Names each check once, under the interfaces on which it passed. Sorted, so that a change makes a small diff. */
function condense(places: Place[]): PassedChecks {
  const interfacesByName = new Map<string, string[]>();
  for (const place of places) {
    interfacesByName.set(place.name, [...(interfacesByName.get(place.name) ?? []), interfaceKey(place)]);
  }
  const rows = [...interfacesByName].map(([name, interfaces]) => `${interfaces.sort().join(', ')}\n${name}`);
  const record: PassedChecks = {};
  for (const [interfaces = '', name = ''] of rows.sort().map((row) => row.split('\n'))) {
    const area = areaOf({ name });
    ((record[interfaces] ??= {})[area] ??= []).push(name.slice(area.length + 1));
  }
  return record;
}

function lostOf(places: Place[], run: Run): LostCheck[] {
  // A run that went wrong lacks results for reasons of its own, and is red already.
  if (run.diagnoses.length > 0) return [];
  const results = new Map(run.checks.map((result) => [keyOf(result), result]));
  const offered = new Set([ONCE, ...[...run.interfaces, ...run.checks].map(interfaceKey)]);
  const { only, bindings } = run.filter;
  const isSelected = (place: Place): boolean =>
    (only.length === 0 || only.some((pattern) => matches(pattern, place))) &&
    (bindings.length === 0 || bindings.includes(place.binding ?? ''));

  return places.flatMap((place) => {
    const result = results.get(keyOf(place));
    if (result) {
      const { status, narrowed, accepted, protocol_version, detail = '' } = result;
      const isLost = (status === 'skipped' || status === 'untested') && !narrowed && !accepted;
      return isLost ? { ...place, protocol_version, detail: `Now ${status}. ${detail}`.trim() } : [];
    }
    // On an interface that is still there, a check has no result only if it was left out or this tool dropped it.
    const isGone = run.agent !== null && !offered.has(interfaceKey(place)) && isSelected(place);
    return isGone ? { ...place, detail: `The card no longer declares ${interfaceKey(place)}.` } : [];
  });
}

/** The checks that passed when the baseline was written, and that this run did not judge. */
export function lostChecks(baseline: Baseline, run: Run): LostCheck[] {
  return lostOf(expand(recordOf(baseline, run.target)), run);
}

export interface RecordChange {
  target: string;
  record: PassedChecks;
  size: number;
  gained: number;
  dropped: number;
}

/** One target's record after these reports of it. What they say nothing about stays. */
export function updatedRecord(baseline: Baseline, target: string, reports: Report[]): RecordChange {
  const before = new Map(expand(recordOf(baseline, target)).map((place) => [keyOf(place), place]));
  const results = reports.flatMap(({ checks }) => checks);
  const after = new Map<string, Place>(before);
  for (const result of results) if (result.status === 'passed' && !result.narrowed) after.set(keyOf(result), result);

  const broken = results.filter(({ status }) => status === 'failed' || status === 'warned');
  const lost = reports.flatMap((report) => lostOf([...after.values()], report));
  for (const place of [...broken, ...lost]) after.delete(keyOf(place));

  const gained = [...after.keys()].filter((key) => !before.has(key)).length;
  const dropped = before.size + gained - after.size;
  return { target, record: condense([...after.values()]), size: after.size, gained, dropped };
}

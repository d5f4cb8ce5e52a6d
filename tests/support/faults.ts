import { modifiersNamed } from '../../fixtures/dummy/named.ts';
import { withFindings } from '../../specs/findings/index.ts';
import { checks } from '../../specs/index.ts';
import { keyOf, linesOf, probeDummy } from './probing.ts';

/** Every place where a check has a rule, as the key of its result. The catalog is the same in either version. */
export const placesOf = (check) => {
  const versions = check.name.startsWith('catalog.') ? ['1.0'] : ['1.0', '0.3'];
  return (check.kinds.length > 0 ? check.kinds : versions.map((version) => ({ binding: null, version })))
    .filter(
      ({ binding, version }) => check[version] && (version === '1.0' || binding === null || binding === 'JSONRPC'),
    )
    .map(({ binding, version }) => ({ binding, version, key: `${check.name} ${binding ?? '-'} ${version}` }));
};

export const trippedBy = ({ trips, on, versions }) =>
  checks
    .filter(({ name }) => trips.includes(name))
    .flatMap(placesOf)
    .filter(({ binding, version }) => (on?.includes(binding) ?? true) && (versions?.includes(version) ?? true));

/** Makes a full run on an agent that has this one interface, and what else the fault's checks need. */
async function runOn({ binding, version }, name: string, fault) {
  const spans = checks.some((check) => fault.trips.includes(check.name) && check.spansBindings);
  const bindings = binding === null || spans ? [...new Set(['JSONRPC', 'HTTP+JSON', binding ?? 'JSONRPC'])] : [binding];
  return probeDummy([{ config: { bindings } }, ...modifiersNamed(version === '0.3' ? ['only-0.3'] : [], [name])], {
    // What is held back for longer than the grace period is missing, which is another fault.
    ...(name.endsWith('-buffered') && { graceMs: 5000 }),
    requireVersion: version,
    requireBindings: fault.trips.includes('card.advertises-required-bindings') ? ['JSONRPC', 'HTTP+JSON'] : [],
  });
}

/** Holds that a full run trips the fault's checks, as one finding: on one interface, which goes round, or with ALL_INTERFACES=1 on each. */
export async function expectTripped(expect, name: string, fault, turn: number) {
  const places = trippedBy(fault);
  const interfaces = [...new Map(places.map((place) => [`${place.binding} ${place.version}`, place])).values()];
  expect(interfaces).not.toEqual([]);
  const runs = [];
  for (const where of process.env.ALL_INTERFACES ? interfaces : [interfaces[turn % interfaces.length]]) {
    const run = await runOn(where, name, fault);
    const due = places.filter(({ binding, version }) => binding === where.binding && version === where.version);
    const results = run.checks.filter((result) => due.some(({ key }) => key === keyOf(result)));
    expect(linesOf({ checks: results }, 'passed', 'skipped', 'untested', 'errored')).toEqual([]);
    expect(results).toHaveLength(due.length);
    expect(withFindings(run.checks).findings, linesOf(run, 'failed', 'warned').join('\n')).toHaveLength(
      fault.findings ?? 1,
    );
    runs.push(run);
  }
  return runs;
}

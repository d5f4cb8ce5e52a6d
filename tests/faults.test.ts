import { RequestMalformedError } from '@a2a-js/sdk/errors';
import { describe, expect, test } from 'vitest';
import { before, SENDS } from '../fixtures/dummy/edits.ts';
import { FAULTS } from '../fixtures/dummy/faults/index.ts';
import { modifiersNamed } from '../fixtures/dummy/named.ts';
import { checks } from '../specs/index.ts';
import { keyOf, linesOf, probeDummy } from './support/probing.ts';

/** Every place where a check has a rule, as the key of its result. The catalog is the same in either version. */
const placesOf = (check) => {
  const once = ['1.0', ...(check.name.startsWith('catalog.') ? [] : ['0.3'])].map((version) => ({
    binding: null,
    version,
  }));
  return (check.kinds.length > 0 ? check.kinds : once)
    .filter(({ version }) => check[version])
    .filter(({ binding, version }) => version === '1.0' || binding === null || binding === 'JSONRPC')
    .map(({ binding, version }) => ({ binding, version, key: `${check.name} ${binding ?? '-'} ${version}` }));
};

const trippedBy = ({ trips, on, versions }) =>
  checks
    .filter(({ name }) => trips.includes(name))
    .flatMap(placesOf)
    .filter(({ binding, version }) => (on?.includes(binding) ?? true) && (versions?.includes(version) ?? true));

test('each check has a fault on each of its bindings and versions', () => {
  const covered = new Set(Object.values(FAULTS).flatMap((fault) => trippedBy(fault).map(({ key }) => key)));
  expect(checks.flatMap(placesOf).flatMap(({ key }) => (covered.has(key) ? [] : [key]))).toEqual([]);
});

describe.concurrent('a named fault trips its checks', () => {
  test.for(Object.entries(FAULTS))('%s', async ([name, fault], { expect }) => {
    const places = trippedBy(fault);
    expect(places).not.toEqual([]);
    // A card has one form, so a check of the card in 0.3 needs an agent of its own.
    const agentFor = ({ binding, version }) => (version === '1.0' ? 'plain' : binding ? 'both-versions' : 'only-0.3');
    const agents = new Set(places.map(agentFor));
    if (agents.has('both-versions')) agents.delete('plain');

    const runs = [...agents].map((agent) =>
      probeDummy(modifiersNamed(agent === 'plain' ? [] : [agent], [name]), {
        only: fault.trips,
        // What is held back for longer than the grace period is missing, which is another fault.
        ...(name.endsWith('-buffered') && { graceMs: 5000 }),
        requireBindings: ['JSONRPC', 'HTTP+JSON'],
        requireVersion: agent === 'only-0.3' ? '0.3' : '1.0',
      }),
    );
    const results = (await Promise.all(runs)).flatMap((run) => run.checks);
    const missed = results.filter((result) => places.some(({ key }) => key === keyOf(result)));
    expect(linesOf({ checks: missed }, 'passed', 'skipped', 'untested', 'errored')).toEqual([]);
    expect(missed).toHaveLength(places.length);
  });
});

test('a refusal that names the unknown field leaves the other extras of that message tested', async () => {
  const namesField = before(SENDS, (_, { raw }) => {
    if ('a2aProbeUnknownField' in raw) throw new RequestMalformedError('There is no field a2aProbeUnknownField.');
  });
  const only = ['send.reads-null-as-unset', 'stream.never-replaces-client-context', 'stream.ignores-unknown-fields'];
  const run = await probeDummy([{ config: { bindings: ['JSONRPC'] } }, namesField], { only });
  expect(Object.fromEntries(run.checks.map(({ name, status }) => [name, status]))).toEqual({
    'send.reads-null-as-unset': 'passed',
    'stream.never-replaces-client-context': 'passed',
    'stream.ignores-unknown-fields': 'warned',
  });
});

describe.concurrent('one cause is one failure', () => {
  test.for([
    ['send-runs-empty-message@HTTP+JSON', 'send.rejects-empty-message HTTP+JSON 1.0'],
    ['subscribe-finished-not-found@GRPC', 'subscribe.refuses-finished-task GRPC 1.0'],
    ['snake-case-in-streams@JSONRPC', 'wire.fields-are-camel-case JSONRPC 1.0'],
    ['result-without-wrapper@JSONRPC', 'wire.results-are-valid JSONRPC 1.0'],
    ['error-without-error-info@HTTP+JSON', 'wire.errors-have-error-info HTTP+JSON 1.0'],
    ['send-adopts-unknown-task@JSONRPC', 'send.rejects-unknown-task JSONRPC 1.0'],
    ['list-unsupported@GRPC', 'list.answers GRPC 1.0'],
    ['others-cancel-running-task@JSONRPC', 'isolation.hides-running-task JSONRPC 1.0'],
  ])('%s', async ([fault, key], { expect }) => {
    const run = await probeDummy([...modifiersNamed([], [fault]), { config: { workMs: 2500 } }]);
    expect(run.checks.filter(({ status }) => status === 'failed' || status === 'errored').map(keyOf)).toEqual([key]);
    expect(run.footprint.messages_sent).toBeLessThanOrEqual(run.mostMessages);
    expect(run.unfinishedTasks).toBe(0);
  });
});

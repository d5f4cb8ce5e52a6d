import { describe, expect, test } from 'vitest';
import { FAULTS } from '../../fixtures/dummy/faults/index.ts';
import { LIFECYCLE_FAULTS } from '../../fixtures/dummy/faults/lifecycle.ts';
import { modifiersNamed } from '../../fixtures/dummy/named.ts';
import { checks } from '../../specs/index.ts';
import { expectTripped, placesOf, trippedBy } from '../support/faults.ts';
import { keyOf, probeDummy } from '../support/probing.ts';

test('each check has a fault on each of its bindings and versions', () => {
  const covered = new Set(Object.values(FAULTS).flatMap((fault) => trippedBy(fault).map(({ key }) => key)));
  expect(checks.flatMap(placesOf).flatMap(({ key }) => (covered.has(key) ? [] : [key]))).toEqual([]);
});

describe.concurrent('a named fault trips its checks in a full run', () => {
  const named = Object.entries(FAULTS).filter(([name]) => !(name in LIFECYCLE_FAULTS));
  test.for(named.map((entry, turn) => [...entry, turn]))('%s', async ([name, fault, turn], { expect }) => {
    await expectTripped(expect, name, fault, turn);
  });
});

describe.concurrent('a check has the same status alone as in a full run', () => {
  test.for([
    'cancel-waiting-only-in-words',
    'when-failed-stream-misses',
    'error-without-error-info',
    'send-refuses-unknown-fields',
  ])('%s', async (name, { expect }) => {
    const agent = [{ config: { bindings: ['JSONRPC'] } }, ...modifiersNamed([], [name])];
    const only = [
      ...FAULTS[name].trips,
      'stream.never-replaces-client-context',
      'get.returns-task',
      'send.reads-null-as-unset',
    ];
    const statusesOf = ({ checks: results }) =>
      results
        .filter(({ name, binding }) => only.includes(name) && binding)
        .map(({ name, status, cases }) => [name, status, cases])
        .sort();
    const alone = [];
    for (const one of only) alone.push(...(await probeDummy(agent, { only: [one] })).checks);
    expect(statusesOf({ checks: alone })).toEqual(statusesOf(await probeDummy(agent)));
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
    ['replicas-share-no-store@JSONRPC', 'get.finds-task-on-every-replica JSONRPC 1.0'],
    ['background-work-never-ends@JSONRPC', 'send.task-comes-to-rest JSONRPC 1.0'],
    ['others-cancel-running-task@JSONRPC', 'isolation.hides-running-task JSONRPC 1.0'],
  ])('%s', async ([fault, key], { expect }) => {
    const run = await probeDummy([
      { config: { workMs: 2500, bindings: [key.split(' ')[1]] } },
      ...modifiersNamed([], [fault]),
    ]);
    expect(run.checks.filter(({ status }) => status === 'failed' || status === 'errored').map(keyOf)).toEqual([key]);
    expect(run.unfinishedTasks).toBe(0);
  });
});

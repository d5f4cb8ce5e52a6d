import { test } from 'vitest';
import { modifiersNamed } from '../../fixtures/dummy/named.ts';
import { drive } from '../../scripts/interop/clients/drive.ts';
import { javascriptClient } from '../../scripts/interop/clients/javascript.ts';
import { isMislabelled } from '../../scripts/interop/clients/labels.ts';

const JSON_RPC = { binding: 'JSONRPC', version: '1.0' };

test.concurrent.for([
  [[], []],
  [['send-runs-empty-message'], []],
  [['card-cut-short'], ['read the card']],
  [['cancel-finished-succeeds'], ['come too late']],
  [['stream-continues-without-task'], ['stream: answer a question']],
])('the faults %s spoil the jobs %s', async ([faults, jobs], { expect }) => {
  const mishaps = await drive([javascriptClient], JSON_RPC, modifiersNamed(['push'], faults));
  expect(mishaps.map(({ job }) => job)).toEqual(jobs);
});

test('a fault that hurts a client is mislabelled if it is strictness, or has no label', ({ expect }) => {
  const mishaps = [{ client: 'python', job: 'cancel', problem: 'It hangs.' }];
  const outcomes = [
    { mishaps, impact: 'strictness' },
    { mishaps },
    { mishaps, impact: 'interop' },
    { mishaps: [], impact: 'strictness' },
  ];
  expect(outcomes.map(isMislabelled)).toEqual([true, true, false, false]);
});

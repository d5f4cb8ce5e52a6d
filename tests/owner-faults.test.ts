import { describe, expect, test } from 'vitest';
import { OWNER_FAULTS, PROVIDER_KEY } from '../fixtures/dummy/faults/owner.ts';
import { modifiersNamed } from '../fixtures/dummy/named.ts';
import { moods } from '../fixtures/dummy/mood.ts';
import { probeDummy } from './support/probing.ts';

const LEAK = 'isolation.keeps-conversations-apart';
const on = (...bindings) => ({ config: { bindings } });
const run = (variants, faults, only, ...more) =>
  probeDummy([on('JSONRPC'), ...modifiersNamed(variants, faults), ...more], { only });
const statusesOf = ({ checks }) => Object.fromEntries(checks.map(({ name, status }) => [name, status]));

describe('a conversation', () => {
  test.for([
    [[], 'passed', 4],
    [['remembers-each-user'], 'passed', 4],
    [['only-messages'], 'passed', 4],
    [['remembers-nothing'], 'untested', 5],
  ])('of %j is %s after %i executions', async ([variants, status, executions]) => {
    const result = await run(variants, [], [LEAK]);
    expect([statusesOf(result)[LEAK], result.executions]).toEqual([status, executions]);
  });

  test('that leaks on one binding fails there alone', async () => {
    const { checks } = await run([], ['memory-by-context@GRPC'], [LEAK], on('HTTP+JSON', 'GRPC'));
    expect(checks.map(({ binding, status }) => `${binding} ${status}`)).toEqual(['HTTP+JSON passed', 'GRPC failed']);
  });

  test.for([1, 2, 3, 4, 5, 6, 7, 8])('is judged rightly behind the moody model %i', async (seed) => {
    const moody = { config: { moods: () => ((next) => () => ({ ...next(), answerMs: 0 }))(moods(seed)) } };
    const statuses = [];
    for (const faults of [[], ['memory-by-context']])
      statuses.push(statusesOf(await run([], faults, [LEAK], moody))[LEAK]);
    expect(statuses).toEqual(['passed', 'failed']);
  });
});

describe('a check alone finds its fault', () => {
  const quick = Object.entries(OWNER_FAULTS).filter(([, { trips }]) => /^(auth|isolation)/.test(trips[0]));
  test.for(quick)('%s', async ([name, { trips }]) => {
    expect(statusesOf(await run([], [name], trips))).toEqual(Object.fromEntries(trips.map((one) => [one, 'failed'])));
  });
});

test.for([
  ['jwt', 'auth.verifies-token-signature'],
  ['gateway-key', 'auth.refuses-malformed-credential'],
  ['undeclared-key', 'auth.refuses-reads-with-missing-credential'],
  ['token-and-key', 'auth.requires-each-credential'],
  ['token-or-key', 'auth.takes-each-way-in'],
  ['push', 'isolation.keeps-push-config-ids-apart'],
])('%s passes %s, and fails no check of credentials', async ([variant, name]) => {
  const statuses = statusesOf(await run([variant], [], ['auth.', name]));
  expect(statuses[name]).toBe('passed');
  expect(Object.entries(statuses).filter(([, status]) => status !== 'passed' && status !== 'skipped')).toEqual([]);
});

test("a forged JWT's claims are in no result, and its curl line takes them from the variable", async () => {
  const [{ credentials }] = modifiersNamed(['jwt']);
  const { checks } = await run([], ['jwt-not-verified'], ['auth.verifies-token-signature']);
  expect(JSON.stringify(checks)).not.toContain(credentials.owner.authToken.split('.')[1]);
  expect(checks[0].curl).toContain('$(cut -d. -f2 <<< "$CONFORMANCE_AUTH_TOKEN")');
});

test("a provider's key is in no result of a run that does not look for it", async () => {
  const result = await run([], ['error-shows-key', 'no-challenge'], ['auth.challenges-anonymous-caller']);
  expect(result.checks[0].exchanges[0].response.body).toContain('required. [redacted]');
  expect(JSON.stringify(result)).not.toContain(PROVIDER_KEY.slice(8, 20));
});

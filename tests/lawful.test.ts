import { describe, expect, test } from 'vitest';
import { modifiersNamed } from '../fixtures/dummy/named.ts';
import { VARIANTS } from '../fixtures/dummy/variants/index.ts';
import { checks } from '../specs/index.ts';
import { keyOf, linesOf, probeDummy } from './support/probing.ts';

/** What the variants that follow a second or outdated reading are warned of. No other may be warned of anything. */
const WARNED = {
  'errors-of-1.0.0': ['wire.errors-have-their-status'],
  'no-jsonrpc-error-info': ['wire.jsonrpc-errors-have-error-info'],

  'no-skills': ['card.has-skills'],
  'plain-json': ['rest.speaks-a2a-media-type'],
  'undeclared-credential': ['auth.requirement-is-declared'],
  'no-extended-card-yet': ['extended-card.is-served'],
};

describe.concurrent('a lawful variant fails nothing', () => {
  test.for(Object.keys(VARIANTS))('%s', async (name, { expect }) => {
    const run = await probeDummy(modifiersNamed([name]), name.includes('lag') ? { graceMs: 5000 } : {});
    expect(linesOf(run, 'failed', 'errored')).toEqual([]);
    expect(run.diagnoses).toEqual(
      name === 'always-fails' ? [expect.stringMatching(/^Every task .* failed.*"That did not work\."/)] : [],
    );
    const warned = linesOf(run, 'warned');
    expect([...new Set(warned.map((line) => line.split(' ')[1]))], warned.join('\n')).toEqual(WARNED[name] ?? []);
    // The agent never saw a message that a gateway dropped, but the run cannot know that.
    const left = run.footprint.left.filter(({ id }) => name !== 'gateway-drops-calls' || !id.includes('unanswered'));
    expect([left, run.unfinishedTasks, run.catalogEntries]).toEqual([[], 0, 0]);
  });
});

describe('the cost of a run on one interface, when no story needs another try', () => {
  const agent = [...modifiersNamed(['push']), { config: { bindings: ['JSONRPC'], answerMs: 1500 } }];
  const noPrompts = Object.fromEntries(
    ['Working', 'InputRequired', 'AuthRequired', 'Failing', 'Message'].map((name) => [`prompt${name}`, undefined]),
  );
  test.for([
    [20, noPrompts],
    [34, {}],
  ])('is at most %i executions', async ([most, settings]) => {
    const run = await probeDummy(agent, settings);
    expect(run.executions).toBeLessThanOrEqual(most);
    expect(run.footprint.messages_sent).toBeLessThanOrEqual(run.mostMessages);
  });
});

test('each check passes in some configuration of the dummy agent', async () => {
  const runs = ['everything', 'no-capabilities', 'only-0.3'].map((name) =>
    probeDummy([...modifiersNamed([name]), { config: { workMs: 4000 } }], {
      requireVersion: name === 'only-0.3' ? '0.3' : '1.0',
    }),
  );
  for (const name of ['jwt', 'token-and-key', 'token-or-key'])
    runs.push(probeDummy(modifiersNamed([name]), { only: ['auth.'] }));
  const results = (await Promise.all(runs)).flatMap((run) => run.checks);
  const passed = new Set(results.flatMap(({ name, status }) => (status === 'passed' ? [name] : [])));
  expect(checks.map(({ name }) => name).filter((name) => !passed.has(name))).toEqual([]);
  expect(linesOf({ checks: results }, 'untested')).toEqual([]);
});

test('without prompts or a second user, the checks that need them are untested and name the setting', async () => {
  const bare = {
    promptFailing: undefined,
    promptAuthRequired: undefined,
    promptWorking: undefined,
    promptInputRequired: undefined,
    promptMessage: undefined,
    other: undefined,
  };
  const instant = modifiersNamed(['push', 'finishes-at-once']);
  const run = await probeDummy(instant, { ...bare, webhook: undefined });
  const detailOf = (name) => run.checks.find((result) => keyOf(result) === `${name} JSONRPC 1.0`).detail;
  expect(linesOf(run, 'failed', 'warned', 'errored')).toEqual([]);
  expect(linesOf(run, 'untested').filter((line) => !line.includes('CONFORMANCE_'))).toEqual([]);
  expect(detailOf('cancel.cancels-unfinished-task')).toContain('CONFORMANCE_PROMPT_WORKING');
  expect(detailOf('send.continues-waiting-task')).toContain('CONFORMANCE_PROMPT_INPUT_REQUIRED');
  expect(detailOf('stream.message-comes-alone')).toContain('CONFORMANCE_PROMPT_MESSAGE');
  expect(detailOf('isolation.hides-finished-task')).toContain('CONFORMANCE_OTHER_AUTH_TOKEN');
  expect(detailOf('webhook.is-delivered')).toContain('CONFORMANCE_WEBHOOK_URL');
});

test.for([
  ['get.rejects-unknown-task', 0],
  ['send.answers', 3],
  ['stream.continues-waiting-task', 6],
])('%s alone makes the agent work %i times on three bindings', async ([name, executions]) => {
  const run = await probeDummy([], { only: [name] });
  expect(run.checks.map(({ status }) => status)).toEqual(['passed', 'passed', 'passed']);
  expect(run.executions).toBe(executions);
});

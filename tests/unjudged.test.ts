import { TaskNotFoundError } from '@a2a-js/sdk/errors';
import { describe, test } from 'vitest';
import { before, raise } from '../fixtures/dummy/edits.ts';
import { modifiersNamed } from '../fixtures/dummy/named.ts';
import { dummyFor, runCli } from './staging/support.ts';

describe.concurrent('a run is not green for an agent that it did not judge', () => {
  async function run(context, modifiers, env = {}) {
    const { url } = await dummyFor(context, [{ config: { bindings: ['JSONRPC'] } }, ...modifiers]);
    const { exitCode, report } = await runCli(context, url, ['--grace', '0.5'], env);
    return {
      exitCode,
      diagnoses: report.diagnoses,
      failed: report.checks.flatMap(({ name, status }) => (status === 'failed' ? [name] : [])),
    };
  }
  const expectInconclusive = async (context, modifiers, env, diagnosis: RegExp) =>
    context
      .expect(await run(context, modifiers, env))
      .toEqual({ exitCode: 3, failed: [], diagnoses: [context.expect.stringMatching(diagnosis)] });

  test('when every task fails', (context) =>
    expectInconclusive(context, modifiersNamed(['always-fails']), {}, /Every task .* failed.*"That did not work\."/));

  test('when every task is rejected', (context) =>
    expectInconclusive(context, modifiersNamed(['always-fails', 'rejects']), {}, /Every task .* was rejected/));

  test('when the store forgets each task', async (context) => {
    const forgets = before(['GetTask', 'CancelTask', 'SubscribeToTask'], raise(TaskNotFoundError));
    const { exitCode, diagnoses } = await run(context, [
      forgets,
      before('ListTasks', (params) => (params.contextId = 'none')),
    ]);
    context.expect(exitCode).not.toBe(0);
    context.expect(diagnoses).toEqual([context.expect.stringContaining('GetTask found none of the tasks')]);
  });

  test.for(['WORKING', 'INPUT_REQUIRED', 'AUTH_REQUIRED', 'FAILING', 'MESSAGE'])(
    'when the prompt for %s is never obeyed',
    (name, context) => {
      const variable = `CONFORMANCE_PROMPT_${name}`;
      return expectInconclusive(
        context,
        modifiersNamed(['finishes-at-once']),
        { [variable]: 'hello' },
        new RegExp(`^${variable} is set, and no check`),
      );
    },
  );

  test('when a second user has nothing to be kept from', (context) =>
    expectInconclusive(
      context,
      modifiersNamed(['only-messages', 'remembers-nothing']),
      { CONFORMANCE_OTHER_AUTH_TOKEN: 'other-token' },
      /^A second user is given/,
    ));

  test('when two users are one, and the card declares no scheme', async (context) => {
    const { exitCode, failed } = await run(context, modifiersNamed([], ['one-user-for-all']), {
      CONFORMANCE_OTHER_AUTH_TOKEN: 'other-token',
    });
    context.expect([exitCode, failed]).toEqual([1, context.expect.arrayContaining(['isolation.hides-finished-task'])]);
  });
});

import { join } from 'node:path';
import { execa } from 'execa';
import { describe, test } from 'vitest';
import { startDummy } from '../fixtures/dummy/agent.ts';
import { modifiersNamed } from '../fixtures/dummy/named.ts';
import { checks } from '../specs/index.ts';
import { externalEnv, ROOT, workspace } from './support/cli.ts';

const PLAYWRIGHT = [join(ROOT, 'node_modules/@playwright/test/cli.js'), 'test', '--config', ROOT];

async function setUp(context, faults = []) {
  const folder = workspace(context);
  const dummy = await startDummy(modifiersNamed([], faults));
  context.onTestFinished(() => dummy.close());
  const playwright = (args, env = {}) =>
    execa(process.execPath, [...PLAYWRIGHT, ...args], folder.options({ ...externalEnv(dummy.url), ...env }));
  return { ...folder, dummy, playwright };
}

describe('playwright test', () => {
  test('has a test for each check on each interface', async (context) => {
    const { playwright } = await setUp(context);
    const tests = checks.reduce((sum, { kinds }) => sum + Math.max(kinds.length, 1), 0);
    context.expect((await playwright(['--list'])).stdout).toContain(`Total: ${tests} tests`);
  });

  test('spends only what its filter needs, and says in the report that there was one', async (context) => {
    const { playwright, report, dummy } = await setUp(context);
    const run = await playwright([
      'specs/subscribe.spec.ts',
      '--grep',
      'refuses-finished-task.*GRPC',
      '--reporter=list',
    ]);
    context.expect(run).toMatchObject({ exitCode: 0 });
    context.expect(dummy.executor.executions).toBe(1);
    context.expect(report()).toMatchObject({
      summary: { total: 1, passed: 1 },
      filter: { only: ['subscribe.refuses-finished-task'], bindings: ['GRPC'] },
    });
  });

  test('is red on a fault under another reporter, with one worker and one set of messages', async (context) => {
    const { playwright, report, dummy } = await setUp(context, ['list-excludes-boundary', 'list-ignores-status']);
    const run = await playwright(['specs/list.spec.ts', '--reporter=list']);
    context.expect([run.exitCode, report().verdict, dummy.executor.executions]).toEqual([1, 'fail', 6]);
  });

  test.for([
    [['--grep', 'no such test', '--pass-with-no-tests']],
    [['--grep', 'push.creates-config']],
    [['--grep', 'send.answers .JSONRPC 0.3']],
  ])('is not green when nothing is judged: %j', async ([args], context) => {
    const { playwright } = await setUp(context);
    context.expect((await playwright(args)).exitCode).toBe(1);
  });

  test.for([
    [[], { CONFORMANCE_ALLOW_EXTERNAL: '' }, /test deployments only/],
    [[], { CONFORMANCE_SUT_URL: '' }, /set but empty/],
    [['--workers=2'], {}, /send the messages again/],
  ])('goes through the guard: %j %j', async ([args, env, message], context) => {
    const { playwright, dummy } = await setUp(context);
    const run = await playwright(args, env);
    context.expect([run.exitCode, dummy.executor.executions]).toEqual([2, 0]);
    context.expect(run.stderr).toMatch(message);
  });
});

import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test, vi } from 'vitest';
import { modifiersNamed } from '../../fixtures/dummy/named.ts';
import { ROOT } from '../support/cli.ts';
import { EXAMPLES, invoicing, userProject } from './project.ts';

const IMPORT = "import { expect, test } from 'a2a-probe/playwright';\n";
const statuses = ({ checks }) =>
  Object.fromEntries(checks.map(({ name, status }) => [name.replace('own.mine.', ''), status]));

describe('own specs', { timeout: 180_000 }, () => {
  test('the manual shows each example as it is', ({ expect }) => {
    const manual = readFileSync(join(ROOT, 'docs/own-specs.md'), 'utf8');
    for (const name of readdirSync(EXAMPLES))
      expect(manual).toContain(`// ${name}\n${readFileSync(join(EXAMPLES, name), 'utf8')}`);
  });

  test("the examples pass, beside the built-in checks and the project's own tests", async (context) => {
    const { playwright, report, tests, cwd, write } = await userProject(context, [invoicing()]);
    cpSync(EXAMPLES, cwd, { recursive: true });
    const ordinary = "import { test } from '@playwright/test';\ntest('ordinary', () => {});";
    for (const file of ['site.spec.ts', 'among-ours.a2a.ts']) write(file, ordinary);
    const env = { CONFORMANCE_ONLY: 'send.answers', CONFORMANCE_OTHER_AUTH_TOKEN: 'other-token' };
    const run = await playwright(['--reporter=json'], env);
    context.expect(run.exitCode, run.all).toBe(0);
    context.expect(statuses(report())).toEqual({
      'send.answers': 'passed',
      'own.invoice.has-a-total': 'passed',
      'own.privacy.an-invoice-is-for-its-owner-alone': 'passed',
    });
    context.expect(tests().filter(({ result }) => result.status === 'passed')).toHaveLength(5);
  });

  test('share the baseline, budget, cleanup and redaction', async (context) => {
    const { expect } = context;
    const data = { total: 'test-token', 'test-token': 1, caller: 'test-token', long: 'x'.repeat(5000) };
    const { playwright, report, tests, cwd, write, cli } = await userProject(context, [
      invoicing(data),
      { config: { workMs: 60_000 } },
    ]);
    write('baseline.yaml', 'accepted:\n  - { check: own.mine.accepted, reason: Known. }\n');
    write(
      'mine.a2a.ts',
      `${IMPORT}
      test('turns', async ({ agent }) => {
        const question = await agent.stream('ask');
        expect(question).toBeInState('input_required');
        const answer = await agent.stream('this', { taskId: question.taskId });
        expect(answer).toBeInState('completed');
        expect(answer.text).toContain((await agent.waitForTask(answer.taskId)).task.artifacts[0].parts[0].text);
        expect(await agent.cancelTask(answer.taskId)).toBeRefusedWith('TaskNotCancelable');
      });
      test('leaves work', async ({ agent }) => {
        expect(await agent.send('work', { configuration: { returnImmediately: true } })).not.toBeInState('completed');
      });
      test('echoed @security', async ({ agent }) => {
        const answer = await agent.send('hello');
        expect(answer.data[0].long).toHaveLength(5000);
        console.log(JSON.stringify(answer));
        expect(answer).toHaveDataPart({ properties: { total: { type: 'number' } } });
      });
      test('accepted', async ({ agent }) => expect(await agent.getTask('none')).toSucceed());
      test.fail('self-accepted', async ({ agent }) => expect(await agent.getTask('none')).toSucceed());
      test('over budget', async ({ agent }) => void (await agent.send('hello')));
      test('no second user', async ({ secondUser }) => {});
      test('foreign webhook', ({ agent }) =>
        agent.call('CreateTaskPushNotificationConfig', { taskId: 'none', url: 'http://hook.test/' }));
      test.skip('later', () => {});`,
    );
    const run = await playwright(['--add-reporter=json,junit'], {
      CONFORMANCE_BASELINE: 'baseline.yaml',
      CONFORMANCE_MAX_MESSAGES: '4',
    });
    const { checks, footprint } = report();
    expect(statuses(report()), run.all).toEqual({
      turns: 'passed',
      'leaves-work': 'passed',
      echoed: 'failed',
      accepted: 'failed',
      'self-accepted': 'failed',
      'over-budget': 'untested',
      'no-second-user': 'untested',
      'foreign-webhook': 'errored',
      later: 'skipped',
    });
    expect(
      tests()
        .map(({ status }) => status)
        .join(' '),
    ).toBe('expected expected unexpected expected unexpected skipped skipped unexpected skipped');
    expect(checks[2]).toMatchObject({
      impact: 'security',
      actual: expect.stringContaining('data/total must be number'),
    });
    expect(footprint).toMatchObject({ messages_sent: 4, left: [] });
    expect([run.exitCode, (await cli(['gate', 'reports/runs/external/report.json'])).exitCode]).toEqual([1, 1]);

    const written = ['reports', 'test-results']
      .flatMap((folder) => readdirSync(join(cwd, folder), { recursive: true, withFileTypes: true }))
      .flatMap((entry) => (entry.isFile() ? join(entry.parentPath, entry.name) : []));
    const attached = tests().flatMap(({ result }) => result.attachments.map(({ body = '' }) => atob(body)));
    const stored = [...written, join(cwd, 'results.json'), join(cwd, 'results.xml')].map((path) => readFileSync(path));
    expect(attached.join()).toContain('SendMessage');
    expect([run.all, ...attached, ...stored].join()).not.toContain('test-token');
  });

  test('are held to the wire rules, and test.only spends nothing on the rest', async (context) => {
    const { playwright, report, dummy, write } = await userProject(
      context,
      modifiersNamed([], ['timestamp-with-offset']),
    );
    write('all.a2a.ts', "import 'a2a-probe/playwright/specs';");
    write(
      'mine.a2a.ts',
      `${IMPORT}test.only('one', ({ agent }) => agent.stream('hi'));\ntest('two', ({ agent }) => agent.send('hi'));`,
    );
    const run = await playwright(['--reporter=list']);
    context.expect([run.exitCode, dummy.executor.executions], run.all).toEqual([1, 1]);
    context.expect(report()).toMatchObject({ diagnoses: [], checks: [{ name: 'own.mine.one', status: 'failed' }] });
    context.expect(run.stdout).toContain('wire.timestamps-are-iso-8601');
  });

  test('that are spread over shards pass the gate only together', async (context) => {
    const { playwright, cli, write } = await userProject(context);
    for (const name of ['a', 'b']) write(`${name}.a2a.ts`, `${IMPORT}test('one', ({ agent }) => agent.send('hi'));`);
    for (const shard of [1, 2]) await playwright([`--shard=${shard}/2`]);
    const [first, second] = ['external', 'external.shard-2'].map((name) => `reports/runs/${name}/report.json`);
    const gates = await Promise.all([[first], [second], [first, second]].map((files) => cli(['gate', ...files])));
    context
      .expect(
        gates.map(({ exitCode }) => exitCode),
        gates[2].all,
      )
      .toEqual([3, 3, 0]);
  });

  test('may not act on a task that the run did not create', async (context) => {
    const { playwright, report, dummy, write } = await userProject(context, [{ config: { workMs: 60_000 } }]);
    const message = { messageId: 'theirs', role: 'ROLE_USER', parts: [{ text: 'work' }] };
    const started = await fetch(`${dummy.url}/jsonrpc`, {
      method: 'POST',
      headers: { authorization: 'Bearer test-token', 'a2a-version': '1.0', 'content-type': 'application/json' },
      body: JSON.stringify({
        jsonrpc: '2.0',
        id: 1,
        method: 'SendMessage',
        params: { message, configuration: { returnImmediately: true } },
      }),
    });
    const { id } = (await started.json()).result.task;
    write('mine.a2a.ts', `${IMPORT}test('one', ({ agent }) => agent.cancelTask('${id}'));`);
    await playwright();
    context.expect([statuses(report()), dummy.executor.unfinishedTasks]).toEqual([{ one: 'errored' }, 1]);
  });

  test('clean up and report when the runner is terminated', async (context) => {
    const { playwright, report, dummy, write } = await userProject(context, [{ config: { workMs: 60_000 } }]);
    write('mine.a2a.ts', `${IMPORT}test('long', ({ agent }) => agent.stream('work'));\ntest('next', () => {});`);
    const running = playwright();
    await vi.waitUntil(() => dummy.executor.executions > 0, { timeout: 120_000 });
    running.kill('SIGTERM');
    const run = await running;
    context.expect(run.exitCode).not.toBe(0);
    context.expect(report(), run.all).toMatchObject({ verdict: 'inconclusive', footprint: { left: [] } });
    context.expect(statuses(report()).long).toBe('errored');
  });
});

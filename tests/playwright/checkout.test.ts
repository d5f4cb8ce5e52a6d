import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, test } from 'vitest';
import { modifiersNamed } from '../../fixtures/dummy/named.ts';
import { ROOT } from '../support/cli.ts';
import { PLAYWRIGHT, playwrightFolder, testsIn } from './project.ts';

const checkout = (context, faults = []) => playwrightFolder(context, modifiersNamed([], faults), ['--config', ROOT]);
const NO_URL = { CONFORMANCE_SUT_URL: undefined, CONFORMANCE_AUTH_TOKEN: undefined };

describe('playwright test in a checkout', { timeout: 180_000 }, () => {
  test('fails what fails under any reporter, and sends nothing again after a restart', async (context) => {
    const { expect } = context;
    const { playwright, report, dummy, tests, read, write } = await checkout(context, [
      'list-excludes-boundary',
      'list-always-has-artifacts',
      'list-ignores-status',
    ]);
    write('baseline.yaml', 'accepted:\n  - { check: list.filters-by-status, reason: Known. }\n');
    const grep =
      'list.(includes-timestamp-boundary|filters-by-status|filters-by-context|\\S*artifacts\\S*) .JSONRPC 1.0';
    const run = await playwright(['specs/list.spec.ts', '--grep', grep, '--reporter=json,junit', '--retries=1'], {
      CONFORMANCE_BASELINE: 'baseline.yaml',
    });
    const { checks, footprint, filter } = report();
    expect(run.exitCode, run.all).toBe(1);
    expect(dummy.executor.executions).toBe(footprint.messages_run);
    expect(filter).toEqual({ only: checks.map(({ name }) => name), bindings: ['JSONRPC'] });

    const seen = tests().map(({ title, expectedStatus, result }) => [title, result.status, expectedStatus]);
    const due = checks.map(({ name, status, accepted }) => [
      `${name} [JSONRPC 1.0]`,
      status,
      accepted ? 'failed' : 'passed',
    ]);
    expect(seen.sort()).toEqual(due.sort());
    const red = checks.filter(({ status, accepted }) => status === 'failed' && !accepted);
    expect([red.length > 1, checks.filter(({ accepted }) => accepted).length]).toEqual([true, 1]);
    expect(read('results.xml').match(/<(failure|error) /g)).toHaveLength(red.length);

    const { result, tags } = tests().find(({ title }) => title.includes('boundary'));
    expect(tags).toEqual(['built-in', 'list', 'interop', 'JSONRPC', 'v1.0']);
    expect(result.error.message).toMatch(/sent +ListTasks.*\nexpected +the task.*\ngot +a listing without it/);
    const exchanges = Buffer.from(
      result.attachments.find(({ name }) => name === 'exchanges').body,
      'base64',
    ).toString();
    expect(JSON.parse(exchanges)[0].operation).toBe('ListTasks');
    expect(result.steps[0].steps[0].title).toMatch(/send: a Task in/);
  });

  test('spends only what its filter needs', async (context) => {
    const { playwright, report, dummy } = await checkout(context);
    const run = await playwright(['specs/send.spec.ts', '--grep', 'send.answers ']);
    context.expect([run.exitCode, dummy.executor.executions], run.all).toEqual([0, 1]);
    context.expect(report().summary).toMatchObject({ total: 1, passed: 1 });
  });

  test('is not green when nothing is judged', async (context) => {
    const { playwright, tests } = await checkout(context);
    const run = await playwright(['specs/push.spec.ts', 'verdict', '--add-reporter=json'], {
      CONFORMANCE_ONLY: 'push.creates-config',
    });
    const failed = tests().filter(({ result }) => result.status === 'failed');
    context.expect([run.exitCode, failed.map(({ title }) => title)]).toEqual([1, ['run.reaches-a-verdict']]);
    context.expect((await playwright(['no-such-file', '--pass-with-no-tests'])).exitCode).toBe(1);
  });

  test.for([
    [{ CONFORMANCE_ALLOW_EXTERNAL: '' }, /test deployments only/],
    [{ CONFORMANCE_SUT_URL: '' }, /set but empty/],
  ])('goes through the guard, and leaves no old report: %j', async ([env, message], context) => {
    const { playwright, dummy, cwd, write } = await checkout(context);
    mkdirSync(join(cwd, 'reports/runs/external'), { recursive: true });
    const old = 'reports/runs/external/report.json';
    write(old, '{ "schema_version": 1, "scope": "black-box compatibility probes, not a certification" }');
    const run = await playwright(['specs/grpc.spec.ts'], env);
    context.expect([run.exitCode, dummy.executor.executions, existsSync(join(cwd, old))]).toEqual([2, 0, false]);
    context.expect(run.stderr).toMatch(message);
  });

  test('spreads a fleet over shards with each target on one, for one merged report and one gate', async (context) => {
    const { expect } = context;
    const { playwright, dummy, write, cwd, options, cli, report, read } = await checkout(context);
    const names = ['a', 'b', 'c'];
    const entries = names.map((name) => `  ${name}: { sut_url: '${dummy.url}', auth_token: test-token }`);
    const only = '[get.rejects-unknown-task, send.answers, list.filters-by-context]';
    write('a2a-probe.yaml', `defaults: { only: ${only}, binding: JSONRPC }\ntargets:\n${entries.join('\n')}\n`);
    const gate = (among) => cli(['gate', ...among.map((name) => `reports/runs/${name}/report.json`)]);
    for (const shard of [1, 2]) {
      const env = { ...NO_URL, PLAYWRIGHT_BLOB_OUTPUT_FILE: join(cwd, `blobs/${shard}.zip`) };
      const run = await playwright([`--shard=${shard}/2`, '--reporter=blob'], env);
      expect(run.exitCode, run.all).toBe(0);
    }
    expect(names.map((name) => report(name).summary.passed)).toEqual([3, 3, 3]);
    expect(dummy.executor.executions).toBe(3 * report('a').footprint.messages_run);
    expect([(await gate(names)).exitCode, (await gate(['a', 'b'])).exitCode]).toEqual([0, 3]);

    const merged = options({ PLAYWRIGHT_JSON_OUTPUT_FILE: join(cwd, 'merged.json') });
    await execa(process.execPath, [PLAYWRIGHT, 'merge-reports', '--reporter=json', 'blobs'], merged);
    const passed = testsIn(JSON.parse(read('merged.json'))).filter(({ result }) => result.status === 'passed');
    expect(passed.map(({ projectName }) => projectName).sort()).toEqual(names.flatMap((name) => [name, name, name]));
  });
});

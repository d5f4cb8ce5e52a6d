import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, test, vi } from 'vitest';
import { writeFiles } from '../settings/project.ts';
import { dummyFor, isCall } from '../staging/support.ts';
import { externalEnv, ROOT, workspace } from '../support/cli.ts';

const QUICK = ['--only', 'card.is-valid'];
const MINE = { 'agent-card.json': '{"name":"mine"}', 'junit.xml': '<testsuites/>', 'summary.md': '# Mine' };

/** A run that stays in its folder until it is let go. */
async function heldRun(context) {
  const place = workspace(context);
  const waiting = [];
  let isHeld = true;
  const { url } = await dummyFor(context, [
    { http: (request, _, next) => (isHeld && isCall(request) ? waiting.push(next) : next()) },
  ]);
  const env = externalEnv(url);
  const running = place.cli(['--only', 'send.answers'], env);
  context.onTestFinished(() => void running.kill('SIGKILL'));
  await vi.waitUntil(() => waiting.length > 0, { timeout: 30_000 });
  const letGo = () => ((isHeld = false), waiting.forEach((next) => next()));
  return { ...place, env, first: { running, letGo } };
}

describe.concurrent('the output folder', () => {
  test.for([
    [['--onlyy', 'x'], /unknown option/],
    [QUICK, /replace junit\.xml, summary\.md, agent-card\.json in/],
  ])("keeps the user's own files: %j", async ([args, message], context) => {
    const { cwd, cli, read } = workspace(context);
    writeFiles(cwd, MINE);
    const run = await cli(['--output-dir', '.', ...args]);
    context.expect([run.exitCode, run.stderr]).toEqual([2, context.expect.stringMatching(message)]);
    context.expect(Object.fromEntries(readdirSync(cwd).map((name) => [name, read(name)]))).toEqual(MINE);
  });

  test('is reused by the next run, and holds no old report after an empty URL', async (context) => {
    const { cwd, cli } = workspace(context);
    const env = externalEnv((await dummyFor(context)).url);
    const runs = [await cli(QUICK, env), await cli(QUICK, env), await cli(QUICK, { ...env, CONFORMANCE_SUT_URL: '' })];
    context.expect(runs.map(({ exitCode }) => exitCode)).toEqual([0, 0, 2]);
    context.expect(readdirSync(join(cwd, 'reports/runs/external'))).toEqual([]);
  });

  test('belongs to one run at a time', async (context) => {
    const { cli, env, first, report, cwd } = await heldRun(context);
    for (const second of await Promise.all([cli(QUICK, env), cli(['--onlyy'], env)])) {
      context.expect([second.exitCode, second.stderr]).toEqual([2, context.expect.stringContaining('Another run')]);
    }
    first.letGo();
    context.expect([(await first.running).exitCode, report().filter.only]).toEqual([0, ['send.answers']]);
    context.expect(existsSync(join(cwd, 'reports/runs/external/probe.log'))).toBe(true);
  });

  test('is taken over from a run that was killed', async (context) => {
    const { cli, env, first } = await heldRun(context);
    first.running.kill('SIGKILL');
    await first.running;
    context.expect((await cli(QUICK, env)).exitCode).toBe(0);
  });

  test.for([
    ['pass', '1.0', 3],
    ['fail', '0.3', 1],
  ])('costs no verdict when it is full: %s', async ([verdict, version, exitCode], context) => {
    const { options, cwd } = workspace(context);
    const { url } = await dummyFor(context);
    // A limit on the size of files fails writes as a full disk does, and needs no privilege.
    const command = [
      '-c',
      'ulimit -f 1; exec "$@"',
      '-',
      process.execPath,
      join(ROOT, 'dist/cli.js'),
      '--only',
      'card',
    ];
    const run = await execa('bash', command, options({ ...externalEnv(url), CONFORMANCE_REQUIRE_VERSION: version }));
    context.expect(run.stdout).toMatch(new RegExp(`^${verdict.toUpperCase()} +\\d+ passed`, 'm'));
    context
      .expect([run.exitCode, run.stderr])
      .toEqual([exitCode, context.expect.stringMatching(/write .*report\.json/)]);
    context.expect(readdirSync(join(cwd, 'reports/runs/external')).join()).not.toContain('report.json');
  });
});

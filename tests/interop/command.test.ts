import { join } from 'node:path';
import { execa } from 'execa';
import { test } from 'vitest';
import { startDummy } from '../../fixtures/dummy/agent.ts';
import { modifiersNamed } from '../../fixtures/dummy/named.ts';
import { freePort } from '../../scripts/launch.ts';
import { ROOT, workspace } from '../support/cli.ts';

async function interop(context, ...args) {
  const { cwd, read, options } = workspace(context);
  const run = await execa(
    process.execPath,
    ['--import', 'tsx', join('scripts', 'interop', 'main.ts'), '--output-dir', cwd, ...args],
    // A setting of whoever runs it must not reach the probes.
    { ...options({ CONFORMANCE_FAIL_ON: 'nonsense' }), cwd: ROOT },
  );
  const records = () =>
    read('results.ndjson')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  return { ...run, read, records };
}

const running = (url) => ['--sdk=java', `--url=${url}`, '--allow-external', '--only=card,send.answers'];

async function dummyUrl({ onTestFinished }, faults = []) {
  const dummy = await startDummy(modifiersNamed([], faults));
  onTestFinished(() => dummy.close());
  return dummy.url;
}

test.concurrent('a sound running agent passes, and leaves records, a summary and its report', async (context) => {
  const { exitCode, all, read, records } = await interop(context, ...running(await dummyUrl(context)));
  const { expect } = context;
  expect(exitCode, all).toBe(0);
  expect(all).toMatch(/\| java .*\| 1\.0 +\| 0 +\| 0 +\| 0 +\| [1-9]/);
  expect(records()).toContainEqual(
    expect.objectContaining({
      check: 'send.answers',
      status: 'passed',
      classification: 'verified',
      message: expect.any(String),
      timestamp: expect.stringMatching(/^\d{4}-.*Z$/),
    }),
  );
  expect(JSON.parse(read('summary.json'))).toMatchObject({ verdict: 'pass', sdks: [{ sdk: 'java', verdict: 'pass' }] });
  expect(JSON.parse(read('java/report.json')).verdict).toBe('pass');
});

test.concurrent('a failure that no baseline knows is exit 1, and is named', async (context) => {
  const { exitCode, all } = await interop(context, ...running(await dummyUrl(context, ['card-skill-without-tags'])));
  context.expect(exitCode, all).toBe(1);
  context.expect(all).toContain('java: failed card.is-valid');
});

test.concurrent('with nothing at the URL no SDK ran, which is exit 3', async (context) => {
  const { exitCode, all, records } = await interop(context, ...running(`http://127.0.0.1:${await freePort()}`));
  context.expect(exitCode, all).toBe(3);
  context.expect(records()).toMatchObject([{ check: 'step.start', classification: 'missing-prerequisite' }]);
});

test.concurrent('a running agent needs the acknowledgement', async (context) => {
  const { exitCode, all } = await interop(context, '--sdk=java', `--url=${await dummyUrl(context)}`);
  context.expect(exitCode).toBe(2);
  context.expect(all).toContain('test deployments only');
});

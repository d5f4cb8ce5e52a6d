import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { parse } from 'yaml';
import { startDummy } from '../fixtures/dummy/agent.ts';
import { modifiersNamed } from '../fixtures/dummy/named.ts';
import { invoicing } from './playwright/project.ts';
import { externalEnv, ROOT, workspace } from './support/cli.ts';

const packed = mkdtempSync(join(tmpdir(), 'a2a-probe-pack-'));
const OFFLINE_FIRST = { npm_config_prefer_offline: 'true' };
let tarball;

beforeAll(async () => {
  const { stdout } = await execa('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', packed], {
    cwd: ROOT,
  });
  tarball = join(packed, stdout.trim());
});
afterAll(() => rmSync(packed, { recursive: true }));

const filesIn = (folder) => readdirSync(folder, { recursive: true }).map(String);

const { devDependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const PLAYWRIGHT = `@playwright/test@${devDependencies['@playwright/test']}`;

/** Runs the examples that came with the package, from the project that installed it. */
async function expectOwnSpecsToRun(context, { cwd, options, report }) {
  cpSync(join(cwd, 'node_modules/a2a-probe/examples/specs'), cwd, { recursive: true });
  const dummy = await startDummy([{ config: { bindings: ['JSONRPC'] } }, invoicing()]);
  context.onTestFinished(() => dummy.close());
  const env = { ...externalEnv(dummy.url), CONFORMANCE_ONLY: 'get.rejects-unknown-task' };
  const run = await execa('npx', ['--no-install', 'playwright', 'test', 'conformance', 'invoice'], options(env));
  context.expect(run.exitCode, run.all).toBe(0);
  context.expect(report().checks).toMatchObject([
    { name: 'get.rejects-unknown-task', status: 'passed' },
    { name: 'own.invoice.has-a-total', status: 'passed' },
  ]);
}

describe('installed in another project', { timeout: 400_000 }, () => {
  test('from the tarball, beside a Playwright of its own, it runs and writes only its output', async (context) => {
    const { expect } = context;
    const { cwd, options, report } = workspace(context);
    // A Playwright of another version that cannot even be loaded, and a config that cannot either.
    mkdirSync(join(cwd, 'theirs'));
    writeFileSync(join(cwd, 'theirs/package.json'), '{ "name": "@playwright/test", "version": "1.40.0" }');
    writeFileSync(join(cwd, 'playwright.config.ts'), 'throw new Error("not ours to load");');
    await execa('npm', ['pack', '--silent', './theirs'], options({}));
    writeFileSync(
      join(cwd, 'package.json'),
      '{ "devDependencies": { "@playwright/test": "file:playwright-test-1.40.0.tgz" } }',
    );
    const env = { ...OFFLINE_FIRST, PLAYWRIGHT_BROWSERS_PATH: join(cwd, 'browsers') };
    expect(await execa('npm', ['install', tarball], options(env))).toMatchObject({ exitCode: 0 });

    const before = new Set(filesIn(cwd));
    expect(await execa('npx', ['--no-install', 'a2a-probe'], options(env))).toMatchObject({ exitCode: 0 });
    expect(report('dummy').summary.passed).toBeGreaterThan(300);
    expect(filesIn(cwd).filter((path) => !before.has(path) && !path.startsWith('reports'))).toEqual([]);
    expect(existsSync(join(cwd, 'browsers'))).toBe(false);
  });

  test('from the tarball, it has its manual, and own specs run and have types', async (context) => {
    const { expect } = context;
    const folder = workspace(context);
    const { cwd, options } = folder;
    writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
    expect(await execa('npm', ['install', tarball, PLAYWRIGHT], options(OFFLINE_FIRST))).toMatchObject({ exitCode: 0 });
    expect(existsSync(join(cwd, 'node_modules/a2a-probe/docs/own-specs.md'))).toBe(true);
    await expectOwnSpecsToRun(context, folder);

    const mistyped = readFileSync(join(cwd, 'invoice.a2a.ts'), 'utf8').replace("'completed'", "'complete'");
    writeFileSync(join(cwd, 'mistyped.ts'), mistyped);
    const files = readdirSync(cwd).filter((name) => name.endsWith('.ts'));
    const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext'];
    const { stdout } = await execa(join(ROOT, 'node_modules/.bin/tsc'), [...flags, ...files], options({}));
    expect(stdout).toMatch(/^mistyped\.ts.*"complete".*$/);
  });

  test('from a git URL, it builds itself, and the command and own specs run', async (context) => {
    const folder = workspace(context);
    const { cwd, options, report } = folder;
    writeFileSync(join(cwd, 'package.json'), '{}');
    context
      .expect(
        await execa('npm', ['install', '--allow-git=root', `git+file://${ROOT}`, PLAYWRIGHT], options(OFFLINE_FIRST)),
      )
      .toMatchObject({ exitCode: 0 });
    context
      .expect(await execa('npx', ['--no-install', 'a2a-probe', '--only', 'card,get'], options({})))
      .toMatchObject({ exitCode: 0 });
    context.expect(report('dummy').verdict).toBe('pass');
    await expectOwnSpecsToRun(context, folder);
  });
});

describe('the CI examples', { timeout: 180_000 }, () => {
  const example = (name) => parse(readFileSync(join(ROOT, 'examples/ci', name), 'utf8'));
  const github = example('github-actions.yml').jobs.conformance.steps;
  const gitlab = example('gitlab-ci.yml')['a2a-conformance'];
  const keeping = github.find(({ uses }) => uses?.startsWith('actions/upload-artifact'));

  test.for([
    ['GitHub Actions', github.flatMap(({ run }) => run ?? []), keeping.with.path, keeping.if === 'always()'],
    ['GitLab CI', gitlab.script, gitlab.artifacts.paths[0], gitlab.artifacts.when === 'always'],
  ])('%s goes red on a fault, and keeps the report', async ([, commands, kept, keepsAlways], context) => {
    const { expect } = context;
    const { cwd, options, read } = workspace(context);
    const dummy = await startDummy(modifiersNamed(['no-grpc'], ['list-excludes-boundary']));
    context.onTestFinished(() => dummy.close());
    const env = {
      ...OFFLINE_FIRST,
      A2A_PROBE_SOURCE: tarball,
      A2A_STAGING_URL: dummy.url,
      CONFORMANCE_ALLOW_EXTERNAL: '1',
      CONFORMANCE_AUTH_TOKEN: 'test-token',
      GITHUB_STEP_SUMMARY: join(cwd, 'step-summary.md'),
    };
    writeFileSync(join(cwd, 'package.json'), '{}');
    expect(await execa('bash', ['-ec', commands.join('\n')], options(env))).toMatchObject({ exitCode: 1 });
    expect(keepsAlways).toBe(true);
    expect(read(`${kept}/junit.xml`)).toContain('list.includes-timestamp-boundary');
    expect(read('step-summary.md')).toContain('timestamp');

    const withoutUrl = await execa('bash', ['-ec', commands.at(-1)], options({ ...env, A2A_STAGING_URL: '' }));
    expect(withoutUrl.exitCode).toBe(2);
  });

  const hasActionlint = () => execFileSync('sh', ['-c', 'command -v actionlint || true']).length > 0;

  test.skipIf(!process.env.CI && !hasActionlint())('actionlint accepts the workflow', async ({ expect }) => {
    const { exitCode, all } = await execa('actionlint', ['examples/ci/github-actions.yml'], {
      cwd: ROOT,
      reject: false,
      all: true,
    });
    expect({ exitCode, all }).toEqual({ exitCode: 0, all: '' });
  });
});

import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SCOPE } from '../../reports/model.ts';
import { folderWith, writeFiles } from './project.ts';

const lockOf = (version: string) =>
  JSON.stringify({ packages: { '': {}, 'node_modules/a': { version }, 'node_modules/b': { optional: true } } });

const MINE = ['notes.txt', 'agent-card.json', 'junit.xml', 'summary.md'];
const SCRIPTS = ['.sh', '/old-reports.sh', '/matches-lock.js'].map((end) => `scripts/conformance${end}`);
const CLI = 'console.log(JSON.stringify([process.cwd(), process.argv.slice(2), process.env.A2A_PROBE_SYNC_LOG]))';
const NPM = `#!/bin/sh
echo "$1" >>calls
[ -z "$NPM_FAILS" ] || { echo "no network"; exit 1; }
if [ "$1" = ci ]; then mkdir -p node_modules; cp package-lock.json node_modules/.package-lock.json
else mkdir -p dist; cp scripts/cli.ts dist/cli.js; fi
`;

/** A repository with the real script, a tiny command and an npm that only copies files. */
function checkout() {
  const repo = folderWith({
    ...Object.fromEntries(SCRIPTS.map((path) => [path, readFileSync(new URL(`../../${path}`, import.meta.url))])),
    'package.json': '{ "type": "module" }',
    'scripts/cli.ts': CLI,
    'package-lock.json': lockOf('1.0.0'),
    'bin/npm': NPM,
  });
  chmodSync(join(repo, 'bin/npm'), 0o755);
  const cwd = folderWith();
  const run = (args: string[] = [], env = {}) => {
    writeFiles(repo, { calls: '' });
    const result = spawnSync('bash', [join(repo, 'scripts/conformance.sh'), ...args], {
      cwd,
      env: { PATH: `${repo}/bin:${process.env.PATH}`, ...env },
      encoding: 'utf8',
    });
    return { ...result, calls: readFileSync(join(repo, 'calls'), 'utf8').split('\n').filter(Boolean) };
  };
  return { repo, cwd, run };
}

test("installs and builds only what is stale, and runs the command in the caller's folder", () => {
  const { repo, cwd, run } = checkout();
  const first = run(['--prompt', 'two words']);
  expect(first.calls).toEqual(['ci', 'run']);
  expect(JSON.parse(first.stdout)).toEqual([cwd, ['--prompt', 'two words'], expect.stringContaining('npm ci')]);

  writeFiles(repo, { 'reports/runs/dummy/report.json': '{}', 'package-lock.json': `${lockOf('1.0.0')}\n` });
  expect(run().calls).toEqual([]);
  writeFiles(repo, { 'package-lock.json': lockOf('2.0.0') });
  utimesSync(join(repo, 'dist/cli.js'), 0, 0);
  expect(run([], { CONFORMANCE_SKIP_REPO_SYNC: '1' }).calls).toEqual(['run']);
  expect(run().calls).toEqual(['ci']);
});

test('takes a plain install as current, but not one that lacks a package', () => {
  const { repo, run } = checkout();
  const installed = { packages: { 'node_modules/a': { version: '1.0.0' } } };
  writeFiles(repo, { 'node_modules/.package-lock.json': JSON.stringify(installed) });
  expect(run().calls).toEqual(['run']);
  rmSync(join(repo, 'node_modules'), { recursive: true });
  writeFiles(repo, { 'node_modules/.package-lock.json': '{"packages":{}}' });
  expect(run().calls).toEqual(['ci']);
});

test.each([
  ['reports/runs/dummy', [], {}, ''],
  ['reports/runs/external', [], { CONFORMANCE_SUT_URL: 'https://agent.example' }, ''],
  ['reports/runs/external', [], { CONFORMANCE_SUT_URL: '' }, ''],
  ['my out', ['--output-dir=my out'], { CONFORMANCE_OUTPUT_DIR: 'else' }, ''],
  ['out/staging', ['--target', 'all'], {}, '\uFEFFCONFORMANCE_OUTPUT_DIR="out"\r\n'],
])('a failed install leaves no old report in %s', (folder, args, env, dotenv) => {
  const { cwd, run } = checkout();
  writeFiles(cwd, {
    [`${folder}/report.json`]: JSON.stringify({ scope: SCOPE, target: 'staging' }),
    ...Object.fromEntries(MINE.map((name) => [`${folder}/${name}`, 'mine'])),
    '.env': dotenv,
  });
  expect(run(args, { ...env, NPM_FAILS: '1' })).toMatchObject({
    status: 2,
    stderr: expect.stringMatching('no network'),
  });
  expect(['report.json', ...MINE].filter((name) => existsSync(join(cwd, folder, name)))).toEqual(MINE);
});

test('refuses an old Node.js', () => {
  const { repo, run } = checkout();
  writeFiles(repo, { 'bin/node': '#!/bin/sh\necho v20.9.0' });
  chmodSync(join(repo, 'bin/node'), 0o755);
  expect(run()).toMatchObject({ status: 2, calls: [], stderr: expect.stringMatching(/20\.19.*v20\.9\.0/) });
});

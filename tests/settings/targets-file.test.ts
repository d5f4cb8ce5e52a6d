import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { outputDirsOf } from '../../scripts/settings/resolve.ts';
import { folderWith, inputOf, refusal, REMOTE, type Run, target, targets } from './project.ts';

const yaml = `default_target: local
defaults:
  timeout: 7
targets:
  local:
    start: npm start
    sut_url: http://127.0.0.1:9999
    no_auth: true
  staging:
    sut_url: https://staging.example
    auth_token: \${STAGING_TOKEN}
    other_auth_token: \${OTHER:-}
    headers: { X-Pin: 0123 }
    require_version: 1.0
`;
const staging = ['--target', 'staging', '--allow-external'];
const STAGING_TOKEN = 'staging-token';

describe('a named target', () => {
  test('is the default one, whatever variables the others lack', () => {
    expect(target({ yaml })).toMatchObject({ name: 'local', rerunArguments: ['--target', 'local'] });
    expect(refusal({ yaml, args: staging })).toMatch(/targets.staging.auth_token in a2a-probe.yaml.*STAGING_TOKEN/);
  });

  test('takes its URL and credentials only from its entry', () => {
    const files = { '.env': `CONFORMANCE_SUT_URL=https://else.example\nCONFORMANCE_API_KEY=k\nSTAGING_TOKEN=$\{X}` };
    const { probe } = target({ yaml, files, args: staging, env: { auth_token: 'a', other_auth_token: 'b' } });
    expect(probe).toMatchObject({ sutUrl: 'https://staging.example', other: undefined, requireVersion: '1.0' });
    expect(probe.owner).toEqual({ authToken: '${X}', headers: { 'X-Pin': '0123' } });

    const bare = 'targets: {staging: {sut_url: "https://staging.example"}}';
    expect(refusal({ yaml: bare, args: staging, env: { auth_token: 'a', no_auth: '1' } })).toContain('no credential');
    expect(refusal({ yaml: bare, args: [...staging, '--no-auth'] })).toContain('Set no_auth there');
    expect(target({ args: ['--target', 'dummy'], env: { auth_token: 'a' } }).probe.owner?.authToken).toBe('test-token');
  });

  test('gives way to a URL when it is the default, and conflicts with one when it is asked for', () => {
    expect(target({ yaml, env: REMOTE })).toMatchObject({ name: 'external', probe: { timeoutMs: 7000 } });
    expect(refusal({ yaml, env: REMOTE, args: staging })).toContain('both say which agent');
    const reading = 'targets:\n  staging:\n    sut_url: ${CONFORMANCE_SUT_URL}\n    no_auth: 1';
    expect(target({ yaml: reading, env: REMOTE, args: staging }).probe.sutUrl).toBe(REMOTE.sut_url);
  });

  test('has its paths and command relative to the file', () => {
    const cwd = folderWith({ 'ci/t.yaml': yaml.replace('timeout: 7', 'baseline: known.json') });
    expect(target({ cwd, args: ['--config', 'ci/t.yaml', '--output-dir', 'out/'] })).toMatchObject({
      agent: { cwd: join(cwd, 'ci') },
      baselineFile: join(cwd, 'ci/known.json'),
      outputDir: join(cwd, 'out'),
    });
  });

  test('may merge another entry', () => {
    const merging = 'targets:\n  a: &a {sut_url: "http://localhost:1", no_auth: yes}\n  staging: {<<: *a, rate: ~}';
    expect(target({ yaml: merging, args: staging }).probe.sutUrl).toBe('http://localhost:1');
  });
});

test('all targets get a folder each, and may not share a port', () => {
  const args = ['--target', 'all', '--allow-external', '--output-dir', 'out'];
  const cwd = folderWith({ 'a2a-probe.yaml': `\uFEFF${yaml.replaceAll('\n', '\r\n')}` });
  const folders = targets({ cwd, args, env: { STAGING_TOKEN } }).map(({ outputDir }) => relative(cwd, outputDir));
  expect(folders).toEqual(['out/local', 'out/staging']);
  const env = { STAGING_TOKEN, webhook_url: 'https://hook.example', webhook_listen: '9000' };
  expect(refusal({ cwd, args, env })).toContain('cannot share port 9000');
});

test('the shipped examples work together', () => {
  const shipped = (name: string) => readFileSync(new URL(`../../${name}`, import.meta.url));
  const files = { '.env': shipped('.env.example'), 'a2a-probe.yaml': shipped('examples/a2a-probe.yaml') };
  const all = targets({ files, args: ['--target', 'all', '--allow-external'], env: { STAGING_TOKEN } });
  expect(all.map(({ agent }) => agent.kind)).toEqual(['dummy', 'command', 'external']);
});

test.each([
  ['targets: {a: {auth_tokn: hunter2}}', 'Did you mean auth_token?'],
  ['targets: {a: {url: x}}', 'Did you mean sut_url?'],
  ['targets: {a: {CONFORMANCE_TIMEOUT: 1}}', 'Did you mean timeout?'],
  ['targets: {a: {auth_token:hunter2}}', 'unknown key'],
  ['tragets: {}', 'Did you mean targets?'],
  ['timeout: 1', 'goes under defaults'],
  ['defaults: {auth_token: hunter2}', 'targets never share'],
  ['targets: {../up: {}}', 'names a folder'],
  ['targets: {all: {}}', 'names a folder'],
  ['targets: [a]', 'must be a map'],
  ['default_target: a\ntargets: {a: {timeout: 1}}', 'targets.a.sut_url in a2a-probe.yaml is missing'],
  ['default_target: stagin\ntargets: {local: {}, staging: {}}', 'Did you mean staging?'],
  ['default_target: dummy\ndefaults: {prompt: [a, b]}', 'must be one value'],
  ['defaults: {only: [[a]]}', 'empty or nested'],
  ['default_target: dummy\ndefaults: {prompt: "${a b}"}', 'starts no ${VARIABLE}'],
  ['targets:\n  a:\n    auth_token: hunter2: x', 'not valid YAML at line 3'],
  ['targets:\n  a:\n    auth_token: !hunter2', 'not valid YAML at line 3'],
  ['targets:\n  a:\n    auth_token: *hunter2', 'alias'],
  ['targets:\n\ta: {}', 'tab'],
  ['targets:\n  a:\n    timeout:\u00a05', 'no-break space at line 3'],
  ['targets: {}\ntargets: {}', 'appears twice'],
])('refuses %j with its cause and no secret', (text, cause) => {
  const message = refusal({ yaml: text });
  expect(message).toContain(cause);
  expect(message).not.toContain('hunter2');
});

test('refuses a file past its limits', () => {
  expect(refusal({ yaml: '['.repeat(100_000) })).toContain('nested over 32 deep');
  expect(refusal({ yaml: '#'.repeat(600_000) })).toContain('larger than 512 KB');
});

describe('the folders of a refused run', () => {
  const foldersOf = (run: Run) => {
    const input = inputOf(run);
    return outputDirsOf(input).map((folder) => relative(input.cwd, folder));
  };

  test.each<[Run, string[]]>([
    [{ env: { timeout: 'soon' } }, ['reports/runs/dummy']],
    [{ env: { sut_url: 'nonsense' } }, ['reports/runs/external']],
    [{ yaml: `${yaml}    timeuot: 1` }, ['reports/runs/local']],
    [{ yaml, args: ['--target', 'all', '--output-dir', 'out'] }, ['out/local', 'out/staging']],
    [{ yaml: '{', files: { '.env': 'CONFORMANCE_OUTPUT_DIR=out' } }, ['out']],
    [{ env: { sut_url: '' } }, ['reports/runs/dummy', 'reports/runs/external']],
    [
      { env: { target: '' }, files: { 'reports/runs/qa/report.json': '{"target":"qa"}' } },
      ['reports/runs/dummy', 'reports/runs/external', 'reports/runs/qa'],
    ],
    [{ args: ['--target', '../..'] }, []],
  ])('are told from %j', (run, folders) => {
    expect(foldersOf(run)).toEqual(folders);
  });

  test("include earlier runs, but none of the user's folders, when the file cannot be read", () => {
    const files = { 'out/staging/report.json': '{"target":"staging"}', 'out/coverage/report.json': '{}' };
    expect(foldersOf({ yaml: '*a', files, args: ['--target', 'all', '--output-dir', 'out'] })).toEqual(['out/staging']);
  });
});

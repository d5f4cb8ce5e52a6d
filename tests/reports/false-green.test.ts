// Ways to exit 0 without having judged the user's agent, through the command.
import { execFileSync } from 'node:child_process';
import { describe, test } from 'vitest';
import { modifiersNamed } from '../../fixtures/dummy/named.ts';
import { writeFiles } from '../settings/project.ts';
import { dummyFor, HTTP_ONLY } from '../staging/support.ts';
import { externalEnv, workspace } from '../support/cli.ts';
import { failure, reportOf, result } from './samples.ts';

const QUICK = ['--only', 'card.is-valid'];
const BASELINE = ['--baseline', 'a2a-probe.baseline.yaml'];
const STORED = 'reports/runs/external/report.json';
const TARGETS = 'targets:\n  dummy:\n  qa: {sut_url: "http://127.0.0.1:1"}\n  staging: {sut_url: "http://127.0.0.1:1"}';

function project(context, files = {}) {
  const place = workspace(context);
  const asText = ([name, content]) => [name, typeof content === 'string' ? content : JSON.stringify(content)];
  writeFiles(place.cwd, Object.fromEntries(Object.entries(files).map(asText)));
  return place;
}

describe.concurrent('the dummy agent', () => {
  test.for([
    ...['SUT_URL', 'CONFIG', 'TARGET', 'BASELINE', 'OTHER_AUTH_TOKEN'].map((name) => [
      `CONFORMANCE_${name} is set but empty`,
      { env: { [`CONFORMANCE_${name}`]: '' } },
    ]),
    ['--allow-external is meant for a real agent', { args: ['--allow-external'] }],
    ['_EXTERNAL in .env is meant', { files: { '.env': 'CONFORMANCE_ALLOW_EXTERNAL=1\nCONFORMANCE_SUT_URL=' } }],
    ['is meant', { args: ['--allow-external'], files: { 'a2a-probe.yaml': `default_target: dummy\n${TARGETS}` } }],
    ['CONFORMANCE_API_KEY is meant', { env: { CONFORMANCE_API_KEY: 'key' } }],
    ['CONFORMANCE_URL is not a setting', { env: { CONFORMANCE_URL: 'http://127.0.0.1:1' } }],
    ['a2a-probe.yaml has the targets dummy, qa, staging', { files: { 'a2a-probe.yaml': TARGETS } }],
    ['a2a-probe.yml has the targets', { files: { 'a2a-probe.yml': TARGETS } }],
    ['There are both', { files: { 'a2a-probe.yml': TARGETS, 'a2a-probe.yaml': 'default_target: dummy' } }],
    ['.a2a-probe.yaml is read only when --config', { files: { '.a2a-probe.yaml': TARGETS } }],
    ['--prompt needs a value', { args: ['--prompt', '--target=staging'] }],
  ])('does not stand in for another: %s', async ([message, { args = [], env, files }], context) => {
    const run = await project(context, files).cli([...args, ...QUICK], env);
    context.expect([run.exitCode, run.stderr]).toEqual([2, context.expect.stringContaining(message)]);
  });

  test('is probed with no settings, or when asked for, and the verdict says so', async (context) => {
    const bare = project(context, { '.env': 'CONFORMANCE_SUT_URL=\n' }).cli(QUICK, { CONFORMANCE_TIMEOUT: '' });
    const asked = project(context, { 'a2a-probe.yaml': TARGETS }).cli([
      ...QUICK,
      '--target',
      'dummy',
      '--allow-external',
    ]);
    for (const { stdout } of [await bare, await asked]) context.expect(stdout).toMatch(/^PASS .*built-in dummy agent/m);
  });
});

describe.concurrent('a run', () => {
  test('that judged nothing is inconclusive, and so are its gate and its baseline', async (context) => {
    const { url } = await dummyFor(context);
    const { cli, report } = project(context);
    const run = await cli(['--only', 'push.creates-config'], externalEnv(url));
    const later = [await cli(['gate', STORED]), await cli(['baseline', STORED])];
    context.expect([run, ...later].map(({ exitCode }) => exitCode)).toEqual([3, 3, 3]);
    context.expect(report().diagnoses).toEqual([context.expect.stringMatching(/^None .*pushNotifications/)]);
  });

  test.for([
    ['a capability', [], /pushNotifications/],
    ['an interface', [...modifiersNamed(['push'], []), HTTP_ONLY], /no longer declares GRPC 1\.0/],
  ])('is red when the agent has dropped %s, until the baseline is updated', async ([, now, cause], context) => {
    const { expect } = context;
    const { cli, read } = project(context);
    const only = ['--only', 'card.is-valid,get.returns-task,push.creates-config'];
    const [before, after] = [await dummyFor(context, modifiersNamed(['push'], [])), await dummyFor(context, now)];
    await cli(only, externalEnv(before.url));
    await cli(['baseline', STORED]);

    expect((await cli([...QUICK, ...BASELINE], externalEnv(after.url))).exitCode).toBe(0);
    const run = await cli([...only, ...BASELINE], externalEnv(after.url));
    expect([run.exitCode, run.stdout]).toEqual([1, expect.stringMatching(cause)]);
    for (const name of ['junit.xml', 'summary.md', 'report.html'])
      expect(read(`reports/runs/external/${name}`)).toContain('no longer judged');
    expect((await cli(['gate', STORED])).exitCode).toBe(1);
    await cli(['baseline', STORED]);
    expect((await cli(['gate', STORED, ...BASELINE])).exitCode).toBe(0);
  });
});

describe.concurrent('the gate', () => {
  const green = (fields = {}) => reportOf([result('passed')], fields);

  test('is red on a new case of an accepted check', async (context) => {
    const leak = (...cases) => reportOf([failure({ cases })]);
    const { cli } = project(context, { 'old.json': leak('GetTask'), 'new.json': leak('CancelTask', 'GetTask') });
    await cli(['baseline', 'old.json']);
    const [same, worse] = [await cli(['gate', 'old.json', ...BASELINE]), await cli(['gate', 'new.json', ...BASELINE])];
    context.expect([same.exitCode, worse.exitCode]).toEqual([0, 1]);
    context.expect(worse.stdout).toContain('It accepts other cases, but not: CancelTask');
  });

  test('expects a report of each target in the targets file, or of those named', async (context) => {
    const { cli } = project(context, {
      'a2a-probe.yaml': TARGETS,
      's.json': green(),
      'q.json': green({ target: 'qa' }),
    });
    const codeOf = async (...args) => (await cli(['gate', 's.json', ...args])).exitCode;
    context.expect((await cli(['gate', 's.json'])).stdout).toMatch(/no report of the target qa[^]*^INCONCLUSIVE.*$/m);
    const codes = [
      [],
      ['q.json'],
      ['--expect', 'staging'],
      ['--expect', 'none'],
      ['--expect', 'prod'],
      ['--expect', ''],
    ];
    context.expect(await Promise.all(codes.map((args) => codeOf(...args)))).toEqual([3, 0, 0, 0, 3, 2]);
  });

  test("does not take the dummy agent's report for that of the URL that is set", async (context) => {
    const { cli } = project(context, { 'dummy.json': green({ target: 'dummy' }) });
    const run = await cli(['gate', 'dummy.json'], { CONFORMANCE_SUT_URL: 'http://127.0.0.1:1' });
    context.expect([run.exitCode, run.stdout]).toEqual([3, context.expect.stringContaining('the target external')]);
  });

  test('refuses an old report, unless told otherwise', async (context) => {
    const { cli } = project(context, { 'r.json': green({ started_at: new Date(Date.now() - 6e8).toISOString() }) });
    const ages = [[], ...['6d', '8d', 'any', '7'].map((age) => ['--max-age', age])];
    const runs = await Promise.all(ages.map((args) => cli(['gate', 'r.json', ...args])));
    context.expect(runs.map(({ exitCode }) => exitCode)).toEqual([3, 3, 0, 0, 2]);
  });

  test('refuses a report of another commit, unless told otherwise', async (context) => {
    const of = (commit) => green({ repo_commit: commit });
    const { cli, cwd } = project(context, { 'a.json': of('a'.repeat(40)), 'b.json': of('b'.repeat(40)) });
    const codeOf = async (...args) => (await cli(['gate', ...args])).exitCode;
    context.expect([await codeOf('a.json'), await codeOf('a.json', 'b.json')]).toEqual([0, 3]);

    const git = (words) => execFileSync('git', words.split(' '), { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();
    git('init');
    git('-c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit --allow-empty -m a');
    writeFiles(cwd, { 'head.json': JSON.stringify(of(git('rev-parse HEAD'))) });
    const calls = [['head.json'], ['a.json'], ...['aaaaaaa', 'any', ''].map((hash) => ['a.json', '--commit', hash])];
    context.expect(await Promise.all(calls.map((args) => codeOf(...args)))).toEqual([0, 3, 0, 0, 2]);
  });
});

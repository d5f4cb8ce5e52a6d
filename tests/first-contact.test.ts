import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { startDummy } from '../fixtures/dummy/agent.ts';
import { modifiersNamed } from '../fixtures/dummy/named.ts';
import { readCard } from '../probes/card/card.ts';
import { WireNotes } from '../probes/wire/rules.ts';
import { targetsFileFor } from '../scripts/init/targets-file.ts';
import { freePort } from '../scripts/launch.ts';
import { ROOT, workspace } from './support/cli.ts';

const TOKEN = { CONFORMANCE_AUTH_TOKEN: 'test-token' };
const QUICK = ['--only', 'card,get.rejects-unknown-task'];

async function serve(context, variants = []) {
  const requests = [];
  const counter = { http: (request, _, next) => (requests.push(request.url), next()) };
  const dummy = await startDummy([counter, ...modifiersNamed(variants, [])]);
  context.onTestFinished(() => dummy.close());
  return { url: dummy.url, requests, ...workspace(context) };
}

/** Runs the command on a terminal, and gives each question the next answer. */
function onTerminal(options, args, answers) {
  const command = [process.execPath, join(ROOT, 'dist', 'cli.js'), ...args].map((word) => `'${word}'`).join(' ');
  const run = execa('script', ['--quiet', '--return', '--command', command, '/dev/null'], options);
  let seen = '';
  run.stdout.on('data', (chunk) => {
    seen += chunk;
    if (!seen.includes('[y/N]')) return;
    seen = '';
    run.stdin.write(`${answers.shift()}\n`);
  });
  return run;
}
const hasTerminal = process.platform === 'linux' && existsSync('/usr/bin/script');

describe.concurrent('a URL as the argument', () => {
  test('needs the acknowledgement and nothing else', async (context) => {
    const { url, requests, cli, report } = await serve(context, ['open']);
    const refused = await cli([url]);
    context.expect([refused.exitCode, requests]).toEqual([2, []]);
    context.expect(refused.stderr).toContain('--allow-external');
    context.expect((await cli([url, '--allow-external', ...QUICK])).exitCode).toBe(0);
    context.expect(report().sut_url).toBe(url);
  });

  test('is never green on an agent that wants a credential and gets none', async (context) => {
    const { url, cli } = await serve(context);
    const run = await cli([url, '--allow-external']);
    context.expect([run.exitCode, run.stdout]).toEqual([3, context.expect.stringContaining('CONFORMANCE_AUTH_TOKEN')]);
  });

  test.for([
    [['plna'], /Did you mean plan/],
    [['localhost:9999'], /full http:\/\//],
    [['http://127.0.0.1:1', '--sut-url', 'http://127.0.0.1:2'], /URL once/],
  ])('%s is refused', async ([args, message], context) => {
    const run = await workspace(context).cli(args);
    context.expect([run.exitCode, run.stderr]).toEqual([2, context.expect.stringMatching(message)]);
  });

  test.runIf(hasTerminal).for([
    ['y', 0],
    ['', 2],
  ])('asks on a terminal, and the answer "%s" exits with %i', async ([answer, exitCode], context) => {
    const { url, requests, options } = await serve(context);
    const run = await onTerminal(options({ ...TOKEN, CI: '' }), [url, ...QUICK], [answer]);
    context.expect(run.stdout).toContain(`real tasks at ${url}`);
    context.expect([run.exitCode, requests.length > 0]).toEqual([exitCode, exitCode === 0]);
  });

  test('has a plan of one screen, with what each missing setting would unlock', async (context) => {
    const { url, cli } = await serve(context, ['push']);
    const { stdout } = await cli(['plan', url], TOKEN);
    context.expect(stdout.split('\n').length).toBeLessThanOrEqual(30);
    context.expect(stdout).toMatch(/\d+ checks: .*CONFORMANCE_OTHER_AUTH_TOKEN[^]*at most \d+ messages/);
  });
});

describe.concurrent('init', () => {
  test('reads only the card, and writes a file that a run can use', async (context) => {
    const { expect } = context;
    const { url, requests, cli, cwd, read, report } = await serve(context);
    const run = await cli(['init', `${url}/`], { CONFORMANCE_ALLOW_EXTERNAL: '1' });
    expect([run.exitCode, requests, readdirSync(cwd)]).toEqual([
      0,
      ['/.well-known/agent-card.json'],
      ['a2a-probe.yaml'],
    ]);
    expect(run.stdout).toContain('Set CONFORMANCE_AUTH_TOKEN');
    expect(read('a2a-probe.yaml')).toMatch(/# prompt_working: ""/);
    expect((await cli(['--allow-external', ...QUICK], TOKEN)).exitCode).toBe(0);
    expect(report('local').sut_url).toBe(url);
  });

  test('takes every offer with --yes, and writes no secret', async (context) => {
    const { expect } = context;
    const { url, cli, read, report } = await serve(context);
    expect((await cli(['init', url, '--yes'], TOKEN)).exitCode).toBe(2);
    const run = await cli(['init', `${url}?key=hunter2hunter2`, '--yes', '--allow-external', ...QUICK], TOKEN);
    expect([run.exitCode, report('local').verdict]).toEqual([0, 'pass']);
    const workflow = read('.github/workflows/a2a-conformance.yml');
    expect(parse(workflow).jobs.conformance.steps[3].env).toHaveProperty('CONFORMANCE_AUTH_TOKEN');
    expect(run.all + read('a2a-probe.yaml') + workflow).not.toMatch(/test-token|hunter2/);
  });

  test.runIf(hasTerminal)('asks before each step on a terminal', async (context) => {
    const { url, options, cwd, report } = await serve(context);
    const run = await onTerminal(options({ ...TOKEN, CI: '' }), ['init', url, ...QUICK], ['y', 'n']);
    context.expect([run.exitCode, report('local').verdict]).toEqual([0, 'pass']);
    context.expect(existsSync(join(cwd, '.github'))).toBe(false);
  });

  test('overwrites nothing', async (context) => {
    const { expect } = context;
    const { url, cli, cwd, read } = await serve(context);
    const mine = `targets:\n  mine:\n    sut_url: ${url}/\n    auth_token: \${MY_TOKEN}\n`;
    writeFileSync(join(cwd, 'a2a-probe.yml'), mine);
    mkdirSync(join(cwd, '.github/workflows'), { recursive: true });
    writeFileSync(join(cwd, '.github/workflows/a2a-conformance.yml'), 'mine');
    expect((await cli(['init', `${url}/other`])).exitCode).toBe(2);
    const run = await cli(['init', url, '--ci', 'github']);
    expect([run.exitCode, run.stdout]).toEqual([0, expect.stringContaining('--target mine')]);
    expect([read('a2a-probe.yml'), read('.github/workflows/a2a-conformance.yml')]).toEqual([mine, 'mine']);
    expect(existsSync(join(cwd, 'a2a-probe.yaml'))).toBe(false);

    await cli(['init', url, '--ci', 'gitlab']);
    expect(read('a2a-probe.gitlab-ci.yml')).toContain('--target mine');
  });

  test('writes nothing where there is no card', async (context) => {
    const { cli, cwd } = workspace(context);
    const run = await cli(['init', `http://127.0.0.1:${await freePort()}`]);
    context.expect([run.exitCode, readdirSync(cwd)]).toEqual([3, []]);
  });
});

describe('the targets file of init', () => {
  const entryFor = (served, obstacles = []) => {
    const card = readCard({ supportedInterfaces: [], ...served }, new WireNotes());
    return parse(targetsFileFor({ url: 'https://agent.invalid', card, givens: [], obstacles }).text).targets.staging;
  };

  test.each([
    [{ httpAuthSecurityScheme: { scheme: 'Bearer' } }, ['auth_token']],
    [{ httpAuthSecurityScheme: { scheme: 'basic' } }, ['basic_auth']],
    [{ apiKeySecurityScheme: { location: 'header', name: 'X-Key' } }, ['api_key']],
    [{ mtlsSecurityScheme: {} }, ['client_cert', 'client_key']],
    [
      { oauth2SecurityScheme: { flows: { clientCredentials: { tokenUrl: 'https://id.invalid', scopes: {} } } } },
      ['oauth_client_id', 'oauth_client_secret'],
    ],
  ])('names the variables for %j', (scheme, keys) => {
    const expected = ['sut_url', ...keys, ...keys.map((key) => `other_${key}`)];
    const securitySchemes = { main: scheme };
    expect(Object.keys(entryFor({ securitySchemes, securityRequirements: [{ schemes: { main: {} } }] }))).toEqual(
      expected,
    );
    expect(Object.keys(entryFor({ securitySchemes }))).toEqual(expected);
  });

  test("makes no setting of a card's text", () => {
    const pieces = ['\n', '\r', '\u2028', '\x85', '    start: x', '"', '#', ': ', '${HOME}', '\\', 'a'];
    const text = fc.string({ unit: fc.constantFrom(...pieces), minLength: 1 });
    const property = fc.property(text, (name) => {
      const entry = entryFor({ name, version: name, skills: [{ examples: [name] }] }, [name]);
      expect(entry).toEqual({ sut_url: 'https://agent.invalid', no_auth: true });
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});

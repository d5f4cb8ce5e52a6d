import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, test, vi } from 'vitest';
import { startDummy } from '../fixtures/dummy/agent.ts';
import { modifiersNamed } from '../fixtures/dummy/named.ts';
import { ARTIFACTS } from '../reports/artifacts.ts';
import { freePort } from '../scripts/launch.ts';
import { externalEnv, ROOT, workspace } from './support/cli.ts';

async function serve(context, variants = [], faults = [], ...more) {
  const requests = [];
  const counter = { http: (request, _, next) => (requests.push(request.url), next()) };
  const dummy = await startDummy([counter, ...modifiersNamed(variants, faults), ...more]);
  context.onTestFinished(() => dummy.close());
  return { ...dummy, requests };
}

const statusesOf = (report, name) => report.checks.flatMap((result) => (result.name === name ? [result.status] : []));
const isServed = (url) =>
  fetch(url).then(
    () => true,
    () => false,
  );

test('the script with no settings is green, writes every artifact and leaves no agent running', async (context) => {
  const { expect } = context;
  const { cwd, options, report, read } = workspace(context);
  mkdirSync(join(cwd, 'reports/runs/dummy'), { recursive: true });
  writeFileSync(join(cwd, 'reports/runs/dummy/notes.txt'), 'mine');
  const run = await execa('bash', [join(ROOT, 'scripts/conformance.sh')], options({}));
  expect(run).toMatchObject({ exitCode: 0 });
  expect(run.stdout.trim().split('\n').length).toBeLessThan(12);

  const written = report('dummy');
  const families = {
    'card.is-valid': 1,
    'card.advertises-required-bindings': 1,
    'card.interface-answers': 3,
    'send.rejects-empty-message': 3,
    'send.refused-message-leaves-no-task': 3,
    'push.is-refused-when-undeclared': 3,
    'subscribe.refuses-finished-task': 3,
    'list.holds-own-task': 3,
    'catalog.lists-only-published-agents': 1,
    'catalog.hides-entries-from-second-user': 1,
  };
  for (const [name, count] of Object.entries(families))
    expect(statusesOf(written, name), name).toEqual(Array(count).fill('passed'));
  expect(readdirSync(join(cwd, 'reports/runs/dummy')).sort()).toEqual([...ARTIFACTS, 'notes.txt'].sort());
  expect(JSON.parse(read('reports/runs/dummy/agent-card.json')).name).toBe(written.agent.name);
  expect(await isServed(written.sut_url)).toBe(false);
});

describe.concurrent('the command', () => {
  test('shows a fault as a bug report whose rerun line fails again, until a baseline accepts it', async (context) => {
    const { expect } = context;
    const { cli, report } = workspace(context);
    const run = await cli(['--fault', 'subscribe-finished-not-found@HTTP+JSON', '--only', 'subscribe.refuses-*']);
    expect(run.exitCode).toBe(1);
    expect(run.stdout).toContain('check     subscribe.refuses-finished-task  HTTP+JSON  MUST §3.1.6');
    expect(run.stdout).toContain('expected  UnsupportedOperationError (400, reason UNSUPPORTED_OPERATION)');

    const rerun = report('dummy')
      .checks.find(({ status }) => status === 'failed')
      .rerun.split(' ');
    const again = rerun.slice(rerun.indexOf('a2a-probe') + 1);
    expect((await cli(again)).exitCode).toBe(1);
    expect(report('dummy').summary).toMatchObject({ total: 1, failed: 1 });

    const stored = 'reports/runs/dummy/report.json';
    expect((await cli(['gate', stored])).exitCode).toBe(1);
    expect((await cli(['baseline', stored, '--reason', 'Known in our SDK.'])).exitCode).toBe(0);
    expect((await cli(['gate', stored, '--baseline', 'a2a-probe.baseline.yaml'])).exitCode).toBe(0);
    expect((await cli([...again, '--baseline', 'a2a-probe.baseline.yaml'])).exitCode).toBe(0);
  });

  test.for([
    ['no acknowledgement', [], { CONFORMANCE_ALLOW_EXTERNAL: '' }, /test deployments only/],
    ['no credential', [], { CONFORMANCE_AUTH_TOKEN: undefined }, /CONFORMANCE_AUTH_TOKEN/],
    ['a filter that matches nothing', ['--only', 'send.answer'], {}, /Did you mean send\.answers/],
    ['a binding that no selected check has', ['--only', 'jsonrpc', '--binding', 'grpc'], {}, /None of the selected/],
    ['only the catalog, and none set', ['--only', 'catalog'], {}, /CONFORMANCE_CATALOG/],
    ['an unknown flag', ['--onyl', 'card'], {}, /unknown option/],
  ])('exits 2 on %s, sends nothing and leaves no old report', async ([, args, env, message], context) => {
    const { cwd, cli } = workspace(context);
    const { url, requests } = await serve(context);
    const old = join(cwd, 'reports/runs/external/report.json');
    cpSync(join(ROOT, 'tests/reports/released/report.json'), old);
    const run = await cli(args, { ...externalEnv(url), ...env });
    context.expect([run.exitCode, requests, existsSync(old)]).toEqual([2, [], false]);
    context.expect(run.stderr).toMatch(message);
  });

  test('names the cause when the port of the dummy agent is taken', async (context) => {
    const { cli, report } = workspace(context);
    const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
    await once(server, 'listening');
    context.onTestFinished(() => void server.close());
    const run = await cli([], { CONFORMANCE_SUT_PORT: String(server.address().port) });
    context.expect(run.exitCode).toBe(3);
    context.expect(report('dummy').diagnoses).toEqual([context.expect.stringContaining('is already in use')]);
  });

  test('names the cause when the dummy agent dies', async (context) => {
    const { cwd, cli, report } = workspace(context);
    const dying = join(cwd, 'dying.cjs');
    writeFileSync(
      dying,
      "if (process.argv.includes('dummy')) require('diagnostics_channel').subscribe('http.server.request.start', ({ request }) => request.url.endsWith(':send') && process.exit(7));",
    );
    const run = await cli([], { NODE_OPTIONS: `--require ${dying}` });
    context.expect(run.exitCode).toBe(3);
    context.expect(report('dummy').diagnoses).toEqual([context.expect.stringContaining('exited with code 7')]);
  });

  test('serves the dummy agent alone', async (context) => {
    const { cli } = workspace(context);
    const port = await freePort();
    const served = cli(['dummy', '--port', String(port), '--variant', 'push']);
    context.onTestFinished(() => void served.kill());
    const card = await vi.waitFor(
      async () => (await fetch(`http://127.0.0.1:${port}/.well-known/agent-card.json`)).json(),
      30_000,
    );
    context.expect(card.capabilities.pushNotifications).toBe(true);
  });

  test('probes the catalog of a server with no card, and calls one that is switched off a settings problem', async (context) => {
    const { expect } = context;
    const { cli, report } = workspace(context);
    const env = { CONFORMANCE_CATALOG: 'langflow', CONFORMANCE_OTHER_AUTH_TOKEN: 'other-token' };
    const on = await serve(context, ['catalog-only']);
    expect((await cli(['--only', 'catalog'], { ...externalEnv(on.url), ...env })).exitCode).toBe(0);
    expect([report().summary.passed, on.catalog.size]).toEqual([6, 0]);

    const off = await serve(context, ['catalog-only', 'catalog-off']);
    expect((await cli(['--only', 'catalog'], { ...externalEnv(off.url), ...env })).exitCode).toBe(3);
    expect(report()).toMatchObject({
      summary: { failed: 0, errored: 6 },
      diagnoses: [expect.stringContaining('switched off')],
    });
  });

  test('says that the card of a 0.3 gateway names another port, and probes it once told to keep the origin', async (context) => {
    const { expect } = context;
    const { cli, report } = workspace(context);
    const { url } = await serve(context, ['gateway']);
    expect((await cli([], externalEnv(url))).exitCode).toBe(3);
    expect(report().diagnoses).toEqual([expect.stringMatching(/localhost:8001.*CONFORMANCE_KEEP_ORIGIN=1/)]);

    expect((await cli(['--keep-origin'], externalEnv(url))).exitCode).toBe(0);
    expect(report().agent.protocol_versions).toEqual(['0.3']);
    expect(statusesOf(report(), 'card.urls-are-public')).toEqual(['warned']);
    expect(statusesOf(report(), 'send.answers')).toEqual(['passed']);

    expect(
      (await cli(['--keep-origin', '--require-version', '1.0', '--only', 'card'], externalEnv(url))).exitCode,
    ).toBe(1);
  });

  test('reports custom bindings as not probed', async (context) => {
    const { cli, report } = workspace(context);
    const additionalInterfaces = ['urn:mqtt', 'urn:websocket'].map((transport) => ({
      transport,
      url: 'https://agent.invalid/',
    }));
    const { url } = await serve(context, ['only-0.3'], [], {
      cardReply: ({ body }) => Object.assign(body, { additionalInterfaces }),
    });
    context.expect((await cli(['--only', 'card'], externalEnv(url))).exitCode).toBe(0);
    context.expect(report().interfaces.map(({ binding, probed }) => [binding, probed])).toEqual([
      ['JSONRPC', true],
      ['urn:mqtt', false],
      ['urn:websocket', false],
    ]);
  });

  test('lists and explains checks without a target', async (context) => {
    const { cwd, cli } = workspace(context);
    const [listed, explained, unknown] = await Promise.all([
      cli(['list', 'cancel']),
      cli(['explain', 'push.gets-config']),
      cli(['explain', 'nope']),
    ]);
    context.expect(listed.stdout.split('\n').every((line) => /^cancel\.\S+ +(MUST|SHOULD) /.test(line))).toBe(true);
    context
      .expect(explained.stdout)
      .toMatch(/MUST §3\.1\.8 +https:.*\n.*MUST §7\.6[^]*does not declare pushNotifications/);
    context.expect([unknown.exitCode, readdirSync(cwd)]).toEqual([2, []]);
  });

  test('lints a card file, also as Windows saves it', async (context) => {
    const { expect } = context;
    const { cwd, cli } = workspace(context);
    const card = await (await fetch(`${(await serve(context)).url}/.well-known/agent-card.json`)).json();
    const lint = (name, text) => (writeFileSync(join(cwd, name), text), cli(['card', name]));
    const [good, bad, broken] = await Promise.all([
      lint('good.json', `\uFEFF${JSON.stringify(card, null, 2).replaceAll('\n', '\r\n')}`),
      lint('bad.json', JSON.stringify({ ...card, skills: [{ id: 'echo' }] })),
      lint('broken.json', '{"name": }'),
    ]);
    expect([good.exitCode, bad.exitCode, broken.exitCode]).toEqual([0, 1, 2]);
    expect(bad.stdout).toContain('AgentCard.skills[].name to be present');
    expect(broken.stderr).toContain('broken.json');
  });
});

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { around, before, forever, SENDS } from '../../fixtures/dummy/edits.ts';
import type { Modifier } from '../../fixtures/dummy/modifier.ts';
import { freePort } from '../../scripts/launch.ts';
import { externalEnv, workspace } from '../support/cli.ts';
import { linesOf, probeDummy } from '../support/probing.ts';
import {
  dummyFor,
  expectOneDiagnosis,
  FULL_RUN,
  HTTP_ONLY,
  intercept,
  isCall,
  isMessage,
  makeCertificates,
  recorder,
  runAgainst,
  runCli,
  serve,
} from './support.ts';

const certificates = makeCertificates();
afterAll(certificates.remove);

/** Turns the day bad when the agent has been sent some messages, so that the run is well under way. */
function midway(turn = () => undefined) {
  let messages = 0;
  const modifier: Modifier = { door: ({ operation }) => operation?.startsWith('Send') && ++messages === 20 && turn() };
  return { modifier, hasCome: () => messages >= 20 };
}

describe.concurrent('an agent that cannot be reached', () => {
  test('refuses the connection', async (context) => {
    expectOneDiagnosis(await runCli(context, `http://127.0.0.1:${await freePort()}`), /refused the connection/);
  });

  test('is given more than a minute by default', async (context) => {
    const { report } = await runCli(context, `http://127.0.0.1:${await freePort()}`);
    expect(report.settings).toMatchObject({ timeout: 120 });
  });

  test('has an unknown host', async (context) => {
    expectOneDiagnosis(await runCli(context, 'https://agent.invalid'), /not a host that this machine can resolve/);
  });

  test('has a certificate that is not trusted', async (context) => {
    const run = await runAgainst(context, [{ config: { tls: certificates.server } }]);
    expectOneDiagnosis(run, /not trusted\. CONFORMANCE_CA_CERT/);
  });

  test('wants a client certificate', async (context) => {
    const { server, ca } = certificates;
    const run = await runAgainst(
      context,
      [{ config: { tls: { ...server, clientCa: ca.pem } } }],
      ['--ca-cert', ca.file],
    );
    expectOneDiagnosis(run, /CONFORMANCE_CLIENT_CERT/);
  });

  test('has a plain port behind an https URL', async (context) => {
    const { url } = await serve(context);
    expectOneDiagnosis(await runCli(context, url.replace('http', 'https')), /does not speak TLS/);
  });

  test('has a login page for a card', async (context) => {
    const { url } = await serve(context, (_, response) => response.end('<!doctype html><form>Log in</form>'));
    expectOneDiagnosis(await runCli(context, url), /is a web page, not an Agent Card/);
  });

  test('redirects in a loop', async (context) => {
    const { url, requests } = await serve(context, (_, response) => response.writeHead(302, { location: '/' }).end());
    expectOneDiagnosis(await runCli(context, url), /redirects in a loop/);
    expect(requests.length).toBeLessThan(20);
  });

  test('is behind a gateway that answers 502', async (context) => {
    const gateway = intercept(
      ({ path }) => !path.endsWith('.json'),
      (response) => response.sendStatus(502),
    );
    expectOneDiagnosis(await runAgainst(context, [HTTP_ONLY, gateway]), /answered 502/);
  });

  test('never answers', async (context) => {
    const { url, requests } = await serve(context, () => undefined);
    expectOneDiagnosis(await runCli(context, url, ['--timeout', '1']), /did not answer or finish within 1 s/);
    expect(requests.length).toBeLessThanOrEqual(1);
  });
});

describe.concurrent('another origin receives nothing', () => {
  async function expectNothingThere(context, pointsTo: (url: string) => Modifier[]) {
    const { url, server } = await serve(context);
    let connections = 0;
    server.on('connection', () => connections++);
    expectOneDiagnosis(await runAgainst(context, pointsTo(url)), new RegExp(`CONFORMANCE_ALLOW_ORIGINS=${url}`));
    expect(connections).toBe(0);
  }
  const redirect = (matches) => (url) => [HTTP_ONLY, intercept(matches, (response) => response.redirect(307, url))];

  test('when the card redirects there', (context) => expectNothingThere(context, redirect(Boolean)));

  test('when calls are redirected there', (context) => expectNothingThere(context, redirect(isCall)));

  test('when the card names it', (context) =>
    expectNothingThere(context, (publicUrl) => [
      { config: { publicUrl }, card: (card) => (card.supportedInterfaces[2].url = 'https://production.invalid:8443') },
    ]));

  test('unless it is allowed, or its paths are kept on the acknowledged origin', async (context) => {
    const { calls, modifier } = recorder();
    const { url } = await dummyFor(context, [HTTP_ONLY, modifier]);
    const elsewhere = [HTTP_ONLY, { config: { publicUrl: url } }];
    const only = ['send.answers'];
    expect(linesOf(await probeDummy(elsewhere, { only, keepOrigin: true }), 'passed')).toHaveLength(2);
    expect(calls).toEqual([]);
    expect(linesOf(await probeDummy(elsewhere, { only, allowOrigins: [url] }), 'passed')).toHaveLength(2);
    expect(calls).not.toEqual([]);
  });
});

describe.concurrent('a credential', () => {
  test('is wrong', async (context) => {
    const { messages, calls, modifier } = recorder();
    const run = await runAgainst(context, [modifier], [], { CONFORMANCE_AUTH_TOKEN: 'not-the-token' });
    expectOneDiagnosis(run, /refused the credential/);
    expect(messages()).toEqual([]);
    expect(calls.length).toBeLessThanOrEqual(6);
  });

  test('expires midway', async (context) => {
    const users = { 'test-token': 'alice', 'other-token': 'bob' };
    const { modifier } = midway(() => delete users['test-token']);
    const run = await runAgainst(context, [{ config: { users } }, modifier]);
    expectOneDiagnosis(run, /(stopped accepting|refused) the credential/);
  });

  test('is the same for both users', async (context) => {
    const args = ['--only', 'isolation.hides-finished-task,isolation.hides-tasks-from-listing,catalog'];
    const run = await runAgainst(context, [], args, { CONFORMANCE_OTHER_AUTH_TOKEN: 'test-token' });
    expectOneDiagnosis(run, /Both users have the same credential/);
  });
});

describe.concurrent('midway', () => {
  const hasDiagnosedLeftovers = ({ report, output }) =>
    report.footprint.left.length > 0 && output.includes('Could not');

  test('the server dies', async (context) => {
    const dummy = await dummyFor(context, [midway(() => void dummy.close()).modifier]);
    const run = await runCli(context, dummy.url, [], FULL_RUN);
    expectOneDiagnosis(run, /(refused|dropped) the connection/);
    expect(hasDiagnosedLeftovers(run)).toBe(true);
  });

  test('the gateway answers 502', async (context) => {
    const { modifier, hasCome } = midway();
    const run = await runAgainst(context, [HTTP_ONLY, modifier, intercept(hasCome, (reply) => reply.sendStatus(502))]);
    expectOneDiagnosis(run, /answered 502/);
  });

  test('the server stops answering, and is then left alone', async (context) => {
    const { modifier, hasCome } = midway();
    let unanswered = 0;
    const limits = '--timeout 2 --grace 0.3 --concurrency 4 --concurrent-messages 6'.split(' ');
    const run = await runAgainst(context, [HTTP_ONLY, modifier, intercept(hasCome, () => unanswered++)], limits);
    expectOneDiagnosis(run, /did not answer or finish within 2 s/);
    expect(unanswered).toBeLessThan(45);
  });
});

describe.concurrent('an agent that is up', () => {
  test('but never answers a message is sent only a few', async (context) => {
    const { messages, modifier } = recorder();
    const args = '--timeout 1.5 --concurrent-messages 6 --binding JSONRPC'.split(' ');
    const run = await runAgainst(context, [modifier, before(SENDS, forever)], args);
    expectOneDiagnosis(run, /did not answer or finish within 1.5 s/);
    expect(messages().length).toBeLessThan(22);
  });

  test('but streams only pings', async (context) => {
    const pings = intercept(isMessage, (response) => {
      response.type('text/event-stream').flushHeaders();
      const timer = setInterval(() => response.write(': ping\n\nevent: ping\ndata: {}\n\n'), 20);
      response.on('close', () => clearInterval(timer));
    });
    const run = await runAgainst(context, [HTTP_ONLY, pings], ['--timeout', '1.5', '--only', 'stream.answers']);
    expectOneDiagnosis(run, /did not answer or finish within 1.5 s/);
  });

  test('but has pages that never end breaks the rule of paging', async (context) => {
    const { calls, modifier } = recorder();
    const endless = around('ListTasks', async function* ({ params: { pageToken } }) {
      yield { tasks: [], nextPageToken: `${pageToken ?? ''}x`, pageSize: 1, totalSize: 0 };
    });
    const { exitCode, report } = await runAgainst(context, [modifier, endless], ['--only', 'list.pages-to-the-end']);
    expect(linesOf(report, 'failed')).toEqual(Array(3).fill(expect.stringContaining('a token after 20 pages')));
    expect([exitCode, report.diagnoses]).toEqual([1, []]);
    expect(calls.filter(({ operation }) => operation === 'ListTasks').length).toBeLessThan(3 * 40);
  });

  test('but sends invalid UTF-8 breaks the rules of the wire and no other', async (context) => {
    const spoil = (text) => Buffer.from(String(text).replace('Done.', 'Don\u00e9.'), 'latin1');
    const inLatin1: Modifier = {
      http(_, response, next) {
        for (const name of ['write', 'end']) {
          const original = response[name].bind(response);
          response[name] = (text) => original(text && spoil(text));
        }
        next();
      },
    };
    const only = ['--only', 'wire,send.answers,stream.reports-the-outcome,stream.closes-when-task-finishes'];
    const { exitCode, report } = await runAgainst(context, [HTTP_ONLY, inLatin1], only);
    const failed = report.checks.filter(({ status }) => status === 'failed');
    expect(new Set(failed.map(({ name }) => name))).toEqual(
      new Set(['wire.results-are-valid', 'wire.streams-are-server-sent-events']),
    );
    expect(failed.filter(({ detail }) => !detail.includes('not UTF-8'))).toEqual([]);
    expect([exitCode, report.diagnoses]).toEqual([1, []]);
  });
});

test('an output folder that cannot be written is found before anything is sent', async (context) => {
  const { url, requests } = await serve(context);
  const { cli, cwd } = workspace(context);
  writeFileSync(join(cwd, 'a-file'), '');
  const { exitCode, all } = await cli(['--output-dir', 'a-file/runs'], externalEnv(url));
  expect([exitCode, requests]).toEqual([2, []]);
  expect(all).toMatch(/^a2a-probe: Cannot .* the output folder .*a-file\/runs[^\n]*$/);
});

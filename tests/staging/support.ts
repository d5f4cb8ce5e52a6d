import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { startDummy } from '../../fixtures/dummy/agent.ts';
import { before, SENDS } from '../../fixtures/dummy/edits.ts';
import type { Modifier } from '../../fixtures/dummy/modifier.ts';
import { externalEnv, workspace } from '../support/cli.ts';
import { linesOf } from '../support/probing.ts';

export const ALL_BINDINGS = ['JSONRPC', 'HTTP+JSON', 'GRPC'];
export const HTTP_ONLY: Modifier = { config: { bindings: ['JSONRPC', 'HTTP+JSON'] } };

/** A dummy agent that stops when the test ends, unless the test has stopped it. */
export async function dummyFor({ onTestFinished }, modifiers: Modifier[] = []) {
  const dummy = await startDummy(modifiers);
  let closing;
  const close = () => (closing ??= dummy.close());
  onTestFinished(close);
  return { ...dummy, close };
}

/** A plain HTTP server on loopback, and the requests that reached it. */
export async function serve({ onTestFinished }, handler = (_request, response) => response.end()) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    handler(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { server, requests, url: `http://127.0.0.1:${server.address().port}` };
}

/** Records each protocol call that reaches the agent, on any binding, let in or not. */
export function recorder() {
  const calls = [];
  const modifier: Modifier = { door: (incoming) => void calls.push({ ...incoming, at: performance.now() }) };
  const messages = () => calls.filter(({ operation }) => operation?.startsWith('Send'));
  return { calls, messages, modifier };
}

/** The id of each message that got past the door. */
export function messagesLetIn() {
  const messageIds = [];
  return { messageIds, modifier: before(SENDS, ({ message }) => messageIds.push(message.messageId)) };
}

export const isCall = ({ path }) => /^\/(jsonrpc|rest)/.test(path);
export const isMessage = ({ path, body }) => /message:|"Send(Streaming)?Message"/.test(path + body);

/** Answers some HTTP requests in the agent's place. */
export const intercept = (matches, answer): Modifier => ({
  http: (request, response, next) => (matches(request) ? answer(response, request) : next()),
});

/** The settings that bring out every scenario of the dummy agent. */
export const FULL_RUN = {
  CONFORMANCE_OTHER_AUTH_TOKEN: 'other-token',
  CONFORMANCE_PROMPT_WORKING: 'work',
  CONFORMANCE_PROMPT_INPUT_REQUIRED: 'ask',
  CONFORMANCE_PROMPT_MESSAGE: 'message',
  CONFORMANCE_CATALOG: 'langflow',
};

/** Runs the command against a URL, and gives all that it left for anyone to read. */
export async function runCli(context, url: string, args: string[] = [], env = {}) {
  const { cli, cwd, report, read } = workspace(context);
  // A test takes a variable away by emptying it, which the command itself would refuse.
  const variables = Object.entries({ ...externalEnv(url), ...env }).filter(([, value]) => value !== '');
  const { exitCode, all } = await cli(args, Object.fromEntries(variables));
  const folder = 'reports/runs/external';
  const files = Object.fromEntries(readdirSync(join(cwd, folder)).map((name) => [name, read(join(folder, name))]));
  return { exitCode, output: all, report: report(), files };
}

export function expectOneDiagnosis({ exitCode, output, report }, diagnosis: RegExp) {
  expect(linesOf(report, 'failed', 'warned')).toEqual([]);
  expect(report.diagnoses).toEqual([expect.stringMatching(diagnosis)]);
  expect([exitCode, report.verdict]).toEqual([3, 'inconclusive']);
  expect(output).toMatch(diagnosis);
  expect(output).not.toMatch(/^\s+at |bug in/m);
  expect(output.split('\n').length).toBeLessThan(40);
}

export async function runAgainst(context, modifiers: Modifier[], args: string[] = [], env = {}) {
  const { url } = await dummyFor(context, modifiers);
  return runCli(context, url, args, { ...FULL_RUN, ...env });
}

/** A private CA, and certificates from it for the server and two users. */
export function makeCertificates() {
  const dir = mkdtempSync(join(tmpdir(), 'a2a-probe-certs-'));
  const make = (name: string, ...options: string[]) => {
    const [certFile, keyFile] = [join(dir, `${name}.pem`), join(dir, `${name}.key`)];
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' ');
    execFileSync('openssl', [...request, '-subj', `/CN=${name}`, '-out', certFile, '-keyout', keyFile, ...options], {
      stdio: 'pipe',
    });
    return { certFile, keyFile, cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
  };
  const ca = make('ca');
  const leaf = (name: string, ...options: string[]) =>
    make(name, '-CA', ca.certFile, '-CAkey', ca.keyFile, '-addext', 'basicConstraints=CA:FALSE', ...options);
  const { cert, key } = leaf('server', '-addext', 'subjectAltName=IP:127.0.0.1,DNS:localhost,DNS:agent.invalid');
  return {
    ca: { pem: ca.cert, file: ca.certFile },
    server: { cert, key },
    alice: leaf('alice'),
    bob: leaf('bob'),
    remove: () => rmSync(dir, { recursive: true, force: true }),
  };
}

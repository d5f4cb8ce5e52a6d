import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { around, collect } from '../../fixtures/dummy/edits.ts';
import type { Modifier } from '../../fixtures/dummy/modifier.ts';
import { linesOf, probeDummy, probeUrl } from '../support/probing.ts';
import { dummyFor, HTTP_ONLY, isMessage } from './support.ts';

/** Like a busy server: it is slow to take a new connection, and quick on those that it has. */
async function slowToAccept({ onTestFinished }, url: string, delayMs: number) {
  const sockets = [];
  const server = createServer((client) => {
    sockets.push(client.on('error', () => undefined));
    setTimeout(() => pipeline(client, connect(Number(new URL(url).port), '127.0.0.1'), client, () => {}), delayMs);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

test('a subscription that waits for its connection is not taken for a silent one', async (context) => {
  const dummy = await dummyFor(context, [HTTP_ONLY]);
  const only = ['version.rejects-unsupported-one', 'subscribe.refuses-unknown-task', 'jsonrpc.accepts-any-request-id'];
  const findings = await probeUrl(await slowToAccept(context, dummy.url, 500), {
    only,
    graceMs: 100,
    keepOrigin: true,
  });
  expect(linesOf(findings, 'failed', 'warned', 'errored', 'untested')).toEqual([]);
  expect(linesOf(findings, 'passed')).toHaveLength(5);
});

test('an answer whose body is slow to come is not taken for none', async () => {
  const slowBody: Modifier = {
    http(request, response, next) {
      const end = response.end.bind(response);
      if (isMessage(request)) {
        response.end = (...rest) => {
          response.flushHeaders();
          setTimeout(() => end(...rest), 1000);
        };
      }
      next();
    },
  };
  const findings = await probeDummy([HTTP_ONLY, slowBody], { only: ['send.answers'], graceMs: 100 });
  expect(findings.checks.map(({ status }) => status)).toEqual(['passed', 'passed']);
});

test('a stream that lags behind its stored task is read while it brings output', async () => {
  const paced = around('SendStreamingMessage', async function* (_, next) {
    for (const event of await collect(next())) yield await delay(50, event);
  });
  const settings = { only: ['stream.reports-the-outcome'], graceMs: 400, promptInputRequired: undefined };
  const findings = await probeDummy([{ config: { chunks: 40 } }, paced], settings);
  expect(findings.checks.map(({ status }) => status)).toEqual(['passed', 'passed', 'passed']);
});

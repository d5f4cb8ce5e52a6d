import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { expect, test } from 'vitest';
import { linesOf, probeUrl } from '../support/probing.ts';
import { dummyFor, HTTP_ONLY } from './support.ts';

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

// Puts an agent on loopback at a distance. The run takes it for a remote one, and reaches it through this proxy.
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import type { Modifier } from '../../fixtures/dummy/modifier.ts';

/** It is never looked up: the proxy takes only the port from an address. */
export const NAMES_REMOTE_HOST: Modifier = { config: { hostName: 'staging.invalid' } };

export async function startProxy(roundTripMs: number): Promise<{ url: string; close: () => void }> {
  const sockets = new Set<Socket>();
  const later = (step: () => unknown): void => void setTimeout(step, roundTripMs / 2);
  const carry = (from: Socket, to: Socket): void => {
    sockets.add(from.setNoDelay());
    from.on('data', (bytes) => later(() => to.write(bytes))).on('close', () => later(() => to.end()));
  };
  const server = createServer((client) => {
    client.on('error', () => undefined);
    client.once('data', (first: Buffer) => {
      const head = first.toString('latin1');
      const agent = connect(Number(/:(\d+)/.exec(head)?.[1]), '127.0.0.1').on('error', () => undefined);
      client.pause();
      // A new connection costs a round trip.
      setTimeout(() => {
        if (head.startsWith('CONNECT')) client.write('HTTP/1.1 200 OK\r\n\r\n');
        else later(() => agent.write(first));
        carry(client.resume(), agent);
        carry(agent, client);
      }, roundTripMs);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

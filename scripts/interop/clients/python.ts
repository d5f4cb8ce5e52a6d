import { randomUUID } from 'node:crypto';
import { EventEmitter, on, once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { execa } from 'execa';
import type { Doc } from '../../../fixtures/dummy/modifier.ts';
import type { Client } from './client.ts';

/** With neither a result nor an error, it is the last. */
interface Reply {
  id: string;
  result?: Doc;
  error?: { name: string; message: string };
}

/** Gives `work` the Python client. One process serves every call, because importing the SDK takes seconds. */
export async function withPythonClient<T>(python: string, work: (client: Client) => Promise<T>): Promise<T> {
  const child = execa(python, [join(import.meta.dirname, 'client.py')], { buffer: { stdout: false }, reject: false });
  const replies = new EventEmitter().setMaxListeners(0);
  createInterface(child.stdout).on('line', (line) => {
    const reply = JSON.parse(line) as Reply;
    replies.emit(reply.id, reply);
  });
  const write = (request: object): boolean => child.stdin.write(`${JSON.stringify(request)}\n`);

  async function* ask(request: object, signal: AbortSignal): AsyncGenerator<Doc, undefined> {
    const id = randomUUID();
    const lines = on(replies, id, { signal }) as AsyncIterable<[Reply]>;
    write({ id, ...request });
    signal.addEventListener('abort', () => write({ id }));
    for await (const [{ result, error }] of lines) {
      if (error) throw Object.assign(new Error(), error);
      if (!result) return;
      yield result;
    }
  }

  const client: Client = {
    name: 'python',
    connect: async (url, signal) => ({
      card: (await ask({ url }, signal).next()).value ?? {},
      call: (operation, params, options) => ask({ url, operation, params, headers: options.headers }, options.signal),
    }),
  };
  const death = child.then(({ stderr }) => Promise.reject(new Error(`The Python client ended. ${stderr}`)));
  try {
    return await Promise.race([once(replies, 'ready').then(() => work(client)), death]);
  } finally {
    child.kill();
  }
}

import { once, setMaxListeners } from 'node:events';
import { startDummy } from '../../../fixtures/dummy/agent.ts';
import type { Modifier } from '../../../fixtures/dummy/modifier.ts';
import { modifiersNamed } from '../../../fixtures/dummy/named.ts';
import type { InterfaceKind } from '../../../probes/card/interfaces.ts';
import { clip } from '../../../reports/text.ts';
import type { Client } from './client.ts';
import { JOBS } from './jobs.ts';
import { User } from './user.ts';

/** How long a client may go without finishing any job. One takes about a second. */
const PATIENCE_MS = 10_000;

const FOR_CLIENTS: Modifier = {
  config: { workMs: 600, failMs: 0 },
  // The clients hand a gRPC address to their gRPC library as it is.
  card: ({ supportedInterfaces }) => {
    for (const entry of supportedInterfaces)
      if (entry.protocolBinding === 'GRPC') entry.url = String(entry.url).replace('http://', '');
  },
  // The Python client reads every response as JSON, and so cannot take the SDK's 204 for a deleted push config.
  http: (_, response, next) => {
    const end = response.end.bind(response);
    response.end = ((text?: string) =>
      response.statusCode === 204 ? (response.status(200).type('json'), end('{}')) : end(text)) as typeof end;
    next();
  },
};

/** A job that a client could not do, or that gave it a wrong result. */
export interface Mishap {
  client: string;
  job: string;
  problem: string;
}

/** Gives `work` the URL of a dummy agent that has this one interface. */
export async function withDummy<T>(
  { binding, version }: InterfaceKind,
  modifiers: Modifier[],
  work: (url: string) => Promise<T>,
): Promise<T> {
  const dialect = modifiersNamed(version === '0.3' ? ['only-0.3', 'all-of-0.3'] : []);
  const dummy = await startDummy([{ config: { bindings: [binding] } }, ...dialect, ...modifiers]);
  try {
    return await work(dummy.url);
  } finally {
    await dummy.close();
  }
}

async function mishapsOf(client: Client, url: string, { version }: InterfaceKind): Promise<Mishap[]> {
  const ending = new AbortController();
  const { signal } = ending;
  setMaxListeners(0, signal);
  const timer = setTimeout(() => ending.abort(), PATIENCE_MS);
  const overdue = once(signal, 'abort').then(() => Promise.reject(new Error('It did not end.')));
  const attempt = (job: string, work: Promise<unknown>): Promise<Mishap[]> =>
    Promise.race([work, overdue]).then(
      () => (timer.refresh(), []),
      (error: unknown) => [
        { client: client.name, job, problem: signal.aborted ? 'It hangs.' : clip(String(error), 200) },
      ],
    );
  try {
    const connecting = client.connect(url, signal).then((connection) => new User(connection, signal));
    const unread = await attempt('read the card', connecting);
    if (unread.length > 0) return unread;
    const user = await connecting;
    const jobs = Object.entries(JOBS).filter(
      ([, { needs, only = version }]) => only === version && (!needs || user.card.capabilities[needs]),
    );
    return (await Promise.all(jobs.map(([name, job]) => attempt(name, job.run(user))))).flat();
  } finally {
    clearTimeout(timer);
    ending.abort();
  }
}

/** Has each client do every job on a dummy agent with these modifiers. */
export const drive = (clients: Client[], kind: InterfaceKind, modifiers: Modifier[]): Promise<Mishap[]> =>
  withDummy(kind, [...modifiers, FOR_CLIENTS], async (url) =>
    (await Promise.all(clients.map((client) => mishapsOf(client, url, kind)))).flat(),
  );

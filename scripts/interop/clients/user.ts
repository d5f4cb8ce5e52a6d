import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { CardDoc, Doc } from '../../../fixtures/dummy/modifier.ts';
import type { Operation } from '../../../probes/protocol/operations.ts';
import type { CallOptions, Connection } from './client.ts';

const POLL_MS = 200;

export const stateOf = (task: Doc): string => task.status?.state?.replace('TASK_STATE_', '') ?? 'none';
export const isAtWork = (task: Doc): boolean => ['SUBMITTED', 'WORKING'].includes(stateOf(task));
export const textOf = (holder: Doc = {}): string => holder.parts?.map(({ text }) => text).join('') ?? '';

export const say = (text: string, fields: Doc = {}, configuration?: Doc): Doc => ({
  message: { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }], ...fields },
  configuration,
});

function withEvent(known: Doc | undefined, { task, statusUpdate, artifactUpdate }: Doc): Doc {
  if (task) return task;
  assert(known, 'The stream did not open with the task.');
  assert.equal((statusUpdate ?? artifactUpdate)?.taskId, known.id, 'An event is no update of the task.');
  if (statusUpdate) return { ...known, status: statusUpdate.status };
  const { artifact = {}, append } = artifactUpdate ?? {};
  const earlier = known.artifacts?.find(({ artifactId }) => artifactId === artifact.artifactId);
  assert(earlier ?? !append, 'A chunk extends no artifact.');
  const parts = [...((append === true && earlier?.parts) || []), ...(artifact.parts ?? [])];
  return { ...known, artifacts: [...(known.artifacts ?? []).filter((one) => one !== earlier), { ...artifact, parts }] };
}

/** What an application does around its client: it signs in as the card asks, polls, and builds a task from events. */
export class User {
  readonly card: CardDoc;
  readonly #connection: Connection;
  readonly #options: CallOptions;

  constructor(connection: Connection, signal: AbortSignal) {
    this.card = connection.card as CardDoc;
    this.#connection = connection;
    const required = ((this.card.capabilities.extensions ?? []) as Doc[]).filter((extension) => extension.required);
    const headers = {
      ...(Boolean(this.card.securityRequirements) && { Authorization: 'Bearer test-token' }),
      ...(required.length > 0 && { 'A2A-Extensions': required.map(({ uri }) => uri).join() }),
    };
    this.#options = { headers, signal };
  }

  events(operation: Operation, params: Doc): AsyncIterable<Doc> {
    return this.#connection.call(operation, params, this.#options);
  }

  async call(operation: Operation, params: Doc): Promise<Doc> {
    for await (const result of this.events(operation, params)) return result;
    assert.fail(`${operation} gave nothing.`);
  }

  async send(request: Doc): Promise<Doc> {
    const { task } = await this.call('SendMessage', request);
    assert(task, 'The answer has no task.');
    return task;
  }

  /** Reads a stream to its end, or until the task waits, where the stream may stay open. */
  async follow(operation: Operation, params: Doc): Promise<Doc> {
    let task: Doc | undefined;
    for await (const event of this.events(operation, params)) {
      task = withEvent(task, event);
      if (stateOf(task).endsWith('_REQUIRED')) break;
    }
    assert(task, 'The stream had no event.');
    return task;
  }

  async until<T>(look: () => T | Promise<T>, isDone: (seen: T) => boolean): Promise<T> {
    for (;;) {
      await delay(POLL_MS, undefined, { signal: this.#options.signal });
      const seen = await look();
      if (isDone(seen)) return seen;
    }
  }

  poll({ id }: Doc): Promise<Doc> {
    return this.until(
      () => this.call('GetTask', { id }),
      (task) => !isAtWork(task),
    );
  }
}

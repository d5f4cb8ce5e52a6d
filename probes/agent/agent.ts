import { randomUUID } from 'node:crypto';
import type { Exchange } from '../evidence/exchange.ts';
import { asObject, asText, type JsonObject } from '../json.ts';
import { mayBe } from '../protocol/errors.ts';
import { isStreaming, type Operation, type StreamOperation, type UnaryOperation } from '../protocol/operations.ts';
import type { Results, Task, TaskPage } from '../protocol/types.ts';
import { noAnswer, type Answer } from './answer.ts';
import { EventStream } from './event-stream.ts';
import type { CallOptions, Link, Request } from './link.ts';

type Options = CallOptions & Pick<Request, 'signal' | 'onAttempt'>;

/** For each task of an interface, the last message that was sent to it. */
const lastMessages = new WeakMap<Link, Map<string, Promise<unknown>>>();

/** One interface of the agent, as checks and scenarios call it: in operations, whatever the binding and version. */
export class Agent {
  readonly link: Link;
  readonly #options: Options;

  constructor(link: Link, options: Options = {}) {
    this.link = link;
    this.#options = options;
  }

  /** The same agent, called differently: as another caller, with another version, in a hurry. */
  with(options: Options): Agent {
    return new Agent(this.link, { ...this.#options, ...options });
  }

  /** The same agent, called as the owner and in the usual way. */
  plain(): Agent {
    return new Agent(this.link);
  }

  getTask(params: JsonObject): Promise<Answer<Task>> {
    return this.call('GetTask', params);
  }

  listTasks(params: JsonObject): Promise<Answer<TaskPage>> {
    return this.call('ListTasks', params);
  }

  cancelTask(params: JsonObject): Promise<Answer<Task>> {
    return this.call('CancelTask', params);
  }

  async call<Name extends UnaryOperation>(operation: Name, params: JsonObject): Promise<Answer<Results[Name]>> {
    let exchange: Exchange | undefined;
    let first: Answer | undefined;
    const onAttempt = (current: Exchange): void => {
      exchange = current;
      this.#options.onAttempt?.(current);
    };
    const request = { ...this.#request(operation, params), onAttempt };
    await this.#inTurn(params, () => this.link.send(request, (answer) => (first ??= answer)));
    return (first ?? { exchange, link: this.link, refusal: noAnswer('no result') }) as Answer<Results[Name]>;
  }

  /** Resolves with the stream's first event or its refusal. A subscription that stays silent is not waited for. */
  async open(operation: StreamOperation, params: JsonObject): Promise<EventStream> {
    const isSubscription = operation === 'SubscribeToTask';
    const httpMethod = this.#options.httpMethod ?? (isSubscription ? await this.#subscribeVerb() : undefined);
    return this.#inTurn(params, async () => {
      const stream = new EventStream(this.link, { ...this.#request(operation, params), httpMethod });
      await stream.requested();
      if (!isSubscription) await stream.opened();
      else if (!(await this.withinGrace(stream.opened())) && this.link.dialect.opensWithTask) stream.hangUp();
      return stream;
    });
  }

  /** Any operation that is likely to be refused, as far as its first answer. */
  async attempt(operation: Operation, params: JsonObject): Promise<Answer> {
    if (!isStreaming(operation)) return this.call(operation, params);
    const stream = await this.with({ expectsRefusal: true }).open(operation, params);
    stream.hangUp();
    return stream.opening;
  }

  /** Whether something that is already due comes within the grace period, or while a later call shows the agent to be slow. */
  async withinGrace(due: Promise<unknown>): Promise<boolean> {
    const { line, connection } = this.link;
    if (await line.within(connection.settings.graceMs, due)) return true;
    // What is due may be waiting for a new connection, or share whatever slows this call down.
    const { exchange } = await new Agent(this.link, { urgent: true, freshConnection: true }).getTask({
      id: randomUUID(),
    });
    return line.within(performance.now() - exchange.startedAt, due);
  }

  /** An agent may refuse a message while it has another for the same task in hand, so the owner's go one by one. */
  #inTurn<T>({ message }: JsonObject, send: () => Promise<T>): Promise<T> {
    const taskId = asText(asObject(message).taskId);
    if (!taskId || this.#options.caller) return send();
    const byTask = lastMessages.get(this.link) ?? new Map<string, Promise<unknown>>();
    const sent = (byTask.get(taskId) ?? Promise.resolve()).then(send, send);
    lastMessages.set(this.link, byTask.set(taskId, sent));
    return sent;
  }

  #request(operation: Operation, params: JsonObject): Request {
    return { caller: 'owner', ...this.#options, operation, params };
  }

  /** The spec's prose subscribes by POST and its proto by GET, so an unknown task shows which route is there. */
  #subscribeVerb(): Promise<string> | undefined {
    if (this.link.face.binding !== 'HTTP+JSON') return undefined;
    const tryVerb = (httpMethod: string): Promise<Answer> =>
      new Agent(this.link, { httpMethod, urgent: true }).attempt('SubscribeToTask', { id: randomUUID() });
    return (this.link.subscribeVerb ??= (async () => {
      const { refusal } = await tryVerb('POST');
      if (refusal?.named || !mayBe(refusal, 'MethodNotFound')) return 'POST';
      const hasNoPostRoute = !mayBe(refusal, 'TaskNotFound');
      return hasNoPostRoute || (await tryVerb('GET')).refusal?.named ? 'GET' : 'POST';
    })());
  }
}

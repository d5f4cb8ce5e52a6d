import { randomUUID } from 'node:crypto';
import type { Exchange } from '../evidence/exchange.ts';
import { asObject, type JsonObject } from '../json.ts';
import { mayBe } from '../protocol/errors.ts';
import {
  isStreaming,
  OPERATIONS,
  type Operation,
  type StreamOperation,
  type UnaryOperation,
} from '../protocol/operations.ts';
import {
  isTerminal,
  statusIn,
  taskIdIn,
  type Results,
  type StreamEvent,
  type Task,
  type TaskPage,
} from '../protocol/types.ts';
import { noAnswer, type Answer } from './answer.ts';
import type { CallOptions, Endpoint, Request } from './endpoint.ts';
import { EventStream } from './event-stream.ts';

const FIRST_POLL_MS = 25;
const LONGEST_POLL_MS = 2000;

export type ClientOptions = CallOptions & Pick<Request, 'signal' | 'onAttempt'>;

/** One interface of the agent, as checks and stories call it: in operations, whatever the binding and version. */
export class Client {
  readonly endpoint: Endpoint;
  readonly #options: ClientOptions;

  constructor(endpoint: Endpoint, options: ClientOptions = {}) {
    this.endpoint = endpoint;
    this.#options = options;
  }

  /** The same agent, called differently: as another caller, with another version, in a hurry. */
  with(options: ClientOptions): Client {
    return new Client(this.endpoint, { ...this.#options, ...options });
  }

  /** The same agent, called in the usual way: as the second user if it was, and otherwise as the owner. */
  plain(): Client {
    const { priority, caller } = this.#options;
    return new Client(this.endpoint, { priority, ...(caller === 'other' && { caller }) });
  }

  /** The interface's version has the operation, and its card declares what that needs. */
  offers(operation: Operation): boolean {
    const { dialect, card } = this.endpoint;
    const { capability } = OPERATIONS[operation];
    return dialect.methodOf(operation) !== undefined && (!capability || card.capabilities[capability]);
  }

  get operations(): Operation[] {
    return (Object.keys(OPERATIONS) as Operation[]).filter((operation) => this.offers(operation));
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
    await this.endpoint.send({ ...this.#request(operation, params), onAttempt }, (answer) => (first ??= answer));
    return (first ?? { exchange, endpoint: this.endpoint, refusal: noAnswer('no result') }) as Answer<Results[Name]>;
  }

  /** Resolves with the stream's first event or its refusal. A subscription that stays silent is not waited for. */
  async open(operation: StreamOperation, params: JsonObject): Promise<EventStream> {
    const isSubscription = operation === 'SubscribeToTask';
    const httpMethod = this.#options.httpMethod ?? (isSubscription ? await this.#subscribeVerb() : undefined);
    const stream = new EventStream(this.endpoint, { ...this.#request(operation, params), httpMethod });
    if (!isSubscription) await stream.opened();
    // Without an opening Task, the start of the response is all that says that the subscription is in place.
    else if (!this.endpoint.dialect.opensWithTask) await stream.begun();
    else if (!(await this.#opensInTime(stream))) stream.hangUp();
    return stream;
  }

  /** Any operation that is to be refused, as far as its first answer. A task that it starts is canceled at once. */
  async attempt(operation: Operation, params: JsonObject): Promise<Answer> {
    const answer = await this.with({ expectsRefusal: true }).#firstAnswer(operation, params);
    const event = OPERATIONS[operation].effect === 'work' ? (answer.value as StreamEvent | undefined) : undefined;
    const id = event && !event.message && !isTerminal(statusIn(event)?.state) ? taskIdIn(event) : undefined;
    if (id && id !== asObject(params.message).taskId) {
      const caller = this.#options.caller === 'other' ? 'other' : 'owner';
      const canceling = new Client(this.endpoint, { caller, priority: 'running' }).cancelTask({ id });
      // How that goes is no part of this call. Cleaning up tries again.
      (await canceling.catch(() => undefined))?.exchange.notes.forget();
    }
    return answer;
  }

  /** Whether something that is already due comes within the grace period, or while a later call shows the agent to be slow. */
  async withinGrace(due: Promise<unknown>): Promise<boolean> {
    const { breaker, connection } = this.endpoint;
    if (await breaker.within(connection.settings.graceMs, due)) return true;
    // What is due may be waiting for a new connection, or share whatever slows this call down.
    const { exchange } = await this.plain()
      .with({ priority: 'story', freshConnection: true })
      .getTask({ id: randomUUID() });
    return breaker.within(performance.now() - exchange.startedAt, due);
  }

  /**
   * Asks again, ever less often, until the answer will do or was asked for after the deadline. Time in the limiter
   * therefore never counts against the agent.
   */
  async poll<T>(
    ask: () => Promise<T>,
    willDo: (answer: T) => boolean,
    deadline = performance.now() + this.endpoint.connection.settings.graceMs,
  ): Promise<T> {
    const startedAt = performance.now();
    for (;;) {
      const askedAt = performance.now();
      const answer = await ask();
      if (willDo(answer) || askedAt > deadline) return answer;
      const now = performance.now();
      await this.endpoint.breaker.within(
        Math.min(FIRST_POLL_MS + (now - startedAt) / 4, LONGEST_POLL_MS, deadline - now + 1),
      );
    }
  }

  async #firstAnswer(operation: Operation, params: JsonObject): Promise<Answer> {
    if (!isStreaming(operation)) return this.call(operation, params);
    const stream = await this.open(operation, params);
    if (!stream.end) await this.#opensInTime(stream);
    stream.hangUp();
    return stream.opening;
  }

  /** The grace period starts anew with each attempt, since one that was turned away with a 429 owes no event. */
  async #opensInTime(stream: EventStream): Promise<boolean> {
    for (;;) {
      const attempt = await stream.requested();
      const progress = attempt?.progress;
      if (await this.withinGrace(stream.opened())) return true;
      if (attempt?.endedAt === undefined && attempt?.progress === progress) return false;
    }
  }

  #request(operation: Operation, params: JsonObject): Request {
    return { caller: 'owner', ...this.#options, operation, params };
  }

  /** The spec's prose subscribes by POST and its proto by GET, so an unknown task shows which route is there. */
  #subscribeVerb(): Promise<string> | undefined {
    if (this.endpoint.iface.binding !== 'HTTP+JSON') return undefined;
    const tryVerb = (httpMethod: string): Promise<Answer> =>
      new Client(this.endpoint, { httpMethod, priority: 'running' }).attempt('SubscribeToTask', { id: randomUUID() });
    return (this.endpoint.subscribeVerb ??= (async () => {
      const { refusal } = await tryVerb('POST');
      if (refusal?.named || !mayBe(refusal, 'MethodNotFound')) return 'POST';
      const hasNoPostRoute = !mayBe(refusal, 'TaskNotFound');
      return hasNoPostRoute || (await tryVerb('GET')).refusal?.named ? 'GET' : 'POST';
    })());
  }
}

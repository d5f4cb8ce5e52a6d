import type { Exchange } from '../evidence/exchange.ts';
import { LIMITS } from '../limits.ts';
import { OverLimit } from '../outcomes.ts';
import type { Refusal } from '../protocol/errors.ts';
import { isTerminal, statusIn, type StreamEvent, type TaskState } from '../protocol/types.ts';
import { TransportError, TimedOut } from '../transport/failures.ts';
import { noAnswer, type Answer } from './answer.ts';
import type { Endpoint, Request } from './endpoint.ts';
import { Watched } from './watched.ts';

export type TimedEvent = StreamEvent & { at: number };

/** A stream that is read as it arrives, whether or not a check is looking. */
export class EventStream extends Watched {
  readonly events: TimedEvent[] = [];
  /** The last state that an event gave the task, or the first terminal one. */
  state?: TaskState;
  /** An error, in place of the first event or after it. */
  refusal?: Refusal;
  /** Who ended it, if anyone has. */
  end?: 'closed' | 'hung up' | 'cut off' | 'broke';
  endedAt?: number;
  readonly #endpoint: Endpoint;
  readonly #hangUp = new AbortController();
  #exchange?: Exchange;
  #failure?: unknown;

  constructor(endpoint: Endpoint, request: Request) {
    super();
    this.#endpoint = endpoint;
    request.signal?.addEventListener('abort', () => this.hangUp());
    void this.#read(request);
  }

  get exchange(): Exchange {
    if (this.events.length === 0) this.throwIfBroken();
    if (!this.#exchange) throw new Error('The stream has not been requested yet.');
    return this.#exchange;
  }

  /** Resolves with the attempt that is under way, once one is. */
  async requested(): Promise<Exchange | undefined> {
    await this.until(
      () => this.end !== undefined || (this.#exchange !== undefined && this.#exchange.endedAt === undefined),
    );
    return this.#exchange;
  }

  /** Resolves once the agent has begun to answer, or after about the time that this takes. */
  async begun(): Promise<void> {
    const attempt = await this.requested();
    const { breaker, connection } = this.#endpoint;
    if (attempt) await breaker.within(50 + 2 * connection.lagDuring(attempt), this.opened());
  }

  opened(): Promise<void> {
    return this.until(() => this.events.length > 0 || this.refusal !== undefined || this.end !== undefined);
  }

  /** The first event or the refusal, as far as either has come. */
  get opening(): Answer<TimedEvent> {
    const [value] = this.events;
    const evidence = { exchange: this.exchange, endpoint: this.#endpoint };
    if (value) return { ...evidence, value };
    const silence = this.end === 'closed' ? 'a stream that closed with no event' : 'a stream that stayed silent';
    return { ...evidence, refusal: this.refusal ?? noAnswer(silence) };
  }

  /** It is over, or was refused, and brought no event. */
  get hasFailedToOpen(): boolean {
    return this.events.length === 0 && (this.refusal !== undefined || this.end !== undefined);
  }

  hangUp(): void {
    this.end ??= 'hung up';
    this.endedAt ??= performance.now();
    this.#hangUp.abort();
    this.changed();
  }

  /** A stream that the network or a deadline cut short shows nothing about how the agent ends one. */
  throwIfBroken(): void {
    if (this.end === 'broke') throw this.#failure;
  }

  async #read(request: Request): Promise<void> {
    const onAttempt = (exchange: Exchange): void => {
      this.#exchange = exchange;
      request.onAttempt?.(exchange);
      this.changed();
    };
    try {
      await this.#endpoint.send({ ...request, signal: this.#hangUp.signal, onAttempt }, ({ refusal, value }) => {
        if (refusal) this.refusal ??= refusal;
        else this.#add(value as StreamEvent);
        this.changed();
      });
      this.end ??= 'closed';
    } catch (error) {
      // An agent that no longer answers at all has opened the breaker, and its calls end in another error than a TransportError.
      const wasCutOff = error instanceof TransportError && !(error instanceof TimedOut);
      if (wasCutOff && this.events.length > 0) this.end ??= 'cut off';
      else if (wasCutOff && request.expectsRefusal && this.#exchange?.response?.status === '200') {
        this.refusal ??= noAnswer('status 200 and a stream that was cut off before its first event');
        this.end ??= 'closed';
      }
      this.end ??= 'broke';
      this.#failure = error;
    }
    this.endedAt ??= performance.now();
    this.changed();
  }

  #add(event: StreamEvent): void {
    if (this.events.length >= LIMITS.streamEvents)
      throw new OverLimit(`over ${LIMITS.streamEvents} events in a stream`);
    this.#endpoint.connection.keepEvent(event);
    this.events.push({ ...event, at: performance.now() });
    if (!isTerminal(this.state)) this.state = statusIn(event)?.state ?? this.state;
  }
}

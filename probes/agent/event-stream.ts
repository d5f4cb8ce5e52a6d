import type { Exchange } from '../evidence/exchange.ts';
import { LIMITS } from '../limits.ts';
import { OverLimit } from '../outcomes.ts';
import type { Refusal } from '../protocol/errors.ts';
import { isTerminal, statusIn, type StreamEvent, type TaskState } from '../protocol/types.ts';
import { Miss, TimedOut } from '../transport/failures.ts';
import { noAnswer, type Answer } from './answer.ts';
import type { Link, Request } from './link.ts';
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
  end?: 'closed' | 'hung up' | 'broke';
  readonly #link: Link;
  readonly #hangUp = new AbortController();
  #exchange?: Exchange;
  #failure?: unknown;

  constructor(link: Link, request: Request) {
    super();
    this.#link = link;
    void this.#read(request);
  }

  get exchange(): Exchange {
    this.throwIfBroken();
    if (!this.#exchange) throw new Error('The stream has not been requested yet.');
    return this.#exchange;
  }

  requested(): Promise<void> {
    return this.until(() => this.#exchange !== undefined || this.end !== undefined);
  }

  opened(): Promise<void> {
    return this.until(() => this.events.length > 0 || this.refusal !== undefined || this.end !== undefined);
  }

  /** The first event or the refusal, as far as either has come. */
  get opening(): Answer<TimedEvent> {
    const [value] = this.events;
    const evidence = { exchange: value && this.#exchange ? this.#exchange : this.exchange, link: this.#link };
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
      this.changed();
    };
    try {
      await this.#link.send({ ...request, signal: this.#hangUp.signal, onAttempt }, ({ refusal, value }) => {
        if (refusal) this.refusal ??= refusal;
        else this.#add(value as StreamEvent);
        this.changed();
      });
      this.end ??= 'closed';
    } catch (error) {
      // An agent that no longer answers at all has halted the line, and its calls end in another error than a Miss.
      const wasCutOff =
        error instanceof Miss && !(error instanceof TimedOut) && this.#exchange?.response?.status === '200';
      if (request.expectsRefusal && wasCutOff && this.events.length === 0) {
        this.refusal ??= noAnswer('status 200 and a stream that was cut off before its first event');
        this.end ??= 'closed';
      }
      this.end ??= 'broke';
      this.#failure = error;
    }
    this.changed();
  }

  #add(event: StreamEvent): void {
    if (this.events.length >= LIMITS.streamEvents)
      throw new OverLimit(`over ${LIMITS.streamEvents} events in a stream`);
    this.#link.connection.keepEvent(event);
    this.events.push({ ...event, at: performance.now() });
    if (!isTerminal(this.state)) this.state = statusIn(event)?.state ?? this.state;
  }
}

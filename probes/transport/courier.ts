import { Exchange, type CallerName } from '../evidence/exchange.ts';
import type { Footprint } from '../evidence/footprint.ts';
import { Errored, OverLimit } from '../outcomes.ts';
import type { ProbeSettings } from '../settings.ts';
import { Miss, RetryLater, TimedOut } from './failures.ts';
import type { Line } from './line.ts';
import { Turnstile } from './turnstile.ts';

export interface Trip {
  operation: string;
  caller: CallerName;
  line: Line;
  isMessage?: boolean;
  /** Sending it twice does no harm. */
  repeatable?: boolean;
  /** It must reach a task that is only running for a moment, so it goes ahead of the queue. */
  urgent?: boolean;
  /** When the task that it names was started, if that is still running as far as we know. */
  taskRunsSince?: number;
  /** It is sent on a halted line too, and its failure halts nothing: cleaning up, and asking whether to halt. */
  regardless?: boolean;
  /** It asks whether the calls that fill the queue will ever be answered, so it cannot wait for their places. */
  skipsQueue?: boolean;
  timeoutMs?: number;
  /** Hangs up. */
  signal?: AbortSignal;
}

export interface Attempt {
  exchange: Exchange;
  signal: AbortSignal;
  /** Frees the call's place in the queue while it goes on as a stream. It is never repeated after this. */
  answered: () => void;
}

/** Sends calls of any transport within the run's concurrency, rate, budget and deadlines. */
export class Courier {
  readonly #settings: ProbeSettings;
  readonly #footprint: Footprint;
  readonly #turnstile: Turnstile<'calls' | 'messages' | 'aside'>;
  readonly #onExchange: (exchange: Exchange) => void;
  readonly #lines = new Set<Line>();

  constructor(settings: ProbeSettings, footprint: Footprint, onExchange: (exchange: Exchange) => void) {
    this.#settings = settings;
    this.#footprint = footprint;
    this.#onExchange = onExchange;
    const room = { calls: settings.concurrency, messages: settings.concurrentMessages, aside: Infinity };
    this.#turnstile = new Turnstile(room, settings.rate);
  }

  async send<T>(trip: Trip, perform: (attempt: Attempt) => Promise<T>): Promise<T> {
    const budget = { leftMs: trip.timeoutMs ?? this.#settings.timeoutMs };
    this.#lines.add(trip.line);
    let mayRepeat = trip.repeatable;
    let isAnswered = false as boolean;
    for (;;) {
      try {
        return await this.#attempt(trip, budget, (attempt) =>
          perform({
            ...attempt,
            answered() {
              isAnswered = true;
              attempt.answered();
            },
          }),
        );
      } catch (error) {
        if (error instanceof RetryLater && error.waitMs < budget.leftMs && !isAnswered) {
          budget.leftMs -= error.waitMs;
        } else if (error instanceof Miss && !(error instanceof TimedOut) && mayRepeat && !isAnswered) {
          mayRepeat = false;
        } else {
          if (!trip.regardless && (error instanceof OverLimit || error instanceof RetryLater)) trip.line.halt(error);
          if (!trip.regardless && error instanceof Miss) await this.#verify(trip.line, error);
          throw error;
        }
      }
    }
  }

  /** The interfaces share one queue, so after a time-out each would otherwise wait out its own in turn. */
  async #verify(line: Line, miss: Miss): Promise<void> {
    const others = miss instanceof TimedOut ? [...this.#lines].filter(({ recheck }) => recheck) : [];
    void Promise.allSettled(others.map((other) => other.verify(miss)));
    await line.verify(miss);
  }

  async #attempt<T>(trip: Trip, budget: { leftMs: number }, perform: (attempt: Attempt) => Promise<T>): Promise<T> {
    stopIfUnwanted(trip);
    let leaveQueue: (() => void) | undefined;
    const controller = new AbortController();
    let untrack = trip.regardless ? undefined : trip.line.track(controller);
    const hangUp = (): void => controller.abort(trip.signal?.reason);
    trip.signal?.addEventListener('abort', hangUp);
    let exchange: Exchange | undefined;
    let deadline: NodeJS.Timeout | undefined;
    try {
      leaveQueue = await this.#enter(trip, controller.signal);
      stopIfUnwanted(trip);
      untrack ??= this.#hurryOnHalt(trip.line, controller);
      if (trip.isMessage) this.#footprint.spendMessage();
      this.#footprint.requests++;
      const current = (exchange = new Exchange(trip.operation, trip.caller));
      trip.line.exchanges.push(current);
      deadline = setTimeout(() => controller.abort(new TimedOut(this.#settings.timeoutMs)), budget.leftMs);
      const answered = (): void => {
        current.answeredAt ??= performance.now();
        leaveQueue?.();
      };
      const result = await perform({ exchange: current, signal: controller.signal, answered });
      answered();
      return result;
    } catch (thrown) {
      const error: unknown = controller.signal.aborted ? controller.signal.reason : thrown;
      if (error instanceof TimedOut && exchange && !exchange.answeredAt) trip.line.noteSilence(trip.operation, error);
      // A 429 holds back every call, and must do so before the next one takes this one's place.
      if (error instanceof RetryLater && error.waitMs < budget.leftMs) this.#turnstile.closeFor(error.waitMs);
      if (exchange && error instanceof Errored) {
        exchange.error = error.message;
        if (error.exchanges.length === 0) error.exchanges.push(exchange);
      }
      throw error;
    } finally {
      clearTimeout(deadline);
      trip.signal?.removeEventListener('abort', hangUp);
      untrack?.();
      leaveQueue?.();
      if (exchange) {
        exchange.endedAt = performance.now();
        budget.leftMs -= exchange.endedAt - exchange.startedAt;
        this.#onExchange(exchange);
      }
    }
  }

  /** A call that goes out regardless of a halt gets only a short time from then on, as the agent is probably down. */
  #hurryOnHalt(line: Line, call: AbortController): () => void {
    const { graceMs, timeoutMs } = this.#settings;
    let deadline: NodeJS.Timeout | undefined;
    const hurry = (): void => {
      deadline ??= setTimeout(() => call.abort(new TimedOut(timeoutMs)), graceMs);
    };
    const halt = new AbortController();
    halt.signal.addEventListener('abort', hurry);
    if (line.halted) hurry();
    const untrack = line.track(halt);
    return () => {
      untrack();
      clearTimeout(deadline);
    };
  }

  #enter(trip: Trip, signal: AbortSignal): Promise<() => void> {
    const lane = trip.skipsQueue ? 'aside' : trip.isMessage ? 'messages' : 'calls';
    return this.#turnstile.enter(lane, priorityOf(trip), signal);
  }
}

function stopIfUnwanted({ line, regardless, operation, signal }: Trip): void {
  if (line.halted && !regardless) throw line.halted;
  line.throwIfDeafTo(operation);
  signal?.throwIfAborted();
}

/** A task may run for a second only, so what is to be done to one goes before the message that starts the next. */
function priorityOf({ regardless, urgent, isMessage, taskRunsSince }: Trip): number {
  if (regardless) return 4;
  if (!urgent) return 0;
  if (taskRunsSince === undefined) return isMessage ? 1 : 2;
  // Between 3 and 4, and the higher the older the task, which will be the first to end.
  return 3 + 1 / (1 + taskRunsSince);
}

import { setTimeout as delay } from 'node:timers/promises';
import PQueue from 'p-queue';
import { Exchange, type CallerName } from '../evidence/exchange.ts';
import type { Footprint } from '../evidence/footprint.ts';
import { Errored, OverLimit } from '../outcomes.ts';
import type { ProbeSettings } from '../settings.ts';
import { Miss, RetryLater, TimedOut } from './failures.ts';
import type { Line } from './line.ts';

export interface Trip {
  operation: string;
  caller: CallerName;
  line: Line;
  isMessage?: boolean;
  /** Sending it twice does no harm. */
  repeatable?: boolean;
  /** It must reach a task that is only running for a moment, so it goes ahead of the queue. */
  urgent?: boolean;
  /** It is sent on a halted line too, and its failure halts nothing: cleaning up, and asking whether to halt. */
  regardless?: boolean;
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
  readonly #calls: PQueue;
  readonly #messages: PQueue;
  readonly #rate?: PQueue;
  readonly #onExchange: (exchange: Exchange) => void;
  /** A 429 holds back every call, not only the one that got it. */
  #resumeAt = 0;

  constructor(settings: ProbeSettings, footprint: Footprint, onExchange: (exchange: Exchange) => void) {
    this.#settings = settings;
    this.#footprint = footprint;
    this.#onExchange = onExchange;
    this.#calls = new PQueue({ concurrency: settings.concurrency });
    this.#messages = new PQueue({ concurrency: settings.concurrentMessages });
    if (Number.isFinite(settings.rate)) {
      this.#rate = new PQueue({ interval: Math.ceil(1000 / settings.rate), intervalCap: 1 });
    }
  }

  async send<T>(trip: Trip, perform: (attempt: Attempt) => Promise<T>): Promise<T> {
    const budget = { leftMs: trip.timeoutMs ?? this.#settings.timeoutMs };
    let mayRepeat = trip.repeatable;
    for (;;) {
      try {
        return await this.#attempt(trip, budget, (attempt) =>
          perform({
            ...attempt,
            answered() {
              mayRepeat = false;
              attempt.answered();
            },
          }),
        );
      } catch (error) {
        if (error instanceof RetryLater && error.waitMs < budget.leftMs) {
          budget.leftMs -= error.waitMs;
          this.#resumeAt = Math.max(this.#resumeAt, performance.now() + error.waitMs);
        } else if (error instanceof Miss && !(error instanceof TimedOut) && mayRepeat) {
          mayRepeat = false;
        } else {
          if (!trip.regardless && (error instanceof OverLimit || error instanceof RetryLater)) trip.line.halt(error);
          if (!trip.regardless && error instanceof Miss) await trip.line.verify(error);
          throw error;
        }
      }
    }
  }

  async #attempt<T>(trip: Trip, budget: { leftMs: number }, perform: (attempt: Attempt) => Promise<T>): Promise<T> {
    const leaveQueue = await this.#enterQueue(trip);
    const controller = new AbortController();
    const untrack = trip.regardless ? undefined : trip.line.track(controller);
    const hangUp = (): void => controller.abort(trip.signal?.reason);
    trip.signal?.addEventListener('abort', hangUp);
    let exchange: Exchange | undefined;
    let deadline: NodeJS.Timeout | undefined;
    try {
      await this.#takeTurn(trip, controller.signal);
      if (trip.isMessage) this.#footprint.spendMessage();
      this.#footprint.requests++;
      const current = (exchange = new Exchange(trip.operation, trip.caller));
      trip.line.exchanges.push(current);
      deadline = setTimeout(() => controller.abort(new TimedOut(this.#settings.timeoutMs)), budget.leftMs);
      const answered = (): void => {
        current.answeredAt ??= performance.now();
        leaveQueue();
      };
      const result = await perform({ exchange: current, signal: controller.signal, answered });
      answered();
      return result;
    } catch (thrown) {
      const error: unknown = controller.signal.aborted ? controller.signal.reason : thrown;
      if (exchange && error instanceof Errored) {
        exchange.error = error.message;
        if (error.exchanges.length === 0) error.exchanges.push(exchange);
      }
      throw error;
    } finally {
      clearTimeout(deadline);
      trip.signal?.removeEventListener('abort', hangUp);
      untrack?.();
      leaveQueue();
      if (exchange) {
        exchange.endedAt = performance.now();
        budget.leftMs -= exchange.endedAt - exchange.startedAt;
        this.#onExchange(exchange);
      }
    }
  }

  #enterQueue({ isMessage, urgent, regardless }: Trip): Promise<() => void> {
    const priority = regardless ? 2 : Number(urgent ?? false);
    return new Promise((entered) => {
      void (isMessage ? this.#messages : this.#calls).add(() => new Promise<void>((leave) => entered(leave)), {
        priority,
      });
    });
  }

  async #takeTurn(trip: Trip, signal: AbortSignal): Promise<void> {
    const stopIfUnwanted = (): void => {
      if (trip.line.halted && !trip.regardless) throw trip.line.halted;
      trip.signal?.throwIfAborted();
    };
    stopIfUnwanted();
    const pause = this.#resumeAt - performance.now();
    if (pause > 0) await delay(Math.min(pause, trip.timeoutMs ?? pause), undefined, { signal });
    await this.#rate?.add(() => undefined, { priority: Number(trip.urgent ?? false) });
    stopIfUnwanted();
  }
}

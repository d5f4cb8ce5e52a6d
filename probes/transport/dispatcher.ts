import { Exchange, type CallerName } from '../evidence/exchange.ts';
import type { Footprint } from '../evidence/footprint.ts';
import { Errored, OverLimit } from '../outcomes.ts';
import type { ProbeSettings } from '../settings.ts';
import type { CircuitBreaker } from './breaker.ts';
import { TransportError, RetryLater, TimedOut } from './failures.ts';
import type { Lane, Limiter } from './limiter.ts';
import { retryDelay } from './retry.ts';

/** `running` is for a call that must reach a task before it ends, `story` for one that others wait for. */
const PRIORITIES = { story: 1, running: 2 };
const CLEAN_UP_PRIORITY = 3;

export interface DispatchOptions {
  operation: string;
  caller: CallerName;
  breaker: CircuitBreaker;
  lane?: Lane;
  priority?: keyof typeof PRIORITIES;
  /** Sending it twice does no harm. */
  repeatable?: boolean;
  /** It is sent past an open breaker too, and its failure opens none: cleaning up, and a health check. */
  regardless?: boolean;
  timeoutMs?: number;
  /** Hangs up. */
  signal?: AbortSignal;
}

export interface Attempt {
  exchange: Exchange;
  signal: AbortSignal;
  /** Frees the call's place in the limiter while it goes on as a stream. It is never retried after this. */
  answered: () => void;
}

type Send<T> = (attempt: Attempt) => Promise<T>;

/** What is left of a call's time-out, over all its attempts. */
interface Allowance {
  leftMs: number;
  isAnswered: boolean;
}

/** The layers that every call passes, whatever its transport: retry, then limiter, then deadline and record. */
export class Dispatcher {
  readonly #settings: ProbeSettings;
  readonly #limiter: Limiter;
  readonly #footprint: Footprint;
  readonly #onExchange: (exchange: Exchange) => void;

  constructor(
    settings: ProbeSettings,
    limiter: Limiter,
    footprint: Footprint,
    onExchange: (exchange: Exchange) => void,
  ) {
    this.#settings = settings;
    this.#limiter = limiter;
    this.#footprint = footprint;
    this.#onExchange = onExchange;
  }

  async dispatch<T>(options: DispatchOptions, send: Send<T>): Promise<T> {
    const { breaker, regardless, repeatable = false, timeoutMs = this.#settings.timeoutMs } = options;
    const allowance = { leftMs: timeoutMs, isAnswered: false };
    for (let retries = 0; ; retries++) {
      const plan = { waitMs: undefined as number | undefined };
      const planRetry = (error: unknown): void => {
        const waitMs = allowance.isAnswered ? undefined : retryDelay(error, repeatable, retries);
        if (waitMs === undefined || waitMs >= allowance.leftMs) return;
        plan.waitMs = waitMs;
        // A 429 holds back every call, and must do so before the next one takes this one's place.
        if (error instanceof RetryLater) this.#limiter.pause(waitMs);
      };
      try {
        return await this.#limited(options, allowance, send, planRetry);
      } catch (error) {
        if (plan.waitMs === undefined || (regardless && breaker.cause && retries > 0)) {
          if (!regardless && (error instanceof OverLimit || error instanceof RetryLater)) breaker.open(error);
          if (error instanceof TransportError) error.wasRetried = retries > 0;
          throw error;
        }
        allowance.leftMs -= plan.waitMs;
        if (!(error instanceof RetryLater) && !breaker.cause) await breaker.within(plan.waitMs).catch(() => undefined);
      }
    }
  }

  async #limited<T>(
    options: DispatchOptions,
    allowance: Allowance,
    send: Send<T>,
    onError: (error: unknown) => void,
  ): Promise<T> {
    const { breaker, regardless, lane = 'call', priority, signal } = options;
    stopIfUnwanted(options);
    const call = new AbortController();
    const hangUp = (): void => call.abort(signal?.reason);
    signal?.addEventListener('abort', hangUp);
    let untrack = regardless ? undefined : breaker.track(call);
    let release: (() => void) | undefined;
    try {
      release = await this.#limiter.acquire(
        lane,
        regardless ? CLEAN_UP_PRIORITY : priority ? PRIORITIES[priority] : 0,
        call.signal,
      );
      stopIfUnwanted(options);
      untrack ??= this.#hurryOnceOpen(breaker, call);
      if (lane === 'message' || lane === 'blocking') this.#footprint.spendMessage();
      return await this.#recorded(options, allowance, call, release, send);
    } catch (thrown) {
      const error: unknown = call.signal.aborted ? call.signal.reason : thrown;
      onError(error);
      throw error;
    } finally {
      signal?.removeEventListener('abort', hangUp);
      untrack?.();
      release?.();
    }
  }

  async #recorded<T>(
    options: DispatchOptions,
    allowance: Allowance,
    call: AbortController,
    release: () => void,
    send: Send<T>,
  ): Promise<T> {
    const { operation, caller, breaker } = options;
    const exchange = new Exchange(operation, caller);
    this.#footprint.requests++;
    const deadline = setTimeout(() => call.abort(new TimedOut(this.#settings.timeoutMs)), allowance.leftMs);
    const answered = (): void => {
      exchange.answeredAt ??= performance.now();
      allowance.isAnswered = true;
      release();
    };
    try {
      const result = await send({ exchange, signal: call.signal, answered });
      answered();
      if (operation === 'GetTask' && caller === 'owner') this.#limiter.observe(performance.now() - exchange.startedAt);
      return result;
    } catch (thrown) {
      const error: unknown = call.signal.aborted ? call.signal.reason : thrown;
      if (error instanceof TimedOut && !exchange.answeredAt) breaker.noteSilence(operation, error);
      if (error instanceof Errored) {
        exchange.error = error.message;
        if (error.exchanges.length === 0) error.exchanges.push(exchange);
      }
      throw error;
    } finally {
      clearTimeout(deadline);
      exchange.endedAt = performance.now();
      allowance.leftMs -= exchange.endedAt - exchange.startedAt;
      this.#onExchange(exchange);
    }
  }

  /** A call that goes past an open breaker gets only a short time from then on, as the agent is probably down. */
  #hurryOnceOpen(breaker: CircuitBreaker, call: AbortController): () => void {
    const { graceMs, timeoutMs } = this.#settings;
    let deadline: NodeJS.Timeout | undefined;
    const hurry = (): void => {
      deadline ??= setTimeout(() => call.abort(new TimedOut(timeoutMs)), graceMs);
    };

    if (breaker.cause) hurry();
    const untrack = breaker.track({ abort: hurry });
    return () => {
      untrack();
      clearTimeout(deadline);
    };
  }
}

function stopIfUnwanted({ breaker, regardless, operation, signal }: DispatchOptions): void {
  if (!regardless) breaker.throwIfOpen();
  breaker.throwIfDeafTo(operation);
  signal?.throwIfAborted();
}

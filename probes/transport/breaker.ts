import { setTimeout as delay } from 'node:timers/promises';
import { NotRun, type Errored } from '../outcomes.ts';

/** One call may hang by chance. */
const SILENCES_BORNE = 2;

/** Once an endpoint is known to be down, its breaker opens: calls in flight end, and nothing more is sent there. */
export class CircuitBreaker {
  readonly #inFlight = new Set<AbortController>();
  readonly #silences = new Map<string, Errored[]>();
  #cause?: NotRun;

  /** Why it is open, if it is. */
  get cause(): NotRun | undefined {
    return this.#cause;
  }

  open(cause: Errored): void {
    this.#cause ??= NotRun.because(cause);
    for (const call of this.#inFlight) call.abort(this.#cause);
  }

  /** A call ran out of time with no answer at all. */
  noteSilence(operation: string, cause: Errored): void {
    this.#silences.set(operation, [...(this.#silences.get(operation) ?? []), cause]);
  }

  /** An endpoint may be up and still never answer one operation, whose calls would then each wait out the time-out. */
  throwIfDeafTo(operation: string): void {
    const cause = this.#silences.get(operation)?.[SILENCES_BORNE - 1];
    if (cause) throw NotRun.because(cause);
  }

  track(call: AbortController): () => void {
    this.#inFlight.add(call);
    return () => this.#inFlight.delete(call);
  }

  /** Waits for something, but no longer than this and not once the breaker is open. Says whether it came. */
  async within(ms: number, awaited?: Promise<unknown>): Promise<boolean> {
    if (this.#cause) throw this.#cause;
    const waiting = new AbortController();
    const untrack = this.track(waiting);
    const timeUp = delay(Math.max(ms, 0), false, { signal: waiting.signal }).catch(() =>
      Promise.reject(this.#cause as NotRun),
    );
    try {
      return await Promise.race([timeUp, ...(awaited ? [awaited.then(() => true)] : [])]);
    } finally {
      untrack();
      waiting.abort();
    }
  }
}

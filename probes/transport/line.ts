import { setTimeout as delay } from 'node:timers/promises';
import type { Exchange } from '../evidence/exchange.ts';
import { NotRun, type Errored } from '../outcomes.ts';

/** One call may hang by chance. */
const SILENCES_BORNE = 2;

/** The calls to one endpoint. Once the endpoint is known to be down, the line halts and nothing more is sent on it. */
export class Line {
  readonly exchanges: Exchange[] = [];
  /** Repeats a call that once worked, and throws if it no longer does. Without one, the first miss halts the line. */
  recheck?: (cause: Errored) => Promise<void>;
  readonly #inFlight = new Set<AbortController>();
  readonly #silences = new Map<string, Errored[]>();
  #halted?: NotRun;
  #verifying?: Promise<void>;

  get halted(): NotRun | undefined {
    return this.#halted;
  }

  halt(cause: Errored): void {
    this.#halted ??= NotRun.because(cause);
    for (const call of this.#inFlight) call.abort(this.#halted);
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

  /** Waits for something, but no longer than this and not past a halt. Says whether it came. */
  async within(ms: number, awaited?: Promise<unknown>): Promise<boolean> {
    if (this.#halted) throw this.#halted;
    const waiting = new AbortController();
    const untrack = this.track(waiting);
    const timeUp = delay(ms, false, { signal: waiting.signal }).catch(() => Promise.reject(this.#halted as NotRun));
    try {
      return await Promise.race([timeUp, ...(awaited ? [awaited.then(() => true)] : [])]);
    } finally {
      untrack();
      waiting.abort();
    }
  }

  /** Tells one bad call from a bad day: throws if the endpoint is down or no longer takes our credential. */
  async verify(cause: Errored): Promise<void> {
    if (!this.recheck) this.halt(cause);
    else if (!this.#halted) {
      this.#verifying ??= this.recheck(cause)
        .catch((error: unknown) => this.halt(error instanceof NotRun ? error : cause))
        .finally(() => (this.#verifying = undefined));
      await this.#verifying;
    }
    if (this.#halted) throw this.#halted;
  }
}

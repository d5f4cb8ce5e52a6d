import { NotRun, type Errored, type Outcome } from '../outcomes.ts';

/** One call may hang by chance. */
const SILENCES_BORNE = 2;

type Abortable = Pick<AbortController, 'abort'>;

/** Once an endpoint is known to be down, its breaker opens: calls in flight end, and nothing more is sent there. */
export class CircuitBreaker {
  readonly #inFlight = new Set<Abortable>();
  readonly #silences = new Map<string, Errored[]>();
  #cause?: NotRun;
  #halt?: Outcome;

  throwIfOpen(): void {
    const reason = this.#cause ?? this.#halt;
    if (reason) throw reason;
  }

  /** Why it is open, if it is. */
  get cause(): NotRun | undefined {
    return this.#cause;
  }

  open(cause: Errored): void {
    this.#cause ??= NotRun.because(cause);
    for (const call of this.#inFlight) call.abort(this.#cause);
  }

  /** Ends what is under way and refuses all but cleaning up, for a reason that is no fault of the endpoint's. */
  cutShort(reason: Outcome): void {
    this.#halt ??= reason;
    for (const call of this.#inFlight) call.abort(reason);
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

  track(call: Abortable): () => void {
    this.#inFlight.add(call);
    return () => this.#inFlight.delete(call);
  }

  /** Waits for something, but no longer than this and not once the breaker is open. Says whether it came. */
  async within(ms: number, awaited?: Promise<unknown>): Promise<boolean> {
    this.throwIfOpen();
    let timer: NodeJS.Timeout | undefined;
    let untrack: (() => void) | undefined;
    try {
      return await new Promise<boolean>((resolve, reject) => {
        untrack = this.track({ abort: reject });
        timer = setTimeout(resolve, Math.max(ms, 0), false);
        awaited?.then(() => resolve(true), reject);
      });
    } finally {
      untrack?.();
      clearTimeout(timer);
    }
  }
}

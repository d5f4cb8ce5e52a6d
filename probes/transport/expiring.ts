import { once } from 'node:events';

export interface Issued<T> {
  value: T;
  /** How long it lasts from now, if its issuer says. */
  lifeMs?: number;
}

/** A credential that the agent refuses this soon after it was issued has not expired, and another would fare no better. */
const FRESH_MS = 50;
const RENEW_AT_SHARE_OF_LIFE = 0.8;

/** A credential that is issued when it is first needed, and again when it nears its end or is refused. */
export class Expiring<T> {
  readonly #issue: () => Promise<Issued<T>>;
  /** A failure stays here too, so that a wrong secret is not tried again for every call. */
  #pending?: Promise<T>;
  #held?: { value: T; issuedAt: number; renewAt: number };

  constructor(issue: () => Promise<Issued<T>>) {
    this.#issue = issue;
  }

  async current(signal: AbortSignal): Promise<T> {
    signal.throwIfAborted();
    if (!this.#pending || (this.#held && this.#held.renewAt < performance.now())) this.#pending = this.#renew();
    // Other calls wait for the same credential, so the one that is given up leaves the issuing running.
    const givenUp = once(signal, 'abort').then(() => Promise.reject(signal.reason as Error));
    return Promise.race([this.#pending, givenUp]);
  }

  /** Drops a credential that the agent refused, and says whether another try would carry a new one. */
  discard(refused: T): boolean {
    if (this.#held?.value !== refused) return true;
    if (performance.now() - this.#held.issuedAt <= FRESH_MS) return false;
    this.#held = this.#pending = undefined;
    return true;
  }

  async #renew(): Promise<T> {
    const previous = this.#held;
    this.#held = undefined;
    const { value, lifeMs = 0 } = await this.#issue().catch((error: unknown): Issued<T> => {
      // The agent has not refused the last one yet, so it serves until then.
      if (previous) return { value: previous.value };
      throw error;
    });
    const issuedAt = performance.now();
    // An end in the past says only that the clocks differ.
    this.#held = { value, issuedAt, renewAt: lifeMs > 0 ? issuedAt + lifeMs * RENEW_AT_SHARE_OF_LIFE : Infinity };
    return value;
  }
}

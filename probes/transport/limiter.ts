import { setTimeout as delay } from 'node:timers/promises';
import PQueue from 'p-queue';
import type { ProbeSettings } from '../settings.ts';

/** `blocking` is a message whose answer may take as long as the agent's work. `unlimited` waits only for the rate. */
export type Lane = 'call' | 'message' | 'blocking' | 'unlimited';
type Release = () => void;
type Limits = Pick<ProbeSettings, 'concurrency' | 'concurrentMessages' | 'rate' | 'maxRate'>;

/** Where a run with no limit starts from, once the agent has asked for one. */
const RATE_AFTER_STRAIN = 100;
/** A read that takes this much longer than twice the quickest one shows that the agent is under strain. */
const JITTER_MS = 40;
const TIMER_LAG_MS = 3;

/** Takes a place in a queue, and resolves with the way to give it up. */
function occupy(queue: PQueue, priority = 0, signal?: AbortSignal): Promise<Release> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(signal?.reason as Error);
    const hold = (release: Release): void => {
      signal?.removeEventListener('abort', giveUp);
      if (signal?.aborted) release();
      else resolve(release);
    };
    signal?.throwIfAborted();
    signal?.addEventListener('abort', giveUp);
    void queue.add(() => new Promise<void>(hold), { priority });
  });
}

/** Keeps all calls of a run within its concurrency and rate, the most pressing first. */
export class Limiter {
  readonly #limits: Limits;
  readonly #lanes: Record<Lane, PQueue[]>;
  readonly #pace = new PQueue({ concurrency: 1 });
  readonly #bursts: PQueue;
  #rate: number;
  #nextAt = 0;
  #pausedUntil = 0;
  #quickestMs = Infinity;
  #wasStrained = false;

  constructor(limits: Limits) {
    const { concurrency, concurrentMessages, rate } = limits;
    const messages = new PQueue({ concurrency: concurrentMessages });
    // One place stays free of slow work, for a message that must reach a task while it runs.
    const blocking = new PQueue({ concurrency: Math.max(1, concurrentMessages - 1) });
    this.#lanes = {
      call: [new PQueue({ concurrency })],
      message: [messages],
      blocking: [blocking, messages],
      unlimited: [],
    };
    this.#bursts = new PQueue({ concurrency: rate === Infinity ? 6 : 1 });
    this.#limits = limits;
    this.#rate = rate;
  }

  /** Resolves when a call may go, with the way to free its place, which may be called more than once. */
  async acquire(lane: Lane, priority: number, signal: AbortSignal): Promise<Release> {
    const places: Release[] = [];
    const release = (): void => places.forEach((free) => free());
    try {
      for (const queue of this.#lanes[lane]) places.push(await occupy(queue, priority, signal));
      if (this.#rate !== Infinity) await this.#awaitTurn(priority, signal);
      return release;
    } catch (error) {
      release();
      throw error;
    }
  }

  /**
   * Runs calls that must all reach a task within its short life. Such bursts take turns, or each would starve the
   * others. One that is slow to end, because the agent is, stops holding up the next.
   */
  async burst<T>(calls: () => Promise<T>): Promise<T> {
    const release = await occupy(this.#bursts);
    const timer = setTimeout(release, this.#limits.rate === Infinity ? 250 : 1000);
    try {
      return await calls();
    } finally {
      clearTimeout(timer);
      release();
    }
  }

  /** The agent has asked for fewer calls. None goes for this long, and then half as many. */
  pause(ms: number): void {
    const now = performance.now();
    if (now >= this.#pausedUntil) this.#rate = Math.max(Math.min(this.#rate, RATE_AFTER_STRAIN) / 2, 0.5);
    this.#rate = Math.min(this.#rate, this.#ceiling);
    this.#pausedUntil = Math.max(this.#pausedUntil, now + ms);
    this.#wasStrained = true;
  }

  /** The rate rises while reads stay as quick as they were, and falls back when they slow down. */
  observe(readMs: number): void {
    this.#quickestMs = Math.min(this.#quickestMs, readMs);
    const isFlat = readMs < 2 * this.#quickestMs + JITTER_MS;
    const floor = Math.min(this.#rate, this.#limits.rate);
    const risen = this.#rate + (this.#wasStrained ? 0.5 : 3);
    this.#rate =
      isFlat || this.#rate < this.#limits.rate ? Math.min(risen, this.#ceiling) : Math.max(this.#rate * 0.8, floor);
  }

  get #ceiling(): number {
    return this.#limits.maxRate ?? this.#limits.rate;
  }

  async #awaitTurn(priority: number, signal: AbortSignal): Promise<void> {
    const release = await occupy(this.#pace, priority, signal);
    try {
      for (let waitMs; (waitMs = Math.max(this.#nextAt, this.#pausedUntil) - performance.now()) > 0;) {
        await delay(waitMs, undefined, { signal });
      }
      // A timer fires a little late. Counted from then, the pace would fall a seventh short of 100 a second.
      this.#nextAt = Math.max(this.#nextAt, performance.now() - TIMER_LAG_MS) + 1000 / this.#rate;
    } finally {
      release();
    }
  }
}

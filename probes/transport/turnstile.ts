interface Waiter<Lane> {
  lane: Lane;
  priority: number;
  enter: () => void;
}

/**
 * Lets calls go at a rate, each into a lane of limited room, the most pressing first. With one queue for the room and
 * another for the rate, calls in no hurry would fill the room while they wait for the rate.
 */
export class Turnstile<Lane extends string> {
  readonly #room: Record<Lane, number>;
  readonly #intervalMs: number;
  readonly #waiting = new Set<Waiter<Lane>>();
  #opensAt = 0;
  #timer?: NodeJS.Timeout;

  constructor(room: Record<Lane, number>, perSecond: number) {
    this.#room = { ...room };
    this.#intervalMs = 1000 / perSecond;
  }

  /** Resolves with the way to leave the lane, which may be called more than once. */
  enter(lane: Lane, priority: number, signal: AbortSignal): Promise<() => void> {
    return new Promise((resolve, reject) => {
      let isInside = true;
      const leave = (): void => {
        if (isInside) this.#room[lane]++;
        isInside = false;
        this.#turn();
      };
      const giveUp = (): void => {
        this.#waiting.delete(waiter);
        reject(signal.reason as Error);
        this.#turn();
      };
      const enter = (): void => {
        signal.removeEventListener('abort', giveUp);
        resolve(leave);
      };
      const waiter = { lane, priority, enter };
      signal.addEventListener('abort', giveUp);
      this.#waiting.add(waiter);
      this.#turn();
    });
  }

  closeFor(ms: number): void {
    this.#opensAt = Math.max(this.#opensAt, performance.now() + ms);
  }

  #turn(): void {
    clearTimeout(this.#timer);
    for (let next = this.#next(); next; next = this.#next()) {
      const waitMs = this.#opensAt - performance.now();
      if (waitMs > 0) {
        this.#timer = setTimeout(() => this.#turn(), Math.ceil(waitMs));
        return;
      }
      this.closeFor(this.#intervalMs);
      this.#room[next.lane]--;
      this.#waiting.delete(next);
      next.enter();
    }
  }

  #next(): Waiter<Lane> | undefined {
    let first: Waiter<Lane> | undefined;
    for (const waiter of this.#waiting) {
      if (this.#room[waiter.lane] > 0 && waiter.priority > (first?.priority ?? -Infinity)) first = waiter;
    }
    return first;
  }
}

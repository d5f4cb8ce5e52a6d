/** Something that changes over time and can be waited on. */
export abstract class Watched {
  readonly #waiters = new Set<() => void>();

  until(condition: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      const test = (): void => {
        if (!condition()) return;
        this.#waiters.delete(test);
        resolve();
      };
      this.#waiters.add(test);
      test();
    });
  }

  /** Calls back on every change from now on. */
  watch(listener: () => void): void {
    this.#waiters.add(listener);
  }

  protected changed(): void {
    for (const test of this.#waiters) test();
  }
}

/** What a run has seen of how far an agent's reads trail its writes. */
export class ReadLag {
  /** A read was behind an earlier one, as where one replica lags. A current read then says nothing of the next. */
  isUneven = false;
  readonly #graceMs: number;
  #longestMs = 0;

  constructor(graceMs: number) {
    this.#graceMs = graceMs;
  }

  /** How old what a read shows may be. */
  get ms(): number {
    return this.isUneven ? this.#graceMs : this.#longestMs;
  }

  /** A read was still behind this long after a change, and a later one had caught up. */
  note(behindMs: number): void {
    this.#longestMs = Math.min(Math.max(this.#longestMs, behindMs * 1.25 + 25), this.#graceMs);
  }
}

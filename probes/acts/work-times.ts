import type { Footprint } from '../evidence/footprint.ts';

/** So many blocking calls must all have been quick before a task is given up on. A model's answers vary widely. */
const CONTROLS = 3;
const TIMES_LONGER = 5;

interface Samples {
  longestMs: number;
  shortestMs?: number;
  /** Blocking calls that have answered, and that have not yet. */
  answered: number;
  pending: number;
  controls?: Promise<unknown>;
}

/** How long the agent's work on each prompt has taken, which says when other work on it would end or is overdue. */
export class WorkTimes {
  readonly #byPrompt = new Map<string, Samples>();
  readonly #footprint: Footprint;
  readonly #graceMs: number;

  constructor(footprint: Footprint, graceMs: number) {
    this.#footprint = footprint;
    this.#graceMs = graceMs;
  }

  longestMs(prompt: string): number {
    return this.#of(prompt).longestMs;
  }

  shortestMs(prompt: string): number {
    return this.#of(prompt).shortestMs ?? 0;
  }

  note(prompt: string, ms: number): void {
    const samples = this.#of(prompt);
    samples.shortestMs = Math.min(samples.shortestMs ?? ms, ms);
    samples.longestMs = Math.max(samples.longestMs, ms);
  }

  /** Times a blocking call. `workedMs` gives nothing if the answer was not the end of the work. */
  async time<T>(prompt: string, call: Promise<T>, workedMs: (answer: T) => number | undefined): Promise<T> {
    const samples = this.#of(prompt);
    samples.pending++;
    const answer = await call.finally(() => samples.pending--);
    const ms = workedMs(answer);
    if (ms !== undefined) {
      samples.answered++;
      this.note(prompt, ms);
    }
    return answer;
  }

  /** Whether work that has shown no progress for this long takes far longer than blocking calls with its prompt do. */
  async isOverdue(prompt: string, idleMs: number, sendControl: () => Promise<unknown>): Promise<boolean> {
    const samples = this.#of(prompt);
    const isLate = (): boolean =>
      samples.answered > 0 &&
      samples.pending === 0 &&
      idleMs > Math.max(2 * this.#graceMs, TIMES_LONGER * samples.longestMs);
    if (!isLate()) return false;
    const missing = Math.max(0, CONTROLS - samples.answered);
    if (!samples.controls && !this.#footprint.reserve(missing)) return false;
    await (samples.controls ??= Promise.allSettled(Array.from({ length: missing }, sendControl)));
    return isLate();
  }

  #of(prompt: string): Samples {
    const samples = this.#byPrompt.get(prompt) ?? { longestMs: 0, answered: 0, pending: 0 };
    this.#byPrompt.set(prompt, samples);
    return samples;
  }
}

import type { CheckResult } from '../../reports/model.ts';
import { Errored, NotRun } from '../outcomes.ts';
import type { PlannedCheck } from './plan.ts';
import { asOutcome, resultOf, type Ending, type ResultOptions } from './result.ts';

/** Turns the endings of one run's checks into results, and keeps the causes of those that errored. */
export class Results {
  readonly #options: ResultOptions;
  readonly #errors = new Map<string, Errored>();

  constructor(options: ResultOptions) {
    this.#options = options;
  }

  get errors(): Errored[] {
    return [...this.#errors.values()];
  }

  of(entry: PlannedCheck, ending: Ending): CheckResult {
    let outcome = 'thrown' in ending ? asOutcome(ending.thrown) : undefined;
    if (outcome instanceof Errored) {
      // The calls behind one diagnosis are shown once, not with each check that it stopped.
      if (outcome instanceof NotRun && this.#errors.has(outcome.message)) outcome = new NotRun(outcome.message);
      else this.#errors.set(outcome.message, outcome);
    }
    return resultOf(entry, outcome ? { thrown: outcome } : ending, this.#options);
  }
}

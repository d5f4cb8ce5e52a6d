import type { Impact } from '../../reports/impact.ts';
import type { CheckResult, Finding } from '../../reports/model.ts';

export type Advice = Pick<Finding, 'impact' | 'title' | 'harm' | 'fix'>;

/** One thing that can be wrong with an agent. Checks that one change would mend share it. */
export interface Symptom extends Advice {
  /** Names of checks, or patterns with `*`. */
  checks: string[];
  /** Where it only warns, and that means something else. */
  warned?: Partial<Advice>;
  /** Where the agent does refuse, with another error than the spec names. Left out, that changes nothing. */
  wrongError?: Impact;
  /** Where what the agent sent makes it better or worse. */
  vary?: (result: CheckResult) => Partial<Advice> | undefined | false;
  /** Checks whose fault would bring this one about. Where one is broken on the same interface, they are one finding. */
  follows?: string[];
}

/** A task that has the wrong id or context disagrees with every view of it. */
export const MISPLACED_TASK = [
  '*.continues-waiting-task',
  '*.gives-each-task-a-new-id',
  '*.keeps-context',
  '*.infers-context-from-task',
  '*.never-replaces-client-context',
];

export const ONLY_WRONG_CLIENTS = 'Only a client that sends such a request: it does not learn of its mistake.';

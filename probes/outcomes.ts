import type { Exchange } from './evidence/exchange.ts';

/** Ends a check, or a story and the checks that read it, with a status other than `passed`. */
export abstract class Outcome extends Error {
  readonly exchanges: Exchange[];

  constructor(message: string, exchanges: Exchange[] = []) {
    super(message);
    this.exchanges = exchanges;
  }
}

/** The rule was seen broken. Nothing else counts against an agent. */
export class Violation extends Outcome {
  readonly expected: string;
  readonly actual: string;
  /** The agent follows an outdated or second reading, so even a MUST only warns. */
  readonly tolerated: boolean;
  /** The other cases of the same check that broke the rule. */
  readonly others: Violation[] = [];
  /** It is inferred, and chance could explain it, so it counts only if it happens again. */
  isSuspicion = false;
  /** Its name among the cases of its check, where the call that shows it does not say enough or says too much. */
  case?: string;

  constructor(expected: string, actual: string, exchanges: Exchange[], tolerated = false) {
    super(`Expected ${expected}, got ${actual}.`, exchanges);
    this.expected = expected;
    this.actual = actual;
    this.tolerated = tolerated;
  }
}

/** The rule does not apply to this agent. */
export class Skipped extends Outcome {}

/** The rule applies, but this run could not bring about its case. */
export class Untested extends Outcome {}

/** The agent did not do what a story's prompt asks. A model may do so by chance, so the story is played again. */
export class UnmetPremise extends Untested {
  /** How often the story is played at most. A model that obeys three times in four then misses in about one run of 500, with its 30 stories. */
  tries = 7;
}

/** No judgement is possible. The message names the cause and not the call, so that one cause reads as one diagnosis. */
export class Errored extends Outcome {
  /** One cause can show differently on each interface. Errors with the same topic make one diagnosis. */
  topic?: { cause: string; origin?: string };

  about(cause: string, origin?: string): this {
    this.topic = { cause, origin };
    return this;
  }
}

/** Errored by a cause that stopped many checks at once. */
export class NotRun extends Errored {
  static because({ message, exchanges, topic }: Errored): NotRun {
    return Object.assign(new NotRun(message, exchanges), { topic });
  }
}

/** Errored because the agent went past one of the run's limits. */
export class OverLimit extends Errored {
  constructor(what: string) {
    super(`The agent sent ${what}, which is past the limit of a run.`);
    this.about('limit');
  }
}

export const isGap = (error: unknown): error is Skipped | Untested =>
  error instanceof Skipped || error instanceof Untested;

/** Gives nothing where something does not apply or did not come about. */
export const unlessGap = <T>(pending: Promise<T>): Promise<T | undefined> =>
  pending.catch((error: unknown) => (isGap(error) ? undefined : Promise.reject(error as Error)));

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

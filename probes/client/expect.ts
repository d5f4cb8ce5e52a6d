import { isObject } from '../json.ts';
import { Errored, Skipped, Untested, Violation } from '../outcomes.ts';
import { isA2AError, mayBe, type ErrorName } from '../protocol/errors.ts';
import { describeEvent, type Task } from '../protocol/types.ts';
import type { WireRule } from '../wire/rules.ts';
import { isRefusedWith, type Answer, type Evidence } from './answer.ts';

const exchangesOf = (evidence: Evidence[]): Violation['exchanges'] => evidence.map(({ exchange }) => exchange);

/** The first evidence is the request that shows the fault; the rest is what makes it one. */
export function ensure(holds: unknown, expected: string, actual: string, ...evidence: Evidence[]): asserts holds {
  if (!holds) throw new Violation(expected, actual, exchangesOf(evidence));
}

/** For what one defensible reading of the spec forbids and another allows. It only ever warns. */
export function prefer(holds: unknown, expected: string, actual: string, ...evidence: Evidence[]): void {
  if (!holds) throw new Violation(expected, actual, exchangesOf(evidence), true);
}

/** For what is inferred, and not proved by one exchange. A rule for timelines counts it only if it happens every time. */
export function suspect(holds: unknown, expected: string, actual: string, ...evidence: Evidence[]): asserts holds {
  if (!holds) throw Object.assign(new Violation(expected, actual, exchangesOf(evidence)), { isSuspicion: true });
}

export function describeAnswer({ value, refusal }: Answer): string {
  if (refusal) return refusal.description;
  if (!isObject(value)) return 'success';
  if ('status' in value) return describeEvent({ task: value as unknown as Task });
  return ['task', 'message', 'statusUpdate', 'artifactUpdate'].some((key) => key in value)
    ? describeEvent(value)
    : 'success';
}

/** An agent may close an operation to a credential. That is no fault, and it shows nothing of the operation. */
function stopIfNotPermitted(answer: Answer): void {
  const { refusal, exchange } = answer;
  if (mayBe(refusal, 'Forbidden')) {
    throw new Untested(
      `The credential may not call ${exchange.operation}. Give CONFORMANCE_AUTH_TOKEN that permission.`,
      [exchange],
    );
  }
  if (!mayBe(refusal, 'Unauthenticated')) return;
  if (answer.endpoint.connection.settings.owner || exchange.operation !== 'GetExtendedAgentCard') {
    throw new Errored(`The agent refused ${exchange.operation} for want of a valid credential.`, [exchange]);
  }
  throw new Untested('The extended card needs a credential. Set CONFORMANCE_AUTH_TOKEN.', [exchange]);
}

type ValueOf<A extends Answer> = NonNullable<A['value']>;

interface Matchers<T> {
  /** Gives the result. */
  toSucceed(...context: Evidence[]): T;
  /** The errors in `tolerating` only warn. */
  toBeRefusedWith(name: ErrorName, options?: { tolerating?: ErrorName[] }): void;
  /** With any error but a crash. */
  toBeRefused(): void;
}

export function expect<A extends Answer>(answer: A): Matchers<ValueOf<A>> {
  return {
    toSucceed(...context) {
      stopIfNotPermitted(answer);
      ensure(!answer.refusal, 'success', describeAnswer(answer), answer, ...context);
      return answer.value as ValueOf<A>;
    },
    toBeRefusedWith(name, { tolerating = [] } = {}) {
      const { refusal, exchange, endpoint } = answer;
      if (isRefusedWith(answer, name)) {
        // Only a call that must get an A2A error shows that a bare status stood for one.
        const lacksErrorInfo = isA2AError(name) && refusal?.named === false && endpoint.dialect.hasErrorDetails;
        if (lacksErrorInfo) exchange.notes.broke('error-info', `ErrorInfo on ${name}Error`, refusal.description);
        return;
      }
      // Section 3.3.2 names both answers for a task that the caller cannot have, and JSON-RPC has two for bad input.
      const nearMiss = ({ TaskNotFound: 'Forbidden', InvalidParams: 'InvalidRequest' } as const)[name as string];
      const isTolerated = mayBe(answer.refusal, ...tolerating, ...(nearMiss ? [nearMiss] : []));
      if (!isTolerated) stopIfNotPermitted(answer);
      const { binding, dialect } = endpoint;
      const expected = dialect.unnamedErrors.includes(name) ? 'an error' : binding.describe(name);
      throw new Violation(expected, describeAnswer(answer), [answer.exchange], isTolerated);
    },
    toBeRefused() {
      const isRefusal = answer.refusal?.names.some((name) => name !== 'Internal' && name !== 'InvalidAgentResponse');
      ensure(isRefusal, 'a refusal', describeAnswer(answer), answer);
    },
  };
}

/** For an answer that another check judges: one cause is one failure, and what builds on it is untested. */
export function relyOn<A extends Answer>(answer: A, judgedBy: string): ValueOf<A> {
  stopIfNotPermitted(answer);
  if (answer.refusal) throw blockedBy(judgedBy, answer);
  return answer.value as ValueOf<A>;
}

export const blockedBy = (check: string, ...evidence: Evidence[]): Untested =>
  new Untested(`Cannot be tested until ${check} passes.`, exchangesOf(evidence));

export const severityOf = (error: unknown): number =>
  error instanceof Violation
    ? error.tolerated
      ? 2
      : 4
    : error instanceof Skipped
      ? 0
      : error instanceof Untested
        ? 1
        : 3;

/** What each case ended with, the worst first. A case that passed gives nothing. */
export async function outcomesOf<T>(cases: readonly T[], judge: (item: T) => unknown): Promise<unknown[]> {
  const results = await Promise.allSettled(cases.map(async (item) => await judge(item)));
  return results.flatMap((result): unknown[] => (result.status === 'rejected' ? [result.reason] : []));
}

/** The worst of some outcomes. A violation takes the others of its weight along, as further cases. */
export function worstOf(outcomes: unknown[]): unknown {
  const [worst, ...rest] = outcomes.toSorted((a, b) => severityOf(b) - severityOf(a));
  if (worst instanceof Violation) {
    const alike = rest
      .filter((other) => other instanceof Violation)
      .filter((other) => other.tolerated === worst.tolerated);
    worst.others.push(...alike.flatMap((other) => [other, ...other.others.splice(0)]));
  }
  return worst;
}

/** Judges all cases at once, and ends with the worst outcome. A case that does not apply is passed over. */
export async function each<T>(cases: readonly T[], judge: (item: T) => unknown): Promise<void> {
  if (cases.length === 0) throw new Error('A check needs at least one case.');
  const outcomes = await outcomesOf(cases, judge);
  const worst = worstOf(outcomes);
  if (outcomes.length === cases.length || (outcomes.length > 0 && !(worst instanceof Skipped))) throw worst;
}

/** Holds recorded traffic to wire rules. Says whether any of it had something to show. */
export async function expectTraffic(traffic: Evidence[], ...rules: WireRule[]): Promise<boolean> {
  const found = traffic.flatMap(({ exchange }) =>
    exchange.notes.findings.filter(({ rule }) => rules.includes(rule)).map((finding) => ({ ...finding, exchange })),
  );
  const distinct = new Map(found.reverse().map((finding) => [finding.expected + finding.exchange.operation, finding]));
  if (distinct.size > 0) {
    await each([...distinct.values()].reverse(), ({ rule, expected, actual, exchange, tolerated, field }) => {
      throw Object.assign(new Violation(expected, actual, [exchange], tolerated), {
        // What a stored task says of itself is the same through whichever call happens to show it.
        case: `${rule === 'agent-messages' || rule === 'artifact-ids' ? 'Any call' : exchange.operation}: ${field}`,
      });
    });
  }
  return traffic.some(({ exchange }) => rules.some((rule) => exchange.notes.judged.has(rule)));
}

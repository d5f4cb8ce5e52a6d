import { rankOf, type Impact } from '../../reports/impact.ts';
import type { CheckResult } from '../../reports/model.ts';
import { areaOf, matches } from '../../reports/patterns.ts';
import { errorDueIn, errorsOf, isForeignError, operationOf, SILENCE } from './evidence.ts';
import type { Advice, Symptom } from './symptom.ts';
import { ACCESS } from './symptoms/access.ts';
import { CARD } from './symptoms/card.ts';
import { MESSAGES } from './symptoms/messages.ts';
import { PUSH } from './symptoms/push.ts';
import { STREAMS } from './symptoms/streams.ts';
import { TASKS } from './symptoms/tasks.ts';
import { WIRE } from './symptoms/wire.ts';

/** Among findings of one impact, those that come first here stop more clients. */
export const SYMPTOMS = [...ACCESS, ...CARD, ...WIRE, ...MESSAGES, ...STREAMS, ...TASKS, ...PUSH];

export const namesAny = (patterns: string[], check: { name: string }): boolean =>
  patterns.some((pattern) => matches(pattern, check));

export const symptomOf = (check: { name: string }): Symptom | undefined =>
  SYMPTOMS.find(({ checks }) => namesAny(checks, check));

/** Of the check's usual failure. A check that is not ours is taken to matter. */
const impactOf = (check: { name: string }): Impact =>
  symptomOf(check)?.impact ?? (['auth', 'isolation', 'tenant'].includes(areaOf(check)) ? 'security' : 'interop');

/** Tells a plan what to spend its messages on first. */
export const withImpacts = <T extends { name: string }>(checks: T[]): T[] =>
  checks.map((check) => Object.assign(check, { impact: impactOf(check) }));

const ownCheck = (result: CheckResult): Advice => ({
  impact: result.impact ?? impactOf(result),
  title: `${result.name} does not hold`,
  harm: 'Whoever relies on the rule of this check.',
  fix: result.rule
    ? `Change the agent so that this holds: ${result.rule}`
    : 'Change the agent so that it does what the check expects.',
});

const missingMethod = (operation: string): Advice => ({
  impact: 'interop',
  title: `${operation} is not served`,
  harm: `Every client that calls ${operation}.`,
  fix: `Route ${operation} under its name in this version, or stop declaring the capability that promises it.`,
});

/** The errors that only a client that is itself wrong can provoke. */
const OF_BAD_REQUESTS =
  /^(InvalidParams|InvalidRequest|ParseError|MethodNotFound|ContentType|Version|Extension|an error)/;

function crashAdvice(impact: Impact): Advice {
  return {
    impact,
    title: "Refusals come as server errors, or not in the protocol's form",
    harm:
      impact === 'strictness'
        ? 'Only a client that sends a bad request: it takes its mistake for an outage.'
        : 'A client that handles errors: it takes a refusal for an outage, and tries again.',
    fix: "Map each refusal to its A2A error in one handler, in front of your web framework's own, and let no gateway rewrite it.",
  };
}

const SILENT_REFUSAL = {
  title: 'A refused stream ends without its error',
  harm: 'A client that streams: it takes the refusal for an empty answer.',
  fix: 'Refuse before the stream begins, or send the error as its first event.',
};

function wrongErrorAdvice(symptom: Symptom, due: string, result: CheckResult): Advice | undefined {
  const errors = errorsOf(result);
  const [error] = errors;
  if (!error || !symptom.wrongError) return undefined;
  // A bad request for a task that does not exist was served, not refused.
  if (OF_BAD_REQUESTS.test(due) && errors.every(({ label }) => label === 'TaskNotFoundError')) return undefined;
  if (errors.every(({ isCrash }) => isCrash))
    return crashAdvice(OF_BAD_REQUESTS.test(due) ? symptom.wrongError : 'interop');
  if (errors.every(({ label }) => label === SILENCE))
    return { ...SILENT_REFUSAL, impact: OF_BAD_REQUESTS.test(due) ? symptom.wrongError : 'interop' };
  const isHarmless = symptom.wrongError === 'strictness';
  return {
    impact: symptom.wrongError,
    title: `A refusal is ${error.label} where ${due} is due`,
    harm: isHarmless
      ? 'Only a client that tells one refusal from another: the request is refused all the same.'
      : symptom.harm,
    fix: symptom.fix,
  };
}

/** The operation, if all that the result shows is that the agent does not have it. */
export function missingMethodOf(result: CheckResult): string | undefined {
  const errors = errorsOf(result);
  const isMissing =
    errors.length > 0 && errors.every(({ label }) => /^(MethodNotFound|status (405|501|UNIMPLEMENTED))$/.test(label));
  const isPromised = !/-when-undeclared$|^(version|jsonrpc|auth|isolation)\./.test(result.name);
  return isMissing && isPromised ? operationOf(result) : undefined;
}

/** What one failed or warned result means. */
export function adviceFor(result: CheckResult): Advice {
  const symptom = symptomOf(result);
  if (!symptom) return ownCheck(result);
  const operation = missingMethodOf(result);
  if (operation && rankOf(symptom.impact) > 0) return missingMethod(operation);
  if (isForeignError(result)) return crashAdvice(symptom.impact);
  const due = errorDueIn(result);
  const { impact, title, harm, fix } = {
    ...symptom,
    ...(result.status === 'warned' && symptom.warned),
    ...symptom.vary?.(result),
    ...(due && wrongErrorAdvice(symptom, due, result)),
  };
  return { title, impact, harm, fix };
}

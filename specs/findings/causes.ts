// Which results have one cause. Each rule says of two results whether they do, and a cause is all that is linked.
import { groupBy, type Group } from '../../reports/digest.ts';
import type { CheckResult } from '../../reports/model.ts';
import { adviceFor, missingMethodOf, namesAny, symptomOf } from './advice.ts';
import {
  contradictsAnotherView,
  errorDueIn,
  errorsOf,
  fieldsOf,
  isForeignError,
  operationOf,
  SILENCE,
} from './evidence.ts';

/** An agent's words say enough to tell one cause from another from this length on. */
const TELLING_LENGTH = 24;
const CRASH = 'refusals come as crashes';

const ruleOf = (result: CheckResult): string => symptomOf(result)?.title ?? result.name;

/** Marks that only one cause leaves. Results that share one have the same cause, whatever their checks. */
function marksOf(result: CheckResult): string[] {
  const operation = missingMethodOf(result);
  if (operation) return [`no method ${operation}`];
  if (isForeignError(result)) return [CRASH];
  if (contradictsAnotherView(result)) return ['views disagree'];
  const fields = fieldsOf(result);
  const errors = errorsOf(result);
  const [first] = errors;
  if (!first) return fields.length > 0 ? [`fields ${fields.join()}`] : [];

  const isRefusalDue = errorDueIn(result) !== undefined || result.name.startsWith('wire.');
  const isCrash = errors.every((error) => error.isCrash);
  const text = errors.every((error) => error.text === first.text) ? first.text : '';
  return [
    // Each binding words one error in its own way.
    `error in ${ruleOf(result)}`,
    ...(isCrash && isRefusalDue ? [CRASH] : []),
    ...(isCrash && !isRefusalDue && text ? [`crash ${text}`] : []),
    ...(first.label === SILENCE || /Not(Supported|Configured)/.test(first.label) ? [first.label] : []),
    ...(text.length >= TELLING_LENGTH ? [`${operationOf(result) ?? ''} ${text}`] : []),
  ];
}

const isBeside = (one: CheckResult, other: CheckResult): boolean =>
  one.name.endsWith('-across-bindings') ||
  one.binding === null ||
  other.binding === null ||
  (one.binding === other.binding && one.protocol_version === other.protocol_version);

/** A wrong result does not explain why a valid request is refused: only another refusal or a bad answer does. */
export const followsFrom = (effect: CheckResult, cause: CheckResult): boolean =>
  namesAny(symptomOf(effect)?.follows ?? [], cause) &&
  // A bad credential that is refused in the wrong way lets nobody in.
  !(cause.name.startsWith('auth.refuses-') && cause.status === 'warned') &&
  (!effect.expected?.startsWith('success') ||
    errorsOf(effect).length === 0 ||
    errorsOf(cause).length > 0 ||
    cause.name.startsWith('wire.'));

function join(groups: Group[], areLinked: (one: Group, other: Group) => boolean): Group[] {
  return groups.reduce<Group[]>((joined, group) => {
    const linked = joined.filter((other) => areLinked(group, other));
    return [...joined.filter((other) => !linked.includes(other)), [...group, ...linked.flat()]];
  }, []);
}

/** Groups failed and warned results by cause. */
export function byCause(results: CheckResult[]): Group[] {
  const marks = new Map(results.map((result) => [result, marksOf(result)]));
  const shareMark = (one: Group, other: Group): boolean => {
    const own = new Set(one.flatMap((result) => marks.get(result) ?? []));
    return other.some((result) => marks.get(result)?.some((mark) => own.has(mark)));
  };
  // A leak is a finding of its own, whatever error it came with.
  const isLeak = (result: CheckResult): boolean => adviceFor(result).impact === 'security';
  const marked = join(
    results.filter((result) => !isLeak(result)).map((result): Group => [result]),
    shareMark,
  );
  // A mark that explains several rules is the cause. One that stays within a rule adds nothing to that rule.
  const spanning = marked.filter((group) => new Set(group.map(ruleOf)).size > 1);
  const explained = new Set(spanning.flat());
  const groups = [
    ...spanning,
    ...groupBy(
      results.filter((result) => !explained.has(result)),
      ruleOf,
    ),
  ];

  // An effect goes to one cause, so that it cannot tie two causes together, and only if that explains all of it.
  const causeOf = (effect: Group): Group | undefined =>
    groups.find(
      (cause) =>
        cause !== effect &&
        effect.every((result) => cause.some((other) => isBeside(result, other) && followsFrom(result, other))),
    );
  const rootOf = (group: Group, path: Group[] = []): number => {
    // Rules that may each follow from the other make a circle, which is one cause.
    if (path.includes(group)) return Math.min(...path.slice(path.indexOf(group)).map((one) => groups.indexOf(one)));
    const cause = causeOf(group);
    return cause ? rootOf(cause, [...path, group]) : groups.indexOf(group);
  };
  return groupBy(groups, (group) => rootOf(group)).map((linked) => linked.flat() as Group);
}

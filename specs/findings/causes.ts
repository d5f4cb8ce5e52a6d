// Which results have one cause. Each rule says of two results whether they do, and a cause is all that is linked.
import { groupBy, type Group } from '../../reports/digest.ts';
import type { CheckResult } from '../../reports/model.ts';
import { adviceFor, missingMethodOf, namesAny, symptomOf } from './advice.ts';
import { errorDueIn, errorsOf, fieldsOf } from './evidence.ts';

/** An agent's words say enough to tell one cause from another from this length on. */
const TELLING_LENGTH = 24;

/** Marks that only one cause leaves. Results that share one have the same cause, whatever their checks. */
function marksOf(result: CheckResult): string[] {
  const operation = missingMethodOf(result);
  if (operation) return [`no method ${operation}`];
  const errors = errorsOf(result);
  const [first] = errors;
  const fields = fieldsOf(result);
  const isCrash = first !== undefined && errors.every((error) => error.isCrash);
  const isOneText = first !== undefined && errors.every(({ text }) => text === first.text);
  return [
    ...(fields.length > 0 ? [`fields ${fields.join()}`] : []),
    ...(isCrash && errorDueIn(result) ? ['refusals crash'] : []),
    ...(isOneText && first.text.length >= (isCrash ? 1 : TELLING_LENGTH) ? [`error ${first.text}`] : []),
  ];
}

const isBeside = (one: CheckResult, other: CheckResult): boolean =>
  one.binding === null ||
  other.binding === null ||
  (one.binding === other.binding && one.protocol_version === other.protocol_version);

export const followsFrom = (effect: CheckResult, cause: CheckResult): boolean =>
  namesAny(symptomOf(effect)?.follows ?? [], cause);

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
  const ruleOf = (result: CheckResult): string => symptomOf(result)?.title ?? result.name;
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
  const rootOf = (group: Group, seen: Group[] = []): Group => {
    const cause = causeOf(group);
    return cause && !seen.includes(cause) ? rootOf(cause, [...seen, group]) : group;
  };
  return groupBy(groups, (group) => groups.indexOf(rootOf(group))).map((linked) => linked.flat() as Group);
}

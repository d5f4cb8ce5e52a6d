import { isBroken } from '../../reports/acceptance.ts';
import type { Group } from '../../reports/digest.ts';
import { rankOf } from '../../reports/impact.ts';
import type { CheckResult, Finding } from '../../reports/model.ts';
import { adviceFor, symptomOf, SYMPTOMS } from './advice.ts';
import { byCause, followsFrom } from './causes.ts';
import { originsIn, type SdkRecord } from './inherited.ts';
import SDK_RECORDS from './sdk-records.json' with { type: 'json' };

function withImpact(result: CheckResult): CheckResult {
  if (!isBroken(result)) return result;
  const isAssumed = !symptomOf(result) && result.impact === undefined;
  return { ...result, impact: adviceFor(result).impact, ...(isAssumed && { impact_assumed: true }) };
}

const compareBy =
  <T>(keysOf: (item: T) => number[]) =>
  (a: T, b: T): number => {
    const others = keysOf(b);
    return (
      keysOf(a)
        .map((key, index) => key - (others[index] ?? 0))
        .find(Boolean) ?? 0
    );
  };

const LONGER_THAN_ANY_STORY = 1000;

const positionOf = (result: CheckResult): number => SYMPTOMS.findIndex((symptom) => symptom === symptomOf(result));

/** The result that speaks for a cause comes first: the worst, and of those one that follows from no other. */
function mostTellingFirst(results: Group): Group {
  const titles = results.map((result) => adviceFor(result).title);
  const keys = new Map(
    results.map((result, index) => [
      result,
      [
        rankOf(result.impact),
        Number(results.some((other) => followsFrom(result, other))),
        Number(result.status !== 'failed'),
        result.story?.length ?? LONGER_THAN_ANY_STORY,
        -titles.filter((title) => title === titles[index]).length,
      ],
    ]),
  );
  return results.toSorted(compareBy((result) => keys.get(result) ?? [])) as Group;
}

function findingOf(results: Group, sdk: SdkRecord | undefined): Finding {
  const advice = adviceFor(results[0]);
  const remedies = [...new Set(results.map(({ name }) => sdk?.remedies?.[name]))];
  return {
    ...advice,
    // A remedy for a part of the finding leaves the rest to be mended.
    fix: [...remedies.filter(Boolean), ...(remedies.includes(undefined) ? [advice.fix] : [])].join(' '),
    ...(sdk && { inherited_from: `${sdk.name} ${sdk.version}` }),
    checks: results.map(({ name, binding, protocol_version, interface: at }) => ({
      name,
      binding,
      protocol_version,
      ...(at && { interface: at }),
    })),
  };
}

/**
 * Gives each failed or warned result its impact, and groups them into findings, the worst first. It needs nothing but
 * the results of one run, so any runner can call it. A check of the user's own may bring its impact along.
 */
export function withFindings(
  results: CheckResult[],
  records: SdkRecord[] = SDK_RECORDS,
): { checks: CheckResult[]; findings: Finding[] } {
  const checks = results.map(withImpact);
  const originOf = originsIn(checks, records);
  const causes = byCause(checks.filter(isBroken))
    .map((group) => mostTellingFirst(checks.filter((result) => group.includes(result)) as Group))
    .map((group) => ({ group, sdk: originOf(group) }));
  const worstFirst = causes.sort(
    compareBy(({ group, sdk }) => [
      rankOf(group[0].impact),
      Number(group.every(({ status }) => status === 'warned')),
      Number(sdk !== undefined),
      positionOf(group[0]),
    ]),
  );
  return { checks, findings: worstFirst.map(({ group, sdk }) => findingOf(group, sdk)) };
}

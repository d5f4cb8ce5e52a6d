// Whose fault a finding is. A label here is never an input to a check, or to the verdict.
import { isBroken } from '../../reports/acceptance.ts';
import { groupBy } from '../../reports/digest.ts';
import type { CheckResult } from '../../reports/model.ts';
import { adviceFor, symptomOf } from './advice.ts';
import { errorsOf } from './evidence.ts';

/** One failed or warned result, in all that stays the same from run to run. */
export interface RecordedFault {
  check: string;
  binding: string | null;
  protocol_version: string;
  status: string;
  impact: string;
  cases: string[];
  /** The errors that came instead, if any did. */
  errors: string[];
}

/** What a minimal agent on one release of an SDK or a framework gets wrong. */
export interface SdkRecord {
  /** Unlike the package's name, it tells two release lines apart. */
  id: string;
  /** The id of the SDK whose server a framework uses. */
  builtOn?: string;
  name: string;
  version: string;
  faults: RecordedFault[];
  /** By check: a setting or a later release that was seen to mend it, as a sentence. */
  remedies?: Record<string, string | undefined>;
}

/** A few common faults fit any SDK, and an agent on none. */
const FEWEST_SYMPTOMS = 3;
/** The owner may have worked around the rest. */
const LEAST_SHARE = 0.75;

const faultOf = (result: CheckResult): RecordedFault => ({
  check: result.name,
  binding: result.binding,
  protocol_version: result.protocol_version,
  status: result.status,
  impact: adviceFor(result).impact,
  cases: result.cases?.toSorted() ?? [],
  errors: [...new Set(errorsOf(result).map(({ label }) => label))].sort(),
});

const placeOf = ({
  check,
  binding,
  protocol_version: version,
}: Pick<RecordedFault, 'check' | 'binding' | 'protocol_version'>): string => `${check} ${binding ?? ''} ${version}`;
const keyOf = (fault: RecordedFault): string =>
  JSON.stringify([placeOf(fault), fault.status, fault.impact, fault.cases, fault.errors]);
const symptomsIn = (faults: RecordedFault[]): number =>
  new Set(faults.map(({ check }) => symptomOf({ name: check }) ?? check)).size;

/**
 * The record of these runs of one agent. Cases match exactly and depend on the prompts, so give it a run with every
 * prompt and a second user, and one with none.
 */
export function recordOf(sdk: Omit<SdkRecord, 'faults'>, runs: { checks: CheckResult[] }[]): SdkRecord {
  const faults = runs.flatMap(({ checks }) => checks.filter(isBroken).map(faultOf));
  const distinct = groupBy(faults, keyOf).map(([first]) => first);
  return { ...sdk, faults: distinct.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1)) };
}

type Likeness = (faults: RecordedFault[]) => number;

/** How much of a record the run shows, of what it could have shown. A check that a filter left out counts against. */
function likenessTo(checks: CheckResult[]): Likeness {
  const seen = new Set(checks.filter(isBroken).map(faultOf).map(keyOf));
  const interfaces = new Set(checks.map(({ binding, protocol_version: version }) => `${binding ?? ''} ${version}`));
  const unjudged = new Set(
    checks
      .filter((result) => result.status !== 'passed' && !isBroken(result))
      .map((result) => placeOf({ ...result, check: result.name })),
  );
  const places = (some: RecordedFault[]): number => new Set(some.map(placeOf)).size;
  return (faults) => {
    const due = faults.filter(
      (fault) => interfaces.has(`${fault.binding ?? ''} ${fault.protocol_version}`) && !unjudged.has(placeOf(fault)),
    );
    const shown = due.filter((fault) => seen.has(keyOf(fault)));
    const share = places(shown) / places(due);
    return share >= LEAST_SHARE && symptomsIn(shown) >= FEWEST_SYMPTOMS ? share : 0;
  };
}

/**
 * The records that the run as a whole bears out. One that is built on another must also be borne out by the faults that
 * it adds, or an owner's own fault would pass for a framework's that the agent does not use.
 */
function recordsShownBy(likenessOf: Likeness, records: SdkRecord[], claimed = new Set<string>()): SdkRecord[] {
  const [best] = records
    .map((record) => ({
      record,
      likeness: likenessOf(record.faults.filter((fault) => !claimed.has(keyOf(fault)))),
    }))
    .filter(({ likeness }) => likeness > 0)
    .sort((a, b) => b.likeness - a.likeness || a.record.faults.length - b.record.faults.length);
  if (!best) return [];
  const others = records.filter((record) => record !== best.record);
  return [best.record, ...recordsShownBy(likenessOf, others, new Set([...claimed, ...best.record.faults.map(keyOf)]))];
}

/** Gives, for some results of the run, the record that has every one of them exactly. */
export function originsIn(
  checks: CheckResult[],
  records: SdkRecord[],
): (results: CheckResult[]) => SdkRecord | undefined {
  const shown = recordsShownBy(likenessTo(checks), records);
  return (results) => {
    const found = results.map(faultOf);
    const isAllIn = ({ faults }: SdkRecord, key: (fault: RecordedFault) => string): boolean =>
      found.every((one) => faults.some((fault) => fault.check === one.check && key(fault) === key(one)));
    const record = shown.find((one) => isAllIn(one, keyOf));
    // A framework's record holds its SDK's faults too, in other cases where its tasks reach other states.
    const sdk = records.find(({ id }) => record?.builtOn && id === record.builtOn);
    return sdk && isAllIn(sdk, (fault) => keyOf({ ...fault, cases: [] })) ? sdk : record;
  };
}

// Stores what a run showed: in the agent's baseline, and in the records from which findings get `inherited_from`.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { entriesFor } from '../../reports/acceptance.ts';
import { openBaseline, parseBaseline, type BaselineEntry } from '../../reports/baseline.ts';
import { causesOf, groupBy } from '../../reports/digest.ts';
import type { CheckResult, Report } from '../../reports/model.ts';
import { recordOf, type SdkRecord } from '../../specs/findings/inherited.ts';
import { PACKAGE_ROOT } from '../package.ts';
import { baselineFileOf, type Sdk } from './sdks.ts';

const RECORDS = join(PACKAGE_ROOT, 'specs', 'findings', 'sdk-records.json');

const NEW_BASELINE = '# Faults of the pinned version, each seen on the wire.\naccepted: []\n';

/** They name no cases, which depend on how far a story came, and so on the speed of the machine. */
function entriesMissingFrom(known: BaselineEntry[], report: Report): BaselineEntry[] {
  const passesElsewhere = ({ name }: CheckResult): boolean =>
    report.checks.some((other) => other.name === name && other.status === 'passed');
  const entries = causesOf(report).flatMap(({ title, results }) =>
    results
      .filter((result) => entriesFor(result, report.target, known).length === 0)
      .map((result) => ({
        check: result.name,
        ...(passesElsewhere(result) && { binding: result.binding }),
        ...(result.status === 'warned' && { status: result.status }),
        reason: `§${result.section} ${title}.`,
      })),
  );
  return groupBy(entries, ({ check, binding, status }) => [check, binding, status].join()).map(([first]) => first);
}

/** Removes nothing, since a fault that is a race does not show in every run. */
function extendBaseline(sdk: Sdk, report: Report): void {
  const file = baselineFileOf(sdk);
  const { baseline, document } = file ? openBaseline(file) : parseBaseline(NEW_BASELINE);
  const added = entriesMissingFrom(baseline.accepted, report);
  if (added.length === 0) return;
  for (const entry of added) document.addIn(['accepted'], document.createNode(entry));
  writeFileSync(
    join(sdk.folder, 'baseline.yaml'),
    document.toString({ lineWidth: 0, collectionStyle: 'block', singleQuote: true }),
  );
}

/** Replaces the agent's record. Its remedies stay, since no run can find those. */
function storeRecord(sdk: Sdk, version: string, reports: Report[], file: string): void {
  const records = JSON.parse(readFileSync(file, 'utf8')) as SdkRecord[];
  const earlier = records.find(({ id }) => id === sdk.name);
  const head = { id: sdk.name, name: sdk.package, version, builtOn: sdk.builtOn, remedies: earlier?.remedies };
  const all = [...records.filter((record) => record !== earlier), recordOf(head, reports)];
  // A line for each fault keeps the file small and its changes readable.
  const texts = all
    .sort((a, b) => a.id.localeCompare(b.id))
    .map((record) => JSON.stringify(record).replaceAll('{"check":', '\n$&'));
  writeFileSync(file, `[\n${texts.join(',\n')}\n]\n`);
}

/** The first report is of the run that the baseline is for. */
export function record(sdk: Sdk, version: string, reports: Report[], recordsFile = RECORDS): void {
  if (reports[0]) extendBaseline(sdk, reports[0]);
  storeRecord(sdk, version, reports, recordsFile);
}

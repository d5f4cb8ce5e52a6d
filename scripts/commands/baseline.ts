import { hasExpired, today } from '../../reports/acceptance.ts';
import { inheritedReason } from '../../reports/baseline-changes.ts';
import { updateBaselineFile } from '../../reports/baseline-update.ts';
import type { BaselineEntry } from '../../reports/baseline.ts';
import { readReport } from '../../reports/read-report.ts';
import { entryName } from '../../reports/terminal.ts';
import { counted, plainText } from '../../reports/text.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { exitCodeOf } from '../../reports/verdict.ts';

function describe(entry: BaselineEntry): string {
  const { targets, cases } = entry;
  return `${entryName(entry)}${targets ? ` on ${targets.join(', ')}` : ''}${cases ? ` (${cases.join('; ')})` : ''}`;
}

export interface BaselineOptions {
  baseline: string;
  reason?: string;
  inherited?: boolean;
}

/** Writes or updates the baseline from stored reports. Bad input throws a UsageError and leaves the file alone. */
export function updateBaseline(reportFiles: string[], options: BaselineOptions): number {
  if (options.reason?.trim() === '') throw new UsageError('--reason is empty. Say why these failures are accepted.');
  const reports = reportFiles.map((file) => readReport(file));
  const explanation = options.reason?.trim() ?? (options.inherited ? inheritedReason(reports) : undefined);
  const reason = explanation ?? `Not yet explained; first accepted on ${today()}.`;
  const { added, kept, removed, tightened, records } = updateBaselineFile(options.baseline, reports, reason, options);
  const isIncomplete = reports.some(
    ({ summary, diagnoses }) =>
      summary.errored + diagnoses.length > 0 || summary.passed + summary.failed + summary.warned === 0,
  );

  const lines = [
    ...added.map((entry) => `added    ${describe(entry)}`),
    ...[...tightened.values()].map((entry) => `narrowed ${describe(entry)}`),
    ...removed.map((entry) => `removed  ${describe(entry)}, which now passes`),
    ...kept.filter(hasExpired).map((entry) => `expired  ${entryName(entry)}: fix it, or change its "expires" date`),
    ...records
      .filter(({ gained, dropped }) => gained + dropped > 0)
      .map(
        ({ target, size, gained, dropped }) =>
          `recorded ${counted(size, 'passed check')} of ${target}: ${gained} new, ${dropped} dropped`,
      ),
    `Baseline ${options.baseline}: ${added.length} added, ${removed.length} removed, ${kept.length} kept.`,
  ];
  if (added.length > 0 && explanation === undefined) lines.push('Give each new entry its reason in that file.');
  if (isIncomplete)
    lines.push('A run could not judge everything. A baseline cannot accept that, so its gate stays red.');
  for (const line of lines) console.log(plainText(line));
  return exitCodeOf([isIncomplete ? 'inconclusive' : 'pass']);
}

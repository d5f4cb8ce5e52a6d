import { hasExpired, today } from '../../reports/acceptance.ts';
import { updateBaselineFile } from '../../reports/baseline-update.ts';
import { readReport } from '../../reports/read-report.ts';
import { entryName } from '../../reports/terminal.ts';
import { plainText } from '../../reports/text.ts';
import { UsageError } from '../../reports/usage-error.ts';

/** Writes or updates the baseline from stored reports. Bad input throws a UsageError and leaves the file alone. */
export function updateBaseline(reportFiles: string[], options: { baseline: string; reason?: string }): number {
  const reason = options.reason?.trim() ?? `Not yet explained; first accepted on ${today()}.`;
  if (reason === '') throw new UsageError('--reason is empty. Say why these failures are accepted.');

  const reports = reportFiles.map((file) => readReport(file));
  const { added, kept, removed } = updateBaselineFile(options.baseline, reports, reason);
  const incomplete = reports.some(({ summary, diagnoses }) => summary.errored > 0 || diagnoses.length > 0);

  const lines = [
    ...added.map((entry) => `added    ${entryName(entry)}`),
    ...removed.map((entry) => `removed  ${entryName(entry)}, which now passes`),
    ...kept.filter(hasExpired).map((entry) => `expired  ${entryName(entry)}: fix it, or change its "expires" date`),
    `Baseline ${options.baseline}: ${added.length} added, ${removed.length} removed, ${kept.length} kept.`,
  ];
  if (added.length > 0 && options.reason === undefined) lines.push('Give each new entry its reason in that file.');
  if (incomplete) lines.push('A run could not judge everything. A baseline cannot accept that, so its gate stays red.');
  for (const line of lines) console.log(plainText(line));
  return 0;
}

import { describeIssues, orUsageError, readText } from './files.ts';
import { reportSchema, STATUSES, type Report } from './model.ts';
import { summarize } from './verdict.ts';

function validate(json: unknown): Report {
  // Compiling the schema costs more than it saves on one document, and the gate must start fast.
  const { data: report, error } = reportSchema.safeParse(json, { jitless: true });
  if (error) throw new Error(describeIssues(error, (path) => path.join('.') || 'top level'));

  const actual = summarize(report.checks);
  const wrong = (['total', ...STATUSES] as const).find((key) => report.summary[key] !== actual[key]);
  if (wrong) throw new Error(`summary.${wrong} is ${report.summary[wrong]}, but its checks give ${actual[wrong]}`);
  return report;
}

/** Throws a UsageError that says why, unless the file is a whole and consistent report. */
export function readReport(file: string): Report {
  const text = orUsageError(`Cannot read the report ${file}`, () => readText(file));
  const json = orUsageError(`The report ${file} is truncated or not JSON`, (): unknown => JSON.parse(text));
  return orUsageError(`The report ${file} is invalid`, () => validate(json));
}

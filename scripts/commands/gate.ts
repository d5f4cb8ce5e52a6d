import { readBaseline } from '../../reports/baseline.ts';
import type { Report } from '../../reports/model.ts';
import { conditionsOf } from '../../reports/phrases.ts';
import { readReport } from '../../reports/read-report.ts';
import { baselineNotes, renderTerminal, verdictLine } from '../../reports/terminal.ts';
import { counted, plainText } from '../../reports/text.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { exitCodeOf, judge, worstOf, type Policy } from '../../reports/verdict.ts';

/** Prints the judgement, or why there is none. */
function rejudge(file: string, policy: Policy): Report | undefined {
  try {
    const stored = readReport(file);
    const report = judge(stored, { ...policy, failOn: [...stored.fail_on, ...policy.failOn] });
    console.log(`${plainText(`Report ${file}, of ${report.started_at}`)}\n\n${renderTerminal(report)}`);
    return report;
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    console.log(`${verdictLine('inconclusive', error.message)}\n`);
    return undefined;
  }
}

/** Judges stored reports together and returns the exit code. Only a bad baseline throws. */
export function gate(files: string[], options: { failOn: Policy['failOn']; baseline?: string }): number {
  const baseline = options.baseline === undefined ? undefined : readBaseline(options.baseline);
  const outcomes = files.map((file) => rejudge(file, { failOn: options.failOn, baseline }));
  const reports = outcomes.filter((report) => report !== undefined);
  const verdicts = outcomes.map((report) => report?.verdict ?? 'inconclusive');

  // Over all reports, because an entry that passes in one leg of a matrix may still be needed in another.
  for (const note of baseline ? baselineNotes(baseline, reports) : []) console.log(note);

  if (files.length !== 1) {
    const tally = [...new Set(verdicts)].map((each) => `${verdicts.filter((other) => other === each).length} ${each}`);
    const untested = reports.reduce((sum, { summary }) => sum + summary.untested, 0);
    const conditions = [...new Set(reports.map(conditionsOf))].filter(Boolean).map((flags) => `with ${flags}`);
    const beside = [counted(files.length, 'report'), ...tally, `${counted(untested, 'check')} untested`, ...conditions];
    console.log(verdictLine(worstOf(verdicts), beside.join(', ')));
  }
  return exitCodeOf(verdicts);
}

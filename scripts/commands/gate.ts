import { readBaseline } from '../../reports/baseline.ts';
import type { Report, Verdict } from '../../reports/model.ts';
import { conditionsOf, isOfDummy } from '../../reports/phrases.ts';
import { readReport } from '../../reports/read-report.ts';
import { baselineNotes, renderTerminal, verdictLine } from '../../reports/terminal.ts';
import { counted, plainText } from '../../reports/text.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { exitCodeOf, judge, worstOf, type Policy } from '../../reports/verdict.ts';
import { fromFlags, valueOf } from '../settings/sources.ts';
import { expectationsOf, missingParts, objectionTo, type ExpectationFlags } from './expectations.ts';

export interface GateFlags extends ExpectationFlags {
  failOn: Policy['failOn'];
  minImpact?: string;
  verbose?: boolean;
  baseline?: string;
}

function lastLine(reports: Report[], verdicts: Verdict[], files: number, missing: number): string {
  const tally = [...new Set(verdicts)].map((each) => `${verdicts.filter((other) => other === each).length} ${each}`);
  const untested = reports.reduce((sum, { summary }) => sum + summary.untested, 0);
  const beside = [
    counted(files, 'report') + (missing > 0 ? ` and ${missing} missing` : ''),
    ...tally,
    `${counted(untested, 'check')} untested`,
    ...(reports.length > 0 && reports.every(isOfDummy) ? ['on the built-in dummy agent'] : []),
    ...[...new Set(reports.map(conditionsOf))].filter(Boolean).map((flags) => `with ${flags}`),
  ];
  return verdictLine(worstOf(verdicts), beside.join(', '));
}

/** Judges stored reports together and returns the exit code. Only wrong usage throws. */
export async function gate(files: string[], flags: GateFlags): Promise<number> {
  const baseline = flags.baseline === undefined ? undefined : readBaseline(flags.baseline);
  const minImpact = valueOf(fromFlags({ minImpact: flags.minImpact }, process.cwd()), 'min_impact');
  const expectations = await expectationsOf(flags);
  const refusals: string[] = [];
  const stored = files.flatMap((file) => {
    try {
      return { file, report: readReport(file) };
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      refusals.push(error.message);
      return [];
    }
  });
  const all = stored.map(({ report }) => report);

  const reports = stored.flatMap(({ file, report }) => {
    const objection = objectionTo(report, expectations, all);
    if (objection) {
      refusals.push(`The report ${file} ${objection}`);
      return [];
    }
    const judged = judge(report, {
      baseline,
      failOn: [...report.fail_on, ...flags.failOn],
      minImpact: minImpact ?? report.min_impact,
    });
    console.log(
      `${plainText(`Report ${file}, of ${judged.started_at}`)}\n\n${renderTerminal(judged, { isVerbose: flags.verbose })}`,
    );
    return judged;
  });
  // Over all reports, because an entry that passes in one leg of a matrix may still be needed in another.
  for (const note of baseline && reports.length > 0 ? baselineNotes(baseline, reports) : []) console.log(note);

  const missing = expectations.targets.filter((name) => !all.some(({ target }) => target === name));
  for (const name of missing) {
    refusals.push(`There is no report of the target ${name}. If none is due, name those that are with --expect.`);
  }
  refusals.push(...missingParts(all));
  for (const refusal of refusals) console.log(`${verdictLine('inconclusive', refusal)}\n`);

  const verdicts = [...reports.map(({ verdict }) => verdict), ...refusals.map((): Verdict => 'inconclusive')];
  if (verdicts.length !== 1) console.log(lastLine(reports, verdicts, files.length, missing.length));
  return exitCodeOf(verdicts);
}

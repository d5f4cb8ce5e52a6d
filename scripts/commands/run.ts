import PQueue from 'p-queue';
import type { Check } from '../../probes/checks/check.ts';
import type { RunOptions } from '../../probes/run.ts';
import type { Findings, Verdict } from '../../reports/model.ts';
import { renderTerminal, verdictLine } from '../../reports/terminal.ts';
import { plainText } from '../../reports/text.ts';
import { exitCodeOf, worstOf } from '../../reports/verdict.ts';
import { checks } from '../../specs/index.ts';
import { acknowledged, anonymousByDefault } from '../run/first-contact.ts';
import { interruption } from '../run/interruption.ts';
import { claimOutputDir, clearOldReports } from '../run/output-dir.ts';
import { prepareRuns, type PreparedRun } from '../run/prepare.ts';
import { Progress } from '../run/progress.ts';
import { runTarget } from '../run/run-target.ts';
import type { SettingsInput } from '../settings/context.ts';

/** What another command does in place of playing the fixed stories. */
export interface Mode {
  checks: Check[];
  /** The command and its own flags, for a `rerun` line. */
  words: string[];
  drive?: (options: RunOptions, prepared: PreparedRun, progress: Progress) => Promise<Findings>;
}

/** A run holds all its evidence until it ends, so this bounds the memory of a fleet. */
const TARGETS_AT_ONCE = 10;

const FIXED_STORIES: Mode = { checks, words: [] };

/** The mode is asked for once old reports are gone, since its flags may be wrong too. */
export async function run(
  flags: Record<string, unknown>,
  { isBareUrl = false, mode: modeOf = (): Mode => FIXED_STORIES } = {},
): Promise<number> {
  const input = { flags, env: process.env, cwd: process.cwd() };
  await clearOldReports(input);
  const mode = modeOf();
  return runWith(await acknowledged(isBareUrl ? anonymousByDefault(input) : input, mode.checks), mode);
}

export async function runWith(input: SettingsInput, { checks, words, drive } = FIXED_STORIES): Promise<number> {
  const runs = await prepareRuns(input, checks);
  for (const { target } of runs) await claimOutputDir(target);

  const signal = interruption();
  const progress = new Progress();
  const running = runs.map((prepared) => async (): Promise<Verdict> => {
    const { target, baseline, shownOutputDir: outputDir } = prepared;
    const { report, unwritten } = await runTarget(
      { ...prepared, words },
      {
        signal,
        drive: drive && ((options) => drive(options, prepared, progress)),
        ...progress.of(target.name),
        onVerdict(judged) {
          progress.clear();
          process.stdout.write(`\n${renderTerminal(judged, { baseline, outputDir, isVerbose: target.verbose })}`);
        },
      },
    );
    if (unwritten.length === 0) return report.verdict;
    const verdict = worstOf([report.verdict, 'inconclusive']);
    for (const problem of unwritten) console.error(plainText(problem));
    console.log(verdictLine(verdict, `The verdict above is ${report.verdict}, but its artifacts are not whole.`));
    return verdict;
  });
  const verdicts = await new PQueue({ concurrency: TARGETS_AT_ONCE }).addAll(running, { throwOnTimeout: true });
  if (runs.length > 1) {
    // Otherwise the last line would be that of the slowest target, which may be the one that passed.
    const each = runs.map(({ target }, index) => `${target.name} ${verdicts[index] ?? ''}`);
    console.log(`\n${verdictLine(worstOf(verdicts), each.join(', '))}`);
  }
  return exitCodeOf(verdicts);
}

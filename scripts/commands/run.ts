import { clearArtifacts } from '../../reports/artifacts.ts';
import { renderTerminal } from '../../reports/terminal.ts';
import { exitCodeOf } from '../../reports/verdict.ts';
import { checks } from '../../specs/index.ts';
import { interruption } from '../run/interruption.ts';
import { prepareRuns } from '../run/prepare.ts';
import { Progress } from '../run/progress.ts';
import { runTarget } from '../run/run-target.ts';
import { outputDirsOf } from '../settings/resolve.ts';

type Flags = Record<string, unknown>;

const inputOf = (flags: Flags) => ({ flags, env: process.env, cwd: process.cwd() });

/** Not even a mistyped flag may leave an old green report behind. */
export function clearOldReports(flags: Flags): void {
  for (const folder of outputDirsOf(inputOf(flags))) clearArtifacts(folder);
}

export async function run(flags: Flags): Promise<number> {
  clearOldReports(flags);
  const runs = await prepareRuns(inputOf(flags), checks);
  const signal = interruption();
  const progress = new Progress();
  const verdicts = runs.map(async (prepared) => {
    const report = await runTarget(prepared, { signal, ...progress.of(prepared.target.name) });
    progress.clear();
    process.stdout.write(
      `\n${renderTerminal(report, { baseline: prepared.baseline, outputDir: prepared.shownOutputDir })}`,
    );
    return report.verdict;
  });
  return exitCodeOf(await Promise.all(verdicts));
}

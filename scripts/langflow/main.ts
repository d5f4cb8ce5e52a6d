import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { messageOf } from '../../probes/outcomes.ts';
import { clearArtifacts } from '../../reports/artifacts.ts';
import { visibleText } from '../../reports/text.ts';
import { inWorkFolder } from '../interop/work-folder.ts';
import { interruption } from '../run/interruption.ts';
import { RUNS_FOLDER } from '../settings/table.ts';
import { installLangflow } from './install.ts';
import { PROBE_RUNS, runTrials, type Trial } from './trials.ts';

const options = new Command('npm run langflow --')
  .description(
    'Installs Langflow, starts it on loopback, and probes its catalog and an echo flow.\n' +
      'Exit codes: 0 all as expected, 1 not, 2 wrong usage, 3 Langflow could not be set up or the run was interrupted.',
  )
  .option('--work-dir <folder>', 'Install here and keep it for the next run. Default: a temporary folder.')
  .option('--output-dir <folder>', "Where the reports and Langflow's log go.", join(RUNS_FOLDER, 'langflow'))
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts<{ workDir?: string; outputDir: string }>();

const signal = interruption();

async function installAndProbe(folder: string): Promise<Trial[]> {
  const outputDir = resolve(options.outputDir);
  const logFile = join(outputDir, 'langflow.log');
  mkdirSync(outputDir, { recursive: true });
  writeFileSync(logFile, '');
  for (const name of PROBE_RUNS) clearArtifacts(join(outputDir, name));

  console.log(`Installing Langflow in ${folder}`);
  const command = await installLangflow(folder, signal);
  const dataDir = mkdtempSync(join(folder, 'data-'));
  try {
    return await runTrials({ command, dataDir, logFile, signal }, outputDir);
  } finally {
    rmSync(dataDir, { recursive: true, force: true });
  }
}

try {
  const trials = await inWorkFolder(options.workDir, installAndProbe);
  signal.throwIfAborted();
  console.log();
  for (const { name, summary, isAsExpected } of trials) console.log(`${isAsExpected ? '✓' : '✗'} ${name}: ${summary}`);
  process.exitCode = trials.every(({ isAsExpected }) => isAsExpected) ? 0 : 1;
} catch (error) {
  console.error(`No verdict on Langflow. ${visibleText(messageOf(signal.aborted ? signal.reason : error))}`);
  process.exitCode = 3;
}

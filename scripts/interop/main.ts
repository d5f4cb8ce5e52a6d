import { join, resolve } from 'node:path';
import { Command, Option } from 'commander';
import { messageOf } from '../../probes/outcomes.ts';
import { exitCodeOf } from '../../reports/verdict.ts';
import { interruption } from '../run/interruption.ts';
import { RUNS_FOLDER } from '../settings/table.ts';
import { clearResults, verdictOf, writeResults } from './results.ts';
import { SDKS } from './sdks.ts';
import { serve } from './serve.ts';
import { renderTrials } from './terminal.ts';
import { runTrial, type Trial } from './trial.ts';
import { inWorkFolder } from './work-folder.ts';

interface Options {
  sdk?: string;
  sdkVersion?: string;
  url?: string;
  allowExternal?: boolean;
  only?: string;
  workDir?: string;
  outputDir: string;
  writeDoc?: boolean;
  serve?: boolean;
}

const program = new Command('npm run interop --')
  .description(
    'Probes a small agent on each official A2A SDK and on each of several frameworks.\n' +
      'Exit codes: 0 only known faults, 1 another failure, 2 wrong usage, 3 no SDK ran or a run could not judge.',
  )
  .addOption(new Option('--sdk <name>', 'Run only this SDK or framework.').choices(SDKS.map(({ name }) => name)))
  .addOption(new Option('--sdk-version <version>', 'Install this version, not the pinned one.').conflicts('url'))
  .option('--url <url>', "Probe this running agent instead, with the SDK's baseline.")
  .option('--allow-external', 'Required with --url: probes create real tasks, so test deployments only.')
  .option('--only <check,...>', 'Run only these checks: names, areas or patterns with *.')
  .option('--work-dir <folder>', 'Build here and keep it for the next run. Default: a temporary folder.')
  .option('--output-dir <folder>', 'Where the results, logs and reports go.', join(RUNS_FOLDER, 'interop'))
  .addOption(
    new Option('--write-doc', 'After a passing run, rewrite the results in docs/interop.md.').conflicts([
      'sdk',
      'only',
    ]),
  )
  .addOption(
    new Option('--serve', 'Do not probe: serve the agent until interrupted, and print its settings.').conflicts([
      'url',
      'only',
      'writeDoc',
    ]),
  )
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse();

const options = program.opts<Options>();
if ((options.url ?? options.sdkVersion ?? options.serve) !== undefined && !options.sdk) {
  program.error('error: --url, --sdk-version and --serve need --sdk.');
}
if (options.url === '' || options.sdkVersion === '') program.error('error: --url and --sdk-version need a value.');
if (options.url && !options.allowExternal) {
  program.error('error: probes create real tasks, so test deployments only. To go on, pass --allow-external.');
}

const signal = interruption();
const outputDir = resolve(options.outputDir);
const sdks = SDKS.filter(({ name }) => name === (options.sdk ?? name));

/** One after another, so that one SDK's build does not upset the timing of another's probes. */
async function runTrials(workDir: string): Promise<Trial[]> {
  const trials: Trial[] = [];
  for (const sdk of sdks) {
    console.error(`${sdk.name}: ${options.url ? 'probing' : 'installing and probing'}`);
    const trial = await runTrial(sdk, { ...options, workDir, outputDir, signal });
    // What an interrupt cut short is nobody's fault, so it gets no record.
    if (signal.aborted) break;
    trials.push(trial);
  }
  return trials;
}

async function probeAll(): Promise<void> {
  clearResults(outputDir);
  const trials = await inWorkFolder(options.workDir, runTrials);
  const verdict = signal.aborted ? 'inconclusive' : verdictOf(trials);
  writeResults(outputDir, trials, verdict);
  console.log(`\n${renderTrials(trials)}\n\nVerdict: ${verdict}. The results are in ${options.outputDir}`);
  if (options.writeDoc && verdict === 'pass') await (await import('./doc.ts')).writeDoc(trials);
  else if (options.writeDoc) console.error('The page was not rewritten, because the run did not pass.');
  process.exitCode = exitCodeOf([verdict]);
}

try {
  const [sdk] = sdks;
  if (options.serve && sdk)
    await inWorkFolder(options.workDir, (workDir) => serve(sdk, { ...options, workDir, signal }));
  else await probeAll();
} catch (error) {
  console.error(`The run could not finish: ${messageOf(error)}`);
  process.exitCode = 3;
}

import { join, resolve } from 'node:path';
import { Command, Option } from 'commander';
import { messageOf } from '../../probes/outcomes.ts';
import type { Verdict } from '../../reports/model.ts';
import { exitCodeOf, worstOf } from '../../reports/verdict.ts';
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
  record?: boolean;
  clients?: string | true;
}

const program = new Command('npm run interop --')
  .description(
    'Probes a small agent on each official A2A SDK and on each of several frameworks.\n' +
      "Then tries the official clients on the dummy agent's faults, to test the impact that each is given.\n" +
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
  .addOption(
    new Option(
      '--clients [fault]',
      'Only try the clients: on all faults, or on those with this in their names.',
    ).conflicts(['sdk', 'only', 'writeDoc']),
  )
  .addOption(
    new Option('--record', 'Then add new findings to the baselines, and rewrite the shipped records.').conflicts([
      'url',
      'sdkVersion',
      'only',
      'writeDoc',
      'serve',
      'clients',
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
const sdks = options.clients ? [] : SDKS.filter(({ name }) => name === (options.sdk ?? name));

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

async function runClients(workDir: string): Promise<Verdict[]> {
  if (signal.aborted || options.record || (options.sdk ?? options.only) !== undefined) return [];
  console.error("clients: trying them on the dummy agent's faults");
  const { tryClients } = await import('./clients/index.ts');
  const part = typeof options.clients === 'string' ? options.clients : '';
  const { verdict, summary } = await tryClients(part, { workDir, outputDir, signal });
  console.log(`\n${summary}`);
  return [verdict];
}

async function runAll(workDir: string): Promise<void> {
  clearResults(outputDir);
  const trials = await runTrials(workDir);
  if (trials.length > 0) console.log(`\n${renderTrials(trials)}`);
  // Written now too, so that they outlive a breakdown of the clients.
  writeResults(outputDir, trials, 'inconclusive');
  const verdicts = [...(options.clients ? [] : [verdictOf(trials)]), ...(await runClients(workDir))];
  const verdict = signal.aborted ? 'inconclusive' : worstOf(verdicts);
  writeResults(outputDir, trials, verdict);
  console.log(`\nVerdict: ${verdict}. The results are in ${options.outputDir}`);
  if (options.writeDoc && verdict === 'pass') await (await import('./doc.ts')).writeDoc(trials);
  else if (options.writeDoc) console.error('The page was not rewritten, because the run did not pass.');
  process.exitCode = exitCodeOf([verdict]);
}

try {
  const [sdk] = sdks;
  if (options.serve && sdk)
    await inWorkFolder(options.workDir, (workDir) => serve(sdk, { ...options, workDir, signal }));
  else await inWorkFolder(options.workDir, runAll);
} catch (error) {
  console.error(`The run could not finish: ${messageOf(error)}`);
  process.exitCode = 3;
}
// The JavaScript client has no way to close its gRPC channels.
process.exit();

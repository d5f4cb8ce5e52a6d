#!/usr/bin/env node
import { Command, CommanderError, Option } from 'commander';
import { plainText } from '../reports/text.ts';
import { UsageError } from '../reports/usage-error.ts';
import type { BaselineOptions } from './commands/baseline.ts';
import type { ExploreFlags } from './commands/explore.ts';
import type { GateFlags } from './commands/gate.ts';
import type { InitOptions } from './commands/init.ts';
import { DEFAULT_MESSAGES, DEFAULT_SECONDS } from './explore/budget.ts';
import { CI_SERVICES } from './init/ci-file.ts';
import { TOOL_NAME, TOOL_VERSION } from './package.ts';
import { addSettingFlags } from './settings/flags.ts';

// Each command is loaded when it is called, so that the quick ones do not wait for the probes.

type Flags = Record<string, unknown>;

const exitWith = (code: number): void => void (process.exitCode = code);
const repeatable = (value: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...value.split(',').map((word) => word.trim()),
];

function failOnOption(): Option {
  return new Option('--fail-on <status>', 'Also fail on warned or untested checks.').argParser(
    (value, earlier?: string[]) => {
      const statuses = repeatable(value.toLowerCase(), earlier);
      if (statuses.every((status) => status === 'warned' || status === 'untested')) return statuses;
      throw new UsageError('--fail-on takes warned or untested.');
    },
  );
}

const program = new Command(TOOL_NAME)
  .description(
    'Probes an A2A agent from outside and says whether it keeps the protocol. With no settings it probes its own dummy agent.\n' +
      'Exit codes: 0 pass, 1 fail, 2 wrong usage or settings, 3 inconclusive.',
  )
  .version(TOOL_VERSION)
  .enablePositionalOptions()
  .exitOverride();

const URL_HELP = "The agent's base URL, or its card's URL. With no credential set, the agent is called without one.";

/** The URL as an argument stands for its flag. */
function withUrl(url: string | undefined, flags: Flags): Flags {
  if (url === undefined) return flags;
  if (flags.sutUrl !== undefined) throw new UsageError('Give the URL once: as the argument, or with --sut-url.');
  return { ...flags, sutUrl: url };
}

addSettingFlags(program)
  .argument('[url]', URL_HELP)
  .action(async (url: string | undefined, flags: Flags) => {
    if (url !== undefined && /^[a-z-]+$/i.test(url)) {
      const { nearest } = await import('./settings/spelling.ts');
      const meant = nearest(
        url,
        program.commands.map((command) => command.name()),
      );
      program.error(`${TOOL_NAME}: "${url}" is neither a command nor a URL. Did you mean ${meant ?? ''}?`);
    }
    exitWith(await (await import('./commands/run.ts')).run(withUrl(url, flags), { isBareUrl: url !== undefined }));
  });

addSettingFlags(program.command('plan'))
  .description('Check the settings, read only the card, and say what a run would do.')
  .argument('[url]', URL_HELP)
  .action(async (url: string | undefined, flags: Flags) => {
    const { plan } = await import('./commands/plan.ts');
    exitWith(await plan(withUrl(url, { ...program.opts(), ...flags }), { isBareUrl: url !== undefined }));
  });

addSettingFlags(
  program
    .command('explore')
    .description('Play random stories, and shrink one that breaks a check to the shortest that does.')
    .argument('[url]', URL_HELP)
    .option('--seed <n>', 'The same seed gives the same stories. Default: a random one.')
    .option(
      '--duration <seconds>',
      `The most time to take. Default: ${DEFAULT_SECONDS}. Unless --max-messages is set, it is ${DEFAULT_MESSAGES}.`,
    ),
).action(async (url: string | undefined, { seed, duration, ...flags }: Flags & ExploreFlags) => {
  const { explore } = await import('./commands/explore.ts');
  exitWith(await explore(withUrl(url, { ...program.opts(), ...flags }), { seed, duration }, url !== undefined));
});

addSettingFlags(
  program
    .command('init')
    .description("Write a targets file from an agent's card, and offer a first run, a baseline and a CI job.")
    .argument('<url>', "The agent's base URL, or its card's URL.")
    .option('-y, --yes', 'Take every offer without asking. The first run still needs --allow-external.')
    .addOption(new Option('--ci <service>', 'Write a CI job for this service.').choices(CI_SERVICES)),
).action(async (url: string, { yes, ci, ...flags }: Flags & InitOptions) =>
  exitWith(await (await import('./commands/init.ts')).init(withUrl(url, flags), { yes, ci })),
);

program
  .command('list')
  .description('List the checks.')
  .argument('[pattern...]', 'names, areas or patterns with *')
  .action(async (patterns: string[]) => (await import('./commands/describe.ts')).list(patterns));

program
  .command('explain')
  .description('Say what a check holds an agent to, and what it needs.')
  .argument('<check>')
  .action(async (name: string) => (await import('./commands/describe.ts')).explain(name));

program
  .command('card')
  .description('Lint an Agent Card before it is deployed.')
  .argument('<file>')
  .action(async (file: string) => exitWith(await (await import('./commands/card.ts')).lintCard(file)));

program
  .command('gate')
  .description('Judge stored reports together, with the exit codes of a run.')
  .argument('<report...>')
  .addOption(failOnOption().default([], 'neither'))
  .option('--min-impact <level>', "Pass failures below security, interop or strictness. Default: the run's own.")
  .option('--verbose', 'Show every finding with all its evidence.')
  .option('--baseline <file>', 'Accept the failures that this file lists.')
  .option(
    '--expect <target,...>',
    'Targets that must have a report, or "none". Default: those in the targets file.',
    repeatable,
  )
  .option('--config <file>', 'The targets file, when it is not in the working directory.')
  .option('--commit <hash>', 'The commit that the reports must be of, or "any". Default: the one checked out.')
  .option('--max-age <time>', 'How old a report may be, such as 90m or 7d, or "any". Default: 24h.')
  .action(async (files: string[], flags: GateFlags) =>
    exitWith(await (await import('./commands/gate.ts')).gate(files, flags)),
  );

program
  .command('baseline')
  .description('Write or update a baseline of accepted failures from reports.')
  .argument('<report...>')
  .option('--baseline <file>', 'The file to write.', 'a2a-probe.baseline.yaml')
  .option('--reason <text>', 'The reason for new entries.')
  .option('--inherited', 'Accept only failures that are inherited from a known SDK, and none of security.')
  .action(async (files: string[], options: BaselineOptions) =>
    exitWith((await import('./commands/baseline.ts')).updateBaseline(files, options)),
  );

program
  .command('dummy')
  .description('Serve the dummy agent on loopback until interrupted.')
  .option('--port <port>', 'Default: CONFORMANCE_SUT_PORT, or a free one.')
  .option('--fault <name>', 'A named fault; name@BINDING keeps it to one binding.', repeatable)
  .option('--variant <name>', 'A named lawful variant.', repeatable)
  .option('--list', 'List the faults and variants.')
  .action(async (options: { port?: string; fault?: string[]; variant?: string[]; list?: boolean }) =>
    (await import('./commands/dummy.ts')).dummy(options),
  );

// A reader such as `head` may leave early, and a run must still clean up and write its report.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

/** The command that would have written reports, if it is one. */
const invocation: { run?: Command } = { run: program };
program.hook('preSubcommand', (_, command) => {
  invocation.run = command.name() === 'explore' ? command : undefined;
  const [misplaced] = Object.keys(program.opts());
  if (misplaced && !['plan', 'explore'].includes(command.name()))
    throw new UsageError(`The flags of ${command.name()} go after its name.`);
});

async function main(): Promise<void> {
  try {
    await program.parseAsync();
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    exitWith(error.exitCode === 0 ? 0 : 2);
    if (error.exitCode === 0 || !invocation.run) return;
    const { clearOldReports } = await import('./run/output-dir.ts');
    const sutUrl = program.args.find((word) => word.includes('://'));
    await clearOldReports({
      flags: { sutUrl, ...program.opts(), ...invocation.run.opts() },
      env: process.env,
      cwd: process.cwd(),
    });
  }
}

try {
  await main();
} catch (error) {
  if (error instanceof UsageError) {
    for (const line of `${TOOL_NAME}: ${error.message}`.split('\n')) console.error(plainText(line));
    exitWith(2);
  } else {
    console.error(`${TOOL_NAME}: this is a bug in ${TOOL_NAME}, not a verdict on the agent.`, error);
    exitWith(3);
  }
}

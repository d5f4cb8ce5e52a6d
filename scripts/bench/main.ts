import { availableParallelism, cpus } from 'node:os';
import { Command as Program } from 'commander';
import { reshape } from '../../fixtures/dummy/edits.ts';
import type { Doc, Modifier } from '../../fixtures/dummy/modifier.ts';
import { modifiersNamed } from '../../fixtures/dummy/named.ts';
import { NAMES_REMOTE_HOST, startProxy } from './distance.ts';
import { compare, scratch, type Command, type Sample } from './measure.ts';
import {
  acceptingAllBut,
  against,
  againstFleet,
  alone,
  barePlaywright,
  CARD_FILE,
  install,
  lastReport,
  lastReportKilobytes,
  PLAYWRIGHT_TEST,
  playwrightBeside,
  REPORT_FILE,
  SCRIPT,
  withArguments,
} from './subjects.ts';

const ANSWER_SECONDS = 2;
const NEW_FAILURES = 30;
const ROUND_TRIP_MS = 50;
const TWO_BINDINGS = modifiersNamed(['no-grpc', 'push']);
const AT_ONCE = [...TWO_BINDINGS, { config: { workMs: 0 } }];
const SLOW = [...TWO_BINDINGS, { config: { answerMs: ANSWER_SECONDS * 1000 } }];
const MANY_FAULTS = [
  ...['send', 'stream'].flatMap((area) =>
    [
      'runs-empty-message',
      'runs-message-without-role',
      'runs-malformed-message',
      'adopts-unknown-task',
      'finished-task-is-invalid',
      'ignores-history-length',
      'ignores-mismatched-context',
    ].map((name) => `${area}-${name}`),
  ),
  ...[
    'list-ignores-status',
    'list-excludes-boundary',
    'list-counts-the-page',
    'list-always-has-artifacts',
    'refuses-patch-version',
    'timestamp-with-offset',
    'cancel-finished-succeeds',
  ],
];

const program = new Program('npm run bench --')
  .description(
    'Times whole runs on loopback, and prints medians as a Markdown table. Each ratio is of runs that took turns.',
  )
  .argument(
    '[case...]',
    'instant, slow, staging, stock, fleet, only, red, playwright, dummy, commands, size, json-rpc; all by default',
  )
  .option('--rounds <count>', 'Timed rounds for each case.', Number, 5)
  .option(
    '--peer <command>',
    "Another tool's shell command, to time on the same agents; {url} stands for the agent, which then needs no token.",
  )
  .parse();
const { rounds, peer } = program.opts<{ rounds: number; peer?: string }>();

// The SDK under the dummy agent logs each refusal that it makes.
console.error = console.warn = () => undefined;

function row(label: string, { seconds, megabytes, executions }: Sample, comparison = ''): void {
  const cells = [
    label,
    `${seconds.toFixed(seconds < 1 ? 3 : 2)} s`,
    megabytes ? `${Math.round(megabytes)} MB` : '',
    Number.isNaN(executions) ? '' : executions,
    comparison,
  ];
  console.log(`| ${cells.join(' | ')} |`);
}

const times = (sample: Sample, base: Sample, what: string): string =>
  `${(sample.seconds / base.seconds).toFixed(2)} × ${what}`;

const installed = await install();
const INTERFACES = { script: SCRIPT, installed, 'playwright test': PLAYWRIGHT_TEST };

/** Each of the three ways to run, beside whatever else is given. */
const eachInterface = (subject: (command: Command) => () => Promise<Sample>): Record<string, () => Promise<Sample>> =>
  Object.fromEntries(Object.entries(INTERFACES).map(([name, command]) => [name, subject(command)]));

async function besideBare(label: string, subject: (command: Command) => () => Promise<Sample>): Promise<void> {
  await subject(installed)();
  const { total } = lastReport().summary;
  const { bare, ...ours } = await compare(rounds, { bare: alone(barePlaywright(total)), ...eachInterface(subject) });
  row(`Bare Playwright, ${total} empty tests`, bare);
  for (const [name, sample] of Object.entries<Sample>(ours))
    row(`${label}, ${name}`, sample, times(sample, bare, 'bare'));
}

async function besidePeer(label: string, agent: Modifier[]): Promise<void> {
  if (!peer) return;
  const open = [...agent, ...modifiersNamed(['open'])];
  const theirCommand = { words: ['sh', '-c', peer], cwd: scratch, exitCodes: [0, 1, 2, 3] };
  const { ours, theirs } = await compare(rounds, {
    ours: against(open, installed),
    theirs: against(open, theirCommand),
  });
  row(`${label}, open, installed`, ours);
  row(`${label}, open, the peer`, theirs, times(theirs, ours, 'ours'));
}

async function growth(label: string, command: Command, sizes: [string, Modifier][]): Promise<void> {
  const kilobytes = new Map<string, number>();
  const subjects = sizes.map(([size, modifier]): [string, () => Promise<Sample>] => [
    size,
    () =>
      against([...AT_ONCE, { config: { push: false } }, modifier], command)().finally(() =>
        kilobytes.set(size, lastReportKilobytes()),
      ),
  ]);
  const samples = Object.entries(await compare(rounds, Object.fromEntries(subjects)));
  for (const [size, sample] of samples) {
    const [smallSize = '', small = sample] = samples[0] ?? [];
    row(
      `${size} ${label}`,
      sample,
      `${sample === small ? '' : `${times(sample, small, smallSize)}, `}report ${Math.round(kilobytes.get(size) ?? 0)} kB`,
    );
  }
}

const withEvents = (count: number): Modifier =>
  reshape('SendStreamingMessage', (event) =>
    event.statusUpdate?.status?.state === 'TASK_STATE_WORKING' ? Array<Doc>(count).fill(event) : [event],
  );

const CASES: Record<string, () => Promise<void>> = {
  async instant() {
    await besideBare('Agent that answers at once', (command) => against(AT_ONCE, command));
    await besidePeer('Agent that answers at once', AT_ONCE);
  },
  async slow() {
    const samples = await compare(
      rounds,
      eachInterface((command) => against(SLOW, command)),
    );
    for (const [name, sample] of Object.entries(samples)) {
      row(
        `Agent that takes ${ANSWER_SECONDS} s, ${name}`,
        sample,
        `${(sample.seconds / ANSWER_SECONDS).toFixed(1)} answer times`,
      );
    }
    await besidePeer(`Agent that takes ${ANSWER_SECONDS} s`, SLOW);
  },
  /** For a peer that speaks only JSON-RPC, at a path of its own. */
  async 'json-rpc'() {
    const atTheirPath: Modifier = {
      http: (request, _, next) => {
        request.url = request.url.replace(/^\/a2a\/v1\/?/, '/jsonrpc');
        next();
      },
    };
    await besidePeer('Agent that answers at once, JSON-RPC', [
      ...AT_ONCE,
      atTheirPath,
      { config: { bindings: ['JSONRPC'] } },
    ]);
  },
  async staging() {
    const proxy = await startProxy(ROUND_TRIP_MS);
    const agent = [NAMES_REMOTE_HOST, { config: { workMs: 2000 } }];
    const remote = { ...installed, env: { HTTP_PROXY: proxy.url, http_proxy: proxy.url } };
    const { sample } = await compare(rounds, { sample: against(agent, remote) }).finally(proxy.close);
    const { footprint, summary } = lastReport();
    row(
      `Remote defaults, three bindings, ${ROUND_TRIP_MS} ms away`,
      sample,
      `${footprint.requests} requests, ${summary.untested} untested`,
    );
  },
  async stock() {
    const { sound, stock } = await compare(rounds, {
      sound: against(TWO_BINDINGS, installed),
      stock: against([...TWO_BINDINGS, { unmends: () => true }], { ...installed, exitCodes: [1] }),
    });
    row('Sound agent, with 1 s of work', sound);
    row(
      'Its SDK unmended',
      stock,
      `${times(stock, sound, 'sound')}, ${(stock.executions / sound.executions).toFixed(2)} × its executions`,
    );
  },
  async fleet() {
    const { ten, hundred } = await compare(rounds, {
      ten: againstFleet(10, AT_ONCE, installed),
      hundred: againstFleet(100, AT_ONCE, installed),
    });
    row('10 targets', ten);
    row('100 targets', hundred, times(hundred, ten, '10 targets'));
  },
  async only() {
    for (const check of ['get.rejects-unknown-task', 'subscribe.refuses-finished-task']) {
      row(
        `\`--only ${check}\``,
        (await compare(rounds, { one: against(AT_ONCE, withArguments(installed, '--only', check)) })).one,
      );
    }
  },
  async red() {
    const faulty = [...AT_ONCE, ...modifiersNamed([], MANY_FAULTS)];
    for (const [name, command] of Object.entries({ script: SCRIPT, installed })) {
      const { green, red } = await compare(rounds, {
        green: against(AT_ONCE, command),
        red: against(faulty, { ...command, exitCodes: [1] }),
      });
      row(`${lastReport().summary.failed} failing checks, ${name}`, red, times(red, green, 'green'));
    }
  },
  /** Playwright starts a new worker after each failure that the baseline does not accept. */
  async playwright() {
    const faulty = [...AT_ONCE, ...modifiersNamed([], MANY_FAULTS)];
    await against(faulty, { ...installed, exitCodes: [1] })();
    const red = { env: { CONFORMANCE_BASELINE: acceptingAllBut(NEW_FAILURES) }, exitCodes: [1] };
    const theirs = playwrightBeside(installed);
    for (const [label, agent, how] of [
      ['Green', AT_ONCE, {}],
      [`${NEW_FAILURES} new failures`, faulty, red],
    ] as const) {
      const { command, playwright } = await compare(rounds, {
        command: against(agent, { ...installed, ...how }),
        playwright: against(agent, { ...theirs, ...how }),
      });
      row(`${label}, installed`, command);
      row(`${label}, playwright test, installed`, playwright, times(playwright, command, 'the command'));
    }
  },
  dummy: () => besideBare('Default run, with its 1 s of work', alone),
  async commands() {
    await alone(installed)();
    const commands = [['--help'], ['list'], ['explain', 'send.answers'], ['card', CARD_FILE], ['gate', REPORT_FILE]];
    const subjects = Object.fromEntries(
      commands.map((words) => [words[0] ?? '', alone(withArguments(installed, ...words))]),
    );
    const { node, ...ours } = await compare(rounds * 3, {
      node: alone({ words: [process.execPath, '-e', '0'], cwd: scratch }),
      ...subjects,
    });
    row('`node -e 0`', node);
    for (const [name, sample] of Object.entries<Sample>(ours))
      row(`\`${name}\`, installed`, sample, times(sample, node, 'node'));
  },
  async size() {
    for (const [name, command] of Object.entries(INTERFACES)) {
      await growth(`events in each stream, ${name}`, command, [
        ['1,000', withEvents(1000)],
        ['10,000', withEvents(10_000)],
      ]);
      await growth(
        `in each artifact, ${name}`,
        command,
        [1, 10].map((size) => [`${size} MB`, { config: { chunks: 1, chunkLength: size * 1e6 } }]),
      );
    }
  },
};

const chosen = program.args.length > 0 ? program.args : Object.keys(CASES);
const unknown = chosen.find((name) => !Object.hasOwn(CASES, name));
if (unknown !== undefined || !(rounds >= 1))
  program.error(`The cases are ${Object.keys(CASES).join(', ')}, and --rounds is at least 1.`);
console.log(
  `Medians of ${rounds} rounds on ${availableParallelism()} cores (${cpus()[0]?.model ?? 'unknown'}), Node.js ${process.version}.\n`,
);
console.log('| Case | Time | Peak memory | Executions | Ratio |\n|---|--:|--:|--:|---|');
for (const name of chosen) await CASES[name]?.();

import { VERSIONS } from '../../probes/settings.ts';
import { bothUsers, credentials, secondUser } from './credential-table.ts';
import * as kinds from './kinds.ts';
import { prompt } from './prompt.ts';
import type { Setting } from './setting.ts';

export const TARGETS_FILE = 'a2a-probe.yaml';
export const RUNS_FOLDER = 'reports/runs';

const target = {
  sut_url: {
    kind: kinds.url,
    own: true,
    help: "Probe this agent instead of the dummy agent: its base URL or its card's URL.",
  },
  allow_external: {
    kind: kinds.toggle,
    notInFile: true,
    help: 'Required for an agent that the run did not start: probes create real tasks, so test deployments only. Never read from a file.',
  },
  target: {
    kind: kinds.text('name'),
    notInFile: true,
    help: 'A target in the targets file, "all" for every one, or "dummy".',
  },
  config: {
    kind: kinds.path('file'),
    notInFile: true,
    help: `The targets file, when it is not ${TARGETS_FILE} or .yml in the working directory.`,
  },
  start: {
    kind: kinds.text('command'),
    own: true,
    help: 'A shell command that serves your agent at the loopback URL. The run starts and stops it.',
  },
  start_timeout: { kind: kinds.seconds, default: '60', help: 'Seconds for a started agent to answer.' },
  allow_origins: {
    kind: kinds.list(kinds.origin),
    help: 'More origins that may receive calls and credentials when the card or a redirect names them.',
  },
  keep_origin: { kind: kinds.toggle, help: "Call the paths of the card's URLs on the origin of the agent's URL." },
} as const;

const prompts = {
  prompt: {
    kind: prompt,
    default: 'Reply with one short word.',
    help: 'Text that the agent answers. Any prompt may also be a JSON object, or @ and a file.',
  },
  prompt_working: {
    kind: prompt,
    dummy: 'work',
    help: 'Text that keeps the agent working for a second or more.',
  },
  prompt_input_required: {
    kind: prompt,
    dummy: 'ask',
    help: 'Text that makes the agent ask for input. The plain prompt is then the answer.',
  },
  prompt_auth_required: {
    kind: prompt,
    dummy: 'authorize',
    help: 'Text that makes the agent stop to ask for authorization.',
  },
  prompt_failing: { kind: prompt, dummy: 'fail', help: "Text that makes the agent's work fail." },
  prompt_message: {
    kind: prompt,
    dummy: 'message',
    help: 'Text that the agent answers with a Message and no Task.',
  },
} as const;

const checks = {
  only: { kind: kinds.list(kinds.text('check')), help: 'Run only these checks: names, areas or patterns with *.' },
  binding: { kind: kinds.list(kinds.binding), help: 'Probe only these bindings: JSONRPC, HTTP+JSON, GRPC.' },
  require_bindings: {
    kind: kinds.list(kinds.binding),
    dummy: 'JSONRPC,HTTP+JSON',
    help: 'Bindings that the card must advertise.',
  },
  require_version: {
    kind: kinds.choice('version', VERSIONS, { '1': '1.0', '1.0.0': '1.0', '0.3.0': '0.3' }),
    help: `A protocol version that the card must advertise: ${VERSIONS.join(' or ')}.`,
  },
  jwks_url: {
    kind: kinds.url,
    help: 'URL of the keys that signed the card, when its signatures name none on an origin that the run may call.',
  },
  catalog: {
    kind: kinds.choice('kind', ['langflow', 'off'], { '0': 'off', false: 'off', none: 'off' }),
    dummy: 'langflow',
    help: 'Also probe the owner-scoped agent catalog: langflow or off.',
  },
  webhook_url: {
    kind: kinds.urlOrOff,
    help: 'URL at which the agent reaches the run\'s webhook receiver, or "off". A loopback agent needs none; a remote one gets no receiver without it.',
  },
  webhook_listen: {
    kind: kinds.listenAddress,
    help: 'Where the receiver listens; the host defaults to 127.0.0.1. Required with a webhook URL.',
  },
} as const;

const limits = {
  timeout: { kind: kinds.seconds, default: '120', help: 'Seconds for one call or stream.' },
  grace: {
    kind: kinds.seconds,
    default: '5',
    help: 'Seconds that a close, an event or a webhook may lag behind a finished task.',
  },
  max_messages: {
    kind: kinds.integer('n', 0),
    help: 'Most messages to send, valid or not. With 0 the run changes nothing. No limit when unset.',
  },
  concurrency: {
    kind: kinds.integer('n', 1),
    default: { loopback: '8', remote: '4' },
    help: 'Calls in flight, not counting messages and open streams.',
  },
  concurrent_messages: {
    kind: kinds.integer('n', 1),
    default: { loopback: '32', remote: '6' },
    help: 'Messages that may await their first answer at once.',
  },
  rate: {
    kind: kinds.rate,
    default: { loopback: '0', remote: '25' },
    help: 'Requests per second; 0 for no limit. Unless it is set, it rises to at most 100 while the agent answers as quickly as before.',
  },
} as const;

const results = {
  output_dir: { kind: kinds.path('folder'), help: `Where the artifacts go, in place of ${RUNS_FOLDER}/<target>/.` },
  fail_on: {
    kind: kinds.list(kinds.choice('status', ['warned', 'untested'])),
    help: 'Also fail the run on these statuses: warned, untested.',
  },
  min_impact: {
    kind: kinds.impact,
    help: 'Failures below this impact are reported and do not fail the run: security, interop or strictness. Unset, every failure counts.',
  },
  verbose: { kind: kinds.toggle, help: 'Show every finding with all its evidence, and in a plan name every check.' },
  baseline: { kind: kinds.path('file'), help: 'File of accepted failures.' },
  skip_repo_sync: { kind: kinds.toggle, notInFile: true, help: 'Skip the install and environment checks.' },
} as const;

const dummyAgent = {
  sut_port: { kind: kinds.port, help: "The dummy agent's port. A free one when unset." },
  fault: { kind: kinds.list(kinds.text('name')), help: 'Faults for the dummy agent, to see a failing run.' },
  variant: { kind: kinds.list(kinds.text('name')), help: 'Lawful variants for the dummy agent.' },
} as const;

export const GROUPS: Record<string, Record<string, Setting>> = {
  Target: target,
  Credentials: { ...credentials, ...bothUsers },
  'Second user': secondUser,
  Prompts: prompts,
  Checks: checks,
  Limits: limits,
  Results: results,
  'Dummy agent': dummyAgent,
};

const table = {
  ...target,
  ...credentials,
  ...bothUsers,
  ...secondUser,
  ...prompts,
  ...checks,
  ...limits,
  ...results,
  ...dummyAgent,
};

type Table = typeof table;
export type Key = keyof Table;
export type Value<K extends Key> = ReturnType<Table[K]['kind']['parse']>;

/** Parsed settings. Those with a default are always there. */
export type Values = { [K in Key]: Table[K] extends { default: unknown } ? Value<K> : Value<K> | undefined };

export const SETTINGS: Record<Key, Setting> = table;
export const KEYS = Object.keys(table) as Key[];

export const variableOf = (key: string): string => `CONFORMANCE_${key.toUpperCase()}`;
export const flagOf = (key: string): string => `--${key.replaceAll('_', '-')}`;

/** The flag with a placeholder for its value. */
export function usageOf(key: string, { kind: { placeholder, isList } }: Setting): string {
  return placeholder ? `${flagOf(key)} <${placeholder}${isList ? ',...' : ''}>` : flagOf(key);
}

/** The defaults in words, or an empty string. `mark` sets off a value. */
export function describeDefault(setting: Setting, mark: (value: string) => string): string {
  const { default: value, dummy } = setting;
  if (typeof value === 'object') return `${mark(value.loopback)} on loopback, else ${mark(value.remote)}`;
  if (value !== undefined) return mark(value);
  return dummy === undefined ? '' : `${mark(dummy)} for the dummy agent`;
}

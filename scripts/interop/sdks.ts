import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../package.ts';
import type { ProbeRequest } from './probe-command.ts';

/** The prompts that an agent may honour, by the setting that tells the probes of each. */
const PROMPTS = {
  prompt_working: 'work',
  prompt_input_required: 'ask',
  prompt_message: 'message',
  prompt_failing: 'fail',
  prompt_auth_required: 'authorize',
} as const;
type Prompt = (typeof PROMPTS)[keyof typeof PROMPTS];

/** An official SDK or a framework, with our agent on it. */
export interface Sdk {
  name: string;
  package: string;
  /** The program that builds it. */
  toolchain: string;
  /** Installs the pinned `PACKAGE`, or `SDK_VERSION`, and prints the version as its last line. */
  installer: string;
  /** Holds the agent and its `start.sh`. */
  folder: string;
  /** Where the card is, when it is not at the root. */
  cardPath: string;
  /** The name of the SDK whose server a framework uses. */
  builtOn?: string;
  /** What the agent's owner would tell the probes. */
  settings: ProbeRequest['settings'];
}

interface Traits {
  cardPath?: string;
  builtOn?: string;
  /** The prompts that the framework gives an agent no way to honour. */
  lacks?: Prompt[];
}

export const settingsFor = (lacks: Prompt[] = []): Sdk['settings'] => ({
  auth_token: 'test-token',
  other_auth_token: 'other-token',
  ...Object.fromEntries(Object.entries(PROMPTS).filter(([, text]) => !lacks.includes(text))),
});

const inFolder =
  (parent: string) =>
  (name: string, packageName: string, toolchain: string, { cardPath = '', builtOn, lacks }: Traits = {}): Sdk => ({
    name,
    package: packageName,
    toolchain,
    installer: join(import.meta.dirname, 'installers', `${toolchain}.sh`),
    folder: join(PACKAGE_ROOT, 'fixtures', parent, name),
    cardPath,
    builtOn,
    settings: settingsFor(lacks),
  });

const sdk = inFolder('sdk-agents');
const framework = inFolder('framework-agents');

/** Its installation also holds the Python client. */
export const PYTHON = sdk('python', 'a2a-sdk', 'python3');

export const SDKS = [
  sdk('javascript', '@a2a-js/sdk', 'npm'),
  PYTHON,
  sdk('go', 'a2a-go/v2', 'go'),
  sdk('rust', 'a2a-server-lf', 'cargo'),
  sdk('java', 'a2a-java-sdk-reference-jsonrpc', 'mvn'),
  sdk('javascript-0.3', '@a2a-js/sdk', 'npm'),
  sdk('python-0.3', 'a2a-sdk', 'python3'),
  framework('adk-python', 'google-adk', 'python3', { builtOn: 'python', lacks: ['message'] }),
  framework('adk-javascript', '@google/adk', 'npm', { builtOn: 'javascript-0.3', lacks: ['message', 'authorize'] }),
  framework('strands', 'strands-agents', 'python3', { builtOn: 'python-0.3', lacks: ['message', 'authorize'] }),
  framework('crewai', 'crewai', 'python3', { builtOn: 'python-0.3', lacks: ['ask', 'message', 'authorize'] }),
  framework('fasta2a', 'fasta2a', 'python3', { lacks: ['ask', 'message', 'authorize'] }),
  framework('langgraph', 'langgraph-api', 'python3', {
    // The server derives the id of a graph's default assistant from the graph's name.
    cardPath: '/a2a/fe096781-5601-53d2-b2f6-0d3403f7e9ca/.well-known/agent-card.json',
    lacks: ['message', 'authorize'],
  }),
  framework('litellm', 'litellm', 'python3', { cardPath: '/a2a/echo/.well-known/agent-card.json' }),
  framework('mastra', '@mastra/core', 'npm', {
    cardPath: '/api/.well-known/echo/agent-card.json',
    lacks: ['message', 'authorize'],
  }),
];

/** An SDK without a baseline has no known faults. */
export function baselineFileOf({ folder }: Sdk): string | undefined {
  const file = join(folder, 'baseline.yaml');
  return existsSync(file) ? file : undefined;
}

import { MAX_FILE_KB } from './read-text.ts';
import {
  describeDefault,
  GROUPS,
  type Key,
  KEYS,
  RUNS_FOLDER,
  SETTINGS,
  TARGETS_FILE,
  usageOf,
  variableOf,
} from './table.ts';
import type { Setting } from './setting.ts';
import { FILE_KEYS, MAX_NESTING, TARGET_NAME } from './targets-file.ts';

const code = (text: string): string => `\`${text}\``;

function row([key, setting]: [string, Setting]): string {
  const cells = [
    code(variableOf(key)),
    setting.secret ? 'none' : code(usageOf(key, setting)),
    setting.notInFile ? 'none' : code(key),
    setting.help.replace(/[<*]/g, '\\$&'),
    describeDefault(setting, code),
  ];
  return `| ${cells.join(' | ')} |`;
}

function section([heading, settings]: [string, Record<string, Setting>]): string {
  const head = '| Variable | Flag | Key in the file | Meaning | Default |\n| --- | --- | --- | --- | --- |';
  return `## ${heading}\n\n${head}\n${Object.entries(settings).map(row).join('\n')}`;
}

const PRECEDENCE = `## Precedence

For each setting, the first of these that sets it wins:

1. A flag. Secrets have none, because other users of a machine can read a command line.
2. The environment.
3. \`.env\` in the working directory.
4. The target's entry in the [targets file](#targets-file).
5. For the dummy agent, its own defaults.
6. \`defaults\` in the targets file.

A variable that names a target, a file or a credential, and is set but empty in the environment, is refused: that is how
CI hands over one that it does not have. Any other empty variable, and an empty value in \`.env\`, counts as unset.
\`CONFORMANCE_ALLOW_EXTERNAL\` counts only in the environment or as a flag.
\`CONFORMANCE_NO_AUTH\` and a credential contradict each other: the stronger source wins, and one source cannot set both.
A wrong setting ends the run with exit 2 before anything is sent. So does a near miss of a variable's name.

### Which agent is probed

| You set | The run probes | Name of the target |
| --- | --- | --- |
| Nothing | The file's \`default_target\` or, with no file, the dummy agent | Its own, or \`dummy\` |
| A URL | That URL, whatever the file's default | \`external\` |
| \`--target NAME\` | That entry. \`dummy\` works without one. | \`NAME\` |
| \`--target all\` | Every entry, ten at a time | Each its own |

A run that shows a sign of meaning a real agent never falls back to the dummy agent, and is refused. The signs are the
acknowledgement, a targets file with no chosen target, one that is misnamed or further up in the repository, a credential
other than a bearer token, and a setting for origins, a CA or a start command. \`--target dummy\`, \`--fault\` and
\`--variant\` ask for the dummy agent.

With both a URL and a target, the URL wins if its source is the stronger, and a URL in \`.env\` gives way to a target from
a flag or the environment. Any other pair is refused, unless the entry itself reads \`\${CONFORMANCE_SUT_URL}\`.

Artifacts go to \`${RUNS_FOLDER}/<name>/\`. With \`--target all\`, a shared output folder gets a sub-folder for each target.

### Values

| Kind | Written as |
| --- | --- |
| Switch | \`1\`, \`true\`, \`yes\` or \`on\`; \`0\`, \`false\`, \`no\` or \`off\` |
| List | Items separated by commas or spaces, a repeated flag, or a YAML list. \`none\` is the empty list. |
| Binding | \`JSONRPC\`, \`HTTP+JSON\` or \`GRPC\` in any letter case; also \`json-rpc\` and \`rest\` |
| Prompt | Text, a JSON object, or \`@\` and a file of at most ${MAX_FILE_KB} KB. \`@@\` is a plain \`@\`. See [prompts](start.md#prompts). |
| URL | \`http://\` or \`https://\`, without a user name or password |
| Path | Relative to the working directory or, in the targets file, to that file |

Space around a value is dropped, and so is \`Bearer\` before a token. In \`.env\`, quote a value that holds \`#\`.
Every kind of credential that is set is sent, but only one of them may fill the \`Authorization\` header.`;

const EXAMPLE = `default_target: local

defaults:
  timeout: 60

targets:
  local:
    start: npm start
    sut_url: http://127.0.0.1:9999
    no_auth: true
  staging:
    sut_url: https://agent.staging.example.com
    auth_token: \${STAGING_TOKEN}
    other_auth_token: \${STAGING_OTHER_TOKEN:-}
    headers:
      X-Gateway-Key: \${STAGING_GATEWAY_KEY}
    max_messages: 40`;

function targetsFileSection(): string {
  const ownKeys = KEYS.filter((key) => SETTINGS[key].own && !key.startsWith('other_'));
  return `## Targets file

\`${TARGETS_FILE}\`, or \`.yml\`, names the agents that you probe. \`schemas/targets.schema.json\` describes it for editors.

\`\`\`yaml
${EXAMPLE}
\`\`\`

\`\`\`sh
a2a-probe                                    # starts, probes and stops local
a2a-probe --target staging --allow-external
\`\`\`

- A named target takes these only from its own entry, so one target's token never goes to another:
  ${ownKeys.map(code).join(', ')} and the second user's.
  For it, their variables are ignored and their flags are refused. \`defaults\` cannot hold them.
- Every entry needs \`sut_url\`, except one named \`dummy\`, which is the dummy agent.
- \`\${VAR}\` in a setting is read from the environment, then \`.env\`. An unset one is an error, but only in a target that
  runs. \`\${VAR:-text}\` falls back to the text, \`\${VAR:-}\` to leaving the setting unset, and \`$\${\` is a plain \`\${\`.
- \`start\` runs in the file's folder and must stay in the foreground. Hand it secrets through the environment, as
  \`$VAR\`: a \`\${VAR}\` is filled in first, and would show in the list of processes.
- The targets file, \`.env\` and PEM files are UTF-8 and at most ${MAX_FILE_KB} KB. YAML may nest ${MAX_NESTING} deep.`;
}

const PROXIES = `## Proxies

Calls honour \`HTTP_PROXY\`, \`HTTPS_PROXY\` and \`NO_PROXY\` in the environment. Calls to loopback never use a proxy.`;

/** The whole of docs/settings.md. */
export function settingsReference(): string {
  const title = '# Settings\n\nThis page is generated from `scripts/settings/`.';
  return `${[title, PRECEDENCE, ...Object.entries(GROUPS).map(section), targetsFileSection(), PROXIES].join('\n\n')}\n`;
}

function settingsSchema(keys: Key[]): object {
  const properties = keys.map(
    (key) => [key, { description: SETTINGS[key].help, ...SETTINGS[key].kind.schema }] as const,
  );
  return { type: ['object', 'null'], properties: Object.fromEntries(properties), additionalProperties: false };
}

export function targetsJsonSchema(): object {
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'a2a-probe targets file',
    type: 'object',
    properties: {
      default_target: { description: 'The target to probe when neither a target nor a URL is given.', type: 'string' },
      defaults: {
        description: 'Settings for every target. URLs and credentials are never shared.',
        ...settingsSchema(FILE_KEYS.filter((key) => !SETTINGS[key].own)),
      },
      targets: {
        description: 'The agents to probe, by name.',
        type: 'object',
        propertyNames: { pattern: TARGET_NAME.source },
        additionalProperties: settingsSchema(FILE_KEYS),
      },
    },
    additionalProperties: false,
  };
}

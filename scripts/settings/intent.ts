// A run must not pass on another agent's merits because a setting went missing on its way here.
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Context } from './context.ts';
import { type Choice, DUMMY } from './selection.ts';
import { type Given, parseGiven, strongest } from './sources.ts';
import { flagOf, type Key, KEYS, SETTINGS, variableOf } from './table.ts';

const LIKE_A_TARGETS_FILE = /^\.?a2a[-_]?probe\.(ya?ml|json|toml)(\.txt)?$/i;
const LIKE_A_URL_VARIABLE = /^(CONFORMANCE_((AGENT|BASE|TARGET|SERVER)_)?|A2A_PROBE_\w*)URL$/i;
const FOR_REAL_AGENTS: Key[] = ['allow_external', 'allow_origins', 'keep_origin', 'ca_cert', 'start_timeout'];

/** Whether the setting names a target, a file or a credential. */
function namesSomething(key: Key): boolean {
  const { own, kind } = SETTINGS[key];
  return key === 'target' || /^(file|folder)$/.test(kind.placeholder ?? '') || Boolean(own && kind.placeholder);
}

export const emptyVariableProblem = (key: Key): string =>
  `${variableOf(key)} is set but empty, which is how CI hands over a variable that it does not have. ` +
  'Give it a value, or unset it.';

function emptyVariables(choices: Choice[], { emptied, file }: Context): string[] {
  const entries = choices.flatMap(({ name, isNamed }) => (isNamed && file?.entries.get(name)) || []);
  const read = JSON.stringify([...entries, ...(file?.defaults ?? [])].map(({ written }) => written));
  const isOptional = (key: Key): boolean => read.includes(`\${${variableOf(key)}:-`);
  return emptied.filter((key) => namesSomething(key) && !isOptional(key)).map(emptyVariableProblem);
}

/** A file that was meant as the targets file and is not read: by another name, or further up in the repository. */
function overlookedFile(cwd: string): string | undefined {
  const upwards = (folder: string): string[] => [
    folder,
    ...(folder === dirname(folder) ? [] : upwards(dirname(folder))),
  ];
  const root = upwards(cwd).findIndex((folder) => existsSync(join(folder, '.git')));
  const folders = upwards(cwd).slice(0, Math.max(root, 0) + 1);
  const paths = folders.flatMap((folder) =>
    readdirSync(folder).flatMap((name) => (LIKE_A_TARGETS_FILE.test(name) ? join(folder, name) : [])),
  );
  return paths[0] && relative(cwd, paths[0]);
}

function isForRealAgents(given: Given): boolean {
  const { own, dummy, kind } = SETTINGS[given.key];
  // The dummy agent takes on the bearer tokens that it is given, and knows no other credential.
  if (!FOR_REAL_AGENTS.includes(given.key)) return Boolean(own && kind.placeholder && dummy === undefined);
  return parseGiven(given) !== false;
}

function signOfRealAgent({ cwd, givens, variables, file }: Context): string | undefined {
  if (file && !file.defaultTarget) {
    const names = [...file.entries.keys()].join(', ');
    return `${file.name} has ${names ? `the targets ${names} and no default_target` : 'no targets'}`;
  }
  const setting = givens.find(isForRealAgents);
  if (setting) return `${setting.label} is meant for a real agent`;
  const acknowledgement = variableOf('allow_external');
  if (
    variables.has(acknowledgement) &&
    !strongest(givens, 'allow_external') &&
    !/^(0|false|no|off)$/i.test(variables.get(acknowledgement) ?? '')
  ) {
    return `${acknowledgement} in .env is meant for a real agent`;
  }
  const known = KEYS.map(variableOf);
  const stray = [...variables.keys()].find((name) => LIKE_A_URL_VARIABLE.test(name) && !known.includes(name));
  if (stray && !file?.text.includes(`\${${stray}`)) return `${stray} is not a setting`;
  const overlooked = file ? undefined : overlookedFile(cwd);
  return overlooked && `${overlooked} is read only when ${flagOf('config')} names it`;
}

function fallbackToDummy(choices: Choice[], context: Context): string[] {
  const { givens, file } = context;
  const [choice] = choices;
  const hasUrl = choice?.isNamed && file?.entries.get(DUMMY)?.some(({ key }) => key === 'sut_url');
  const isAskedFor = (['target', 'fault', 'variant'] as const).some((key) => strongest(givens, key));
  const sign = choice?.name === DUMMY && !choice.isOneOfAll && !hasUrl && !isAskedFor && signOfRealAgent(context);
  if (!sign) return [];
  return [
    `No agent is chosen, and ${sign}. Set ${variableOf('sut_url')}, or choose one with ${flagOf('target')}. ` +
      `For the built-in dummy agent, pass ${flagOf('target')} ${DUMMY}.`,
  ];
}

/** Why the run may not be the one that the user meant, as sentences. */
export function doubtsAbout(choices: Choice[], context: Context): string[] {
  const empty = emptyVariables(choices, context);
  return empty.length > 0 ? empty : fallbackToDummy(choices, context);
}

import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { UsageError } from '../../reports/usage-error.ts';
import { BadValue, type Written } from './kinds.ts';
import { readText } from './read-text.ts';
import { flagOf, type Key, KEYS, SETTINGS, type Value, variableOf } from './table.ts';

/** Strongest first. */
const SOURCES = ['flag', 'environment', '.env', 'entry', 'dummy', 'defaults', 'built-in'] as const;
export type Source = (typeof SOURCES)[number];

/** One setting as one source gives it. */
export interface Given {
  key: Key;
  source: Source;
  /** How a message names it, so that the user finds it. */
  label: string;
  written: Written;
  /** Where relative paths start. */
  directory: string;
}

/** Variables that are set and not blank. */
export type Variables = ReadonlyMap<string, string>;

export const beats = (a: Given, b: Given): boolean => SOURCES.indexOf(a.source) < SOURCES.indexOf(b.source);
export const isFromFile = ({ source }: Given): boolean => source === 'entry' || source === 'defaults';

export function strongest(givens: Given[], key: Key): Given | undefined {
  return givens.filter((given) => given.key === key).sort((a, b) => (beats(a, b) ? -1 : 1))[0];
}

export function nonBlank(variables: NodeJS.Dict<string>): Variables {
  return new Map(Object.entries(variables).flatMap(([name, value]) => (value?.trim() ? [[name, value] as const] : [])));
}

export function readDotenv(cwd: string): Variables {
  const file = join(cwd, '.env');
  // A Python virtual environment often has this name.
  if (!existsSync(file) || statSync(file).isDirectory()) return new Map();
  const text = readText(file, 'variables');
  const [, unassigned] = /^ *(CONFORMANCE_\w+)(?: *:| +[^\s=])/m.exec(text) ?? [];
  if (unassigned) throw new UsageError(`${unassigned} in .env needs an "=" before its value.`);
  const parsed = Object.entries(parseEnv(text) as Record<string, string>);
  // Node 20 takes indentation, and any lines before that have no "=", as part of the name.
  const nameOf = (key: string): string => key.trim().split(/\s/).at(-1) ?? '';
  const assignments = parsed.filter(([key]) => !key.split('\n').at(-1)?.trim().startsWith('#'));
  return nonBlank(Object.fromEntries(assignments.map(([key, value]) => [nameOf(key), value])));
}

export function fromFlags(flags: Record<string, unknown>, cwd: string): Given[] {
  return KEYS.flatMap((key) => {
    const value = flags[key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())] as
      string | string[] | boolean | undefined;
    if (value === undefined || SETTINGS[key].secret) return [];
    const written = Array.isArray(value) ? value : String(value);
    return [{ key, source: 'flag', label: flagOf(key), written, directory: cwd }];
  });
}

export function fromVariables(variables: Variables, source: 'environment' | '.env', cwd: string): Given[] {
  return KEYS.flatMap((key) => {
    const written = variables.get(variableOf(key));
    if (written === undefined || (key === 'allow_external' && source === '.env')) return [];
    const label = source === '.env' ? `${variableOf(key)} in .env` : variableOf(key);
    return [{ key, source, label, written, directory: cwd }];
  });
}

export function fromTable(source: 'dummy' | 'built-in', place: 'loopback' | 'remote'): Given[] {
  return KEYS.flatMap((key) => {
    const value = source === 'dummy' ? SETTINGS[key].dummy : SETTINGS[key].default;
    if (value === undefined) return [];
    const written = typeof value === 'string' ? value : value[place];
    return [{ key, source, label: `the default of ${variableOf(key)}`, written, directory: '' }];
  });
}

export function parseGiven(given: Given): unknown {
  try {
    // Unlike an empty variable, an empty flag is a slip in a script, such as --sut-url "$UNSET".
    if (given.source === 'flag' && given.written === '') throw new BadValue('needs a value, and it is empty');
    // Unquoted, as in --prompt $UNSET --target=staging, it swallows the next flag.
    const [first = ''] = given.source === 'flag' ? [given.written as string | string[]].flat() : [];
    const swallowed = KEYS.map(flagOf).find((flag) => first.split('=')[0] === flag);
    if (swallowed) throw new BadValue(`needs a value, and is followed by ${swallowed}`);
    return SETTINGS[given.key].kind.parse(given.written, given.directory);
  } catch (error) {
    throw error instanceof BadValue ? new UsageError(`${given.label} ${error.message}.`) : error;
  }
}

export function valueOf<K extends Key>(givens: Given[], key: K): Value<K> | undefined {
  const given = strongest(givens, key);
  return given && (parseGiven(given) as Value<K>);
}

import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { UsageError } from '../../reports/usage-error.ts';
import { interpolate } from './interpolate.ts';
import {
  fromFlags,
  fromVariables,
  type Given,
  isFromFile,
  nonBlank,
  readDotenv,
  strongest,
  valueOf,
  type Variables,
} from './sources.ts';
import { type Key, KEYS, TARGETS_FILE, variableOf } from './table.ts';
import { readTargetsFile, type TargetsFile } from './targets-file.ts';

const TARGETS_FILES = [TARGETS_FILE, TARGETS_FILE.replace(/yaml$/, 'yml')];

export interface SettingsInput {
  /** Commander's `opts()`. */
  flags: Record<string, unknown>;
  env: NodeJS.ProcessEnv;
  cwd: string;
  /** Report a missing acknowledgement or credential in `Target.missing` instead of refusing. */
  readsOnlyCard?: boolean;
  /** Narrows `--target all` to these names, as a shard does. */
  among?: string[];
}

/** Everything that the user wrote, before a target is chosen. */
export interface Context {
  cwd: string;
  /** From flags, the environment and `.env`. */
  givens: Given[];
  /** The environment over `.env`. */
  variables: Variables;
  /** The settings whose variable is set but blank in the environment, and that no flag gives. */
  emptied: Key[];
  file?: TargetsFile;
  among?: string[];
  problems: string[];
}

export function readContext({ flags, env, cwd, among }: SettingsInput): Context {
  const problems: string[] = [];
  const noting = <T>(read: () => T): T | undefined => {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      problems.push(error.message);
      return undefined;
    }
  };

  const environment = nonBlank(env);
  const dotenv = noting(() => readDotenv(cwd)) ?? new Map<string, string>();
  const givens = [
    ...fromFlags(flags, cwd),
    ...fromVariables(environment, 'environment', cwd),
    ...fromVariables(dotenv, '.env', cwd),
  ];
  const config = noting(() => valueOf(givens, 'config'));
  const found = TARGETS_FILES.map((name) => join(cwd, name)).filter((path) => existsSync(path));
  const [path, rival] = config ? [config] : found;
  if (rival) problems.push(`There are both ${TARGETS_FILES.join(' and ')}. Remove one, or name one with --config.`);
  const file = path ? readTargetsFile(path, relative(cwd, path)) : undefined;
  problems.push(...(file?.problems ?? []));
  const emptied = KEYS.filter(
    (key) => env[variableOf(key)]?.trim() === '' && strongest(givens, key)?.source !== 'flag',
  );
  return { cwd, givens, variables: new Map([...dotenv, ...environment]), emptied, file, among, problems };
}

/** The strongest of the candidates that is not blank once its variables are filled in. */
export function pick(candidates: Given[], key: Key, variables: Variables): Given | undefined {
  const given = strongest(candidates, key);
  if (!given || !isFromFile(given)) return given;
  const written = interpolate(given, variables);
  if (typeof written !== 'string' || written.trim()) return { ...given, written };
  const weaker = candidates.filter((candidate) => candidate !== given);
  return pick(weaker, key, variables);
}

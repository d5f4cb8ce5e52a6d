import { join } from 'node:path';
import { type Context, pick } from './context.ts';
import { quoted } from './kinds.ts';
import { beats, type Given, parseGiven, strongest } from './sources.ts';
import { nearest } from './spelling.ts';
import { RUNS_FOLDER, SETTINGS, TARGETS_FILE } from './table.ts';

export const DUMMY = 'dummy';
export const EXTERNAL = 'external';

export interface Choice {
  name: string;
  /** Chosen by its name, so its URL and credentials come only from its entry. */
  isNamed: boolean;
  /** One of `--target all`. */
  isOneOfAll: boolean;
}

export interface Selection {
  choices: Choice[];
  /** Why the run is refused. The choices are then those that the user may have meant. */
  problem?: string;
}

export const unnamed = (name: string): Choice => ({ name, isNamed: false, isOneOfAll: false });

function selectByName(name: string, label: string, { file, among }: Context): Selection {
  const names = [...(file?.entries.keys() ?? [])];
  const isOneOfAll = name === 'all';
  const choices = (isOneOfAll ? (among ?? names) : [name]).map((each) => ({ name: each, isNamed: true, isOneOfAll }));
  if (name === DUMMY || names.includes(name) || (isOneOfAll && names.length > 0)) return { choices };

  let cause = `there is no ${TARGETS_FILE} in the working directory. Create it, or name another file with --config.`;
  if (file) {
    const meant = nearest(name, names);
    cause = `${file.name} has ${meant ? `only ${names.join(', ')}. Did you mean ${meant}?` : 'no targets.'}`;
  }
  return { choices, problem: `${label} asks for ${quoted(name)}, but ${cause}` };
}

/** Decides which targets run. It never throws, since the old reports of a refused run must be found too. */
export function select(context: Context): Selection {
  const { givens, file } = context;
  const url = strongest(givens, 'sut_url') ?? strongest(givens, 'start');
  const target = strongest(givens, 'target');
  if (url && (!target || beats(url, target))) return { choices: [unnamed(EXTERNAL)] };
  if (!target) {
    if (!file?.defaultTarget) return { choices: [unnamed(DUMMY)] };
    return selectByName(file.defaultTarget, `default_target in ${file.name}`, context);
  }

  const selection = selectByName((target.written as string).trim(), target.label, context);
  if (!url || selection.problem || (url.source === '.env' && beats(target, url))) return selection;
  const entries = selection.choices.flatMap(({ name }) => file?.entries.get(name) ?? []);
  const feedsAnEntry = entries.some(({ written }) => JSON.stringify(written).includes(`\${${url.label}`));
  if (feedsAnEntry) return selection;
  return {
    choices: [...selection.choices, unnamed(EXTERNAL)],
    problem: `${url.label} and ${target.label} both say which agent to probe. Remove one of them.`,
  };
}

/** What the user's sources offer this target. */
export function candidatesFor({ name, isNamed }: Choice, { givens, file }: Context): Given[] {
  const defaults = file?.defaults ?? [];
  if (!isNamed) return [...givens, ...defaults];
  return [...givens.filter(({ key }) => !SETTINGS[key].own), ...(file?.entries.get(name) ?? []), ...defaults];
}

export function outputDirOf(choice: Choice, context: Context): string {
  const given = pick(candidatesFor(choice, context), 'output_dir', context.variables);
  if (!given) return join(context.cwd, RUNS_FOLDER, choice.name);
  const folder = parseGiven(given) as string;
  return choice.isOneOfAll && given.source !== 'entry' ? join(folder, choice.name) : folder;
}

import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import type * as Yaml from 'yaml';
import { UsageError } from '../../reports/usage-error.ts';
import { quoted, type Written } from './kinds.ts';
import { readText } from './read-text.ts';
import type { Given } from './sources.ts';
import { nearest } from './spelling.ts';
import { flagOf, type Key, KEYS, SETTINGS, variableOf } from './table.ts';

export const TARGET_NAME = /^(?!all$)[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$/;
export const FILE_KEYS = KEYS.filter((key) => !SETTINGS[key].notInFile);
export const MAX_NESTING = 32;
const TOP_KEYS = ['default_target', 'defaults', 'targets'];

export interface TargetsFile {
  /** How messages name the file. */
  name: string;
  text: string;
  defaultTarget?: string;
  defaults: Given[];
  entries: Map<string, Given[]>;
  /** Reading goes on past these, so that a refused run can still tell which old reports to remove. */
  problems: string[];
}

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;

const isWritten = (value: unknown): value is Written =>
  typeof value === 'string' ||
  ((Array.isArray(value) || isMap(value)) && Object.values(value).every((item) => typeof item === 'string'));

/** The parser's own messages quote the file, which may hold a secret. */
const YAML_CAUSES: Partial<Record<Yaml.ErrorCode, string>> = {
  DUPLICATE_KEY: 'a key appears twice',
  MULTIPLE_DOCS: 'a second document starts',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape. Use single quotes',
};
const YAML_ADVICE = 'check the indentation, and quote a value that holds ": " or starts with punctuation';

function parseYaml(file: TargetsFile): unknown {
  // Loaded here, since most runs have no targets file.
  const yaml = createRequire(import.meta.url)('yaml') as typeof Yaml;
  const lineCounter = new yaml.LineCounter();
  const parser = new yaml.Parser();
  for (const token of new yaml.Lexer().lex(file.text)) {
    Array.from(parser.next(token));
    if (parser.stack.length > MAX_NESTING) throw new UsageError(`${file.name} is nested over ${MAX_NESTING} deep.`);
  }
  // The failsafe schema keeps every value as text, so that a token such as 0123 or 1e5 arrives as written.
  const document = yaml.parseDocument(file.text, {
    schema: 'failsafe',
    customTags: ['null'],
    merge: true,
    prettyErrors: false,
    logLevel: 'error',
    lineCounter,
  });
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const { line } = lineCounter.linePos(error.pos[0]);
    file.problems.push(`${file.name} is not valid YAML at line ${line}: ${YAML_CAUSES[error.code] ?? YAML_ADVICE}.`);
  }
  try {
    return document.toJS();
  } catch {
    throw new UsageError(
      `${file.name} has an alias without its anchor, or too many. Quote a value that starts with *.`,
    );
  }
}

function pairsOf(value: unknown, label: string, file: TargetsFile): [string, unknown][] {
  if (isMap(value)) return Object.entries(value);
  if (value !== null && value !== undefined) file.problems.push(`${label} must be a map of "key: value" lines.`);
  return [];
}

function keyProblem(key: string, place: string, isEntry: boolean): string | undefined {
  if (!Object.hasOwn(SETTINGS, key)) {
    return `${place} has an unknown key, ${quoted(key)}. Did you mean ${nearest(key, FILE_KEYS) ?? ''}?`;
  }
  const { notInFile, own } = SETTINGS[key as Key];
  if (notInFile) return `${place} has ${key}, which this file cannot set. Use ${flagOf(key)} or ${variableOf(key)}.`;
  if (own && !isEntry) return `${place} has ${key}, which targets never share. Move it into a target's own entry.`;
  return undefined;
}

function readSettings(value: unknown, section: string, file: TargetsFile, directory: string): Given[] {
  const source = section === 'defaults' ? 'defaults' : 'entry';
  const place = `${section} in ${file.name}`;
  return pairsOf(value, place, file).flatMap(([key, written]): Given[] => {
    const label = `${section}.${key} in ${file.name}`;
    const problem = keyProblem(key, place, source === 'entry');
    if (problem) file.problems.push(problem);
    else if (isWritten(written)) return [{ key: key as Key, source, label, written, directory }];
    else if (written !== null) file.problems.push(`${label} has an item that is empty or nested.`);
    return [];
  });
}

function readSections(file: TargetsFile, directory: string): void {
  const sections = new Map(pairsOf(parseYaml(file), file.name, file));
  for (const key of sections.keys()) {
    if (TOP_KEYS.includes(key)) continue;
    const advice = FILE_KEYS.includes(key as Key)
      ? 'A setting goes under defaults, or under a name in targets.'
      : `Did you mean ${nearest(key, TOP_KEYS) ?? ''}? The keys are ${TOP_KEYS.join(', ')}.`;
    file.problems.push(`${file.name} has an unknown top-level key, ${quoted(key)}. ${advice}`);
  }

  file.defaults = readSettings(sections.get('defaults'), 'defaults', file, directory);
  for (const [name, entry] of pairsOf(sections.get('targets'), `targets in ${file.name}`, file)) {
    if (TARGET_NAME.test(name)) {
      file.entries.set(name, readSettings(entry, `targets.${name}`, file, directory));
    } else {
      const rule = 'It names a folder, so use letters, digits, "-", "_" and ".", and not "all".';
      file.problems.push(`targets in ${file.name} cannot have ${quoted(name)} as a name. ${rule}`);
    }
  }

  const defaultTarget = sections.get('default_target') ?? undefined;
  if (typeof defaultTarget === 'string') file.defaultTarget = defaultTarget;
  else if (defaultTarget !== undefined) file.problems.push(`default_target in ${file.name} must be one name.`);
}

/** Checks the file's shape and keys. Values are read later, and only for the targets that run. */
export function readTargetsFile(path: string, name: string): TargetsFile {
  const file: TargetsFile = { name, text: '', defaults: [], entries: new Map(), problems: [] };
  try {
    file.text = readText(path, 'the targets file');
    readSections(file, dirname(path));
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    file.problems.push(error.message);
  }
  // Neither shows in an editor, and YAML may read on past them into a shape that makes no sense.
  const line = file.text.split('\n').findIndex((text) => /^ *[\t\u00a0]|^ *[\w.-]+:?\u00a0/.test(text)) + 1;
  if (line > 0 && file.problems.length > 0) {
    file.problems.unshift(`${name} has a tab or a no-break space at line ${line}, where YAML needs plain spaces.`);
  }
  return file;
}

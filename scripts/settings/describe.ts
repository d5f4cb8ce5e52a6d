import { mayHoldKey } from '../../probes/evidence/url-keys.ts';
import type { InForce } from './in-force.ts';
import { prompt } from './prompt.ts';
import type { Choice } from './selection.ts';
import { flagOf, type Key, SETTINGS } from './table.ts';

/** The settings for a report. A start command is held back too: it often hands the agent its own keys. */
export function shownOf({ values, givens }: InForce): Record<string, unknown> {
  const isHidden = (key: Key): boolean => SETTINGS[key].secret ?? key === 'start';
  // A prompt that names a file stands for all of its content.
  const valueOf = (key: Key): unknown => (SETTINGS[key].kind === prompt ? givens.get(key)?.written : values[key]);
  return Object.fromEntries([...givens.keys()].map((key) => [key, isHidden(key) ? '(set)' : valueOf(key)]));
}

/** A rerun has its own selection, fails on what was let pass, and should not overwrite the report that it came from. */
const NOT_REPEATED = new Set<Key>([
  'only',
  'binding',
  'target',
  'output_dir',
  'skip_repo_sync',
  'min_impact',
  'baseline',
]);

/** Flags for what came from flags and the environment. The rerun reads `.env` and the targets file again. */
export function rerunArgumentsOf({ name, isNamed }: Choice, { values, givens }: InForce): string[] {
  const flags = [...givens.values()].flatMap(({ key, source, written }) => {
    const isPassing = source === 'flag' || source === 'environment' || (key === 'sut_url' && !isNamed);
    const { secret, kind } = SETTINGS[key];
    if (!isPassing || secret || NOT_REPEATED.has(key)) return [];
    // Such a URL is left to its variable, as a secret is.
    if (source !== 'flag' && kind.placeholder === 'url' && mayHoldKey(written as string)) return [];
    if (!kind.placeholder) return values[key] ? [flagOf(key)] : [];
    const text = key === 'sut_url' ? values[key] : [written as string | string[]].flat().join(',');
    return [flagOf(key), text?.trim() ?? ''];
  });
  return isNamed ? [flagOf('target'), name, ...flags] : flags;
}

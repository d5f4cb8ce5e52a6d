import leven from 'leven';
import { UsageError } from '../../reports/usage-error.ts';
import { KEYS, variableOf } from './table.ts';

/** The candidate that is fewest edits away. One that holds the word, as `sut_url` holds `url`, comes first. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const bare = word
    .slice(0, 64)
    .toLowerCase()
    .replace(/^conformance_/, '');
  const distance = (candidate: string): number =>
    leven(bare, candidate.toLowerCase()) / (candidate.split('_').includes(bare) ? 100 : 1);
  return candidates.toSorted((a, b) => distance(a) - distance(b))[0];
}

/**
 * A slip in CONFORMANCE_SUT_URL would probe the dummy agent and pass. Other tools may share the prefix, so only a near
 * miss of a long name is refused, and only while the right name is unset.
 */
export function refuseMisspeltVariables(names: string[]): void {
  const known = KEYS.map(variableOf);
  const unset = KEYS.filter((key) => key.length >= 6)
    .map(variableOf)
    .filter((name) => !names.includes(name));
  for (const name of names) {
    if (!/^conf/i.test(name) || /\d$|_.$/.test(name) || known.includes(name)) continue;
    const meant = unset.find((candidate) => leven(name.toUpperCase(), candidate) <= 2);
    if (meant) throw new UsageError(`${name} is not a setting. Did you mean ${meant}?`);
  }
}

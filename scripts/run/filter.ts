import type { Check } from '../../probes/checks/check.ts';
import { areaOf, matches } from '../../reports/patterns.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { nearest } from '../settings/spelling.ts';

/** The checks that any pattern names; all of them for no pattern. Each pattern must name one. */
export function checksMatching(checks: Check[], patterns: string[]): Check[] {
  for (const pattern of patterns) {
    if (checks.some((check) => matches(pattern, check))) continue;
    const meant = nearest(
      pattern.toLowerCase(),
      checks.flatMap((check) => [check.name, areaOf(check)]),
    );
    throw new UsageError(
      `No check matches "${pattern}". ${meant ? `Did you mean ${meant}?` : '"a2a-probe list" names them.'}`,
    );
  }
  return checks.filter((check) => patterns.length === 0 || patterns.some((pattern) => matches(pattern, check)));
}

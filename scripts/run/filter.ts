import { areaOf, type Check } from '../../probes/checks/check.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { nearest } from '../settings/spelling.ts';

function matches(pattern: string, check: Check): boolean {
  const [first = '', ...rest] = pattern.toLowerCase().split('*');
  if (rest.length === 0) return first === check.name || first === areaOf(check);
  const last = rest.pop() ?? '';
  let at = check.name.startsWith(first) ? first.length : Infinity;
  for (const piece of rest)
    at = check.name.includes(piece, at) ? check.name.indexOf(piece, at) + piece.length : Infinity;
  return check.name.endsWith(last) && at <= check.name.length - last.length;
}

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

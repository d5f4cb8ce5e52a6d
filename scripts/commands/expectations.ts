import { groupBy } from '../../reports/digest.ts';
import type { Report } from '../../reports/model.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { currentCommit } from '../run/commit.ts';
import { readContext } from '../settings/context.ts';
import { emptyVariableProblem } from '../settings/intent.ts';
import { DUMMY, EXTERNAL } from '../settings/selection.ts';
import type { Given } from '../settings/sources.ts';

export interface ExpectationFlags {
  expect?: string[];
  config?: string;
  commit?: string;
  maxAge?: string;
}

/** What reports must be, for a gate to take them as this build's. */
export interface Expectations {
  targets: string[];
  /** Null when it is not known, and the reports need only agree. */
  commit: string | null;
  maxAge: string;
}

const ANY = 'any';
const DEFAULT_MAX_AGE = '24h';
const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

function millisecondsOf(age: string): number {
  if (age === ANY) return Infinity;
  const [, count, unit = ''] = /^(\d+(?:\.\d+)?) ?([smhd])$/.exec(age) ?? [];
  if (!count) throw new UsageError(`--max-age takes a time such as 90m, 12h or 7d, or "${ANY}".`);
  return Number(count) * (UNIT_MS[unit] ?? 0);
}

const isUrl = ({ key }: Given): boolean => key === 'sut_url';

function expectedTargets({ expect, config }: ExpectationFlags): string[] {
  if (expect?.includes('')) throw new UsageError('--expect takes the names of targets, or "none", and one is empty.');
  if (expect) return expect.join().toLowerCase() === 'none' ? [] : [...new Set(expect)];
  const { file, givens, problems, emptied } = readContext({ flags: { config }, env: process.env, cwd: process.cwd() });
  if (emptied.includes('config')) problems.push(emptyVariableProblem('config'));
  if (problems.length > 0) throw new UsageError(problems.join('\n'));
  if (!file) return givens.some(isUrl) ? [EXTERNAL] : [];
  return [...file.entries].flatMap(([name, entry]) => (name !== DUMMY || entry.some(isUrl) ? name : []));
}

export async function expectationsOf(flags: ExpectationFlags): Promise<Expectations> {
  const [commit, maxAge = DEFAULT_MAX_AGE] = [flags.commit, flags.maxAge].map((text) => text?.trim().toLowerCase());
  millisecondsOf(maxAge);
  if (commit !== undefined && commit !== ANY && !/^[\da-f]{7,64}$/.test(commit)) {
    throw new UsageError(`--commit takes a commit's hash, of 7 digits or more, or "${ANY}".`);
  }
  return { targets: expectedTargets(flags), commit: commit ?? (await currentCommit()), maxAge };
}

/** A target's tests may be spread over shards, each with a report of its own. */
export function missingParts(reports: Report[]): string[] {
  const parts = reports.flatMap(({ target, part }) => (part ? [{ target, ...part }] : []));
  return groupBy(parts, ({ target }) => target).flatMap((group) => {
    const [{ target, of }] = group;
    const tests = group.reduce((sum, part) => sum + part.tests, 0);
    return tests < of
      ? `The reports of the target ${target} hold ${tests} of its ${of} tests. Add those of its other shards.`
      : [];
  });
}

/** Why the report says nothing about this build, if it does not. `all` are the reports that it came with. */
export function objectionTo(report: Report, { commit, maxAge }: Expectations, all: Report[]): string | undefined {
  const { repo_commit: theirs, started_at: startedAt, duration_ms: duration } = report;
  const newest = all.filter((each) => each.repo_commit).sort((a, b) => b.started_at.localeCompare(a.started_at))[0];
  const ours = commit ?? newest?.repo_commit;
  if (theirs && ours && ours !== ANY && !theirs.startsWith(ours)) {
    return `is of commit ${theirs.slice(0, 12)}, not ${ours.slice(0, 12)}. To judge it all the same, pass --commit ${ANY}.`;
  }
  // A date far ahead comes from a wrong clock, and would keep the report fresh until then.
  if (Math.abs(Date.now() - Date.parse(startedAt) - duration) > millisecondsOf(maxAge)) {
    return `is of ${startedAt}, more than ${maxAge} from now. To judge it all the same, pass --max-age ${ANY}.`;
  }
  return undefined;
}

import { createHash } from 'node:crypto';
import { LIMITS } from '../limits.ts';
import { TASK_STATES } from '../protocol/types.ts';
import type { WireRule } from './rules.ts';

const DIGEST_PREFIX = '\0sha1:';

let mostKept: number = LIMITS.keptContentChars;

/** For a caller that looks into content, and does not just compare it. */
export function keepingContent<T>(read: () => T): T {
  mostKept = Infinity;
  try {
    return read();
  } finally {
    mostKept = LIMITS.keptContentChars;
  }
}

/** Large content is only ever compared, so a digest serves and memory stays flat. */
export const keptText = (value: unknown): unknown =>
  typeof value === 'string' && value.length > mostKept
    ? DIGEST_PREFIX + createHash('sha1').update(value).digest('hex')
    : value;

export const isDigest = (text: string): boolean => text.startsWith(DIGEST_PREFIX);

/** Key order differs between bindings, so large structures have no digest that would compare. */
const dropLargeValue = (value: unknown): unknown => (JSON.stringify(value).length > mostKept ? {} : value);

const bareEnumName = (name: string): string => name.toUpperCase().replace(/^(TASK_STATE|ROLE)_|[_-]|(?<=L)L/g, '');

/** Reads any spelling of a name as that of 1.0. */
function enumOf(names: readonly string[]): Scalar {
  const byBareName = new Map(names.map((name) => [bareEnumName(name), name]));
  const keep = (value: unknown): unknown =>
    typeof value === 'string' ? byBareName.get(bareEnumName(value)) : undefined;
  return { rule: 'enum-names', keep, mend: keep, fallback: '' };
}

const readableTime = (value: unknown): unknown =>
  typeof value === 'string' && !Number.isNaN(Date.parse(value)) ? value : undefined;

interface Scalar {
  /** The rule that an invalid value breaks, if it has one of its own. */
  rule?: WireRule;
  /** What is kept of a valid value, and what an invalid one clearly means. */
  keep: (value: unknown) => unknown;
  mend?: (value: unknown) => unknown;
  /** Stands in for a required value that is missing or unreadable. */
  fallback?: unknown;
}

/** How the schemas' scalar definitions are read. */
export const SCALAR_READERS: Record<string, Scalar | undefined> = {
  Content: { keep: keptText, fallback: '' },
  Bytes: { keep: keptText },
  Struct: { keep: dropLargeValue },
  Value: { keep: dropLargeValue },
  Integer: { keep: Number, fallback: NaN },
  TaskState: enumOf(TASK_STATES),
  Role: enumOf(['ROLE_USER', 'ROLE_AGENT']),
  Timestamp: {
    rule: 'timestamps',
    keep: readableTime,
    mend: (value) =>
      typeof value === 'string' && /T.*\+00:00$/.test(value) ? readableTime(value.replace('+00:00', 'Z')) : undefined,
  },
};

import { createHash } from 'node:crypto';
import { isObject } from '../json.ts';
import { LIMITS } from '../limits.ts';

interface Scalar {
  description: string;
  accepts: (value: unknown) => boolean;
  /** Stands in for a required value that is missing or unreadable. */
  fallback?: unknown;
  keep?: (value: unknown) => unknown;
}

const DIGEST_PREFIX = '\0sha1:';

/** Large content is only ever compared, so a digest serves and memory stays flat. */
const digestLargeText = (value: unknown): unknown =>
  typeof value === 'string' && value.length > LIMITS.keptContentChars
    ? DIGEST_PREFIX + createHash('sha1').update(value).digest('hex')
    : value;

export const isDigest = (text: string): boolean => text.startsWith(DIGEST_PREFIX);

/** Key order differs between bindings, so large structures have no digest that would compare. */
const dropLargeValue = (value: unknown): unknown =>
  JSON.stringify(value).length > LIMITS.keptContentChars ? {} : value;

const isString = (value: unknown): value is string => typeof value === 'string';
/** In either alphabet, padded or not, as ProtoJSON allows. One character left over holds no whole byte. */
const isBase64 = (value: string): boolean =>
  !/[^\w+/=-]|=[^=]/.test(value) && (value.includes('=') ? value.indexOf('=') : value.length) % 4 !== 1;
const text = { description: 'a string', accepts: isString, fallback: '' };

export const SCALARS: Record<string, Scalar | undefined> = {
  string: text,
  content: { ...text, keep: digestLargeText },
  bytes: {
    description: 'base64',
    accepts: (value) => isString(value) && isBase64(value),
    keep: digestLargeText,
  },
  bool: { description: 'true or false', accepts: (value) => typeof value === 'boolean' },
  int: { description: 'an integer', accepts: Number.isInteger, fallback: NaN },
  struct: { description: 'an object', accepts: isObject, keep: dropLargeValue },
  value: { description: 'a JSON value', accepts: () => true, keep: dropLargeValue },
  keyLocation: {
    description: '"header", "query" or "cookie"',
    accepts: (value) => value === 'header' || value === 'query' || value === 'cookie',
  },
  scopeMap: {
    description: 'an object that maps scheme names to lists of scopes',
    accepts: (value) =>
      isObject(value) && Object.values(value).every((scopes) => Array.isArray(scopes) && scopes.every(isString)),
  },
};

const DATE_AND_TIME = String.raw`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`;

export const TIME_FORMATS: Record<string, { description: string; pattern: RegExp } | undefined> = {
  timestamp: {
    description: 'an ISO 8601 time in UTC that ends in Z',
    pattern: new RegExp(String.raw`${DATE_AND_TIME}(\.\d{1,9})?Z$`),
  },
  datetime: {
    description: 'an ISO 8601 date and time',
    pattern: new RegExp(String.raw`${DATE_AND_TIME}(\.\d+)?(Z|[+-]\d\d(:?\d\d)?)?$`),
  },
};

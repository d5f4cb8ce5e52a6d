import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { isLoopback } from '../../probes/origins.ts';
import { BINDINGS } from '../../probes/settings.ts';
import { IMPACTS } from '../../reports/impact.ts';

/** A value as the user wrote it. Only a flag or the targets file can give a list, and only the file a map. */
export type Written = string | string[] | Record<string, string>;

/** What is wrong with a value, worded to follow the setting's name. It never quotes what might be a secret. */
export class BadValue extends Error {}

export interface Kind<T> {
  /** Stands for the value in the help. A switch has none. */
  placeholder?: string;
  isList?: boolean;
  /** JSON Schema of the value in the targets file. */
  schema: object;
  /** Relative paths start at `directory`. */
  parse(written: Written, directory: string): T;
}

const MAX_SECONDS = 86_400;
const MAX_PORT = 65_535;
const STRING = { type: 'string' };
const orVariable = (schema: object): object => ({ anyOf: [schema, { type: 'string', pattern: '\\$\\{' }] });

/** A long or odd value may be a secret in the wrong place, so it is left out. */
export const quoted = (value: string): string => (/^[\w .,+*-]{1,24}$/.test(value) ? `"${value}"` : 'the given value');

function scalar<T>(placeholder: string | undefined, schema: object, parse: (text: string, dir: string) => T): Kind<T> {
  return {
    placeholder,
    schema,
    parse(written, directory) {
      if (typeof written !== 'string') throw new BadValue('must be one value, not a list or a map');
      return parse(written.trim(), directory);
    },
  };
}

export const text = (placeholder: string): Kind<string> => scalar(placeholder, STRING, (value) => value);

export const toggle = scalar(undefined, orVariable({ enum: [true, false, 1, 0] }), (value) => {
  if (/^(1|true|yes|on)$/i.test(value)) return true;
  if (/^(0|false|no|off)$/i.test(value)) return false;
  throw new BadValue(`must be 1 or 0 (or true or false), not ${quoted(value)}`);
});

export function integer(placeholder: string, minimum: number, maximum = 1_000_000): Kind<number> {
  return scalar(placeholder, orVariable({ type: 'integer', minimum, maximum }), (value) => {
    if (/^\d+$/.test(value) && Number(value) >= minimum && Number(value) <= maximum) return Number(value);
    throw new BadValue(`must be a whole number from ${minimum} to ${maximum}, not ${quoted(value)}`);
  });
}

export const port = integer('port', 0, MAX_PORT);

const decimal = (value: string): number => (/^(\d+(\.\d*)?|\.\d+)$/.test(value) ? Number(value) : NaN);

export const seconds = scalar(
  'seconds',
  orVariable({ type: 'number', minimum: 0.001, maximum: MAX_SECONDS }),
  (value) => {
    const number = decimal(value.replace(/ ?s$/i, ''));
    if (number >= 0.001 && number <= MAX_SECONDS) return number;
    throw new BadValue(`must be seconds from 0.001 to ${MAX_SECONDS}, such as 30 or 0.5, not ${quoted(value)}`);
  },
);

export const rate = scalar('n', orVariable({ type: 'number', minimum: 0 }), (value) => {
  if (Number.isFinite(decimal(value))) return decimal(value);
  throw new BadValue(`must be requests per second, such as 10 or 0.5, or 0 for no limit, not ${quoted(value)}`);
});

/** Matches in any letter case and without punctuation other than a dot, so `json-rpc` is `JSONRPC`. */
export function choice<const T extends string>(
  placeholder: string,
  names: readonly T[],
  aliases: Record<string, NoInfer<T>> = {},
): Kind<T> {
  const fold = (name: string): string => name.toLowerCase().replace(/[-_+/]/g, '');
  const spellings = new Map([...names.map((name) => [fold(name), name] as const), ...Object.entries(aliases)]);
  // YAML reads a bare 1.0 as a number, and an editor validates what it read.
  const examples = [...names, ...names.map(Number).filter(Number.isFinite)];
  return scalar(placeholder, orVariable({ enum: examples }), (value) => {
    const name = spellings.get(fold(value));
    if (name === undefined) throw new BadValue(`takes ${names.join(' or ')}, not ${quoted(value)}`);
    return name;
  });
}

export const binding = choice('binding', BINDINGS, { rest: 'HTTP+JSON', http: 'HTTP+JSON' });

export const impact = choice('level', IMPACTS);

/** The word `none` is the empty list, since an empty variable counts as unset and so cannot override another source. */
export function list<T>(item: Kind<T>): Kind<T[]> {
  return {
    placeholder: item.placeholder,
    isList: true,
    schema: { anyOf: [{ type: 'array', items: item.schema }, STRING] },
    parse(written, directory) {
      if (typeof written !== 'string' && !Array.isArray(written)) throw new BadValue('must be a list, not a map');
      const parts = [written].flat();
      const words = parts.flatMap((part) => part.split(/[\s,]+/)).filter(Boolean);
      if (parts.length > 0 && words.length === 0) throw new BadValue('has only separators and no item');
      if (words.join().toLowerCase() === 'none') return [];
      return [...new Set(words.map((word) => item.parse(word, directory)))];
    },
  };
}

export const path = (placeholder: string): Kind<string> =>
  scalar(placeholder, STRING, (value, directory) => {
    if (/\p{Cc}|-----BEGIN/u.test(value)) throw new BadValue("must be a path, not a file's content");
    return resolve(directory, value.replace(/^~(?=\/|$)/, homedir));
  });

function httpUrl(value: string): URL {
  if (!/^https?:\/\/\S+$/i.test(value) || !URL.canParse(value)) {
    throw new BadValue('must be a full http:// or https:// URL, such as https://agent.example.com');
  }
  const url = new URL(value);
  if (url.username || url.password) {
    throw new BadValue('must not hold a user name or password. Give credentials in their own settings');
  }
  return url;
}

function baseUrl(value: string): string {
  const { origin, pathname, search } = httpUrl(value);
  return origin + pathname.replace(/(?<!\/)\/+$/, '') + search;
}

export const url = scalar('url', STRING, baseUrl);
export const urlOrOff = scalar('url', STRING, (value) => (/^off$/i.test(value) ? 'off' : baseUrl(value)));

export const origin = scalar('origin', STRING, (value) => {
  const parsed = httpUrl(value);
  if (parsed.hostname.includes('*')) throw new BadValue('takes exact origins, not patterns');
  return parsed.origin;
});

export const tokenUrl = scalar('url', STRING, (value) => {
  const parsed = httpUrl(value);
  if (parsed.protocol === 'https:' || isLoopback(parsed.hostname)) return parsed.href;
  throw new BadValue('must be https unless it is on loopback, because the client secret goes there');
});

/** Kept as written, since a provider compares its own name letter by letter. */
export const issuerUrl = scalar('url', STRING, (value, directory) => {
  tokenUrl.parse(value, directory);
  return value;
});

export const listenAddress = scalar('[host:]port', { type: ['string', 'integer'] }, (value) => {
  const [, ipv6, name, digits] = /^(?:(?:\[([\da-f:.]+)\]|([\w.-]+)):)?(\d+)$/i.exec(value) ?? [];
  if (!(Number(digits) >= 1 && Number(digits) <= MAX_PORT)) {
    throw new BadValue(`must be a port from 1 to ${MAX_PORT}, or host:port, such as 0.0.0.0:9000`);
  }
  return { host: ipv6 ?? name ?? '127.0.0.1', port: Number(digits) };
});

function fitForHeader(value: string): string {
  if (/^[\t -~]*$/.test(value)) return value;
  throw new BadValue('holds a line break, a control character or a non-ASCII character, which cannot go in a header');
}

function withoutControls(value: string): string {
  if (/\p{Cc}/u.test(value)) throw new BadValue('holds a line break or a control character');
  return value;
}

export const apiKey = scalar('key', STRING, fitForHeader);
export const bearerToken = scalar('token', STRING, (value) => fitForHeader(value.replace(/^Bearer +/i, '')));
export const oneLine = (placeholder: string): Kind<string> => scalar(placeholder, STRING, withoutControls);

export const awsKey = scalar('key', STRING, (value) => {
  if (/^[!-~]+$/.test(value)) return value;
  throw new BadValue('holds a space, a control character or a non-ASCII character, which no AWS key does');
});

export const awsName = (placeholder: string): Kind<string> =>
  scalar(placeholder, STRING, (value) => {
    if (/^[a-z\d-]+$/i.test(value)) return value.toLowerCase();
    throw new BadValue(
      `must be the code of an AWS ${placeholder}, in letters, digits and hyphens, not ${quoted(value)}`,
    );
  });

export const userAndPassword = scalar('user:password', STRING, (value) => {
  if (!value.includes(':')) throw new BadValue('must be user:password, not yet encoded');
  return withoutControls(value);
});

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const FRAMING_HEADER = /^(connection|content-length|expect|keep-alive|transfer-encoding|upgrade)$/i;

export const headerName = scalar('name', STRING, (value) => {
  if (HEADER_NAME.test(value)) return value;
  throw new BadValue("must be a header's name alone, such as X-API-Key");
});

function headerPairs(written: Written): [name: string, value: string][] {
  if (typeof written !== 'string' && !Array.isArray(written)) return Object.entries(written);
  const lines = [written].flat().flatMap((part) => part.split(/\r?\n/));
  return lines
    .filter((line) => line.trim())
    .map((line) => {
      const [name = '', ...value] = line.split(':');
      return [name.trim(), value.join(':')];
    });
}

export const headers: Kind<Record<string, string>> = {
  placeholder: 'headers',
  schema: { anyOf: [{ type: 'object', additionalProperties: { type: ['string', 'number', 'boolean'] } }, STRING] },
  parse(written) {
    const seen = new Set<string>();
    const pairs = headerPairs(written).map(([name, value], index) => {
      if (!HEADER_NAME.test(name) || !value.trim()) {
        throw new BadValue(`must have one "Name: value" per line, and header ${index + 1} is not that`);
      }
      if (FRAMING_HEADER.test(name)) throw new BadValue(`cannot set ${name}, which belongs to the HTTP client`);
      if (seen.has(name.toLowerCase())) throw new BadValue(`sets ${name} twice`);
      seen.add(name.toLowerCase());
      return [name, fitForHeader(value.trim())] as const;
    });
    return Object.fromEntries(pairs);
  },
};

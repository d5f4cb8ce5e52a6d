import { CUT } from '../json.ts';
import type { ProbeSettings } from '../settings.ts';

export const REDACTED = '[redacted]';
/** A shorter start of a secret gives nothing away, and is too often ordinary text. */
const SHORTEST_FRAGMENT = 6;

/** Where text was cut, perhaps in the middle of an escape, the rest of a secret need not follow. */
const AT_CUT = String.raw`(?:[%&\\\ufffd][%#;\\\w]{0,24})?(?=${CUT})`;

/** Each signed request has its own, too many to list, and for some minutes it lets anyone repeat that request. */
const AWS_SIGNATURE = /(?<=Signature(?:=|%3d|\\u003d|&#x3d;|&#61;))[\da-f]{16,64}/gi;

const escapePattern = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
const HTML_NAMES: Record<string, string | undefined> = { '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot', "'": 'apos' };

// An escaped secret is escaped again when it is an id that goes into a URL.
const [BACKSLASH, AMPERSAND, HASH, SEMICOLON] = [
  String.raw`(?:\\|%5c)`,
  '(?:&(?:amp;)?|%26)',
  '(?:#|%23)',
  '(?:;|%3b)',
];

/** One character: plain, or escaped as in a URL, JSON or HTML, also twice over. */
function spellings(char: string): string {
  const point = char.codePointAt(0) ?? 0;
  const units = char.split('').map((unit) => unit.charCodeAt(0).toString(16).padStart(4, '0'));
  const entities = [`${HASH}0{0,4}${point}`, `${HASH}x0{0,4}${point.toString(16)}`, HTML_NAMES[char] ?? []].flat();
  const inUrl = Buffer.from(char).toString('hex').replace(/../g, '%(?:25)?$&');
  const forms = [
    units.map((unit) => `${BACKSLASH}{1,4}u${unit}`).join(''),
    `${AMPERSAND}(?:${entities.join('|')})${SEMICOLON}`,
    ...(char === ' ' ? ['\\+'] : []),
    `${'"/\\'.includes(char) ? `${BACKSLASH}{0,7}` : ''}(?:${inUrl}|${escapePattern(char)})`,
  ];
  return `(?:${forms.join('|')})`;
}

/** The base64 characters that depend on the secret alone, wherever in a longer text it began. */
function base64Forms(bytes: Buffer): string[] {
  return [0, 1, 2].flatMap((offset) => {
    const shifted = Buffer.concat([Buffer.alloc(offset), bytes]);
    const [from, to] = [Math.ceil((offset * 4) / 3), Math.floor((shifted.length * 4) / 3)];
    return [shifted.toString('base64').slice(from, to), shifted.toString('base64url').slice(from, to)];
  });
}

interface Pattern {
  /** Tried first, because the whole pattern is slow to compile and is rarely needed. */
  opening: RegExp;
  whole: RegExp;
  /** Of the secret's form that it is a part of. */
  length: number;
}

/** Removes the run's secrets, plain or encoded, from any text that leaves the run. */
export class Redactor {
  readonly #forms = new Set<string>();
  readonly #patterns: Pattern[] = [];

  add(secret: string | undefined): void {
    if (!secret) return;
    const bytes = Buffer.from(secret);
    const encoded = [bytes.toString('hex'), ...base64Forms(bytes)].filter((form) => form.length >= SHORTEST_FRAGMENT);
    for (const form of [secret, ...encoded]) {
      if (!this.#forms.has(form)) this.#patterns.push(...patternsFor(form));
      this.#forms.add(form);
    }
    // Longest first, or a secret that holds another would be left in pieces.
    this.#patterns.sort((a, b) => b.length - a.length);
  }

  text(text: string): string {
    return this.#patterns.reduce(
      (rest, { opening, whole }) => (opening.test(rest) ? rest.replace(whole, REDACTED) : rest),
      text.replace(AWS_SIGNATURE, REDACTED),
    );
  }

  /** Redacts every string in a JSON value, and the keys of maps named `headers`, which an agent chooses too. */
  deep<T>(value: T, redactKeys = false): T {
    if (typeof value === 'string') return this.text(value) as T;
    if (Array.isArray(value)) return value.map((item: unknown) => this.deep(item)) as T;
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value).map(([key, item]: [string, unknown]) => [
      redactKeys ? this.text(key) : key,
      key === 'caller' && !redactKeys ? item : this.deep(item, key === 'headers'),
    ]);
    return Object.fromEntries(entries) as T;
  }
}

/** A long secret is matched stretch by stretch, since a pattern for all of it would be too large to compile. */
function patternsFor(form: string): Pattern[] {
  const STRETCH = 200;
  const chars = Array.from(form);
  const count = Math.ceil(chars.length / STRETCH);
  const size = Math.ceil(chars.length / count);
  return Array.from({ length: count }, (_, index) => {
    const stretch = chars.slice(index * size, (index + 1) * size).map(spellings);
    const opening = stretch.slice(0, SHORTEST_FRAGMENT).join('');
    const rest = stretch.slice(SHORTEST_FRAGMENT).map((char) => `(?:${char}|${AT_CUT})`);
    return {
      opening: new RegExp(opening, 'i'),
      whole: new RegExp(opening + rest.join(''), 'gi'),
      length: chars.length,
    };
  });
}

export function redactorFor({ owner, other }: Pick<ProbeSettings, 'owner' | 'other'>): Redactor {
  const redactor = new Redactor();
  for (const { authToken, apiKey, basicAuth, headers = {}, oauth, aws } of [owner ?? {}, other ?? {}]) {
    const password = basicAuth?.slice(basicAuth.indexOf(':') + 1);
    // A short value under a plain name, such as `X-Env: staging`, is no secret and would blot out ordinary words.
    const headerSecrets = Object.entries(headers)
      .filter(([name, value]) => value.length >= 12 || /auth|token|key|secret|pass|cookie|session/i.test(name))
      .flatMap(([, value]) => [value, ...value.split(/[ ;=]+/).filter((word) => word.length >= 8)]);
    const awsKeys = [aws?.keys?.accessKeyId, aws?.keys?.secretAccessKey, aws?.keys?.sessionToken];
    for (const secret of [authToken, apiKey, basicAuth, password, oauth?.clientSecret, ...awsKeys, ...headerSecrets]) {
      redactor.add(secret);
    }
  }
  return redactor;
}

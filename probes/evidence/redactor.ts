import { CUT, isObject } from '../json.ts';
import type { ProbeSettings } from '../settings.ts';
import { isHarmless, REDACTED, storableHeaders, withoutIssuedTokens } from './headers.ts';
import { withoutKeys } from './keys.ts';
import { SHORTEST_FRAGMENT, SplitSecrets } from './pieces.ts';
import { keysInPath } from './url-keys.ts';

export { REDACTED };

/** A value that may be no secret at all is removed anywhere, as a whole word, or only after its name, by its length. */
const [ANYWHERE_FROM, AS_WORD_FROM] = [12, 4];
const WORD_START = String.raw`(?<=^|[^a-z\d]|\\[a-z]|%[\da-f]{2}|\\u[\da-f]{4})`;
const WORD_END = String.raw`(?![a-z\d])`;
const AFTER_NAME = String.raw`(?:[\\"' :=[]|%3d|%3a|%20|%22|&quot;){1,8}`;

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
  /** The opening in lower case, if it is ASCII. In text with no escapes it saves compiling even that. */
  plain?: string;
  whole: RegExp;
  /** Of the secret's form that it is a part of. */
  length: number;
}

/** Removes the run's secrets, plain or encoded, from any text that leaves the run. */
export class Redactor {
  readonly #forms = new Set<string>();
  readonly #patterns: Pattern[] = [];
  readonly #split = new SplitSecrets();

  add(secret: string | undefined): void {
    if (!secret || this.#forms.has(secret)) return;
    this.#split.add(secret);
    this.#addForms([secret, ...encodedForms(secret)]);
  }

  /** The value of a header or a query parameter, which may be a key or as plain as `staging` or `1`. */
  addNamed(name: string, value: string): void {
    if (value.length >= ANYWHERE_FROM) return this.add(value);
    if (!value) return;
    const spelt = (text: string): string => Array.from(text).map(spellings).join('');
    const start = value.length >= AS_WORD_FROM ? WORD_START : `(?<=${WORD_START}${spelt(name)}${AFTER_NAME})`;
    const opening = new RegExp(spelt(value), 'i');
    this.#patterns.push({ opening, whole: new RegExp(start + spelt(value) + WORD_END, 'gi'), length: value.length });
    this.#split.add(value);
    this.#addForms(encodedForms(value));
  }

  text(text: string): string {
    return this.#all([text])[0] ?? '';
  }

  /** Redacts every string in a JSON value. They are read together, since a secret may be spread over several. */
  deep<T>(value: T): T {
    const texts: string[] = [];
    mapStrings(value, (text) => (texts.push(text), text));
    const redacted = this.#all(texts).values();
    return mapStrings(value, () => redacted.next().value ?? '') as T;
  }

  #addForms(forms: string[]): void {
    for (const form of forms) {
      if (!this.#forms.has(form)) this.#patterns.push(...patternsFor(form));
      this.#forms.add(form);
    }
    // Longest first, or a secret that holds another would be left in pieces.
    this.#patterns.sort((a, b) => b.length - a.length);
  }

  #all(texts: string[]): string[] {
    const withoutWholes = texts.map((text) => {
      const unescaped = /[\\%&+]/.test(text) ? undefined : text.toLowerCase();
      for (const { opening, plain = '', whole } of this.#patterns)
        if (unescaped?.includes(plain) !== false && opening.test(text)) text = text.replace(whole, REDACTED);
      return withoutKeys(withoutIssuedTokens(text.replace(AWS_SIGNATURE, REDACTED)));
    });
    return this.#split.redact(withoutWholes);
  }
}

function encodedForms(secret: string): string[] {
  const bytes = Buffer.from(secret);
  return [bytes.toString('hex'), ...base64Forms(bytes)].filter((form) => form.length >= SHORTEST_FRAGMENT);
}

/** An exchange's `caller` is our own word. Of a webhook, the request is the agent's, with any credential of its own. */
function mapStrings(value: unknown, change: (text: string) => string, isFromAgent = false): unknown {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item: unknown) => mapStrings(item, change));
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => {
    if (key === 'caller') return [key, item];
    const stored = isFromAgent && key === 'headers' ? storableHeaders(item as Record<string, string>) : item;
    return [key, mapStrings(stored, change, value.caller === 'agent')];
  });
  return Object.fromEntries(entries);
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
    const plain = chars
      .slice(index * size, (index + 1) * size)
      .slice(0, SHORTEST_FRAGMENT)
      .join('');
    const rest = stretch.slice(SHORTEST_FRAGMENT).map((char) => `(?:${char}|${AT_CUT})`);
    return {
      opening: new RegExp(opening, 'i'),
      plain: /^[ -~]*$/.test(plain) ? plain.toLowerCase() : undefined,
      whole: new RegExp(opening + rest.join(''), 'gi'),
      length: chars.length,
    };
  });
}

function addHeader(redactor: Redactor, name: string, value: string): void {
  if (isHarmless(name)) return;
  if (/auth|token|key|secret|pass|cookie|session/i.test(name)) redactor.add(value);
  else redactor.addNamed(name, value);
  // An agent may echo one cookie, or a token without its scheme.
  for (const [, label = name, word = ''] of value.matchAll(/(?:([\w.-]+)(?:=| +))?([^\s;,]+)/g)) {
    if (word !== value) redactor.addNamed(label, word);
  }
}

function addUrl(redactor: Redactor, url = ''): void {
  for (const key of keysInPath(url)) redactor.add(key);
  for (const parameter of URL.parse(url)?.search.slice(1).split('&') ?? []) {
    // Both as written and decoded. A key may also stand alone, with no name.
    const written = parameter.slice(parameter.indexOf('=') + 1);
    for (const [name, value] of new URLSearchParams(parameter)) {
      for (const form of new Set([written, value])) redactor.addNamed(name, form);
    }
  }
}

export function redactorFor({ owner, other, sutUrl, webhook, jwksUrl }: Partial<ProbeSettings>): Redactor {
  const redactor = new Redactor();
  for (const url of [sutUrl, webhook?.publicUrl, jwksUrl, owner?.oauth?.tokenUrl]) addUrl(redactor, url);
  for (const { authToken, apiKey, basicAuth, headers = {}, oauth, aws } of [owner ?? {}, other ?? {}]) {
    const password = basicAuth?.slice(basicAuth.indexOf(':') + 1);
    for (const [name, value] of Object.entries(headers)) addHeader(redactor, name, value);
    const awsKeys = [aws?.keys?.accessKeyId, aws?.keys?.secretAccessKey, aws?.keys?.sessionToken];
    for (const secret of [authToken, apiKey, basicAuth, password, oauth?.clientSecret, ...awsKeys])
      redactor.add(secret);
  }
  return redactor;
}

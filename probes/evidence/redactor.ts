import { CUT } from '../json.ts';
import type { ProbeSettings } from '../settings.ts';

export const REDACTED = '[redacted]';
/** A shorter start of a secret gives nothing away, and is too often ordinary text. */
const SHORTEST_FRAGMENT = 6;

const escapePattern = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
const HTML_NAMES: Record<string, string | undefined> = { '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot', "'": 'apos' };

/** One character: plain, or escaped as in a URL, JSON or HTML, also twice over. */
function spellings(char: string): string {
  const point = char.codePointAt(0) ?? 0;
  const units = char.split('').map((unit) => unit.charCodeAt(0).toString(16).padStart(4, '0'));
  const forms = [
    Buffer.from(char).toString('hex').replace(/../g, '%(?:25)?$&'),
    units.map((unit) => String.raw`\\{1,4}u${unit}`).join(''),
    `&#0{0,4}${point};|&#x0{0,4}${point.toString(16)};`,
    ...(HTML_NAMES[char] ? [`&${HTML_NAMES[char]};`] : []),
    ...(char === ' ' ? ['\\+'] : []),
    ('"/\\'.includes(char) ? String.raw`\\{0,3}` : '') + escapePattern(char),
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

/** Removes the run's secrets, plain or encoded, from any text that leaves the run. */
export class Redactor {
  readonly #forms = new Set<string>();
  #patterns: RegExp[] | undefined;

  add(secret: string | undefined): void {
    if (!secret) return;
    const bytes = Buffer.from(secret);
    const encoded = [bytes.toString('hex'), ...base64Forms(bytes)].filter((form) => form.length >= SHORTEST_FRAGMENT);
    for (const form of [secret, ...encoded]) this.#forms.add(form);
    this.#patterns = undefined;
  }

  text(text: string): string {
    // Longest first, or a secret that holds another would be left in pieces.
    this.#patterns ??= [...this.#forms].sort((a, b) => b.length - a.length).flatMap(patternsFor);
    const whole = this.#patterns.reduce((rest, pattern) => rest.replace(pattern, REDACTED), text);
    if (!whole.includes(CUT)) return whole;
    const pieces = whole.split(CUT);
    return pieces.map((piece, index) => (index < pieces.length - 1 ? this.#withoutCutSecret(piece) : piece)).join(CUT);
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

  #withoutCutSecret(piece: string): string {
    let start = piece.length;
    for (const form of this.#forms) {
      const opening = form.slice(0, SHORTEST_FRAGMENT);
      let at = piece.indexOf(opening, piece.length - form.length);
      while (at !== -1 && !form.startsWith(piece.slice(at))) at = piece.indexOf(opening, at + 1);
      if (at !== -1) start = Math.min(start, at);
    }
    return start === piece.length ? piece : piece.slice(0, start) + REDACTED;
  }
}

/** A long secret is matched stretch by stretch, since a pattern for all of it would be too large to compile. */
function patternsFor(form: string): RegExp[] {
  const STRETCH = 200;
  const chars = Array.from(form);
  const count = Math.ceil(chars.length / STRETCH);
  const size = Math.ceil(chars.length / count);
  const stretches = Array.from({ length: count }, (_, index) => chars.slice(index * size, (index + 1) * size));
  return stretches.map((stretch) => new RegExp(stretch.map(spellings).join(''), 'gi'));
}

export function redactorFor({ owner, other }: Pick<ProbeSettings, 'owner' | 'other'>): Redactor {
  const redactor = new Redactor();
  for (const { authToken, apiKey, basicAuth, headers = {}, oauth } of [owner ?? {}, other ?? {}]) {
    const password = basicAuth?.slice(basicAuth.indexOf(':') + 1);
    // A short value under a plain name, such as `X-Env: staging`, is no secret and would blot out ordinary words.
    const headerSecrets = Object.entries(headers)
      .filter(([name, value]) => value.length >= 12 || /auth|token|key|secret|pass|cookie|session/i.test(name))
      .flatMap(([, value]) => [value, ...value.split(/[ ;=]+/).filter((word) => word.length >= 8)]);
    for (const secret of [authToken, apiKey, basicAuth, password, oauth?.clientSecret, ...headerSecrets]) {
      redactor.add(secret);
    }
  }
  return redactor;
}

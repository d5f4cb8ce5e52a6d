import { CUT } from '../json.ts';
import { REDACTED } from './headers.ts';

// Each pattern takes all of a word or is bounded, so the time is linear in any text.

/** Also after an escape, as in `\nsk-…` or `%20sk-…`. */
const START = String.raw`(?<=^|[^\w-]|\\[nrt]|%[\dA-F]{2})`;
const rest = (least: number, chars = String.raw`[\w-]`): string =>
  `(?:${chars}{${least}}${chars}*|${chars}{1,${least}}(?=${CUT}))`;

const PREFIXES = {
  "a model provider's key": 'sk-|csk-|gsk_|xai-|pplx-|nvapi-|hf_|r8_|fw_|tgp_v1_|tvly-|lsv2_',
  'a Google key': String.raw`AIza|ya29\.|GOCSPX-`,
  'an access token': 'gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_(?:live|test)_|npm_',
};

/** What the run makes up begins so, plain or in base64, and guards nothing. A JWT has a rule of its own. */
const NOT_INVENTED = '(?!a2a-probe|YTJhLXByb2Jl|eyJ)';
const NAMES =
  '(?:api|secret|access|account|subscription)[_-]?key|client[_-]secret|(?:access|auth|api)[_-]token|password';
const QUOTES = String.raw`(?:[\\"' ]|&quot;){0,6}`;

/** Random text has a long stretch with a digit or a capital inside, which words and masks do not. */
const looksRandom = (text: string): boolean =>
  text.split(/[^a-z\d]/i).some((word) => word.length >= 12 && /.[\dA-Z]/.test(word) && !/^x+$/i.test(word));

interface KeyRule {
  kind: string;
  /** Its first group is the key, and ends the match. */
  pattern: RegExp;
  isKey?: (text: string) => boolean;
}

const RULES: KeyRule[] = [
  ...Object.entries(PREFIXES).map(([kind, prefixes]) => ({
    kind,
    pattern: new RegExp(`(?=${prefixes})${START}((?:${prefixes})${rest(20)})`, 'g'),
    isKey: looksRandom,
  })),
  { kind: 'an AWS key', pattern: new RegExp(`\\b((?:AKIA|ASIA)[A-Z\\d]{16}\\b|ABSK${rest(40, '[\\w+/=]')})`, 'g') },
  { kind: 'a private key', pattern: /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----([\w+/=\s\\]{40}[\w+/=\s\\]*)/g },
  { kind: 'a JWT', pattern: /(?<![\w-])(eyJ[\w-]+\.eyJ[\w-]+\.[\w-]{16}[\w-]*)/g },
  {
    kind: 'a password in a URL',
    pattern: /:\/\/[^\s:/@"'\\]{0,64}:([^\s/@"'\\]{3,128})(?=@\w)/g,
    isKey: (text) => !/^([*x]+|pass(word)?|[<[{$].*)$/i.test(text),
  },
  {
    kind: 'a credential',
    pattern: new RegExp(
      `(?:(?:${NAMES})${QUOTES}[:=]${QUOTES}|Bearer )${NOT_INVENTED}(${rest(20, '[\\w+/=.~-]')})(?<!\\.)`,
      'gi',
    ),
    isKey: (text) => /\d/.test(text) && looksRandom(text),
  },
];

/** The keys and passwords in a text, known by their form alone. */
export function* keysIn(text: string): Iterable<{ kind: string; text: string }> {
  for (const { kind, pattern, isKey } of RULES) {
    for (const [, found = ''] of text.matchAll(pattern)) if (isKey?.(found) ?? true) yield { kind, text: found };
  }
}

/** An agent's log may show a key before any answer does, so keys are removed by their form too. */
export function withoutKeys(whole: string): string {
  return RULES.reduce(
    (text, { pattern, isKey }) =>
      text.replace(pattern, (match, found: string) =>
        (isKey?.(found) ?? true) ? match.slice(0, -found.length) + REDACTED : match,
      ),
    whole,
  );
}

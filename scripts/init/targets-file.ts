// The commented targets file that `init` writes. A card is someone else's text, so none of it may become a setting.
import type { Card } from '../../probes/card/card.ts';
import { mayHoldKey } from '../../probes/evidence/url-keys.ts';
import { isLoopback } from '../../probes/origins.ts';
import { whyPromptIsNeeded } from '../../probes/card/prompts.ts';
import { clip, plainText, visibleText } from '../../reports/text.ts';
import { CREDENTIAL_KEYS } from '../settings/credential-table.ts';
import { strongest, type Given } from '../settings/sources.ts';
import { GROUPS, SETTINGS, variableOf, type Key } from '../settings/table.ts';
import { FILE_KEYS } from '../settings/targets-file.ts';
import { waysInto } from './credentials.ts';

export const BASELINE_FILE = 'a2a-probe.baseline.yaml';
/** Stands for a URL that may hold a key. */
export const URL_VARIABLE = 'A2A_AGENT_URL';

export interface Draft {
  url: string;
  card: Card;
  /** What the user has set by flags and variables. */
  givens: Given[];
  /** Why a run could not judge. */
  obstacles: string[];
}

export interface TargetsFileText {
  name: string;
  text: string;
}

const comment = (text: string): string => `# ${plainText(text)}`;

/** JSON is YAML, and keeps any text on one line. */
const literal = (value: unknown): string => visibleText(JSON.stringify(value)).replaceAll('${', () => '$${');

const isCredential = (key: Key): boolean => CREDENTIAL_KEYS.some((each) => key === each || key === `other_${each}`);

/** A credential, and a value that may hold one, stay in their variables. */
function lineFor({ key, written }: Given): string {
  const mayHoldSecret = SETTINGS[key].kind.placeholder === 'url' && mayHoldKey(written as string);
  if (SETTINGS[key].secret ?? mayHoldSecret) return `${key}: \${${variableOf(key)}}`;
  return `${key}: ${SETTINGS[key].kind.placeholder ? literal(written) : (written as string).trim()}`;
}

function credentialLines(card: Card, given: Given[]): string[] {
  const ways = waysInto(card);
  const set = given.filter(({ key }) => isCredential(key));
  const has = (key: string): boolean => set.some((each) => each.key === key);
  const isSet = CREDENTIAL_KEYS.some(has);
  const isAnonymous = !isSet && (ways.length === 0 || given.some(({ key }) => key === 'no_auth'));
  const keys = isSet ? CREDENTIAL_KEYS.filter(has) : (ways[0] ?? ['auth_token']);
  const reference = (key: string, fallback = ''): string => `${key}: \${${variableOf(key)}${fallback}}`;
  const lineOf = (key: string, fallback?: string): string => {
    const known = set.find((each) => each.key === key);
    return known ? lineFor(known) : reference(key, fallback);
  };
  const others = new Set([
    ...keys.map((key) => `other_${key}`),
    ...set.flatMap(({ key }) => (key.startsWith('other_') ? key : [])),
  ]);
  if (isAnonymous) {
    return [
      comment('The run sends no credential. If the agent needs one, put these lines in place of no_auth.'),
      'no_auth: true',
      ...[...keys.map((key) => reference(key)), ...[...others].map((key) => reference(key, ':-'))].map(comment),
    ];
  }
  const alternatives = ways.filter((way) => way.join() !== keys.join());
  return [
    comment('Set these variables in the environment or in .env. Keep secrets out of this file.'),
    ...keys.map((key) => lineOf(key)),
    ...alternatives.map((way) => comment(`The card also takes ${way.map((key) => reference(key)).join(' with ')}`)),
    comment("A second user, who must not reach the first one's tasks. Without one, leaks between users go untested."),
    ...[...others].map((key) => lineOf(key, ':-')),
  ];
}

function promptLines(card: Card, given: Given[]): string[] {
  return Object.entries(GROUPS.Prompts ?? {}).flatMap(([key, { help }]) => {
    const known = given.find((each) => each.key === key);
    const example =
      (key === 'prompt' && card.examples.find((text) => text.length <= 500 && !text.trim().startsWith('@'))) || '';
    return [comment(help), known ? lineFor(known) : `# ${key}: ${literal(example)}`];
  });
}

export function targetsFileFor({ url, card, givens, obstacles }: Draft): TargetsFileText {
  const { hostname, search } = new URL(url);
  const name = isLoopback(hostname) ? 'local' : 'staging';
  const given = FILE_KEYS.flatMap((key) => strongest(givens, key) ?? []);
  const has = (key: Key): boolean => given.some((each) => each.key === key);
  const isPlaced = (key: Key): boolean =>
    isCredential(key) || key === 'sut_url' || key === 'no_auth' || key in (GROUPS.Prompts ?? {});
  const offer = (key: Key, value: string): string[] =>
    has(key) ? [] : [comment(SETTINGS[key].help), `# ${key}: ${value}`];

  const paragraphs = [
    [
      `sut_url: ${search ? `\${${URL_VARIABLE}}` : literal(url)}`,
      ...(name === 'local' ? offer('start', 'npm start') : []),
      ...obstacles.map(comment),
      ...(obstacles.length > 0 ? offer('keep_origin', 'true') : []),
      ...given.filter(({ key }) => !isPlaced(key)).map(lineFor),
    ],
    credentialLines(card, given),
    [
      comment('Each prompt that you fill in lets the run test more. "a2a-probe plan" says how much.'),
      ...[whyPromptIsNeeded(card) ?? []].flat().map(comment),
      '#',
      ...promptLines(card, given),
    ],
    [...offer('max_messages', '100'), ...offer('min_impact', 'interop'), ...offer('baseline', BASELINE_FILE)],
  ].filter(({ length }) => length > 0);
  const text = `${comment(`The agents that a2a-probe probes. Written from the card of ${clip(`${card.name} ${card.version}`, 80)}.`)}
# "a2a-probe --help" lists every setting: the flag --max-messages is the key max_messages.
default_target: ${name}

targets:
  ${name}:
${paragraphs.map((lines) => lines.map((line) => `    ${line}\n`).join('')).join('\n')}`;
  return { name, text };
}

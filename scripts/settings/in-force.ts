import { isLoopback } from '../../probes/origins.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { type Context, pick } from './context.ts';
import { candidatesFor, type Choice } from './selection.ts';
import { beats, fromTable, type Given, parseGiven, valueOf } from './sources.ts';
import { AUTHORIZATIONS, CREDENTIAL_KEYS } from './credential-table.ts';
import { type Key, KEYS, type Values, variableOf } from './table.ts';

/** The settings of one target, after precedence. */
export interface InForce {
  values: Values;
  givens: Map<Key, Given>;
  isLocal: boolean;
  /** Names a setting where the user set it or, if unset, where this target would read it. */
  label: (key: Key) => string;
}

const USER_KEYS = new Set<Key>(CREDENTIAL_KEYS.flatMap((key) => [key, `other_${key}` as const]));

/** `no_auth` and a credential contradict each other, so the stronger source decides. */
function settleNoAuth(givens: Map<Key, Given>): void {
  const noAuth = givens.get('no_auth');
  if (!noAuth || !parseGiven(noAuth)) return;
  const credentials = [...givens.values()].filter(({ key }) => USER_KEYS.has(key));
  const rival = credentials.find(({ source }) => source === noAuth.source);
  if (credentials.some((credential) => beats(credential, noAuth))) givens.delete('no_auth');
  else if (rival) throw new UsageError(`${noAuth.label} and ${rival.label} contradict each other. Remove one of them.`);
  else for (const { key } of credentials) givens.delete(key);
}

/** The dummy agent's tokens give way to any other use of the Authorization header. */
function dropDisplacedTokens(givens: Map<Key, Given>): void {
  for (const user of ['', 'other_'] as const) {
    const isDisplaced = AUTHORIZATIONS.some((key) => key !== 'auth_token' && givens.has(`${user}${key}`));
    if (isDisplaced && givens.get(`${user}auth_token`)?.source === 'dummy') givens.delete(`${user}auth_token`);
  }
}

export function settingsInForce(choice: Choice, context: Context): InForce {
  const offered = candidatesFor(choice, context);
  const url = pick(offered, 'sut_url', context.variables);
  const sutUrl = url && valueOf([url], 'sut_url');
  const isLocal = !sutUrl || isLoopback(new URL(sutUrl).hostname);
  const place = isLocal ? 'loopback' : 'remote';
  const candidates = [...offered, ...(sutUrl ? [] : fromTable('dummy', place)), ...fromTable('built-in', place)];

  const givens = new Map<Key, Given>();
  for (const key of KEYS) {
    const given = pick(candidates, key, context.variables);
    if (given) givens.set(key, given);
  }
  settleNoAuth(givens);
  dropDisplacedTokens(givens);

  const values = Object.fromEntries([...givens].map(([key, given]) => [key, parseGiven(given)])) as Values;
  const { file } = context;
  const unsetLabel = (key: Key): string =>
    choice.isNamed && file ? `targets.${choice.name}.${key} in ${file.name}` : variableOf(key);
  return { values, givens, isLocal, label: (key) => givens.get(key)?.label ?? unsetLabel(key) };
}

import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Card } from '../card/card.ts';
import { shellWord } from '../evidence/curl.ts';
import type { CallerName } from '../evidence/exchange.ts';
import { REDACTED, type Redactor } from '../evidence/redactor.ts';
import { NotRun } from '../outcomes.ts';
import type { Credentials, ProbeSettings } from '../settings.ts';
import { forgeryOf, inventedLike, type Forgery } from './forgeries.ts';
import { Issuer, type Grant, type IssuerOptions } from './issuer.ts';
import { noCredentials, type Presented } from './presented.ts';
import { AUTHORIZATION, CERTIFICATE, mergeCredentials, Security, type Place } from './security.ts';

export { noCredentials, type Presented };

const base64 = (text: string): string => Buffer.from(text).toString('base64');

/** What the names of a caller's variables have after `CONFORMANCE_`. */
const prefixOf = (caller: CallerName): string => (caller === 'other' ? 'OTHER_' : '');

export const hasOnlyCertificate = ({ clientCert, sessionHeader, ...others }: Credentials = {}): boolean =>
  clientCert !== undefined && !Object.values(others).some(Boolean);

/** Puts each caller's credentials where the card says that they go. */
export class Wallet {
  card?: Card;
  readonly #settings: ProbeSettings;
  readonly #issuer: Issuer;
  readonly #redactor: Redactor;
  readonly #sessions = { owner: randomUUID(), other: randomUUID() };

  constructor(settings: ProbeSettings, options: Omit<IssuerOptions, 'timeoutMs'>) {
    this.#settings = settings;
    this.#redactor = options.redactor;
    this.#issuer = new Issuer({ ...options, timeoutMs: settings.timeoutMs });
  }

  /** `withoutToken` leaves out an OAuth token that only the card could say where to get. */
  async present(caller: CallerName, signal: AbortSignal, withoutToken = false): Promise<Presented> {
    if (caller !== 'owner' && caller !== 'other') return this.#presentStranger(caller, this.#security(), signal);
    const credentials = this.#settings[caller] ?? {};
    const source = withoutToken ? undefined : this.#issuer.grantFor(prefixOf(caller), credentials, this.card);
    const grant = await source?.current(signal);
    if (caller === 'other') await this.#insistOnAnotherUser(grant, signal);
    const presented = this.#place(caller, credentials, grant);
    this.#joinSession(caller, presented);
    return { ...presented, discard: source && grant && (() => source.discard(grant)) };
  }

  get security(): Security {
    return this.#security(this.card);
  }

  /** For a call to an interface of the card. There a stranger has the keys of its gateway, so that the agent itself answers. */
  presentToAgent(caller: CallerName, signal: AbortSignal, gatewayKeys: Place[], forgery?: Forgery): Promise<Presented> {
    if (caller === 'owner' || caller === 'other') return this.present(caller, signal);
    return this.#presentStranger(caller, this.security, signal, gatewayKeys, forgery);
  }

  /** The owner's credentials that the agent itself must check, as they go in a header or a key. */
  async guardingValues(): Promise<[Place, string][]> {
    const { held, guarding } = this.security;
    const grant = await this.#ownersGrant(AbortSignal.timeout(this.#settings.timeoutMs));
    const places = guarding.filter((place) => place !== CERTIFICATE);
    return places.map((place) => [place, valueOf(held.get(place) ?? {}, place === AUTHORIZATION ? grant : undefined)]);
  }

  /** Drops a refused token, and says whether another try would carry a new one. */
  renew(_caller: CallerName, { discard }: Presented): boolean {
    return discard?.() ?? false;
  }

  close(): void {
    this.#issuer.close();
  }

  #security(card?: Card): Security {
    return new Security(this.#settings.owner ?? {}, this.#settings.apiKeyHeader, card);
  }

  async #ownersGrant(signal: AbortSignal): Promise<Grant | undefined> {
    return this.#issuer.grantFor(prefixOf('owner'), this.#settings.owner ?? {}, this.card)?.current(signal);
  }

  async #presentStranger(
    caller: CallerName,
    { held, guarding, unnamed }: Security,
    signal: AbortSignal,
    gatewayKeys: Place[] = [],
    forgery?: Forgery,
  ): Promise<Presented> {
    const changes: Forgery = new Map([
      ...forgeryOf(
        unnamed.filter((place) => !gatewayKeys.includes(place)),
        'withheld',
      ),
      ...(forgery ?? forgeryOf(guarding, caller === 'anonymous' ? 'withheld' : 'invented')),
    ]);
    const having = (change?: 'invented'): Credentials[] =>
      [...held].flatMap(([place, credentials]) => (changes.get(place) === change ? [credentials] : []));
    const grant = typeof changes.get(AUTHORIZATION) === 'string' ? undefined : await this.#ownersGrant(signal);
    const presented = this.#place('owner', mergeCredentials(having()), changes.has(AUTHORIZATION) ? undefined : grant);

    // No certificate can be made up. With nothing else to copy, an impostor brings a bearer token.
    const originals = having('invented').filter(({ clientCert }) => !clientCert);
    if (originals.length > 0 || (caller === 'impostor' && !forgery))
      addTo(presented, this.#place('impostor', inventedLike(mergeCredentials(originals))));
    for (const [place, change] of changes) {
      if (typeof change === 'string') continue;
      const original = held.get(place) ?? {};
      addTo(
        presented,
        this.#placeAltered(place, original, change(valueOf(original, place === AUTHORIZATION ? grant : undefined))),
      );
    }
    this.#joinSession(caller, presented);
    return presented;
  }

  #placeAltered(place: Place, { apiKey, authToken, headers }: Credentials, value: string): Presented {
    const name = place.replace('header ', '');
    const presented = this.#place('impostor', apiKey ? { apiKey: value } : { headers: { [name]: value } });
    // A JWT's claims are the user's own, and where its signature is not checked they are all that it takes.
    const claims = /\.(ey[\w-]+)\./.exec(value)?.[1];
    this.#redactor.add(claims);
    const variable = apiKey ? 'CONFORMANCE_API_KEY' : authToken ? 'CONFORMANCE_AUTH_TOKEN' : 'ACCESS_TOKEN';
    if (claims && !headers) {
      const quote = apiKey ? '' : "'";
      const cutOut = `${quote}"$(cut -d. -f2 <<< "$${variable}")"${quote}`;
      presented.curl.words = presented.curl.words.map((word) => word.replace(claims, () => cutOut));
    }
    // To curl, a header with nothing after its colon is one to leave out.
    if (value === '' && place !== 'header cookie' && place.startsWith('header '))
      presented.curl.words = ['-H', shellWord(`${name};`)];
    return presented;
  }

  #place(caller: CallerName, credentials: Credentials, { accessToken, awsKeys }: Partial<Grant> = {}): Presented {
    const { authToken, apiKey, basicAuth, headers, aws, clientCert } = credentials;
    const presented: Presented = { ...noCredentials(), clientCert };
    const { words } = presented.curl;
    const whose = prefixOf(caller);
    const variable = (name: string): string => `"$CONFORMANCE_${whose}${name}"`;
    const word = (name: string, value: string): string => (caller === 'impostor' ? shellWord(value) : variable(name));
    const setHeader = (name: string, prefix: string, secret: string, curlWord?: string): void => {
      const key = name.toLowerCase();
      // An API key in a cookie shares its header with any cookies among the extra headers.
      const put = (into: Record<string, string>, value: string): void => {
        into[key] = key === 'cookie' && into[key] ? `${into[key]}; ${value}` : value;
      };
      put(presented.headers, prefix + secret);
      put(presented.shownHeaders, prefix + (caller === 'impostor' ? secret : REDACTED));
      if (curlWord) words.push('-H', shellWord(`${name}: ${prefix}`) + curlWord);
    };

    if (authToken) setHeader('Authorization', 'Bearer ', authToken, word('AUTH_TOKEN', authToken));
    if (accessToken) setHeader('Authorization', 'Bearer ', accessToken, `"$${whose}ACCESS_TOKEN"`);
    const keys = awsKeys ?? aws?.keys;
    if (aws && keys) {
      const keyWord = (name: string, value: string): string => (awsKeys ? `"$${whose}${name}"` : word(name, value));
      presented.sign = async (request) => (await import('./sigv4.ts')).signatureHeaders(request, aws, keys);
      presented.shownHeaders.authorization = `AWS4-HMAC-SHA256 ${REDACTED}`;
      const user = `${keyWord('AWS_ACCESS_KEY_ID', keys.accessKeyId)}:${keyWord('AWS_SECRET_ACCESS_KEY', keys.secretAccessKey)}`;
      words.push('--aws-sigv4', shellWord(`aws:amz:${aws.region}:${aws.service}`), '-u', user);
      const { sessionToken } = keys;
      if (sessionToken) setHeader('X-Amz-Security-Token', '', sessionToken, keyWord('AWS_SESSION_TOKEN', sessionToken));
    }
    if (basicAuth) {
      setHeader('Authorization', 'Basic ', base64(basicAuth));
      words.push('-u', word('BASIC_AUTH', basicAuth));
    }
    if (apiKey !== undefined) {
      const { location, name } = this.card?.apiKey ?? { location: 'header', name: this.#settings.apiKeyHeader };
      if (location === 'header') setHeader(name, '', apiKey, word('API_KEY', apiKey));
      else if (location === 'cookie') setHeader('Cookie', `${name}=`, apiKey, word('API_KEY', apiKey));
      else {
        presented.query[name] = apiKey;
        const parameter = shellWord(`${encodeURIComponent(name)}=`) + word('API_KEY', apiKey);
        // Only curl 7.87 and later can encode a value for the query, so that is asked for only where it is needed.
        if (encodeURIComponent(apiKey) === apiKey) presented.curl.query = parameter;
        else words.push('--url-query', parameter);
      }
    }
    for (const [name, value] of Object.entries(headers ?? {})) {
      setHeader(name, '', value, caller === 'impostor' ? shellWord(value) : undefined);
    }
    if (clientCert) words.push('--cert', shellWord(clientCert.certFile), '--key', shellWord(clientCert.keyFile));
    if (this.#settings.ca && caller !== 'impostor') words.push('--cacert', shellWord(this.#settings.ca.file));
    if (headers && caller !== 'impostor') {
      const names = Object.keys(headers);
      const isAll =
        names.length === Object.keys(this.#settings[caller === 'other' ? 'other' : 'owner']?.headers ?? {}).length;
      const some = `"$(grep -iE ${shellWord(`^(${names.join('|')}):`)} <<< ${variable('HEADERS')})"`;
      words.push('-H', '@-', '<<<', isAll ? variable('HEADERS') : some);
    }
    return presented;
  }

  /** Each user has a session, as each client would. A stranger aims at the owner's, where there are tasks to find. */
  #joinSession(caller: CallerName, { headers, shownHeaders, curl }: Presented): void {
    const name = this.#settings.owner?.sessionHeader;
    const key = name?.toLowerCase();
    if (!name || !key || key in headers) return;
    const id = (headers[key] = shownHeaders[key] = this.#sessions[caller === 'other' ? 'other' : 'owner']);
    curl.words.unshift('-H', shellWord(`${name}: ${id}`));
  }

  /** Two commands may print one user's credential, and the agent would be blamed for showing them their own tasks. */
  async #insistOnAnotherUser(grant: Grant | undefined, signal: AbortSignal): Promise<void> {
    const { owner = {}, other = {} } = this.#settings;
    if (![owner, other].some(({ tokenCommand, aws }) => tokenCommand ?? aws?.command)) return;
    const owners = await this.#ownersGrant(signal);
    if (isDeepStrictEqual(identityOf(owner, owners), identityOf(other, grant))) {
      throw new NotRun("Both users have the same credential. The second user's command must print someone else's.");
    }
  }
}

function valueOf({ authToken, basicAuth, apiKey, headers = {} }: Credentials, grant?: Grant): string {
  const token = grant?.accessToken ?? authToken;
  const authorization = basicAuth ? `Basic ${base64(basicAuth)}` : token && `Bearer ${token}`;
  return apiKey ?? Object.values(headers)[0] ?? authorization ?? '';
}

function addTo(presented: Presented, { headers, shownHeaders, query, sign, curl }: Presented): void {
  Object.assign(presented.headers, headers);
  Object.assign(presented.shownHeaders, shownHeaders);
  Object.assign(presented.query, query);
  presented.sign ??= sign;
  presented.curl.words.unshift(...curl.words);
  presented.curl.query ??= curl.query;
}

function identityOf({ authToken, aws, apiKey, basicAuth, headers, clientCert }: Credentials, grant?: Grant): unknown[] {
  const keys = grant?.awsKeys ?? aws?.keys;
  return [grant?.accessToken ?? authToken, keys?.accessKeyId, apiKey, basicAuth, headers, clientCert?.cert];
}

import { randomUUID } from 'node:crypto';
import type { Card } from '../card/card.ts';
import { shellWord, type CurlCredentials } from '../evidence/curl.ts';
import type { CallerName } from '../evidence/exchange.ts';
import { REDACTED } from '../evidence/redactor.ts';
import type { Credentials, ProbeSettings } from '../settings.ts';
import type { OAuthTokens } from './oauth.ts';

/** A caller's credentials as they go on one call, and as they may be shown. */
export interface Presented {
  headers: Record<string, string>;
  query: Record<string, string>;
  clientCert?: Credentials['clientCert'];
  /** The OAuth token among the headers, which can be renewed. */
  accessToken?: string;
  shownHeaders: Record<string, string>;
  curl: CurlCredentials;
}

const base64 = (text: string): string => Buffer.from(text).toString('base64');

export const noCredentials = (): Presented => ({ headers: {}, query: {}, shownHeaders: {}, curl: { words: [] } });

export const hasOnlyCertificate = ({ clientCert, ...others }: Credentials = {}): boolean =>
  clientCert !== undefined && !Object.values(others).some(Boolean);

/** Puts each caller's credentials where the card says that they go. */
export class Wallet {
  card?: Card;
  readonly #settings: ProbeSettings;
  readonly #tokens: OAuthTokens;

  constructor(settings: ProbeSettings, tokens: OAuthTokens) {
    this.#settings = settings;
    this.#tokens = tokens;
  }

  async present(caller: CallerName, signal: AbortSignal, withoutToken = false): Promise<Presented> {
    const credentials = this.#credentialsOf(caller);
    const { authToken, apiKey, basicAuth, headers, oauth, clientCert } = credentials;
    const presented: Presented = { ...noCredentials(), clientCert };
    const { words } = presented.curl;
    const whose = caller === 'other' ? 'OTHER_' : '';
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
    if (oauth && !withoutToken) {
      presented.accessToken = await this.#tokens.current(credentials, this.card, signal);
      setHeader('Authorization', 'Bearer ', presented.accessToken, `"$${whose}ACCESS_TOKEN"`);
    }
    if (basicAuth) {
      setHeader('Authorization', 'Basic ', base64(basicAuth));
      words.push('-u', word('BASIC_AUTH', basicAuth));
    }
    if (apiKey) {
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
    if (this.#settings.ca) words.push('--cacert', shellWord(this.#settings.ca.file));
    if (headers && caller !== 'impostor') words.push('-H', '@-', '<<<', variable('HEADERS'));
    return presented;
  }

  /** Drops a refused OAuth token, and says whether another try would carry a new one. */
  renew(caller: CallerName, { accessToken }: Presented): boolean {
    return accessToken !== undefined && this.#tokens.discard(this.#credentialsOf(caller), accessToken);
  }

  #credentialsOf(caller: CallerName): Credentials {
    const { owner = {}, other = {} } = this.#settings;
    if (caller === 'owner' || caller === 'other') return caller === 'owner' ? owner : other;
    // Beside another credential a certificate is only the way to the agent, and a stranger must get that far.
    const clientCert = hasOnlyCertificate(owner) ? undefined : owner.clientCert;
    return caller === 'anonymous' ? { clientCert } : { ...inventedLike(owner), clientCert };
  }
}

/** Of the owner's kinds, and with nothing of the owner's values. */
function inventedLike({ authToken, oauth, apiKey, basicAuth, headers }: Credentials): Credentials {
  const invented = `a2a-probe-${randomUUID()}`;
  const usesBearer = Boolean(authToken ?? oauth) || !(apiKey ?? basicAuth ?? headers);
  return {
    authToken: usesBearer ? invented : undefined,
    apiKey: apiKey && invented,
    basicAuth: basicAuth && `${invented}:${invented}`,
    headers: headers && Object.fromEntries(Object.keys(headers).map((name) => [name, invented])),
  };
}

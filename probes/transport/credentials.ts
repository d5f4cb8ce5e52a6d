import { randomBytes, randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Card } from '../card/card.ts';
import { shellWord } from '../evidence/curl.ts';
import type { CallerName } from '../evidence/exchange.ts';
import { REDACTED } from '../evidence/redactor.ts';
import { NotRun } from '../outcomes.ts';
import type { Credentials, ProbeSettings } from '../settings.ts';
import { Issuer, type Grant, type IssuerOptions } from './issuer.ts';
import { noCredentials, type Presented } from './presented.ts';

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
  readonly #sessions = { owner: randomUUID(), other: randomUUID() };

  constructor(settings: ProbeSettings, options: Omit<IssuerOptions, 'timeoutMs'>) {
    this.#settings = settings;
    this.#issuer = new Issuer({ ...options, timeoutMs: settings.timeoutMs });
  }

  /** `withoutToken` leaves out an OAuth token that only the card could say where to get. */
  async present(caller: CallerName, signal: AbortSignal, withoutToken = false): Promise<Presented> {
    const credentials = this.#credentialsOf(caller);

    const source = withoutToken ? undefined : this.#issuer.grantFor(prefixOf(caller), credentials, this.card);
    const grant = await source?.current(signal);
    if (caller === 'other') await this.#insistOnAnotherUser(grant, signal);
    const presented = this.#place(caller, credentials, grant);
    this.#joinSession(caller, presented);
    return { ...presented, discard: source && grant && (() => source.discard(grant)) };
  }

  /** Drops a refused token, and says whether another try would carry a new one. */
  renew(_caller: CallerName, { discard }: Presented): boolean {
    return discard?.() ?? false;
  }

  close(): void {
    this.#issuer.close();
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
    const owners = await this.#issuer.grantFor(prefixOf('owner'), owner, this.card)?.current(signal);
    if (isDeepStrictEqual(identityOf(owner, owners), identityOf(other, grant))) {
      throw new NotRun("Both users have the same credential. The second user's command must print someone else's.");
    }
  }

  #credentialsOf(caller: CallerName): Credentials {
    const { owner = {}, other = {} } = this.#settings;
    if (caller === 'owner' || caller === 'other') return caller === 'owner' ? owner : other;
    // Beside another credential a certificate is only the way to the agent, and a stranger must get that far.
    const clientCert = hasOnlyCertificate(owner) ? undefined : owner.clientCert;
    return caller === 'anonymous' ? { clientCert } : { ...inventedLike(owner), clientCert };
  }
}

function identityOf({ authToken, aws, apiKey, basicAuth, headers, clientCert }: Credentials, grant?: Grant): unknown[] {
  const keys = grant?.awsKeys ?? aws?.keys;
  return [grant?.accessToken ?? authToken, keys?.accessKeyId, apiKey, basicAuth, headers, clientCert?.cert];
}

/** Of the owner's kinds, and with nothing of the owner's values. */
function inventedLike({ authToken, oauth, tokenCommand, aws, apiKey, basicAuth, headers }: Credentials): Credentials {
  const invented = `a2a-probe-${randomUUID()}`;
  const usesBearer = Boolean(authToken ?? oauth ?? tokenCommand) || !(apiKey ?? basicAuth ?? headers ?? aws);
  const accessKeyId = `A2APROBE${randomBytes(6).toString('hex').toUpperCase()}`;
  return {
    authToken: usesBearer ? invented : undefined,
    aws: aws && { region: aws.region, service: aws.service, keys: { accessKeyId, secretAccessKey: invented } },
    apiKey: apiKey && invented,
    basicAuth: basicAuth && `${invented}:${invented}`,
    headers: headers && Object.fromEntries(Object.keys(headers).map((name) => [name, invented])),
  };
}

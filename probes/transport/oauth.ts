import { importPKCS8 } from 'jose/key/import';
import * as openid from 'openid-client';
import type { Card } from '../card/card.ts';
import { Exchange } from '../evidence/exchange.ts';
import type { Redactor } from '../evidence/redactor.ts';
import { asObject, asText, cut, quote, type JsonObject } from '../json.ts';
import { parseJson } from '../parse-json.ts';
import { LIMITS } from '../limits.ts';
import { Origins } from '../origins.ts';
import { NotRun, messageOf } from '../outcomes.ts';
import type { Credentials, OAuthClient } from '../settings.ts';
import { readBytes } from './body.ts';
import type { Issued } from './expiring.ts';
import { TransportError } from './failures.ts';
import type { Http } from './http.ts';
import { oauthOfCard, tokenSourceOf } from './oauth-card.ts';
import { isToken, noCredentials } from './presented.ts';

interface Dependencies {
  http: Http;
  origins: Origins;
  redactor: Redactor;
  clientCert: Credentials['clientCert'];
  card?: Card;
  deadline: AbortSignal;
}

interface Provider {
  tokenUrl: URL;
  issuer?: string;
  authMethods?: unknown;
}

const DESCRIPTION_CHARS = 400;

const placeOf = ({ origin, pathname }: URL): string => origin + pathname;
const rootOf = (error: unknown): unknown =>
  error instanceof openid.ClientError && error.cause instanceof Error ? rootOf(error.cause) : error;

/** An answer of the provider that is not what was asked for, in the provider's own words. */
class Declined extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, { error, error_description: description, message, errorSummary }: JsonObject) {
    const reason = asText(description ?? message ?? errorSummary).replace(/\s+/g, ' ');
    const said = [error && quote(error), reason && JSON.stringify(cut(reason, DESCRIPTION_CHARS))].filter(Boolean);
    super(`it answered ${status}${said.length > 0 ? ` with ${said.join(': ')}` : ''}.`);
    this.status = status;
    this.code = asText(error);
  }

  /** Another way to authenticate might be taken. */
  get isAboutClient(): boolean {
    return this.status === 401 || /^(invalid_client|unauthorized_client|invalid_request)$/.test(this.code);
  }
}

/** Gets one access token with the client credentials grant. */
export class TokenRequest {
  readonly #client: OAuthClient;
  readonly #with: Dependencies;

  constructor(client: OAuthClient, dependencies: Dependencies) {
    this.#client = client;
    this.#with = dependencies;
  }

  async send(): Promise<Issued<string>> {
    const provider = await this.#provider();
    return this.#asking(provider.tokenUrl, 'token', async () => {
      const [first, second] = await this.#authentications(provider);
      return this.#grant(provider, first).catch((error: unknown) => {
        if (second && error instanceof Declined && error.isAboutClient) {
          // A client that is registered for the first way is told more there than that the second is not allowed.
          return this.#grant(provider, second).catch((again: unknown) => {
            throw again instanceof Declined && again.isAboutClient && again.message !== error.message
              ? new Error(`${error.message} Tried another way, ${again.message}`)
              : again;
          });
        }
        throw error;
      });
    });
  }

  /** A URL from the settings is acknowledged by being there. One from the card is held to the allowed origins. */
  async #provider(): Promise<Provider> {
    const { origins, card } = this.#with;
    const { tokenUrl, issuer } = this.#client;
    if (tokenUrl) return { tokenUrl: new URL(tokenUrl), issuer };
    if (issuer) return this.#discover(new URL(issuer));

    const source = tokenSourceOf(this.#client, card);
    const named = URL.parse(source.tokenUrl ?? source.metadataUrl ?? '');
    if (!named) {
      throw new NotRun(
        'No card names an OAuth token URL. Set CONFORMANCE_OAUTH_TOKEN_URL or CONFORMANCE_OAUTH_ISSUER.',
      );
    }
    if (origins.allows(named)) return source.tokenUrl ? { tokenUrl: named } : this.#discover(named);
    throw unacknowledged(`The card's OAuth ${source.tokenUrl ? 'token' : 'metadata'} URL`, named, !source.tokenUrl);
  }

  async #discover(url: URL): Promise<Provider> {
    const metadata = await this.#asking(url, 'metadata', async () => {
      const read = (algorithm: 'oidc' | 'oauth2'): Promise<openid.Configuration> =>
        openid.discovery(url, this.#client.clientId, undefined, undefined, {
          algorithm,
          [openid.customFetch]: async (address, options) => Response.json(await this.#call(address, options)),
          execute: [allowHttp],
        });
      const configuration = await read('oidc').catch((error: unknown) => {
        const cause = rootOf(error);
        // A provider that is not one of OpenID keeps its metadata where RFC 8414 says.
        if (cause instanceof Declined && !url.pathname.includes('/.well-known/')) return read('oauth2');
        throw error;
      });
      return configuration.serverMetadata();
    });

    const tokenUrl = URL.parse(asText(metadata.token_endpoint));
    if (!tokenUrl) throw new NotRun(`The OAuth metadata of ${placeOf(url)} names no token endpoint.`);
    const home = new Origins({ sutUrl: url.href, allowOrigins: [], keepOrigin: false });
    if (!home.allows(tokenUrl) && !this.#with.origins.allows(tokenUrl)) {
      throw unacknowledged(`The token endpoint of ${placeOf(url)}`, tokenUrl);
    }
    // An assertion that is addressed to an issuer elsewhere could be passed on to it.
    const isOwnName = home.allows(URL.parse(metadata.issuer) ?? new URL('about:blank'));
    return {
      tokenUrl,
      issuer: isOwnName ? metadata.issuer : undefined,
      authMethods: metadata.token_endpoint_auth_methods_supported,
    };
  }

  /** How the client proves who it is and, where providers differ and the settings do not say, a second way. */
  async #authentications({
    tokenUrl,
    issuer,
    authMethods,
  }: Provider): Promise<[openid.ClientAuth, openid.ClientAuth?]> {
    const { clientId, clientSecret = '', privateKey, authMethod } = this.#client;
    if (privateKey) {
      const key = await importPKCS8(privateKey.pem, privateKey.header.alg);
      const addressedTo = (audience: string): openid.ClientAuth =>
        openid.PrivateKeyJwt(key, {
          [openid.modifyAssertion]: (header, payload) => {
            Object.assign(header, privateKey.header);
            payload.aud = audience;
          },
        });
      return issuer ? [addressedTo(issuer), addressedTo(tokenUrl.href)] : [addressedTo(tokenUrl.href)];
    }

    // The library also escapes "-", "_" and ".", which a provider that does not decode takes for another client.
    const basic: openid.ClientAuth = (_server, _client, _body, headers) =>
      headers.set('authorization', `Basic ${btoa([clientId, clientSecret].map(encodeURIComponent).join(':'))}`);
    const post = openid.ClientSecretPost(clientSecret);
    if (authMethod) return [authMethod === 'client_secret_basic' ? basic : post];
    return Array.isArray(authMethods) && !authMethods.includes('client_secret_basic') ? [post] : [basic, post];
  }

  async #grant({ tokenUrl, issuer }: Provider, authentication: openid.ClientAuth): Promise<Issued<string>> {
    const { clientId, scope, audience, resources = [] } = this.#client;
    const server = { issuer: issuer ?? tokenUrl.href, token_endpoint: tokenUrl.href };
    const configuration = new openid.Configuration(server, clientId, undefined, authentication);
    allowHttp(configuration);
    configuration[openid.customFetch] = async (address, options) => {
      const answer = await this.#call(address, options);
      const token = asText(answer.access_token);
      this.#with.redactor.add(token);
      if (!isToken(token)) throw new Declined(200, { message: 'no access token', ...answer });
      // The provider is not under test, so a slip in a field that we do not use must not cost the token.
      const life = Math.max(Number(answer.expires_in) || 0, 0);
      return Response.json({ access_token: token, token_type: 'Bearer', expires_in: life });
    };

    const ask = async (scopes: string | undefined): Promise<Issued<string>> => {
      const parameters = new URLSearchParams({ ...(scopes && { scope: scopes }), ...(audience && { audience }) });
      for (const resource of resources) parameters.append('resource', resource);
      const granted = await openid.clientCredentialsGrant(configuration, parameters).catch((error: unknown) => {
        throw rootOf(error);
      });
      return { value: granted.access_token, lifeMs: (granted.expires_in ?? 0) * 1000 };
    };
    const ofCard = scope ? undefined : oauthOfCard(this.#with.card).scope;
    return ask(scope ?? ofCard).catch((error: unknown) => {
      // The card speaks to all clients, and the default scopes of this one may do.
      if (ofCard && error instanceof Declined && /^(invalid_scope|access_denied)$/.test(error.code))
        return ask(undefined);
      throw error;
    });
  }

  /** Tries once more after a dropped connection or a server error, and says who failed. */
  async #asking<T>(url: URL, wanted: 'token' | 'metadata', ask: () => Promise<T>): Promise<T> {
    const { deadline } = this.#with;
    try {
      return await ask().catch((error: unknown) => {
        const cause = rootOf(error);
        const isPassing = cause instanceof TransportError || (cause instanceof Declined && cause.status >= 500);
        if (isPassing && !deadline.aborted) return ask();
        throw error;
      });
    } catch (error) {
      const problem = deadline.aborted ? 'it did not answer in time.' : problemOf(error);
      throw new NotRun(`No OAuth ${wanted} came from ${placeOf(url)}: ${problem}`);
    }
  }

  /** The library's calls take the run's proxy, roots, certificate and limits, and follow no redirect. */
  async #call(address: string, { method, headers, body }: openid.CustomFetchOptions): Promise<JsonObject> {
    const { http, redactor, clientCert, deadline } = this.#with;
    const form = body instanceof URLSearchParams ? body : undefined;
    redactor.add(headers.authorization?.replace(/^Basic /, ''));
    redactor.add(form?.get('client_assertion') ?? undefined);
    const exchange = new Exchange('OAuth token', 'owner');
    const { status, chunks } = await http
      .send(
        {
          method,
          url: new URL(address),
          headers,
          body: form?.toString(),
          followRedirects: false,
          freshConnection: true,
        },
        { ...noCredentials(), clientCert },
        { exchange, signal: deadline, answered: () => undefined },
      )
      .catch((error: unknown) => {
        // What the transport says of a 429 or a 503 is worded for the agent.
        throw exchange.response ? new Declined(Number(exchange.response.status), {}) : error;
      });
    const answer = asObject(parseJson(new TextDecoder().decode(await readBytes(chunks, LIMITS.cardBytes))));
    if (status >= 300) throw new Declined(status, answer);
    return answer;
  }
}

/** Which URLs may be plain HTTP is decided with their origins, before the library sees them. */
// eslint-disable-next-line @typescript-eslint/no-deprecated -- It is marked so only to stand out.
const allowHttp: (configuration: openid.Configuration) => void = openid.allowInsecureRequests;

function problemOf(error: unknown): string {
  const { attribute, body } = asObject(error instanceof openid.ClientError && error.cause);
  if (attribute !== 'issuer') return messageOf(rootOf(error));
  return `it calls itself ${quote(asObject(body).issuer)}. CONFORMANCE_OAUTH_ISSUER must match that exactly.`;
}

function unacknowledged(subject: string, url: URL, isMetadata = false): NotRun {
  return new NotRun(
    `${subject} is on ${url.origin}, so the client's credential was not sent. ` +
      `If that is right, set CONFORMANCE_OAUTH_${isMetadata ? 'ISSUER' : 'TOKEN_URL'}=${placeOf(url)}.`,
  );
}

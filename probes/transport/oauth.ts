import { once } from 'node:events';
import type { Card } from '../card/card.ts';
import { Exchange } from '../evidence/exchange.ts';
import type { Redactor } from '../evidence/redactor.ts';
import { asObject, asText, parseJson, quote } from '../json.ts';
import { LIMITS } from '../limits.ts';
import type { Origins } from '../origins.ts';
import { NotRun, messageOf } from '../outcomes.ts';
import type { Credentials } from '../settings.ts';
import { readBytes } from './body.ts';
import { noCredentials } from './credentials.ts';
import { Miss } from './failures.ts';
import type { Http } from './http.ts';

interface Token {
  value: string;
  renewAt: number;
}

interface Dependencies {
  http: Http;
  origins: Origins;
  redactor: Redactor;
  timeoutMs: number;
}

/** A token that the agent refuses this soon after it was issued has not expired, and another would fare no better. */
const FRESH_MS = 50;

/** Fetches and renews access tokens with the OAuth 2.0 client credentials grant. */
export class OAuthTokens {
  readonly #with: Dependencies;
  readonly #tokens = new Map<Credentials, { pending: Promise<Token>; token?: Token; issuedAt?: number }>();

  constructor(dependencies: Dependencies) {
    this.#with = dependencies;
  }

  async current(user: Credentials, card: Card | undefined, signal: AbortSignal): Promise<string> {
    let entry = this.#tokens.get(user);
    if (!entry || (entry.token && entry.token.renewAt < performance.now())) {
      entry = { pending: this.#fetch(user, this.#tokenUrl(user, card)) };
      this.#tokens.set(user, entry);
    }
    // Other calls wait for the same token, so the one that is given up leaves the fetch running.
    const givenUp = once(signal, 'abort').then(() => Promise.reject(signal.reason as Error));
    entry.token = await Promise.race([entry.pending, givenUp]);
    entry.issuedAt ??= performance.now();
    return entry.token.value;
  }

  discard(user: Credentials, refused: string): boolean {
    const entry = this.#tokens.get(user);
    if (entry?.token?.value !== refused) return true;
    return performance.now() - (entry.issuedAt ?? 0) > FRESH_MS && this.#tokens.delete(user);
  }

  /** A URL from the settings is acknowledged by being there. One from the card is held to the allowed origins. */
  #tokenUrl({ oauth }: Credentials, card: Card | undefined): URL {
    if (oauth?.tokenUrl) return new URL(oauth.tokenUrl);
    const named = URL.parse(card?.tokenUrl ?? '');
    if (!named) throw new NotRun('No card names an OAuth token URL. Set CONFORMANCE_OAUTH_TOKEN_URL.');
    if (this.#with.origins.allows(named)) return named;
    throw new NotRun(
      `The card's OAuth token URL is on ${named.origin}, so the client secret was not sent. ` +
        `If that is right, set CONFORMANCE_OAUTH_TOKEN_URL=${named.origin}${named.pathname}.`,
    );
  }

  async #fetch(user: Credentials, url: URL, mayRepeat = true): Promise<Token> {
    const { oauth, clientCert } = user;
    const { clientId = '', clientSecret = '', scope } = oauth ?? {};
    const { http, redactor, timeoutMs } = this.#with;
    const basic = Buffer.from([clientId, clientSecret].map(encodeURIComponent).join(':')).toString('base64');
    const form = new URLSearchParams({ grant_type: 'client_credentials', ...(scope && { scope }) });
    const headers = { 'content-type': 'application/x-www-form-urlencoded', accept: 'application/json' };
    redactor.add(basic);
    // It ends before the deadline of the call that waits for it, or the agent would get the blame.
    const deadline = AbortSignal.timeout(Math.ceil(timeoutMs / 2));
    try {
      const response = await http.send(
        { method: 'POST', url, headers, body: form.toString(), followRedirects: false, freshConnection: true },
        { ...noCredentials(), headers: { authorization: `Basic ${basic}` }, clientCert },
        { exchange: new Exchange('OAuth token', 'owner'), signal: deadline, answered: () => undefined },
      );
      const answer = asObject(parseJson(new TextDecoder().decode(await readBytes(response.chunks, LIMITS.cardBytes))));
      const value = asText(answer.access_token);
      redactor.add(value);
      if (!/^[!-~]+$/.test(value)) throw new Error(`it answered ${response.status} with ${quote(answer.error)}.`);
      return { value, renewAt: performance.now() + (Number(answer.expires_in) || Infinity) * 1000 * 0.8 };
    } catch (error) {
      if (error instanceof Miss && !deadline.aborted && mayRepeat) return this.#fetch(user, url, false);
      const problem = deadline.aborted ? 'it did not answer in time.' : messageOf(error);
      throw new NotRun(`No OAuth token came from ${url.origin}${url.pathname}: ${problem}`);
    }
  }
}

import { pipeline, type Readable, type Transform } from 'node:stream';
import { createSecureContext, type SecureContext } from 'node:tls';
import { constants, createBrotliDecompress, createUnzip } from 'node:zlib';
import { Agent, ProxyAgent, request, type Dispatcher } from 'undici';
import { curlLine } from '../evidence/curl.ts';
import { LIMITS } from '../limits.ts';
import type { Origins } from '../origins.ts';
import { Errored } from '../outcomes.ts';
import type { Credentials, ProbeSettings } from '../settings.ts';
import type { Attempt } from './dispatcher.ts';
import type { Presented } from './presented.ts';
import { connectionError, DOWN, TransportError, RetryLater, Unavailable, Unsent } from './failures.ts';
import { proxyFor } from './proxy.ts';
import { trustedRoots } from './roots.ts';

export interface HttpRequest {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: string;
  /** It cannot be sent again, so it must not meet a kept connection just as the server closes it. */
  freshConnection?: boolean;
  followRedirects?: boolean;
}

export interface HttpResponse {
  status: number;
  headers: Record<string, string>;
  /** In lower case, without parameters. */
  mediaType: string;
  url: URL;
  chunks: AsyncIterable<Buffer>;
}

export const flatHeaders = (headers: Record<string, unknown>): Record<string, string> =>
  Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, [value].flat().join(', ')]));

export const mediaTypeOf = (headers: Record<string, string>): string =>
  (headers['content-type'] ?? '').replace(/;.*/, '').trim().toLowerCase();

/** HTTP as far as the start of a response that comes from the agent itself. */
export class Http {
  readonly #settings: ProbeSettings;
  readonly #origins: Origins;
  readonly #dispatchers = new Map<string, Dispatcher>();
  /** The origins that have answered. */
  readonly #heard = new Set<string>();
  readonly #secureContexts = new Map<Credentials['clientCert'], SecureContext>();

  constructor(settings: ProbeSettings, origins: Origins) {
    this.#settings = settings;
    this.#origins = origins;
  }

  async send(outgoing: HttpRequest, credentials: Presented, attempt: Attempt): Promise<HttpResponse> {
    const { method, headers, body } = outgoing;
    const { exchange } = attempt;
    for (let url = outgoing.url, hops = 0; ; hops++) {
      const shown = { method, url: url.href, headers, body };
      exchange.request = { ...shown, headers: { ...headers, ...credentials.shownHeaders } };
      exchange.curl = curlLine(shown, credentials.curl);
      const [response, discard] = await this.#open({ ...outgoing, url }, credentials, attempt.signal);
      exchange.respond(String(response.status), response.headers);

      // For a stranger, being sent to a login page or held back after too many tries is an answer: a refusal.
      const isStranger = exchange.caller === 'anonymous' || exchange.caller === 'impostor';
      const location = response.status >= 300 && response.status < 400 ? response.headers.location : undefined;
      const next = location === undefined ? null : URL.parse(location, url.href);
      const keepsRequest = method === 'GET' || response.status === 307 || response.status === 308;
      const isLogin = isStranger && exchange.operation !== 'Agent Card' && response.status < 307;
      if (next && outgoing.followRedirects !== false && !isLogin) {
        discard();
        if (!this.#origins.allows(next)) throw new TransportError(this.#origins.redirectRefusal(next));
        if (hops === LIMITS.redirects) throw new TransportError(`${url.origin} redirects in a loop.`);
        if (!keepsRequest) {
          throw new TransportError(`${url.origin} redirects calls to ${next.pathname}. Is that a login page?`).about(
            'login',
          );
        }
        url = next;
      } else if (response.status === 429 && exchange.caller !== 'impostor') {
        discard();
        throw new RetryLater(retryAfterMs(response.headers['retry-after']));
      } else if (response.status >= 502 && response.status <= 504) {
        discard();
        const problem = `${url.origin} answered ${response.status}: the agent behind it is down or out of reach.`;
        throw Object.assign(new Unavailable(problem), { waitMs: retryAfterMs(response.headers['retry-after']) }).about(
          DOWN,
          url.origin,
        );
      } else {
        return response;
      }
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#dispatchers.values()].map((dispatcher) => dispatcher.destroy()));
  }

  async #open(outgoing: HttpRequest, credentials: Presented, signal: AbortSignal): Promise<[HttpResponse, () => void]> {
    const url = new URL(outgoing.url);
    for (const [name, value] of Object.entries(credentials.query)) url.searchParams.set(name, value);
    const signature = await credentials.sign?.({ ...outgoing, url });
    const dispatcher = this.#dispatcher(url, credentials.clientCert, outgoing.freshConnection);
    try {
      const response = await request(url, {
        method: outgoing.method,
        headers: {
          'user-agent': 'a2a-probe',
          'accept-encoding': acceptEncoding(url),
          ...outgoing.headers,
          ...credentials.headers,
          ...signature,
        },
        body: outgoing.body,
        dispatcher,
        signal,
      });
      this.#heard.add(url.origin);
      const headers = flatHeaders(response.headers);
      // Whoever reads the body sees its error. Unheard, the error of a body that nobody reads would end the process.
      response.body.on('error', () => undefined);
      const chunks = chunksOf(response.body, headers['content-encoding'], url.origin);
      return [
        { status: response.statusCode, headers, mediaType: mediaTypeOf(headers), url: outgoing.url, chunks },
        () => response.body.destroy(),
      ];
    } catch (error) {
      const failure = connectionError(url.origin, error);
      // From TLS 1.3 on, a server turns away a caller without a certificate after the handshake, often with no word.
      const isSilentRefusal =
        failure.topic?.cause === DOWN && !(failure instanceof Unsent) && !this.#heard.has(url.origin);
      if (isSilentRefusal && url.protocol === 'https:' && !credentials.clientCert) {
        failure.message += ' If it wants a client certificate, set CONFORMANCE_CLIENT_CERT.';
      }
      throw failure;
    }
  }

  /** Given the certificates themselves, each new connection would parse all the roots again. */
  #secureContext(clientCert?: Credentials['clientCert']): SecureContext {
    const context =
      this.#secureContexts.get(clientCert) ??
      createSecureContext({ ca: trustedRoots(this.#settings), cert: clientCert?.cert, key: clientCert?.key });
    this.#secureContexts.set(clientCert, context);
    return context;
  }

  #dispatcher(url: URL, clientCert: Credentials['clientCert'], fresh = false): Dispatcher {
    const proxy = proxyFor(url);
    const key = JSON.stringify([proxy, clientCert?.certFile, fresh]);
    let dispatcher = this.#dispatchers.get(key);
    if (!dispatcher) {
      const tls = { secureContext: this.#secureContext(clientCert) };
      // The dispatcher's deadline is the only one.
      const options = { headersTimeout: 0, bodyTimeout: 0, pipelining: fresh ? 0 : 1, connect: tls };
      dispatcher = proxy
        ? new ProxyAgent({
            ...options,
            uri: proxy.href,
            requestTls: tls,
            proxyTls: { secureContext: this.#secureContext() },
            // Proxies commonly refuse a tunnel to a plain HTTP port.
            proxyTunnel: false,
          })
        : new Agent(options);
      this.#dispatchers.set(key, dispatcher);
    }
    return dispatcher;
  }
}

/** What `fetch` sends for the JavaScript SDK. The Python SDK's httpx asks for gzip and deflate too. A proxy may buffer only then. */
const acceptEncoding = ({ protocol }: URL): string => (protocol === 'https:' ? 'br, gzip, deflate' : 'gzip, deflate');

// As in `fetch`, a body may be empty, or end after a flush with no trailer.
const unzip = (): Transform => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
const DECODERS = new Map([
  ['gzip', unzip],
  ['x-gzip', unzip],
  ['deflate', unzip],
  ['br', () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })],
]);

async function* chunksOf(body: Readable, encoding: string | undefined, origin: string): AsyncIterable<Buffer> {
  const decoder = DECODERS.get(encoding?.toLowerCase() ?? '');
  try {
    yield* (decoder ? pipeline(body, decoder(), () => undefined) : body) as AsyncIterable<Buffer>;
  } catch (error) {
    throw error instanceof Errored ? error : connectionError(origin, error);
  }
}

/** A wait of zero would make a tight loop. */
function retryAfterMs(header: string | undefined = ''): number | undefined {
  const waitMs = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(waitMs) ? undefined : Math.max(waitMs, 100);
}

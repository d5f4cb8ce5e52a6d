import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Exchange } from '../evidence/exchange.ts';
import { cut, isObject, quote } from '../json.ts';
import { parseJson } from '../parse-json.ts';
import { Errored, messageOf, OverLimit, Untested } from '../outcomes.ts';
import { DIALECTS, type Dialect } from '../dialects/dialects.ts';
import { A2A_MEDIA_TYPE } from '../protocol/operations.ts';
import { taskIdIn, type StreamEvent } from '../protocol/types.ts';
import { readBytes } from '../transport/body.ts';
import { flatHeaders, mediaTypeOf } from '../transport/http.ts';
import { noCredentials } from '../transport/presented.ts';
import { WireNotes } from '../wire/rules.ts';
import type { Connection } from './connection.ts';
import type { Endpoint } from './endpoint.ts';
import { Watched } from './watched.ts';

/** A receiver may keep a key in its URL's query, so ours has one. */
const QUERY = 'from=a2a-probe';

export interface Delivery {
  exchange: Exchange;
  event: StreamEvent;
}

/** One URL of the receiver, and what came to it. */
export class Webhook extends Watched {
  readonly url: string;
  readonly deliveries: Delivery[] = [];
  readonly endpoint: Endpoint;

  constructor(url: string, endpoint: Endpoint) {
    super();
    this.url = url;
    this.endpoint = endpoint;
  }

  receive(request: IncomingMessage, text: string): void {
    const { dialect, resources, connection } = this.endpoint;
    const exchange = new Exchange('Webhook', 'agent');
    const headers = flatHeaders(request.headers);
    exchange.request = { method: request.method ?? '', url: this.url, headers, body: cut(text, 2000) };
    exchange.endedAt = exchange.startedAt;

    const notes = dialect.definesWebhookBody ? exchange.notes : new WireNotes();
    const json = parseJson(text);
    const mediaType = mediaTypeOf(headers);
    notes.hold('envelope', request.url?.includes(QUERY) === true, "the config's URL with its query", 'it without');
    notes.hold('envelope', request.method === 'POST', 'a POST', quote(request.method));
    notes.hold(
      'media-type',
      [A2A_MEDIA_TYPE, 'application/json'].includes(mediaType),
      A2A_MEDIA_TYPE,
      quote(mediaType),
    );
    const readAs = (form: Dialect) => form.read('StreamResponse', isObject(json) ? json : text, notes) as StreamEvent;
    let event = readAs(dialect);
    // An agent that serves both versions may send all its webhooks in the one form that is defined.
    if (!dialect.definesWebhookBody && !taskIdIn(event)) event = readAs(DIALECTS['1.0'].JSONRPC);
    resources.observe(event, notes);
    connection.keepEvent([event, exchange.request]);
    this.deliveries.push({ exchange, event });
    this.changed();
  }
}

/** The run's own webhook receiver. Its paths cannot be guessed, and it acknowledges at once. */
export class Receiver {
  readonly #server: Server;
  readonly #webhooks = new Map<string, Webhook>();
  readonly #selfTest = randomUUID();
  #base = '';

  private constructor() {
    this.#server = createServer((request, response) => void this.#handle(request, response));
  }

  static async start(connection: Connection): Promise<Receiver> {
    const { host = '127.0.0.1', port = 0, publicUrl } = connection.settings.webhook ?? {};
    const receiver = new Receiver();
    try {
      await once(receiver.#server.listen(port, host), 'listening');
    } catch (error) {
      throw new Errored(`The webhook receiver cannot listen (CONFORMANCE_WEBHOOK_LISTEN): ${messageOf(error)}`);
    }
    const bound = (receiver.#server.address() as AddressInfo).port;
    receiver.#base = publicUrl ?? `http://127.0.0.1:${bound}`;
    if (publicUrl && !(await receiver.#isReachable(connection))) {
      receiver.close();
      throw new Untested(`CONFORMANCE_WEBHOOK_URL does not lead to this run's receiver on ${host}:${bound}.`);
    }
    return receiver;
  }

  open(endpoint: Endpoint): Webhook {
    const name = randomUUID();
    const webhook = new Webhook(this.#urlOf(name), endpoint);
    this.#webhooks.set(name, webhook);
    return webhook;
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  #urlOf(name: string): string {
    const url = new URL(this.#base);
    url.pathname = `${url.pathname.replace(/\/+$/, '')}/${name}`;
    url.search += `${url.search && '&'}${QUERY}`;
    return url.href;
  }

  /** A webhook that does not come is the agent's fault only if one could have. */
  async #isReachable({ http, settings }: Connection): Promise<boolean> {
    const url = new URL(this.#urlOf(this.#selfTest));
    const signal = AbortSignal.timeout(settings.graceMs);
    const attempt = { exchange: new Exchange('Receiver', 'owner'), signal, answered: () => undefined };
    return http
      .send({ method: 'POST', url, headers: {}, body: '{}', followRedirects: false }, noCredentials(), attempt)
      .then(({ headers }) => headers['x-receiver'] === this.#selfTest)
      .catch(() => false);
  }

  async #handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    // Only the last segment counts, as a tunnel may add or strip a prefix.
    const name = /([^/?]*)(\?.*)?$/.exec(request.url ?? '')?.[1] ?? '';
    const webhook = this.#webhooks.get(name);
    if (name === this.#selfTest) response.setHeader('x-receiver', name);
    try {
      if (webhook) webhook.receive(request, new TextDecoder().decode(await readBytes(request)));
      response.writeHead(webhook || name === this.#selfTest ? 200 : 404).end();
    } catch (error) {
      if (error instanceof OverLimit) webhook?.endpoint.breaker.open(error);
      response.destroy();
    }
  }
}

import { Disclosures } from '../evidence/disclosures.ts';
import type { Exchange } from '../evidence/exchange.ts';
import { Footprint } from '../evidence/footprint.ts';
import { Markers } from '../evidence/markers.ts';
import type { Redactor } from '../evidence/redactor.ts';
import { weightOf } from '../json.ts';
import { LIMITS, megabytes } from '../limits.ts';
import { Origins } from '../origins.ts';
import { Errored, messageOf, OverLimit } from '../outcomes.ts';
import type { ProbeSettings } from '../settings.ts';
import { readBytes } from '../transport/body.ts';
import { CircuitBreaker } from '../transport/breaker.ts';
import { Wallet } from '../transport/credentials.ts';
import { Dispatcher, type DispatchOptions } from '../transport/dispatcher.ts';
import { Http, type HttpRequest, type HttpResponse } from '../transport/http.ts';
import { Limiter } from '../transport/limiter.ts';
import { noCredentials } from '../transport/presented.ts';
import { dropBulk } from '../wire/bulk.ts';
import { ReadLag } from './read-lag.ts';

export interface ConnectionOptions {
  settings: ProbeSettings;
  redactor: Redactor;
  /** Stops the run. Its reason is the diagnosis. */
  signal: AbortSignal;
  onExchange?: (exchange: Exchange) => void;
}

export interface Fetched extends Omit<HttpResponse, 'chunks'> {
  exchange: Exchange;
  bytes: Buffer;
  text: string;
}

export type FetchRequest = DispatchOptions &
  Partial<HttpRequest> & {
    url: URL;
    limit?: number;
    /** Leaves out the OAuth token, for the card that has yet to say where to get one. */
    withoutToken?: boolean;
  };

/** What all calls of one run share. */
export class Connection {
  readonly settings: ProbeSettings;
  readonly origins: Origins;
  readonly footprint: Footprint;
  readonly dispatcher: Dispatcher;
  readonly http: Http;
  readonly wallet: Wallet;
  readonly cardBreaker: CircuitBreaker;
  /** The reason, once the run has been stopped. */
  stopped?: Errored;
  readonly limiter: Limiter;
  readonly readLag: ReadLag;
  readonly disclosures: Disclosures;
  readonly markers = new Markers();
  /** The plain reads on all interfaces, which show how slow any call was at the time. */
  readonly reads: Exchange[] = [];
  /** Each interface's way to find out whether it is down, for when another's call has timed out. */
  readonly healthChecks: ((cause: Errored) => Promise<void>)[] = [];
  readonly #breakers: CircuitBreaker[] = [];
  #keptBytes = 0;

  constructor({ settings, redactor, signal, onExchange = () => undefined }: ConnectionOptions) {
    this.settings = settings;
    this.origins = new Origins(settings);
    this.footprint = new Footprint(settings.maxMessages);
    this.limiter = new Limiter(settings);
    this.readLag = new ReadLag(settings.graceMs);
    this.disclosures = new Disclosures(settings, redactor);
    this.dispatcher = new Dispatcher(settings, this.limiter, this.footprint, onExchange);
    this.http = new Http(settings, this.origins);
    const { http, origins } = this;
    this.wallet = new Wallet(settings, { http, origins, redactor });
    this.cardBreaker = this.newBreaker();

    const stop = (): void => this.#stop(new Errored(messageOf(signal.reason)));
    if (signal.aborted) stop();
    else signal.addEventListener('abort', stop, { once: true });
  }

  newBreaker(): CircuitBreaker {
    const breaker = new CircuitBreaker();
    if (this.stopped) breaker.open(this.stopped);
    this.#breakers.push(breaker);
    return breaker;
  }

  /** A plain HTTP call, outside any binding. */
  async fetch(request: FetchRequest, mayRenew = true): Promise<Fetched> {
    const { method = 'GET', headers = {}, caller } = request;
    let credentials = noCredentials();
    const repeatable = method !== 'POST';
    const fetched = await this.dispatcher.dispatch({ repeatable, ...request }, async (attempt) => {
      credentials = await this.wallet.present(caller, attempt.signal, request.withoutToken);
      const outgoing = { ...request, method, headers, freshConnection: !repeatable };
      const { chunks, ...response } = await this.http.send(outgoing, credentials, attempt);
      const bytes = await readBytes(chunks, request.limit);
      const text = new TextDecoder().decode(bytes);
      attempt.exchange.recordBody(text);
      return { ...response, exchange: attempt.exchange, bytes, text };
    });
    const isRenewed = fetched.status === 401 && mayRenew && this.wallet.renew(caller, credentials);
    return isRenewed ? this.fetch(request, false) : fetched;
  }

  /** Accounts for an event or a webhook that stays in memory until the run ends. */
  keepEvent(event: unknown): void {
    this.#keptBytes += weightOf(event);
    if (this.#keptBytes > LIMITS.keptBytes)
      throw new OverLimit(`over ${megabytes(LIMITS.keptBytes)} of events and results`);
  }

  /** A run holds on to some dozens of results, so only the bulky ones matter. */
  keepResult(result: unknown): void {
    const isBulky = (): boolean => weightOf(result) > LIMITS.bulkyResultBytes;
    if (!isBulky()) return;
    dropBulk(result);
    if (isBulky()) this.keepEvent(result);
  }

  /**
   * The longest that a plain read took during an exchange. So much of the exchange's time may be the network's, the
   * machine's or our own queue's, and not the agent's choice to wait.
   */
  lagDuring({ startedAt, answeredAt = Infinity }: Exchange): number {
    const now = performance.now();
    return this.reads
      .filter((other) => other.startedAt < answeredAt && (other.endedAt ?? now) > startedAt - 1000)
      .reduce((longest, other) => Math.max(longest, (other.endedAt ?? now) - other.startedAt), 0);
  }

  /** Hangs up on whatever is still open. */
  async close(): Promise<void> {
    this.#stop(new Errored('The run is over.'));
    this.wallet.close();
    await this.http.close();
  }

  #stop(cause: Errored): void {
    this.stopped = cause;
    for (const breaker of this.#breakers) breaker.open(cause);
  }
}

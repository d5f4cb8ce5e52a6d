import { randomUUID } from 'node:crypto';
import type { Resource } from '../../reports/model.ts';
import type { Connection, Fetched, FetchRequest } from '../client/connection.ts';
import { asList, asObject, asText, quote, type JsonObject } from '../json.ts';
import { parseJson } from '../parse-json.ts';
import { NotRun } from '../outcomes.ts';
import type { CircuitBreaker } from '../transport/breaker.ts';
import { appliesIf, mayWrite } from './conditions.ts';
import { story, type RunStage } from './story.ts';

export interface Listing extends Fetched {
  /** Undefined when the body is no list. Only the rows of this run's own entries are kept. */
  rows?: JsonObject[];
}

/** Langflow's catalog of the caller's published agents, and the flows behind it. */
class Catalog {
  readonly ids = new Set<string>();
  readonly #connection: Connection;
  readonly #breaker: CircuitBreaker;
  readonly #base: string;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#breaker = connection.newBreaker();
    const { origin, pathname } = connection.origins.acknowledged;
    this.#base = `${origin}${pathname.replace(/(\/api\/v1\/.*|\/\.well-known\/.*|\/+)$/, '')}/api/v1`;
  }

  cardPath(id: string): string {
    return `/api/v1/a2a/${id}/.well-known/agent-card.json`;
  }

  async list(caller: FetchRequest['caller']): Promise<Listing> {
    const fetched = await this.#call('Catalog listing', '/a2a/agents', { caller });
    const body = parseJson(fetched.text);
    const rows = asList(body)
      .map(asObject)
      .filter((row) => [...this.ids].some((id) => JSON.stringify(row).includes(id)));
    if (fetched.status === 200) fetched.exchange.withhold(Array.isArray(body) ? rows : 'a body that is no list');
    return { ...fetched, text: '', rows: Array.isArray(body) ? rows : undefined };
  }

  async create(settings: JsonObject): Promise<string> {
    const flow = {
      name: `a2a-probe ${randomUUID()}`,
      description: 'Made by a conformance run.',
      data: { nodes: [], edges: [] },
    };
    if (this.#breaker.cause) throw this.#breaker.cause;
    // An interrupt must not cut this call short: an entry whose id we never learn cannot be deleted.
    const created = await this.#change('Create entry', 'POST', '/flows/', flow, true);
    const id = asText(asObject(parseJson(created.text)).id);
    if (!id) throw new NotRun('The catalog gave no id for a new entry.', [created.exchange]);
    this.ids.add(id);
    this.#connection.footprint.created(resourceOf(id));
    await this.update(id, settings);
    return id;
  }

  update(id: string, settings: JsonObject): Promise<Fetched> {
    return this.#change('Update entry', 'PATCH', `/flows/${encodeURIComponent(id)}`, settings);
  }

  fetchCard(url: URL): Promise<Fetched> {
    return this.#connection.fetch({
      operation: 'Catalog card',
      caller: 'anonymous',
      breaker: this.#breaker,
      url,
      followRedirects: false,
    });
  }

  fetchCardOf(id: string): Promise<Fetched> {
    return this.fetchCard(new URL(this.#base.replace(/\/api\/v1$/, '') + this.cardPath(encodeURIComponent(id))));
  }

  async deleteAll(): Promise<void> {
    const deletions = [...this.ids].map(async (id) => {
      const { status } = await this.#call('Delete entry', `/flows/${encodeURIComponent(id)}`, {
        method: 'DELETE',
        regardless: true,
      });
      if (status < 300 || status === 404) this.#connection.footprint.gone(resourceOf(id));
    });
    await Promise.allSettled(deletions);
  }

  async #change(
    operation: string,
    method: string,
    path: string,
    body: JsonObject,
    regardless = false,
  ): Promise<Fetched> {
    const headers = { 'content-type': 'application/json' };
    const fetched = await this.#call(operation, path, { method, headers, body: JSON.stringify(body), regardless });
    if (fetched.status < 300) return fetched;
    if (fetched.status !== 404) insistOnCatalog(fetched);
    throw new NotRun(`The catalog's entries cannot be set up: ${fetched.status} ${quote(fetched.text)}`, [
      fetched.exchange,
    ]);
  }

  #call(operation: string, path: string, request: Partial<FetchRequest>): Promise<Fetched> {
    return this.#connection.fetch({
      operation,
      caller: 'owner',
      breaker: this.#breaker,
      url: new URL(this.#base + path),
      ...request,
    });
  }
}

const resourceOf = (id: string): Resource => ({ kind: 'catalog entry', id, binding: null });

function insistOnCatalog({ status, exchange }: Listing): void {
  if (status === 404) {
    throw new NotRun(
      'The catalog answers 404, so it is switched off or not there. Start the server with LANGFLOW_A2A_ENABLED=true, ' +
        'or unset CONFORMANCE_CATALOG.',
      [exchange],
    );
  }
  if (status === 401 || status === 403)
    throw new NotRun('The catalog refused the credential. Check CONFORMANCE_AUTH_TOKEN.', [exchange]).about(
      'credential',
    );
}

/** Three entries are made, listed by everyone, one is unpublished, and all are deleted. */
export const catalogVisit = story({
  when: [appliesIf(({ settings }) => settings.catalog, 'No catalog is set (CONFORMANCE_CATALOG).'), mayWrite],
  async run({ connection, settings }: RunStage) {
    const catalog = new Catalog(connection);
    insistOnCatalog(await catalog.list('owner'));
    const creations = [
      catalog.create({ flow_type: 'agent', a2a_enabled: true }),
      catalog.create({ flow_type: 'workflow', a2a_enabled: true }),
      catalog.create({ flow_type: 'agent', a2a_enabled: false }),
    ] as const;
    try {
      const [published, workflow, disabled] = await Promise.all(creations);
      const [listing, anonymous, other] = await Promise.all([
        catalog.list('owner'),
        catalog.list('anonymous'),
        settings.other && catalog.list('other'),
      ]);
      insistOnCatalog(listing);
      const row = listing.rows?.find((candidate) => JSON.stringify(candidate).includes(published));
      const named = URL.parse(asText(row?.cardUrl));
      const allowed = named && connection.origins.resolve(named);
      const [cardAtUrl, cardBefore] = await Promise.all([
        allowed && catalog.fetchCard(allowed),
        catalog.fetchCardOf(published),
      ]);

      await catalog.update(published, { a2a_enabled: false });
      const [listingAfter, cardAfter] = await Promise.all([catalog.list('owner'), catalog.fetchCardOf(published)]);
      insistOnCatalog(listingAfter);
      const cardPath = catalog.cardPath(published);
      return {
        published,
        workflow,
        disabled,
        listing,
        anonymous,
        other,
        row,
        cardPath,
        named,
        cardAtUrl,
        cardBefore,
        listingAfter,
        cardAfter,
      };
    } finally {
      await Promise.allSettled(creations);
      await catalog.deleteAll();
    }
  },
});

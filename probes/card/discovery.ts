import { isUtf8 } from 'node:buffer';
import type { Connection, Fetched } from '../connection.ts';
import { cut, isObject, parseJson, quote } from '../json.ts';
import { LIMITS } from '../limits.ts';
import { NotRun } from '../outcomes.ts';
import { readCard, type Card } from './card.ts';

const CARD_PATH = '/.well-known/agent-card.json';
const FORMER_CARD_PATH = '/.well-known/agent.json';

export interface Discovery {
  /** The answer that held the card or, if none did, the one from where it should be. */
  response: Fetched;
  card?: Card;
  /** Why there is no card. */
  problem?: string;
  /** It was found only where versions before 0.3 kept it. */
  atFormerPath?: boolean;
}

function cardUrlOf(sutUrl: string, path = CARD_PATH): URL {
  const url = new URL(sutUrl);
  const base = url.pathname.replace(/\/+$/, '');
  url.pathname = base.endsWith('.json') ? base : base + path;
  return url;
}

export async function discover(connection: Connection): Promise<Discovery> {
  const { sutUrl } = connection.settings;
  const wellKnown = cardUrlOf(sutUrl);
  const first = readDiscovery(await fetchCard(connection, wellKnown));
  if (first.response.status !== 404) return first;

  // The setting may be the card's own URL under any name.
  const given = new URL(sutUrl);
  const former = cardUrlOf(sutUrl, FORMER_CARD_PATH);
  for (const url of former.href === wellKnown.href ? [] : [...(given.pathname === '/' ? [] : [given]), former]) {
    const response = await fetchCard(connection, url);
    const body = response.status === 200 ? parseJson(response.text) : undefined;
    if (isObject(body) && 'capabilities' in body) return { ...readDiscovery(response), atFormerPath: url === former };
  }
  return first;
}

/** Asks without a credential first, since a card is usually public and says where the credential goes. */
export async function fetchCard(connection: Connection, url: URL): Promise<Fetched> {
  const request = {
    operation: 'Agent Card',
    line: connection.cardLine,
    url,
    headers: { accept: 'application/json', 'A2A-Version': '1.0' },
    limit: LIMITS.cardBytes,
  };
  const { owner } = connection.settings;
  if (!owner) return connection.fetch({ ...request, caller: 'anonymous' });
  if (!owner.clientCert && !owner.headers) {
    // A gateway may send a stranger to its login page, wherever that is, and still let the credential in.
    const open = await connection.fetch({ ...request, caller: 'anonymous', followRedirects: false });
    if (open.status === 200 && open.mediaType !== 'text/html') return open;
  }
  const withoutToken = owner.oauth !== undefined && !owner.oauth.tokenUrl && !connection.wallet.card;
  const response = await connection.fetch({ ...request, caller: 'owner', withoutToken });
  if (withoutToken && [401, 403].includes(response.status)) {
    const problem = 'The card needs a token, so it cannot say where to get one. Set CONFORMANCE_OAUTH_TOKEN_URL.';
    throw new NotRun(problem, [response.exchange]);
  }
  return response;
}

function readDiscovery(response: Fetched): Discovery {
  const { status, text, url, exchange } = response;
  const where = url.origin + url.pathname;
  if (status === 401 || status === 403) {
    throw new NotRun(`The card at ${where} was refused with ${status}. Check the credentials.`, [exchange]);
  }
  if (status !== 200) return { response, problem: `status ${status}` };
  if (/^\s*</.test(text)) {
    throw new NotRun(`${where} is a web page, not an Agent Card. Is a login in front of the agent?`, [exchange]);
  }
  const served = parseJson(text);
  if (!isUtf8(response.bytes)) return { response, problem: 'a body that is not UTF-8' };
  if (!isObject(served)) return { response, problem: `a body that is no JSON object: ${quote(cut(text, 60))}` };
  return { response, card: readCard(served, exchange.notes) };
}

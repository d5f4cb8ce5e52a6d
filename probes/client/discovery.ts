import { isUtf8 } from 'node:buffer';
import type { Connection, Fetched } from './connection.ts';
import { cut, isObject, quote } from '../json.ts';
import { parseJson } from '../parse-json.ts';
import { LIMITS } from '../limits.ts';
import { NotRun } from '../outcomes.ts';
import { readCard, type Card } from '../card/card.ts';

const CARD_PATH = '/.well-known/agent-card.json';
const FORMER_CARD_PATH = '/.well-known/agent.json';

/** A card's own URL: a JSON file, `…/v1/card` as on Vertex AI, `…/agentCard/v1.0` as on Azure AI Foundry. */
const CARD_LIKE = /(\.json|\/(agent[-_]?)?card(\/v?\d[\w.]*)?)$/i;
const CARD_FIELDS = ['capabilities', 'skills', 'supportedInterfaces', 'supported_interfaces', 'protocolVersion'];

const WHERE_CARDS_ARE =
  "Give the agent's own base URL or its card's. LangGraph has a card at /a2a/ASSISTANT_ID" +
  `${CARD_PATH}, LiteLLM at /a2a/AGENT${CARD_PATH}, Mastra at /api/.well-known/AGENT/agent-card.json, ` +
  'Vertex AI at …/a2a/v1/card and Azure AI Foundry at …/agentCard/v1.0.';

export interface Discovery {
  /** The answer that held the card. */
  response: Fetched;
  card?: Card;
  /** Why it cannot be read. */
  problem?: string;
  /** It was found only where versions before 0.3 kept it. */
  atFormerPath?: boolean;
}

/** Where the card may be, likeliest first. */
function placesOf(sutUrl: string): URL[] {
  const given = new URL(sutUrl);
  const base = given.pathname.replace(/\/+$/, '');
  const at = (pathname: string): URL => Object.assign(new URL(given), { pathname });
  if (base.endsWith('.json')) return [at(base)];
  if (CARD_LIKE.test(base)) return [at(base), at(base + CARD_PATH), at(base + FORMER_CARD_PATH)];
  return [at(base + CARD_PATH), ...(base ? [given] : []), at(base + FORMER_CARD_PATH)];
}

/** Finding no card says nothing against an agent, which may keep it elsewhere, so that ends the run without a verdict. */
export async function discover(connection: Connection): Promise<Discovery> {
  const { sutUrl } = connection.settings;
  const tried: Fetched[] = [];
  for (const url of placesOf(sutUrl)) {
    const response = await fetchCard(connection, url);
    const isLikeliest = tried.push(response) === 1;
    if (isLikeliest && [401, 403].includes(response.status)) {
      const problem = `The card at ${placeOf(response)} was refused with ${response.status}. Check the credentials.`;
      throw new NotRun(problem, [response.exchange]);
    }
    const found = readDiscovery(response, isLikeliest);
    if (found) return { ...found, atFormerPath: !isLikeliest && url.pathname.endsWith(FORMER_CARD_PATH) };
  }

  const exchanges = tried.map(({ exchange }) => exchange);
  const [first] = tried;
  if (first?.status === 200 && /^\s*</.test(first.text)) {
    throw new NotRun(
      `${placeOf(first)} is a web page, not an Agent Card. Is a login in front of the agent?`,
      exchanges,
    );
  }
  const answers = tried.map(
    ({ url, status, text }) => `${url.pathname} gave ${status} and ${text ? quote(cut(text, 80)) : 'no body'}`,
  );
  throw new NotRun(
    `Found no Agent Card at ${new URL(sutUrl).origin}: ${answers.join('; ')}. ${WHERE_CARDS_ARE}`,
    exchanges,
  );
}

const placeOf = ({ url }: Fetched): string => url.origin + url.pathname;

/** Asks without a credential first, since a card is usually public and says where the credential goes. */
export async function fetchCard(connection: Connection, url: URL): Promise<Fetched> {
  const request = {
    operation: 'Agent Card',
    breaker: connection.cardBreaker,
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
  const withoutToken =
    owner.oauth !== undefined && !owner.oauth.tokenUrl && !owner.oauth.issuer && !connection.wallet.card;
  const response = await connection.fetch({ ...request, caller: 'owner', withoutToken });
  if (withoutToken && [401, 403].includes(response.status)) {
    const problem = 'The card needs a token, so it cannot say where to get one. Set CONFORMANCE_OAUTH_TOKEN_URL.';
    throw new NotRun(problem, [response.exchange]);
  }
  return response;
}

/** Nothing if the answer is no card at all. Where the card should be, broken JSON is a broken card. */
function readDiscovery(response: Fetched, isLikeliest: boolean): Discovery | undefined {
  const { status, text, exchange } = response;
  if (status !== 200) return undefined;
  const served = parseJson(text);
  const isCard = isObject(served) && [...CARD_FIELDS, ...(isLikeliest ? ['name'] : [])].some((key) => key in served);
  if (!isCard) {
    const isBroken = isLikeliest && (served === undefined ? /^\s*\{/.test(text) : !isObject(served));
    return isBroken ? { response, problem: `a body that is no JSON object: ${quote(cut(text, 60))}` } : undefined;
  }
  if (!isUtf8(response.bytes)) return { response, problem: 'a body that is not UTF-8' };
  return { response, card: readCard(served, exchange.notes) };
}

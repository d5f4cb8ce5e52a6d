import type { Report } from '../reports/model.ts';
import type { DeclaredInterface } from './card/card.ts';
import { discover, type Discovery } from './client/discovery.ts';
import { chooseInterfaces, INTERFACE_KINDS, isOfKind, type AgentInterface } from './card/interfaces.ts';
import type { Check } from './checks/check.ts';
import { Plan, type Selection } from './checks/plan.ts';
import type { Connection } from './client/connection.ts';
import { quote } from './json.ts';
import type { Origins } from './origins.ts';
import { Errored, NotRun } from './outcomes.ts';
import { servedCard, cardAnswer } from './stories/card.ts';

/** What reading the card, and nothing else, tells about a run. */
export interface Survey {
  discovery?: Discovery;
  /** Why the checks that need a card or an interface cannot run. */
  obstacle?: NotRun;
  ifaces: AgentInterface[];
  interfaces: Report['interfaces'];
  plan: Plan;
}

const usesCard = ({ kinds, needs = [] }: Check): boolean =>
  kinds.length > 0 || needs.includes(servedCard) || needs.includes(cardAnswer);

export async function survey(connection: Connection, checks: Check[], selects: Selection): Promise<Survey> {
  const { settings, origins, wallet } = connection;
  let discovery: Discovery | undefined;
  let obstacle: NotRun | undefined;
  try {
    // The catalog alone can be probed on a server that has no card of its own.
    if (checks.some((check) => selects(check) && usesCard(check))) discovery = await discover(connection);
  } catch (error) {
    if (!(error instanceof Errored)) throw error;
    obstacle = NotRun.because(error);
  }

  const card = (wallet.card = discovery?.card);
  const chosen = card ? [...chooseInterfaces(card, origins)] : [];
  const spoken = new Set(chosen.flatMap(([, iface]) => (typeof iface === 'string' ? [] : [iface])));
  const declared = INTERFACE_KINDS.flatMap((kind) =>
    [...spoken].filter((iface) => isOfKind(iface, kind)).sort((a, b) => Number(!b.label) - Number(!a.label)),
  );
  const runsOn = (iface: AgentInterface): boolean =>
    checks.some((check) => check.kinds.some((kind) => isOfKind(iface, kind)) && selects(check, iface));
  const ifaces = declared.filter(runsOn);
  if (discovery && !card) {
    const { url, exchange } = discovery.response;
    obstacle = new NotRun(`The Agent Card at ${url.origin}${url.pathname} cannot be read.`, [exchange]);
  } else if (card && ifaces.length === 0) {
    const offered = card.interfaces.slice(0, 5).map(({ binding, version }) => quote(`${binding} ${version}`));
    const unspoken = `a2a-probe speaks${offered.length > 0 ? `, only ${offered.join(', ')}` : ''}`;
    const which = declared.length > 0 ? 'the selected checks run on' : unspoken;
    obstacle = new NotRun(`The card declares no interface that ${which}.`);
  }

  const listed = chosen.map(([entry, iface]) => {
    const probed = typeof iface !== 'string' && iface.url !== undefined && ifaces.includes(iface);
    const notProbed = typeof iface === 'string' ? iface : (iface.obstacle ?? 'Left out by the filter.');
    const note = probed ? howProbed(entry, iface, origins) : notProbed;
    return { binding: entry.binding, protocol_version: entry.version, url: entry.url, probed, note };
  });
  // A card of 0.3 is asked to list its main interface twice.
  const interfaces = [...new Map(listed.map((entry) => [JSON.stringify(entry), entry])).values()];
  return { discovery, obstacle, ifaces, interfaces, plan: new Plan(checks, selects, settings, card, ifaces) };
}

/** What a reader of the verdict must know about how an interface was probed, if anything. */
function howProbed(entry: DeclaredInterface, iface: AgentInterface, origins: Origins): string | undefined {
  const named = URL.parse(entry.url);
  const notes = [
    entry.binding !== 'GRPC' && named && !origins.allows(named) && `Probed on ${origins.acknowledged.origin} instead.`,
    entry.version === '0.2' && 'Probed as A2A 0.3, as far as the two agree: not its extended card.',
    entry.version !== iface.version &&
      iface.version === '1.0' &&
      `Tried as A2A 1.0: what ${entry.version} adds is not probed.`,
    iface.label && entry.tenant && `Probed for the tenant ${quote(entry.tenant)}.`,
  ];
  return notes.filter(Boolean).join(' ') || undefined;
}

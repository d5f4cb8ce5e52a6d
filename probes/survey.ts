import type { Report } from '../reports/model.ts';
import { discover, type Discovery } from './card/discovery.ts';
import { chooseInterfaces, INTERFACE_KINDS, isOfKind, type AgentInterface } from './card/interfaces.ts';
import type { Check } from './checks/check.ts';
import { Plan, type Selection } from './checks/plan.ts';
import type { Connection } from './connection.ts';
import { quote } from './json.ts';
import { Errored, NotRun } from './outcomes.ts';
import { servedCard, cardAnswer } from './scenarios/card.ts';

/** What reading the card, and nothing else, tells about a run. */
export interface Survey {
  discovery?: Discovery;
  /** Why the checks that need a card or an interface cannot run. */
  obstacle?: NotRun;
  faces: AgentInterface[];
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
  const declared = card ? chooseInterfaces(card, origins) : [];
  const runsOn = (face: AgentInterface): boolean =>
    checks.some((check) => check.kinds.some((kind) => isOfKind(face, kind)) && selects(check, face));
  const faces = declared.filter(runsOn);
  if (discovery && !card) {
    const { url, exchange } = discovery.response;
    obstacle = new NotRun(`There is no Agent Card at ${url.origin}${url.pathname}.`, [exchange]);
  } else if (card && faces.length === 0) {
    const offered = card.interfaces.slice(0, 5).map(({ binding, version }) => quote(`${binding} ${version}`));
    const unspoken = `a2a-probe speaks${offered.length > 0 ? `, only ${offered.join(', ')}` : ''}`;
    const which = declared.length > 0 ? 'the selected checks run on' : unspoken;
    obstacle = new NotRun(`The card declares no interface that ${which}.`);
  }

  const interfaces = (card?.interfaces ?? []).map((entry) => {
    const face = declared.find((candidate) => candidate.declared === entry);
    const probed = face?.url !== undefined && faces.includes(face);
    const isSpoken = INTERFACE_KINDS.some((kind) => isOfKind(entry, kind));
    const notProbed = face
      ? (face.obstacle ?? 'Left out by the filter.')
      : isSpoken
        ? 'Only the first interface of a binding and version is probed.'
        : 'a2a-probe does not speak this binding in this version.';
    const named = URL.parse(entry.url);
    const isMoved = probed && entry.binding !== 'GRPC' && named && !origins.allows(named);
    const note = probed ? (isMoved ? `Probed on ${origins.acknowledged.origin} instead.` : undefined) : notProbed;
    return { binding: entry.binding, protocol_version: entry.version, url: entry.url, probed, note };
  });
  return { discovery, obstacle, faces, interfaces, plan: new Plan(checks, selects, settings, card, faces) };
}

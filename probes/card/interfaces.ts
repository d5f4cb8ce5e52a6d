import type { Origins } from '../origins.ts';
import { BINDINGS, type BindingName, type Version } from '../settings.ts';
import type { Card, DeclaredInterface } from './card.ts';

export interface InterfaceKind {
  binding: BindingName;
  version: Version;
}

export const INTERFACE_KINDS: InterfaceKind[] = (['1.0', '0.3'] as const).flatMap((version) =>
  BINDINGS.map((binding) => ({ binding, version })),
);

/** An interface that the run probes. */
export interface AgentInterface extends InterfaceKind {
  declared: DeclaredInterface;
  /** Where it is called. Absent, with `obstacle` to say why, when it must not or cannot be. */
  url?: URL;
  obstacle?: string;
  /** The obstacle is an origin that the run may not call. */
  isElsewhere?: boolean;
  /** Tells it from the first interface of its binding and version, which has none: its URL and tenant. */
  label?: string;
}

export const isOfKind = (one: { binding: string; version: string }, kind: InterfaceKind): boolean =>
  one.binding === kind.binding && one.version === kind.version;

/** Each one costs a run's messages again, and a card may list any number. */
const MOST_OF_A_KIND = 4;

/** What we speak to an interface. 0.3 changed little of 0.2, and a later minor version only adds to 1.0. */
export function kindOf({ binding, version }: DeclaredInterface): InterfaceKind | undefined {
  const spoken = version === '0.2' ? '0.3' : version.replace(/^1\.\d+$/, '1.0');
  return INTERFACE_KINDS.find((kind) => isOfKind({ binding, version: spoken }, kind));
}

/** For each declared interface, the one that is probed for it, or why none is. Entries that mean the same share one. */
export function chooseInterfaces(card: Card, origins: Origins): Map<DeclaredInterface, AgentInterface | string> {
  const chosen = new Map<DeclaredInterface, AgentInterface | string>(
    card.interfaces.map((declared) => [declared, 'a2a-probe does not speak this binding in this version.']),
  );
  const refused: URL[] = [];
  for (const kind of INTERFACE_KINDS) {
    const rank = ({ url, declared }: AgentInterface): number =>
      (url ? 0 : 2) + Number(declared.version !== kind.version);
    const candidates = card.interfaces
      .filter((declared) => kindOf(declared) === kind)
      .map((declared) => locate(declared, kind, origins))
      .sort((a, b) => rank(a) - rank(b));
    const ifaces = new Map<string, AgentInterface>();
    for (const iface of candidates) {
      const { declared, url, named } = iface;
      const key = JSON.stringify([(url ?? named)?.href.replace(/\/+$/, '') ?? declared.url, declared.tenant]);
      const twin = ifaces.get(key);
      if (twin) chosen.set(declared, twin);
      // A mirror elsewhere must not cost the verdict on an interface that can be reached.
      else if (ifaces.size > 0 && !url) chosen.set(declared, iface.obstacle ?? '');
      else if (ifaces.size === MOST_OF_A_KIND) {
        chosen.set(declared, `Only ${MOST_OF_A_KIND} interfaces of one binding and version are probed.`);
      } else {
        if (ifaces.size > 0) iface.label = declared.url + (declared.tenant ? ` (tenant ${declared.tenant})` : '');
        if (named && !url) refused.push(named);
        ifaces.set(key, iface);
        chosen.set(declared, iface);
      }
    }
  }
  // A card that is meant for another deployment is one cause, however many of its ports it names.
  for (const iface of chosen.values()) {
    if (typeof iface !== 'string' && iface.isElsewhere) iface.obstacle = origins.refusal('The card names', ...refused);
  }
  return chosen;
}

function locate(declared: DeclaredInterface, kind: InterfaceKind, origins: Origins): AgentInterface & { named?: URL } {
  const named = addressOf(declared, origins.acknowledged.protocol === 'https:');
  if (!named) return { ...kind, declared, obstacle: `The card gives no usable URL for ${kind.binding}.` };
  const url = kind.binding === 'GRPC' ? origins.resolveGrpc(named) : origins.resolve(named);
  const obstacle = url ? undefined : origins.refusal('The card names', named);
  return { ...kind, declared, named, url, obstacle, isElsewhere: !url };
}

/** An interface's address as an http or https URL. For gRPC, `host:port` has TLS if the card came with it. */
export function addressOf({ url, binding }: DeclaredInterface, cardHasTls: boolean): URL | undefined {
  let text = url;
  if (binding === 'GRPC') {
    text = url.replace(/^grpc(s?):\/\//, 'http$1://').replace(/^dns:\/\/\//, '');
    if (/^[^/]+:\d+$/.test(text)) text = `${cardHasTls || text.endsWith(':443') ? 'https' : 'http'}://${text}`;
  }
  const address = /^https?:\/\//i.test(text) ? URL.parse(text) : null;
  return address && !address.username && !address.password ? address : undefined;
}

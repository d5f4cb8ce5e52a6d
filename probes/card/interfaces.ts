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
}

export const isOfKind = (one: { binding: string; version: string }, kind: InterfaceKind): boolean =>
  one.binding === kind.binding && one.version === kind.version;

/** The first interface of each binding and version that we speak. */
export function chooseInterfaces(card: Card, origins: Origins): AgentInterface[] {
  const refused: URL[] = [];
  const faces = INTERFACE_KINDS.flatMap((kind): AgentInterface[] => {
    const declared = card.interfaces.find((candidate) => isOfKind(candidate, kind));
    if (!declared) return [];
    const named = addressOf(declared, origins.acknowledged.protocol === 'https:');
    if (!named) return [{ ...kind, declared, obstacle: `The card gives no usable URL for ${kind.binding}.` }];
    const url = kind.binding === 'GRPC' ? origins.resolveGrpc(named) : origins.resolve(named);
    if (!url) refused.push(named);
    return [{ ...kind, declared, url, isElsewhere: !url }];
  });
  // A card that is meant for another deployment is one cause, however many of its ports it names.
  return faces.map((face) =>
    face.isElsewhere ? { ...face, obstacle: origins.refusal('The card names', ...refused) } : face,
  );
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

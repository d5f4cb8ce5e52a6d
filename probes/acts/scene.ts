import type { Card } from '../card/card.ts';
import type { Client } from '../client/client.ts';
import type { Connection } from '../client/connection.ts';
import type { Receiver } from '../client/webhooks.ts';
import { Skipped } from '../outcomes.ts';
import type { ProbeSettings } from '../settings.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { WorkTimes } from './work-times.ts';

/** What acts on one interface have to work with. */
export interface Scene {
  settings: ProbeSettings;
  connection: Connection;
  agent: Client;
  card: Card;
  workTimes: WorkTimes;
  receiver: () => Promise<Receiver>;
  /** The other interfaces that answered. */
  peers: () => Promise<Client[]>;
  /** Where the timeline of each task that is started goes. */
  timelines: Timeline[];
}

/** The same agent through its other bindings. Another version, tenant or address need not have the same things. */
export async function otherBindings({ agent, peers }: Scene): Promise<Client[]> {
  const { version, declared, label } = agent.endpoint.iface;
  const others = (await peers()).filter(
    ({ endpoint: { iface } }) =>
      iface.version === version && iface.declared.tenant === declared.tenant && !iface.label && !label,
  );
  if (others.length === 0) throw new Skipped('No other binding is probed.');
  return others.map((other) => other.with({ label: `through ${other.endpoint.iface.binding}` }));
}

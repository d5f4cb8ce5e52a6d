import type { Agent } from '../agent/agent.ts';
import type { Stage } from '../checks/scenario.ts';
import { Skipped } from '../outcomes.ts';

/** The same agent through its other bindings. Another version, tenant or address need not have the same things. */
export async function otherBindings({ agent, peers }: Stage): Promise<Agent[]> {
  const { version, declared, label } = agent.link.face;
  const others = (await peers()).filter(
    ({ link: { face } }) =>
      face.version === version && face.declared.tenant === declared.tenant && !face.label && !label,
  );
  if (others.length === 0) throw new Skipped('No other binding is probed.');
  return others.map((other) => other.with({ label: `through ${other.link.face.binding}` }));
}

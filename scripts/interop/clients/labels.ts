// Holds that no fault which hurts an official client is labelled `strictness`.
import PQueue from 'p-queue';
import { FAULTS } from '../../../fixtures/dummy/faults/index.ts';
import type { Fault } from '../../../fixtures/dummy/modifier.ts';
import { modifiersNamed } from '../../../fixtures/dummy/named.ts';
import { INTERFACE_KINDS, type InterfaceKind } from '../../../probes/card/interfaces.ts';
import { IMPACTS, type Impact } from '../../../reports/impact.ts';
import { symptomOf } from '../../../specs/findings/advice.ts';
import { checks } from '../../../specs/index.ts';
import { runProbe } from '../probe-command.ts';
import { settingsFor } from '../sdks.ts';
import { inWorkFolder } from '../work-folder.ts';
import type { Client } from './client.ts';
import { drive, withDummy, type Mishap } from './drive.ts';

const AT_A_TIME = 3;
const KINDS = INTERFACE_KINDS.filter(({ binding, version }) => version === '1.0' || binding === 'JSONRPC');

export interface Outcome extends InterfaceKind {
  fault: string;
  mishaps: Mishap[];
  /** Given where a client was hurt: the worst label of the fault's checks, if any of them tripped. */
  impact?: Impact;
}

export const isMislabelled = ({ mishaps, impact = 'strictness' }: Outcome): boolean =>
  mishaps.length > 0 && impact === 'strictness';

/** The label that a fault has whatever the evidence, unless evidence can make that label `strictness`. */
function certainImpactOf({ trips }: Fault): Impact | undefined {
  const labels = trips.flatMap((name) => {
    const { impact, warned, wrongError, vary } = symptomOf({ name }) ?? {};
    return [impact, warned?.impact, wrongError, vary && 'strictness'];
  });
  return labels.includes('strictness') ? undefined : IMPACTS.findLast((impact) => labels.includes(impact));
}

function kindsOf({ trips, on, versions }: Fault): InterfaceKind[] {
  const tripped = checks.filter(({ name }) => trips.includes(name));
  return KINDS.filter(
    ({ binding, version }) =>
      (on?.includes(binding) ?? true) &&
      (versions?.includes(version) ?? true) &&
      tripped.some(
        (check) =>
          check[version] &&
          (check.kinds.length === 0 ? binding === 'JSONRPC' : check.kinds.some((kind) => kind.binding === binding)),
      ),
  );
}

async function probedImpactOf(name: string, kind: InterfaceKind, signal: AbortSignal): Promise<Impact | undefined> {
  const settings = { ...settingsFor(), allow_external: '1', only: FAULTS[name]?.trips.join() };
  const { report } = await withDummy(kind, modifiersNamed([], [name]), (url) =>
    inWorkFolder(undefined, (outputDir) => runProbe({ settings: { ...settings, sut_url: url }, outputDir, signal })),
  );
  return report?.findings?.[0]?.impact;
}

/** Throws if a client cannot do a job on the sound dummy agent, since a mishap would then prove nothing. */
export async function tryFaults(clients: Client[], names: string[], signal: AbortSignal): Promise<Outcome[]> {
  for (const kind of KINDS) {
    const mishaps = await drive(clients, kind, modifiersNamed(['push']));
    if (mishaps.length > 0)
      throw new Error(`Jobs fail on the sound dummy agent: ${JSON.stringify({ ...kind, mishaps }, null, 2)}`);
  }

  const tryFault = async (name: string, kind: InterfaceKind, certain: Impact | undefined): Promise<Outcome> => {
    const attempt = (): Promise<Mishap[]> => drive(clients, kind, modifiersNamed([], [name]));
    const mishaps = await attempt();
    const impact = mishaps.length > 0 ? (certain ?? (await probedImpactOf(name, kind, signal))) : undefined;
    const outcome = { fault: name, ...kind, mishaps, impact };
    // A busy machine can make a job look hung, so what would fail the run must repeat.
    return isMislabelled(outcome) ? { ...outcome, mishaps: await attempt() } : outcome;
  };

  const trials = Object.entries(FAULTS).flatMap(([name, fault], turn) => {
    const certain = certainImpactOf(fault);
    // Only a label that may be wrong is worth every interface. The other faults take the interfaces in turn.
    return kindsOf(fault)
      .filter((_, index, { length }) => names.includes(name) && (!certain || index === turn % length))
      .map((kind) => async () => (signal.aborted ? [] : [await tryFault(name, kind, certain)]));
  });
  return (await new PQueue({ concurrency: AT_A_TIME }).addAll(trials)).flat();
}

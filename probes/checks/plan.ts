import type { Card } from '../card/card.ts';
import { isOfKind, type AgentInterface } from '../card/interfaces.ts';
import { OVER_BUDGET } from '../evidence/footprint.ts';
import { Skipped, Untested } from '../outcomes.ts';
import type { ProbeSettings, Version } from '../settings.ts';
import type { Condition, Facts, Needs } from '../stories/story.ts';
import { urgencyOf, type Check } from './check.ts';

export interface PlannedCheck {
  check: Check;
  /** Absent for a check that runs once, and for any check when there is no interface to run it on. */
  iface?: AgentInterface;
  version: Version;
  /** Why it will not run. */
  gap?: Skipped | Untested;
  /** Why it may end untested although it runs. */
  doubt?: Skipped | Untested;
}

/** Whether a check is to run, on the given interface if it runs on each. */
export type Selection = (check: Check, iface?: AgentInterface) => boolean;

const gapOf = (needs: Needs, facts: Facts): Skipped | Untested | undefined => {
  const gaps = closureOf(needs).flatMap(({ when = [], anyOf = [] }) => {
    const ofEach = anyOf.map((one) => gapOf(one, facts));
    const ofAll = ofEach.every(Boolean)
      ? ofEach.at(
          Math.max(
            0,
            ofEach.findIndex((gap) => gap instanceof Untested),
          ),
        )
      : undefined;
    return [...when.map(({ gap }) => gap(facts)), ofAll].filter((gap) => gap !== undefined);
  });
  return gaps.find((gap) => gap instanceof Skipped) ?? gaps[0];
};

/** A check or story, and all that it cannot do without. */
export const closureOf = (root: Needs): Needs[] => [...new Set([root, ...(root.needs ?? []).flatMap(closureOf)])];

/** What makes a check's case likelier to come about, if that holds for every story that could bring it. */
const hopesOf = (needs: Needs): Condition[] =>
  closureOf(needs).flatMap(({ surerWith = [], anyOf = [] }) => {
    const ofEach = anyOf.map(hopesOf);
    return [...surerWith, ...(ofEach.every((hopes) => hopes.length > 0) ? ofEach.flat() : [])];
  });

/** Decides, from the card and the settings alone, which checks and stories run and how many messages they may send. */
export class Plan {
  readonly entries: PlannedCheck[];
  /** Checks that run only for the traffic that they cause. */
  readonly unreported: PlannedCheck[];
  /** Retries and repeats aside. They get only what this leaves of the budget. */
  mostMessages = 0;
  readonly #facts: Facts;
  readonly #admitted = new Map<AgentInterface | undefined, Set<Needs>>();

  constructor(
    checks: Check[],
    selects: Selection,
    settings: ProbeSettings,
    card: Card | undefined,
    ifaces: AgentInterface[],
  ) {
    this.#facts = { settings, card };
    const entriesOf = (check: Check, isWanted: (iface?: AgentInterface) => boolean): PlannedCheck[] => {
      const once = { check, version: card?.form ?? '1.0' } as const;
      if (check.kinds.length === 0 || ifaces.length === 0) return isWanted() ? [once] : [];
      return ifaces
        .filter((iface) => check.kinds.some((kind) => isOfKind(iface, kind)) && isWanted(iface))
        .map((iface) => ({ check, iface, version: iface.version }));
    };
    this.entries = checks.flatMap((check) => entriesOf(check, (iface) => selects(check, iface)));
    // A rule for all traffic would have less to judge alone, so it brings about all that a full run does.
    const judgesTraffic = new Set(
      this.entries.flatMap(({ check, iface }) => (check.phase === 'traffic' && iface ? [iface] : [])),
    );
    this.unreported = checks
      .filter(({ phase = 'main' }) => phase === 'main' || phase === 'late')
      .flatMap((check) =>
        entriesOf(check, (iface) => iface !== undefined && judgesTraffic.has(iface) && !selects(check, iface)),
      );

    const runnable = [...this.entries, ...this.unreported].filter(
      ({ check, iface }) => iface ?? check.kinds.length === 0,
    );
    const urgencies = [...new Set(runnable.map(({ check }) => urgencyOf(check)))].sort();
    for (const urgency of urgencies) {
      const due = runnable.filter(({ check }) => urgencyOf(check) === urgency);
      for (const entry of due) {
        const { check, iface, version } = entry;
        entry.gap = check[version] ? this.#admit(check, iface) : new Skipped(`A2A ${version} has no such rule.`);
        const hopes = entry.gap ? [] : hopesOf(check);
        entry.doubt = hopes.map(({ gap }) => gap({ ...this.#facts, iface })).find(Boolean);
      }
      // Once each of these has one story, they get all the others that they can use.
      for (const [iface, admitted] of this.#admitted) {
        for (const { anyOf = [], may = [] } of admitted)
          for (const wanted of [...anyOf, ...may]) this.#admit(wanted, iface);
      }
    }
  }

  admits(needs: Needs, iface: AgentInterface | undefined): boolean {
    return this.#admitted.get(iface)?.has(needs) ?? false;
  }

  /** Why a story may not be played, if it may not. */
  obstacleTo(needs: Needs, iface: AgentInterface | undefined): Skipped | Untested | undefined {
    if (this.admits(needs, iface)) return undefined;
    return gapOf(needs, { ...this.#facts, iface }) ?? new Untested(OVER_BUDGET);
  }

  #admit(needs: Needs, iface: AgentInterface | undefined): Skipped | Untested | undefined {
    const gap = gapOf(needs, { ...this.#facts, iface });
    if (gap || iface?.obstacle) return gap;
    const admitted = this.#admitted.get(iface) ?? new Set<Needs>();
    this.#admitted.set(iface, admitted);
    const costOf = (parts: Needs[]): number =>
      parts.flatMap(closureOf).reduce((sum, part) => sum + (admitted.has(part) ? 0 : (part.messages ?? 0)), 0);
    const added = closureOf(needs).filter((part) => !admitted.has(part));
    const cost = costOf([needs]);
    if (this.mostMessages + cost > this.#facts.settings.maxMessages) return new Untested(OVER_BUDGET);
    this.mostMessages += cost;
    for (const part of added) admitted.add(part);
    const isStarved = closureOf(needs).some(
      ({ anyOf }) =>
        anyOf && !anyOf.toSorted((a, b) => costOf([a]) - costOf([b])).some((one) => !this.#admit(one, iface)),
    );
    return isStarved ? new Untested(OVER_BUDGET) : undefined;
  }
}

import type { Card } from '../card/card.ts';
import { isOfKind, type AgentInterface } from '../card/interfaces.ts';
import { OVER_BUDGET } from '../evidence/footprint.ts';
import { Skipped, Untested } from '../outcomes.ts';
import type { ProbeSettings, Version } from '../settings.ts';
import type { Check } from './check.ts';
import type { Facts, Needs } from './scenario.ts';

export interface PlannedCheck {
  check: Check;
  /** Absent for a check that runs once, and for any check when there is no interface to run it on. */
  face?: AgentInterface;
  version: Version;
  /** Why it will not run. */
  gap?: Skipped | Untested;
  /** Why it may end untested although it runs. */
  doubt?: Skipped | Untested;
}

/** Whether a check is to run, on the given interface if it runs on each. */
export type Selection = (check: Check, face?: AgentInterface) => boolean;

const gapOf = (needs: Needs, facts: Facts): Skipped | Untested | undefined => {
  const gaps = closureOf(needs).flatMap(({ when = [] }) => when.flatMap(({ gap }) => gap(facts) ?? []));
  return gaps.find((gap) => gap instanceof Skipped) ?? gaps[0];
};

/** A check or scenario, and all that it cannot do without. */
export const closureOf = (root: Needs): Needs[] => [...new Set([root, ...(root.needs ?? []).flatMap(closureOf)])];

/** Decides, from the card and the settings alone, which checks and scenarios run and how many messages they may send. */
export class Plan {
  readonly entries: PlannedCheck[];
  mostMessages = 0;
  readonly #facts: Facts;
  readonly #admitted = new Map<AgentInterface | undefined, Set<Needs>>();

  constructor(
    checks: Check[],
    selects: Selection,
    settings: ProbeSettings,
    card: Card | undefined,
    faces: AgentInterface[],
  ) {
    this.#facts = { settings, card };
    this.entries = checks.flatMap((check): PlannedCheck[] => {
      const once = { check, version: card?.form ?? '1.0' } as const;
      if (check.kinds.length === 0 || faces.length === 0) return selects(check) ? [once] : [];
      return faces
        .filter((face) => check.kinds.some((kind) => isOfKind(face, kind)) && selects(check, face))
        .map((face) => ({ check, face, version: face.version }));
    });

    const runnable = this.entries.filter(({ check, face }) => face ?? check.kinds.length === 0);
    for (const entry of runnable) {
      const { check, face, version } = entry;
      entry.gap = check[version] ? this.#admit(check, face) : new Skipped(`A2A ${version} has no such rule.`);
      const hopes = entry.gap ? [] : closureOf(check).flatMap(({ surerWith = [] }) => surerWith);
      entry.doubt = hopes.map(({ gap }) => gap({ ...this.#facts, face })).find(Boolean);
    }
    // What checks merely could use gets only what is left of the budget.
    for (const [face, admitted] of this.#admitted) {
      for (const { may = [] } of admitted) for (const wanted of may) this.#admit(wanted, face);
    }
  }

  admits(needs: Needs, face: AgentInterface | undefined): boolean {
    return this.#admitted.get(face)?.has(needs) ?? false;
  }

  /** Why a scenario may not be played, if it may not. */
  obstacleTo(needs: Needs, face: AgentInterface | undefined): Skipped | Untested | undefined {
    if (this.admits(needs, face)) return undefined;
    return gapOf(needs, { ...this.#facts, face }) ?? new Untested(OVER_BUDGET);
  }

  #admit(needs: Needs, face: AgentInterface | undefined): Skipped | Untested | undefined {
    const gap = gapOf(needs, { ...this.#facts, face });
    if (gap || face?.obstacle) return gap;
    const admitted = this.#admitted.get(face) ?? new Set<Needs>();
    this.#admitted.set(face, admitted);
    const added = closureOf(needs).filter((part) => !admitted.has(part));
    const cost = added.reduce((sum, { messages = 0 }) => sum + messages, 0);
    if (this.mostMessages + cost > this.#facts.settings.maxMessages) return new Untested(OVER_BUDGET);
    this.mostMessages += cost;
    for (const part of added) admitted.add(part);
    return undefined;
  }
}

import type { Agent } from '../agent/agent.ts';
import type { Handshake } from '../agent/handshake.ts';
import type { Card } from '../card/card.ts';
import type { Discovery } from '../card/discovery.ts';
import type { AgentInterface } from '../card/interfaces.ts';
import type { Connection } from '../connection.ts';
import { isGap, type Skipped, type Untested } from '../outcomes.ts';
import type { ProbeSettings } from '../settings.ts';
import type { Receiver } from '../webhooks.ts';

/** What is known before anything but the card has been asked for. */
export interface Facts {
  settings: ProbeSettings;
  card?: Card;
  face?: AgentInterface;
}

export interface Condition {
  /** Why something cannot run, or nothing if it can. */
  gap: (facts: Facts) => Skipped | Untested | undefined;
  otherwise: string;
}

/** What a check or a scenario depends on, from which a run is planned before it starts. */
export interface Needs {
  when?: Condition[];
  /** Without these it runs all the same, and comes about only if the agent happens to answer so. */
  surerWith?: Condition[];
  /** Scenarios that it cannot do without, and scenarios that it uses if it can. */
  needs?: Needs[];
  may?: Needs[];
  /** The most messages that it sends itself. */
  messages?: number;
}

/** Something that is brought about at most once per interface, and read by many checks. */
export interface Scenario<T, On = Stage> extends Needs {
  run(stage: On): Promise<T> | T;
  /** Asked before a violation counts: throws Untested if what was brought about no longer holds. */
  confirm?(value: T, stage: On): Promise<void>;
}

/** What the checks of the card and the catalog have to work with. */
export interface RunStage {
  settings: ProbeSettings;
  connection: Connection;
  discovery: () => Promise<Discovery>;
  play: <T>(scenario: Scenario<T, this>) => Promise<T>;
}

/** What the checks of one interface have to work with. */
export interface Stage extends RunStage {
  agent: Agent;
  card: Card;
  handshake: Handshake;
  receiver: () => Promise<Receiver>;
  /** The other interfaces that answered. */
  peers: () => Promise<Agent[]>;
  /** Whether a selected check uses the scenario. */
  wants: (scenario: Needs) => boolean;
}

export const scenario = <T, On = Stage>(definition: Scenario<T, On>): Scenario<T, On> => definition;

/** Gives nothing, rather than ending the check, where the scenario does not apply or did not come about. */
export const optional = <T>(wanted: Scenario<T>): Scenario<T | undefined> => ({
  may: [wanted],
  run: ({ play }) => unlessGap(play(wanted)),
  confirm: async (value, stage) => (value === undefined ? undefined : wanted.confirm?.(value, stage)),
});

export async function unlessGap<T>(pending: Promise<T>): Promise<T | undefined> {
  try {
    return await pending;
  } catch (error) {
    if (isGap(error)) return undefined;
    throw error;
  }
}

/** Waits, however they end, for the wanted ones among scenarios that need a task before it is moved on. */
export async function letFinish({ play, wants }: Stage, scenarios: Scenario<unknown>[]): Promise<void> {
  await Promise.allSettled(scenarios.filter(wants).map(play));
}

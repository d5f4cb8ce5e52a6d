import type { Scene } from '../acts/scene.ts';
import type { Card } from '../card/card.ts';
import type { Discovery } from '../client/discovery.ts';
import type { AgentInterface } from '../card/interfaces.ts';
import type { Connection } from '../client/connection.ts';
import type { Handshake } from '../client/handshake.ts';
import type { Exchange } from '../evidence/exchange.ts';
import { unlessGap, type Skipped, type Untested } from '../outcomes.ts';
import type { ProbeSettings } from '../settings.ts';
import type { Timeline } from '../timeline/timeline.ts';

/** What is known before anything but the card has been asked for. */
export interface Facts {
  settings: ProbeSettings;
  card?: Card;
  iface?: AgentInterface;
}

export interface Condition {
  /** Why something cannot run, or nothing if it can. */
  gap: (facts: Facts) => Skipped | Untested | undefined;
  otherwise: string;
  /** The variable that meets it. */
  variable?: string;
}

/** What a check or a story depends on, from which a run is planned before it starts. */
export interface Needs {
  when?: Condition[];
  /** Without these it runs all the same, and comes about only if the agent happens to answer so. */
  surerWith?: Condition[];
  /** Stories that it cannot do without, stories of which it needs at least one, and stories that it uses if it can. */
  needs?: Needs[];
  anyOf?: Needs[];
  may?: Needs[];
  /** The most messages that one play of it sends. */
  messages?: number;
}

/** What a story's timelines have to show, by which the rules for timelines find it. */
export type Trait =
  | 'blocking send'
  | 'non-blocking send'
  | "sender's stream"
  | 'subscriber'
  | 'webhook'
  | 'every view'
  | 'later turn'
  | 'cancel'
  | 'hang-up'
  | 'misuse'
  | 'intruders'
  | 'running'
  | 'waiting'
  | 'finished'
  | 'canceled';

/** A script that starts tasks of its own and does things to them. It is played once for each interface, or again if need be. */
export interface Story<T, On = Stage> extends Needs {
  shows?: Trait[];
  /** It gives timelines: those of certain stories, or of any that has the case, a generated one included. */
  timelines?: 'fixed' | 'any';
  run(stage: On): Promise<T> | T;
  /** Asked before a violation counts: throws Untested if what was brought about no longer holds. */
  confirm?(value: T, stage: On): Promise<void>;
}

/** A story that has ended, however: the timelines of all its tries, and its value or what it threw. */
export interface Performance<T = unknown> {
  timelines: Timeline[];
  ending: PromiseSettledResult<T>;
}

/** What the checks of the card and the catalog have to work with. */
export interface RunStage {
  settings: ProbeSettings;
  connection: Connection;
  discovery: () => Promise<Discovery>;
  play: <T>(story: Story<T, this>) => Promise<T>;
  /** The story's first performance, or the one of this number that repeats it. */
  perform: <T>(story: Story<T, this>, repeat?: number) => Promise<Performance<T>>;
}

/** What the stories and checks of one interface have to work with. */
export interface Stage extends RunStage, Scene {
  handshake: Handshake;
  /** The calls that the rules for all traffic judge. */
  traffic: Exchange[];
  /** In a repeat, longer than the first performance had its task at rest. Otherwise 0. */
  dwellMs: number;
}

export const storiesWithTasks: Story<unknown>[] = [];

export function story<T, On = Stage>(definition: Story<T, On>): Story<T, On> {
  if (definition.shows) storiesWithTasks.push(definition as Story<unknown>);
  return definition;
}

/** Gives nothing, rather than ending the check, where the story does not apply or did not come about. */
export const optional = <T>(wanted: Story<T>): Story<T | undefined> => ({
  may: [wanted],
  timelines: wanted.timelines,
  run: ({ play }) => unlessGap(play(wanted)),
  confirm: async (value, stage) => (value === undefined ? undefined : wanted.confirm?.(value, stage)),
});

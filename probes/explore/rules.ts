// Holds generated stories to the checks of a run, which are given their timelines in place of those of the fixed stories.
import type { Check } from '../checks/check.ts';
import { judge } from '../checks/judge.ts';
import type { PlannedCheck } from '../checks/plan.ts';
import { endingOf, type Ending } from '../checks/result.ts';
import { Timelines } from '../checks/timelines.ts';
import { severityOf } from '../client/expect.ts';
import type { Exchange } from '../evidence/exchange.ts';
import { Player } from '../stories/player.ts';
import type { Performance, Stage, Story } from '../stories/story.ts';
import type { Timeline } from '../timeline/timeline.ts';
import { storyOf } from './play.ts';
import type { Step } from './steps.ts';

/** Stands for the generated story in a check's `given`, and for fixed ones that are only compared with. Neither is planned. */
const GENERATED: Story<unknown, never> = { run: () => undefined };
const NONE: Story<unknown, never> = { run: () => undefined };

/** A pass outweighs a gap, and anything else a pass. */
export const weightOf = (ending: Ending): number => ('thrown' in ending ? severityOf(ending.thrown) : 1.5);

const isExplorable = ({ given = {}, phase }: Check): boolean =>
  phase === 'traffic' || Object.values(given).some(({ timelines }) => timelines === 'any');

/** The checks that can judge any story. What else they are given, such as a control, is played once as in a run. */
export const rulesAmong = (checks: Check[]): Check[] =>
  checks.filter(isExplorable).map((check) => {
    const given = Object.entries(check.given ?? {}).map(
      ([name, story]) => [name, story.timelines ? { any: GENERATED, fixed: NONE }[story.timelines] : story] as const,
    );
    return { ...check, given: Object.fromEntries(given), needs: given.map(([, story]) => story) };
  });

/** One generated story on one interface, with its repeats. */
export class Showing {
  readonly steps: Step[];
  readonly story: Story<void>;
  readonly #shared: Stage;
  readonly #own: Stage;
  readonly #controls: Timeline[];

  /** `controls` are the timelines of the fixed stories that were played, which say how the agent usually behaves. */
  constructor(steps: Step[], shared: Stage, controls: Timeline[]) {
    this.steps = steps;
    this.story = storyOf(steps);
    this.#shared = shared;
    this.#controls = controls;
    const { story } = this;
    const own: Story<void> = {
      ...story,
      run: ({ timelines, dwellMs }) => story.run({ ...shared, timelines, dwellMs }),
    };
    const { stage } = new Player(shared, () => undefined);
    this.#own = {
      ...shared,
      perform: ((_: unknown, repeat?: number) => stage.perform(own as Story<void, never>, repeat)) as Stage['perform'],
    };
  }

  perform(): Promise<Performance> {
    return this.#own.perform(this.story);
  }

  /** The calls that were about its tasks. */
  async exchanges(): Promise<Set<Exchange>> {
    const { timelines } = await this.perform();
    return new Set(timelines.flatMap(({ sightings }) => sightings.map(({ exchange }) => exchange)));
  }

  /**
   * `stage` is that of the check's interface, which differs from the story's own only for a rule for traffic. With
   * `isHasty`, what is only suspected counts at first sight.
   */
  async judge({ check }: PlannedCheck, stage = this.#shared, isHasty = false): Promise<Ending> {
    const performances = new Map([[this.story, await this.perform()]]);
    const options = { controls: this.#controls, isHasty };
    const play = (story: Story<unknown>): Promise<unknown> =>
      story === GENERATED || story === NONE
        ? Promise.resolve(new Timelines(this.#own, new Map(story === GENERATED ? performances : []), options))
        : stage.play(story);
    const own = check.phase === 'traffic' ? await this.exchanges() : undefined;
    const traffic = own ? stage.traffic.filter((exchange) => own.has(exchange)) : [];
    return endingOf(judge(check, { ...stage, play, traffic } as Stage));
  }
}

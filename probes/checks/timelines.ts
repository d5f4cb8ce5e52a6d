import '../stories/failing.ts';
import '../stories/optional-fields.ts';
import '../stories/waiting.ts';
import { outcomesOf, worstOf } from '../client/expect.ts';
import { isGap, messageOf, Outcome, Skipped, UnmetPremise, Untested, Violation } from '../outcomes.ts';
import { storiesWithTasks, type Performance, type Stage, type Story, type Trait } from '../stories/story.ts';
import type { Timeline } from '../timeline/timeline.ts';

/** A suspicion stands once it has come up in this many tries of its story, and in no try has not. */
const TRIES = 4;
/** Or in two tries each of this many stories. */
const MANY_STORIES = 3;

export interface TimelineRule<T> {
  /** What there is to judge on one timeline. */
  cases: (timeline: Timeline) => T[];
  /** Throws a gap for a case that shows nothing. */
  judge: (item: T, timeline: Timeline) => unknown;
  /** The cell of the table that a case lies in, where the call that shows it does not say. */
  cell?: (item: T) => string;
  /** What to say if no timeline has a case, and no story says why. */
  otherwise?: Skipped | Untested;
}

/** What a rule made of one timeline. */
interface Verdict {
  isJudged: boolean;
  outcomes: unknown[];
}

const isSuspicion = (outcome: unknown): outcome is Violation => outcome instanceof Violation && outcome.isSuspicion;

async function verdictsOf<T>({ timelines }: Performance, { cases, judge, cell }: TimelineRule<T>): Promise<Verdict[]> {
  return Promise.all(
    timelines.map(async (timeline) => {
      const items = cases(timeline);
      const outcomes = await outcomesOf(items, async (item) => {
        try {
          await judge(item, timeline);
        } catch (error) {
          if (error instanceof Violation) {
            error.case ??= cell?.(item);
            // A race that is lost by accident would turn a gate red at random. Explore runs it on purpose.
            error.isSuspicion ||= timeline.hasCrossed && !error.tolerated;
          }
          throw error;
        }
      });
      return { isJudged: outcomes.filter(isGap).length < items.length, outcomes };
    }),
  );
}

interface JudgingOptions {
  /** Timelines that are not judged, and show how the agent usually behaves. */
  controls?: Timeline[];
  /** A suspicion counts at first sight, as in the search for a shorter story for one that has been confirmed. */
  isHasty?: boolean;
}

/** The timelines of several stories, for a rule that holds on all of them. */
export class Timelines {
  readonly #stage: Stage;
  readonly #performances: Map<Story<unknown>, Performance>;

  readonly #options: JudgingOptions;

  constructor(stage: Stage, performances: Map<Story<unknown>, Performance>, options: JudgingOptions = {}) {
    this.#options = options;
    this.#stage = stage;
    this.#performances = performances;
  }

  get all(): Timeline[] {
    return [
      ...[...this.#performances.values()].flatMap(({ timelines }) => timelines),
      ...(this.#options.controls ?? []),
    ];
  }

  /** Judges every case, and passes if at least one showed something and none broke the rule. Gives a remark on what chance did, and on what was not seen. */
  async judge<T>(rule: TimelineRule<T>): Promise<string> {
    const byStory = await Promise.all(
      [...this.#performances].map(async ([story, performance]) => ({
        story,
        verdicts: await verdictsOf(performance, rule),
      })),
    );
    const suspected = byStory.filter(({ verdicts }) => verdicts.some(({ outcomes }) => outcomes.some(isSuspicion)));
    const tries = suspected.length >= MANY_STORIES ? 2 : TRIES;
    const confirmations = await Promise.all(
      suspected.map(({ story, verdicts }) => this.#confirm(story, verdicts, rule, tries)),
    );

    const verdicts = byStory.flatMap((one) => one.verdicts);
    const outcomes = [
      ...verdicts.flatMap((one) => one.outcomes).filter((one) => !isSuspicion(one)),
      ...confirmations.flatMap((one) => one.outcomes),
    ];
    const endings = [...this.#performances.values()].flatMap(({ ending }): unknown[] =>
      ending.status === 'rejected' ? [ending.reason] : [],
    );
    // A story that broke down has left cases out, so the rest cannot make the check pass.
    const bad = [...outcomes, ...endings].filter((one) => !isGap(one));
    if (bad.length > 0) throw worstOf(bad);
    const unconfirmed = confirmations.flatMap((one) => one.outcomes).find((one) => one instanceof Untested);
    if (unconfirmed) throw unconfirmed;
    if (verdicts.some(({ isJudged }) => isJudged)) {
      const missed = [...new Set(endings.filter((one) => one instanceof UnmetPremise).map(messageOf))];
      return [confirmations[0]?.remark, ...missed.map((reason) => `One story did not come about. ${reason}`)]
        .filter(Boolean)
        .join(' ');
    }
    const gaps = [
      ...outcomes,
      rule.otherwise instanceof Skipped && verdicts.length > 0 ? rule.otherwise : undefined,
      ...endings.filter((one) => one instanceof Untested),
      rule.otherwise,
    ];
    throw (
      gaps.find((one) => one instanceof Outcome) ??
      new Untested('No task of this run came to the case that this rule is about. More prompts may bring it out.')
    );
  }

  /** Plays a story again until it is clear whether what was suspected happens every time. */
  async #confirm<T>(
    story: Story<unknown>,
    first: Verdict[],
    rule: TimelineRule<T>,
    tries: number,
  ): Promise<{ outcomes: unknown[]; remark?: string }> {
    const isBroken = ({ outcomes }: Verdict): boolean => outcomes.some((one) => one instanceof Violation);
    const judged = first.filter(({ isJudged }) => isJudged);
    const suspicions = judged.findLast(isBroken)?.outcomes.filter(isSuspicion) ?? [];
    if (this.#options.isHasty) return { outcomes: suspicions };
    const missing = judged.every(isBroken) ? Math.max(0, tries - judged.length) : 0;
    if (!this.#stage.connection.footprint.reserve(missing * (story.messages ?? 0))) {
      return {
        outcomes: [
          new Untested(
            'It broke once, which may be chance, and the budget leaves no second try. Raise CONFORMANCE_MAX_MESSAGES.',
          ),
        ],
      };
    }
    const repeat = async (_: unknown, index: number): Promise<Verdict[]> => {
      const performance = await this.#stage.perform(story, index + 1);
      const verdicts = (await verdictsOf(performance, rule)).filter(({ isJudged }) => isJudged);
      // A story that ran to its end and did not even come to the case has not broken the rule.
      return verdicts.length === 0 && performance.ending.status === 'fulfilled'
        ? [{ isJudged: true, outcomes: [] }]
        : verdicts;
    };
    const all = [...judged, ...(await Promise.all(Array.from({ length: missing }, repeat))).flat()];
    const broken = all.filter(isBroken).length;
    const tally = `${broken} of ${all.length} tries`;
    if (all.length === 1) {
      return {
        outcomes: [
          new Untested(
            'It broke once, which may be chance, and its case did not come about again.',
            suspicions[0]?.exchanges,
          ),
        ],
      };
    }
    if (broken < Math.min(all.length, TRIES - 1))
      return { outcomes: [], remark: `It broke in ${tally}, which is taken for chance.` };
    const confirmed = ({ expected, actual, exchanges, case: name }: Violation): Violation =>
      Object.assign(new Violation(expected, `${actual}, in ${tally}`, exchanges, broken < all.length), {
        case: name,
        isSuspicion: true,
      });
    return { outcomes: suspicions.map(confirmed) };
  }
}

export const timelinesOf = (...stories: Story<unknown>[]): Story<Timelines> => ({
  anyOf: stories,
  timelines: 'fixed',
  run: async (stage) =>
    new Timelines(
      stage,
      new Map(await Promise.all(stories.map(async (one) => [one, await stage.perform(one)] as const))),
    ),
});

/** For a rule that holds on any timeline, although in a run only these stories have its case. */
export const generatedOr = (...stories: Story<unknown>[]): Story<Timelines> => ({
  ...timelinesOf(...stories),
  timelines: 'any',
  ...(stories.length === 0 && { anyOf: undefined }),
});

/** The timelines of every story that shows all of these, or of every story at all. */
export const timelinesWith = (...traits: Trait[]): Story<Timelines> =>
  generatedOr(...storiesWithTasks.filter(({ shows = [] }) => traits.every((trait) => shows.includes(trait))));

import { CLEARLY_WAITED_MS } from '../client/answer.ts';
import { UnmetPremise, type Skipped, type Untested } from '../outcomes.ts';
import { isWaiting } from '../protocol/types.ts';
import type { Rest } from '../timeline/records.ts';
import type { Timeline } from '../timeline/timeline.ts';
import { TransportError, TimedOut, Unavailable } from '../transport/failures.ts';
import type { Performance, RunStage, Stage, Story } from './story.ts';

const TRIES_AFTER_LOSS = 4;
const PAUSE_AFTER_LOSS_MS = 100;

/**
 * Runs something again, with new messages, when its premise did not come about or a message got no answer. It never
 * spends what the plan has set aside for others.
 */
export async function withRetries<T>({ connection }: RunStage, messages: number, run: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await run();
    } catch (error) {
      // A call that can be made again has been, until the dispatcher gave up.
      const wasLost = error instanceof TransportError && !(error instanceof TimedOut) && !error.wasRetried;
      const most = error instanceof UnmetPremise ? error.tries : wasLost ? TRIES_AFTER_LOSS : 1;
      if (tries >= most || !connection.footprint.reserve(messages)) throw error;
      const asked = error instanceof Unavailable ? error.waitMs : undefined;
      if ((asked ?? 0) > connection.settings.timeoutMs) throw error;
      if (wasLost) await connection.cardBreaker.within(asked ?? PAUSE_AFTER_LOSS_MS * 3 ** (tries - 1));
    }
  }
}

/** Plays each story at most once on a stage, however many checks read it, and again when one asks for a repeat. */
export class Player {
  /** The performances of each story: the first, and its repeats. */
  readonly performances = new Map<Story<unknown, never>, Promise<Performance>[]>();
  readonly stage: RunStage;
  readonly #obstacleTo: (story: Story<unknown, never>) => Skipped | Untested | undefined;

  constructor(
    base: Omit<RunStage, 'play' | 'perform'>,
    obstacleTo: (story: Story<unknown, never>) => Skipped | Untested | undefined,
  ) {
    this.#obstacleTo = obstacleTo;
    const perform = <T>(story: Story<T, RunStage>, repeat = 0): Promise<Performance<T>> => {
      const performances = this.performances.get(story) ?? [];
      this.performances.set(story, performances);
      return (performances[repeat] ??= this.#perform(story, repeat > 0 ? performances[0] : undefined)) as Promise<
        Performance<T>
      >;
    };
    const play = async <T>(story: Story<T, RunStage>): Promise<T> => {
      const { ending } = await perform(story);
      if (ending.status === 'rejected') throw ending.reason;
      return ending.value;
    };
    this.stage = { ...base, play, perform };
  }

  async #perform(story: Story<unknown, RunStage>, first?: Promise<Performance>): Promise<Performance> {
    const { stage } = this;
    const { graceMs } = stage.settings;
    const timelines: Timeline[] = [];
    const dwellMs = first ? Math.min(Math.max(2 * waitedMs(await first), CLEARLY_WAITED_MS), 2 * graceMs) : 0;
    const own: Pick<Stage, 'timelines' | 'dwellMs'> = { timelines, dwellMs };
    const playOnce = async (): Promise<unknown> => {
      for (const earlier of timelines) earlier.isAccident = true;
      try {
        return await story.run({ ...stage, ...own });
      } finally {
        for (const timeline of timelines) timeline.hangUpAll();
      }
    };
    const gap = this.#obstacleTo(story);
    if (gap) return { timelines, ending: { status: 'rejected', reason: gap } };
    const [ending] = await Promise.allSettled([withRetries(stage, story.messages ?? 0, playOnce)]);
    return { timelines, ending };
  }
}

/** The longest that a performance left its task waiting, until the next act that moved it or its own end. */
function waitedMs({ timelines }: Performance): number {
  const { rests = [], sightings = [] } = timelines.at(-1) ?? {};
  const endOf = ({ cause }: Rest): number =>
    sightings.find((one) => one.cause.at > cause.at)?.cause.at ?? sightings.at(-1)?.at ?? 0;
  return Math.max(
    0,
    ...rests.filter(({ state }) => isWaiting(state)).map((rest) => endOf(rest) - (rest.told?.at ?? Infinity)),
  );
}

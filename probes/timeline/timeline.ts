import type { CheckResult } from '../../reports/model.ts';
import type { Answer } from '../client/answer.ts';
import type { ReadLag } from '../client/read-lag.ts';
import { Watched } from '../client/watched.ts';
import type { Exchange } from '../evidence/exchange.ts';
import {
  isActive,
  isAtRest,
  isWaiting,
  type Task,
  type TaskPage,
  type TaskState,
  type TaskStatus,
} from '../protocol/types.ts';
import type { Cancellation, Cause, Hook, Listener, Phase, Rest, Sighting, Trial, Turn, Variation } from './records.ts';
import { elapsedBetween, isSameStatus } from './statuses.ts';

/** Word of a task's end may trail the answer to a cancellation by this much. */
const CROSSING_MS = 250;
const [FIRST_SHOWN, LAST_SHOWN] = [10, 30];

const timelines = new WeakMap<Exchange, Timeline>();

/** The timeline of the task that a call was about, if it was about one of a story's. */
export const timelineOf = (exchange: Exchange): Timeline | undefined => timelines.get(exchange);

/** All that was done to one task and seen of it: by whom, how and when. */
export class Timeline extends Watched {
  /** Empty if the first message started no task. */
  id = '';
  contextId?: string;
  /** The text of the present turn, and when the agent was first known to have the task. */
  prompt = '';
  issuedAt = Infinity;
  /** The last whole read since the present cause. */
  lastRead?: Answer<Task>;
  /** Acts are under way together, under one cause. */
  isRacing = false;
  /** Its story aims an act at the end of the work, or at another act. */
  isRaced = false;
  /** Its story did not get what it wanted of this task, and began anew. */
  isAccident = false;
  /** It showed no progress for this long, when the same prompt had finished in a blocking call. */
  stuck?: { ms: number; controlMs: number; read: Answer<Task> };
  /** When the agent took an act that it had to refuse. What becomes of the task after that is no further fault. */
  spoiledAt = Infinity;
  /** The first word of where the present cause has led. */
  outcome?: Sighting;
  readonly sightings: Sighting[] = [];
  readonly turns: Turn[] = [];
  readonly listeners: Listener[] = [];
  readonly hooks: Hook[] = [];
  readonly cancellations: Cancellation[] = [];
  /** The messages and cancellations that were refused in a race that another act won. */
  readonly losers = new Set<Answer>();
  readonly variations: Variation[] = [];
  readonly rests: Rest[] = [];
  readonly trials: Trial[] = [];
  /** Listings that were asked for while it ran, the last one perhaps by its state. */
  readonly runningListings: { status?: TaskState; answer: Answer<TaskPage> }[] = [];
  readonly #causes: Cause[] = [];
  readonly #readLag: ReadLag;

  constructor(readLag: ReadLag) {
    super();
    this.#readLag = readLag;
    this.begin({ at: 0 });
  }

  get cause(): Cause {
    return this.#causes.at(-1) as Cause;
  }

  /** The rest that the present cause has led to, once that has been awaited. */
  get rest(): Rest | undefined {
    return this.rests.findLast(({ cause }) => cause === this.cause);
  }

  get state(): TaskState {
    return this.rest?.state ?? this.outcome?.status?.state ?? 'TASK_STATE_WORKING';
  }

  get phase(): Phase {
    return this.phaseOf(this.state);
  }

  get isLaterTurn(): boolean {
    return this.#causes.slice(1).some(({ isCancel }) => !isCancel);
  }

  /** A cancellation met the end of the work, which its story did not aim at. Another try would not. */
  get hasCrossed(): boolean {
    const ends = this.sightings.filter(
      ({ status, isEcho }) => !isEcho && isAtRest(status?.state) && status?.state !== 'TASK_STATE_CANCELED',
    );
    const crosses = ({ answer: { value, exchange }, phase, cause }: Cancellation): boolean =>
      phase === 'working' &&
      value !== undefined &&
      ends.some((end) => end.cause === cause && end.at < (exchange.answeredAt ?? 0) + CROSSING_MS);
    return !this.isRaced && this.cancellations.some(crosses);
  }

  phaseOf(state: TaskState): Phase {
    if (state === 'TASK_STATE_CANCELED')
      return this.cause.isCancel ? 'canceled while waiting' : 'canceled while working';
    return isAtRest(state) ? (state.slice('TASK_STATE_'.length).replace('_', ' ').toLowerCase() as Phase) : 'working';
  }

  /** Gives the way to take it back, for an act that is then refused. */
  begin(cause: Cause): () => void {
    if (this.isRacing) return () => undefined;
    const { outcome } = this;
    this.#causes.push(cause);
    this.outcome = this.lastRead = undefined;
    return () => {
      // A call may end in an error after its work has begun.
      if (this.sightings.some((one) => one.cause === cause && isActive(one.status?.state) && !cause.isCancel)) return;
      this.#causes.pop();
      this.outcome = outcome;
    };
  }

  note(seen: Omit<Sighting, 'cause' | 'isEcho'>): void {
    const { cause } = this;
    const sighting = { ...seen, cause, isEcho: this.#isEcho(seen) };
    timelines.set(seen.exchange, this);
    this.sightings.push(sighting);
    if (isAtRest(seen.status?.state) && !sighting.isEcho) this.outcome ??= sighting;
    this.changed();
  }

  /** What one stream or call said of where a cause had led. */
  toldBy(exchange: Exchange, cause: Cause): Sighting | undefined {
    return this.sightings.find(
      (seen) => seen.exchange === exchange && seen.cause === cause && !seen.isEcho && isAtRest(seen.status?.state),
    );
  }

  /** Whether the task is known to have been still at work at that time: from a later read, or by the agent's own clock. */
  wasRunningAt(time: number): boolean {
    const cause = this.#causes.findLast(({ at }) => at <= time);
    const seen = this.sightings.filter(
      (one) => one.cause === cause && one.status && !one.isEcho && one.at < this.spoiledAt,
    );
    // A waiting task that goes back to work was not at work meanwhile.
    if (seen.some(({ status, at }) => isWaiting(status?.state) && at <= time)) return false;
    const lagMs = this.#readLag.ms;
    if (
      seen.some(
        ({ observer, status, askedAt }) => observer === 'GetTask' && isActive(status?.state) && askedAt - lagMs >= time,
      )
    )
      return true;
    const start = seen.find(({ observer }) => observer === 'non-blocking send' || observer === "sender's stream");
    const ends = seen.filter(({ status }) => isAtRest(status?.state));
    const end = ends.find(({ observer }) => observer !== 'GetTask' && observer !== 'CancelTask') ?? ends[0];
    // A faulty agent cancels a task that had finished, so a cancellation counts only where reads cannot tell.
    if (end?.status?.state === 'TASK_STATE_CANCELED' && lagMs === 0) return false;
    return Boolean(start && end && start.exchange.startedAt + elapsedBetween(start.status, end.status) >= time);
  }

  hangUpAll(): void {
    for (const { stream } of this.listeners) stream.hangUp();
  }

  toReport(runStartedAt: number): NonNullable<CheckResult['timeline']> {
    const all = this.sightings
      .toSorted((one, other) => one.at - other.at)
      .filter(
        (one, index, sorted) =>
          one.observer !== sorted[index - 1]?.observer || one.description !== sorted[index - 1]?.description,
      );
    return (
      all.length > FIRST_SHOWN + LAST_SHOWN ? [...all.slice(0, FIRST_SHOWN), ...all.slice(-LAST_SHOWN)] : all
    ).map(({ at, observer, description }) => ({ at_ms: Math.round(at - runStartedAt), observer, saw: description }));
  }

  #isEcho({ observer, status, exchange }: Pick<Sighting, 'observer' | 'exchange'> & { status?: TaskStatus }): boolean {
    if (!status || !isWaiting(status.state) || observer === 'blocking send') return false;
    const { cause, sightings } = this;
    const hasMovedOn = sightings.some(
      (one) => one.exchange === exchange && one.cause === cause && isActive(one.status?.state),
    );
    return (
      !hasMovedOn && sightings.some((one) => one.cause !== cause && one.status && isSameStatus(one.status, status))
    );
  }
}

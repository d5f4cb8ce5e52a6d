import { rowOf } from '../probes/acts/listing.ts';
import { isCrash, isNotFound, type Answer, type Evidence } from '../probes/client/answer.ts';
import { describeAnswer, ensure, expect, suspect } from '../probes/client/expect.ts';
import { asObject, isObject } from '../probes/json.ts';
import { Untested } from '../probes/outcomes.ts';
import type { ErrorName } from '../probes/protocol/errors.ts';
import type { Operation } from '../probes/protocol/operations.ts';
import {
  contextIdIn,
  isActive,
  isAtRest,
  isWaiting,
  taskIdIn,
  type StreamEvent,
  type TaskState,
} from '../probes/protocol/types.ts';
import type { Attempt, Listener, Phase, Rest, Sighting, Trial } from '../probes/timeline/records.ts';
import { mayFollow } from '../probes/timeline/statuses.ts';
import type { Timeline } from '../probes/timeline/timeline.ts';

// Ways to pick cases from a timeline, and what several rules ask of them.

export const groupOf = (phase: Phase): 'running' | 'waiting' | 'finished' =>
  phase === 'working' ? 'running' : phase.endsWith('required') ? 'waiting' : 'finished';

export const isCanceled = (phase: Phase): boolean => phase.startsWith('canceled');

export const cellOf = (observer: string, { phase, cause }: Rest): string =>
  `${observer}: ${phase}${cause.from && !cause.isCancel ? ', in a later turn' : ''}`;

/** The first rest that an act led to. */
export const restAfter = ({ rests }: Timeline, { exchange }: Evidence): Rest | undefined =>
  rests.find(({ stored }) => stored.exchange.startedAt >= exchange.startedAt);

export const restsOf = ({ rests }: Timeline): Rest[] => rests.filter(({ state }) => isAtRest(state));

/** The streams that brought events of the task. */
export const streamsOf = ({ id, listeners }: Timeline, area: Listener['area']): Listener[] =>
  listeners.filter((one) => id && one.area === area && one.stream.events.length > 0);

/** Each stream with each rest that it was owed word of. */
export const hearingsOf = (timeline: Timeline, area: Listener['area']): { rest: Rest; listener: Listener }[] =>
  restsOf(timeline).flatMap((rest) =>
    rest.listeners.filter((one) => one.area === area).map((listener) => ({ rest, listener })),
  );

/** It tells of what became of a waiting task after it was read. */
const isLaterNews = ({ at, status }: Sighting, { stored }: Rest): boolean =>
  at > stored.exchange.startedAt && Boolean(status && stored.value && mayFollow(stored.value.status, status));

/** The state on which two observers agree against GetTask, which is then the one at fault. */
export function outvoting({ id, sightings }: Timeline, rest: Rest): Sighting | undefined {
  const { cause, state, views } = rest;
  const others = sightings.filter(
    (one) =>
      one.cause === cause &&
      !one.isEcho &&
      isAtRest(one.status?.state) &&
      one.status?.state !== state &&
      one.observer !== 'GetTask' &&
      !isLaterNews(one, rest),
  );
  const listed = views?.listing?.value && rowOf(views.listing.value, id)?.status.state;
  return others.find(
    (one) =>
      listed === one.status?.state ||
      others.some(({ observer, status }) => observer !== one.observer && status?.state === one.status?.state),
  );
}

/** What an observer told of a rest is true of the stored task, or GetTask is the one that is wrong. */
export function isTrue(told: Sighting, rest: Rest, timeline: Timeline): boolean {
  const { status } = told;
  const stored = rest.stored.value?.status;
  return (
    status?.state === rest.state ||
    isLaterNews(told, rest) ||
    Boolean(status && stored && mayFollow(status, stored)) ||
    outvoting(timeline, rest)?.status?.state === status?.state
  );
}

/** A read that was asked for after that time still showed this state. */
export const wasStill = ({ sightings }: Timeline, state: TaskState, after = 0): boolean =>
  sightings.find(({ observer, askedAt }) => observer === 'GetTask' && askedAt >= after)?.status?.state === state;

/** The end of a task, which came after a read that missed it, showed in less time than it had been missing. That is no lag. */
export const showedSooner = (end: Evidence, missed: Evidence, missingMs: number): boolean =>
  (end.exchange.answeredAt ?? Infinity) - missed.exchange.startedAt < missingMs;

export interface Tried {
  trial: Trial;
  attempt: Attempt;
}

export const attemptsOf = (
  { trials }: Timeline,
  caller: Trial['caller'],
  isWanted: (tried: Tried) => unknown,
): Tried[] =>
  trials
    .filter((trial) => trial.caller === caller)
    .flatMap((trial) => trial.attempts.map((attempt) => ({ trial, attempt })))
    .filter(isWanted);

/** The owner's attempts at one operation on a task that had ended by itself. */
export const onEndedTasks =
  (operation: Operation) =>
  (timeline: Timeline): Tried[] =>
    attemptsOf(
      timeline,
      'owner',
      ({ trial: { phase }, attempt }) =>
        attempt.operation === operation && groupOf(phase) === 'finished' && !isCanceled(phase),
    );

/** The control for a refusal: the task was there, in that state, for as long as the attempts lasted. */
export function insistStood({ phase, state, endedAt, after }: Trial, timeline: Timeline): void {
  if (phase === 'working' ? timeline.wasRunningAt(endedAt) : after.value?.status.state === state) return;
  const needed = isNotFound(after)
    ? 'a task that the agent keeps'
    : phase === 'working'
      ? 'a task that runs for longer. See CONFORMANCE_PROMPT_WORKING'
      : 'a task that stays in its state';
  throw new Untested(`Needs ${needed}.`, [after.exchange]);
}

/** A refused act has left no trace. A change that it would have made may still have come by itself. */
export function ensureNoEffect({ trial: { state, after }, attempt }: Tried): void {
  const { messageId } = asObject(attempt.params.message);
  const isStored = after.value?.history?.some((message) => message.messageId === messageId);
  ensure(!isStored, 'a refusal that leaves no trace', "its message in the task's history", attempt, after);
  const now = after.value?.status.state;
  const isEffect =
    attempt.operation === 'CancelTask'
      ? now === 'TASK_STATE_CANCELED'
      : messageId !== undefined && (isWaiting(state) || (isAtRest(state) && isActive(now)));
  suspect(
    !now || now === state || !isEffect,
    'a refusal that leaves the task as it was',
    `a refusal, and then ${describeAnswer(after)}`,
    attempt,
    after,
  );
}

/** An act that lost a race may be refused with any error that says so, and must then have had no effect. */
export function ensureLostCleanly(loser: Answer & { messageId?: string }, { rest }: Timeline): void {
  suspect(
    loser.refusal?.names.length && !isCrash(loser),
    'the act that comes second to be taken, or refused as such',
    describeAnswer(loser),
    loser,
  );
  const isStored = rest?.stored.value?.history?.some(({ messageId }) => messageId === loser.messageId);
  if (rest)
    ensure(!isStored, 'a refusal that leaves no trace', "its message in the task's history", loser, rest.stored);
}

/** Whether a result or an event is about the timeline's task. An agent may make up a task for any unknown id. */
export function isAbout({ id, contextId, turns }: Timeline, { value }: Evidence & { value?: unknown }): boolean {
  if (!isObject(value)) return false;
  const event = ('status' in value ? { task: value } : value) as StreamEvent;
  const shown = contextIdIn(event);
  if (!shown || !contextId) return taskIdIn(event) === id;
  return (
    shown === contextId ||
    (event.task?.history ?? []).some(({ messageId }) => turns.some((turn) => turn.messageId === messageId))
  );
}

/** The owner's act on a task at rest is refused with this error, and changes nothing. */
export const refusedWith =
  (name: ErrorName) =>
  (tried: Tried, timeline: Timeline): void => {
    if (tried.attempt.refusal) ensureNoEffect(tried);
    if (tried.attempt.refusal) insistStood(tried.trial, timeline);
    expect(tried.attempt).toBeRefusedWith(name);
  };

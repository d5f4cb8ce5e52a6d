import { randomUUID } from 'node:crypto';
import { check, must, should } from '../probes/checks/check.ts';
import { generatedOr, timelinesOf, timelinesWith } from '../probes/checks/timelines.ts';
import { CLEARLY_WAITED_MS, isCrash, isNotFound, type Answer } from '../probes/client/answer.ts';
import type { TimedEvent } from '../probes/client/event-stream.ts';
import { describeAnswer, ensure, expect, prefer, suspect } from '../probes/client/expect.ts';
import { quote } from '../probes/json.ts';
import { Skipped, Untested } from '../probes/outcomes.ts';
import { describeEvent, isActive, isAtRest, type Part, type StreamEvent, type Task } from '../probes/protocol/types.ts';
import { declares, hasWorkingPrompt } from '../probes/stories/conditions.ts';
import { abandonedWork, backgroundWork, watchedWork } from '../probes/stories/running.ts';
import type { Cause, Listener } from '../probes/timeline/records.ts';
import type { Timeline } from '../probes/timeline/timeline.ts';
import { groupOf, onEndedTasks, refusedWith, restsOf, streamsOf, wasStill } from './cells.ts';
import { expectNotFound, MAY_SEE_A_TASK_ID, textOf, withoutQuery } from './shared.ts';

const when = [declares('streaming')];
const ONE_AT_A_TIME = 'The agent serves no further stream of a task that has one.';

const subscribersOf = ({ listeners }: Timeline): Listener[] => listeners.filter(({ area }) => area === 'subscribe');

/** The streams that were open, or had been hung up on, when this one was asked for. An agent need not notice a hang-up at once. */
const rivalsOf = (
  { stream: { events, endedAt = 0 }, exchange }: Listener,
  { listeners }: Timeline,
  countsHungUp: boolean,
): Listener[] =>
  listeners.filter(({ stream: other }) => {
    const hadBegun =
      (other.events[0]?.at ?? Infinity) <= (events[0]?.at ?? endedAt) + (countsHungUp ? CLEARLY_WAITED_MS : 0);
    return (
      other.exchange !== exchange &&
      hadBegun &&
      ((other.endedAt ?? Infinity) > (events[0]?.at ?? exchange.startedAt) || (countsHungUp && other.end === 'hung up'))
    );
  });

/** To serve several streams of one task is optional, so a refusal is lawful unless the agent serves as many elsewhere. */
function isOneTooMany(listener: Listener, timeline: Timeline, all: Timeline[]): boolean {
  const { opening } = listener.stream;
  const served = all.flatMap((other) => streamsOf(other, 'subscribe').map((one) => rivalsOf(one, other, false)));
  const rivals = rivalsOf(listener, timeline, true);
  // The limit may be on all streams, or on subscribers alone.
  const subscribers = (streams: Listener[]): number => streams.filter(({ area }) => area === 'subscribe').length;
  const isAsMany = (others: Listener[]): boolean =>
    others.length >= rivals.length && subscribers(others) >= subscribers(rivals);
  return (
    Boolean(opening.refusal?.names.length) &&
    !isNotFound(opening) &&
    !isCrash(opening) &&
    ![[], ...served].some(isAsMany)
  );
}

check(
  'subscribe.opens-with-task',
  {
    rule: 'A subscription to a running task opens with that Task, and the output that it has so far.',
    spec: must('3.1.6'),
    when,
    given: { tasks: timelinesWith('subscriber', 'running') },
  },
  ({ tasks, connection }) =>
    tasks.judge({
      cases: (timeline) =>
        subscribersOf(timeline).filter((one) => one.stream.events.length > 0 || !isResumption(one, timeline)),
      judge(listener, timeline) {
        if (isOneTooMany(listener, timeline, tasks.all)) throw new Skipped(ONE_AT_A_TIME);
        const task = openingTaskOf(listener, timeline);
        const isEcho = timeline.sightings.find(({ exchange }) => exchange === listener.exchange)?.isEcho;
        const isPremature =
          isAtRest(task.status.state) && !isEcho && timeline.wasRunningAt(listener.exchange.answeredAt ?? Infinity);
        suspect(!isPremature, 'the Task as it is, at work', describeEvent({ task }), listener);
        if (connection.readLag.ms > 0) return;
        const { before } = listener;
        if (before && isEcho)
          suspect(
            !isActive(before.value?.status.state),
            'the Task at work, as GetTask gave it just before',
            describeEvent({ task }),
            listener,
            before,
          );
        ensureOutputSoFar(listener, task);
      },
    }),
);

check(
  'subscribe.serves-waiting-task',
  {
    rule: 'A subscription to a task that waits for the client opens with the Task in that state.',
    spec: must('3.1.6'),
    when,
    given: { tasks: timelinesWith('subscriber', 'waiting') },
  },
  ({ tasks, connection }) =>
    tasks.judge({
      cases: (timeline) => subscribersOf(timeline).filter(({ phase }) => groupOf(phase) === 'waiting'),
      judge(listener, timeline) {
        const { opening } = listener.stream;
        const state = timeline.rests.find(({ cause }) => cause === listener.cause)?.state ?? '';
        const shown = opening.value?.task?.status.state;
        if (isOneTooMany(listener, timeline, tasks.all)) throw new Skipped(ONE_AT_A_TIME);
        if (shown !== state && !wasStill(timeline, state, listener.exchange.answeredAt ?? listener.stream.endedAt))
          throw new Untested('Needs a task that goes on waiting.');
        const task = expectTask(opening, timeline.id);
        // The opening Task is a read, which may lag where the others do.
        if (connection.readLag.ms > 0 && isActive(shown)) return;
        ensure(shown === state, 'the current state', describeAnswer(opening), opening);
        ensureOutputSoFar(listener, task);
      },
    }),
);

check(
  'subscribe.resumes-after-hang-up',
  {
    rule: 'A client that hung up can subscribe again.',
    spec: must('3.1.6'),
    legacy: must('7.9'),
    given: { tasks: timelinesOf(abandonedWork), others: timelinesOf(watchedWork, backgroundWork) },
  },
  ({ tasks, others, connection }) =>
    tasks.judge({
      cases: subscribersOf,
      judge(listener, timeline) {
        const { stream, before } = listener;
        if (isOneTooMany(listener, timeline, others.all) && timeline.wasRunningAt(stream.endedAt ?? Infinity))
          throw new Untested(`${ONE_AT_A_TIME} It may not have noticed the hang-up yet.`);
        if (stream.events.length === 0) openingTaskOf(listener, timeline);
        const isStale =
          stream.events[0]?.task?.status.state === 'TASK_STATE_SUBMITTED' &&
          before?.value?.status.state === 'TASK_STATE_WORKING';
        prefer(
          !isStale || connection.readLag.ms > 0,
          'the Task as GetTask gave it just before',
          describeAnswer(stream.opening),
          listener,
        );
      },
    }),
);

check(
  'subscribe.serves-all-subscribers-alike',
  {
    rule: "All streams of a task, the sender's too, get the same later events in the same order, also when another one hangs up.",
    spec: must('3.5.2'),
    when,
    given: { tasks: generatedOr(watchedWork, backgroundWork) },
  },
  ({ tasks, connection }) => {
    const isRefused = tasks.all.some((timeline) =>
      subscribersOf(timeline).some(
        (one) => isOneTooMany(one, timeline, tasks.all) && timeline.wasRunningAt(one.exchange.answeredAt ?? Infinity),
      ),
    );
    return tasks.judge({
      cases: (timeline) =>
        restsOf(timeline).flatMap(({ listeners, state, cause }) => {
          // A stream that was not told of the end has the fault of another check, and a failure may come as an error.
          const [first, ...later] = listeners.filter(
            ({ exchange }) => timeline.toldBy(exchange, cause) && state !== 'TASK_STATE_FAILED',
          );
          return first
            ? later
                .filter((second) => second.cause !== cause || !isAtRest(second.stream.events[0]?.task?.status.state))
                .map((second) => ({ first, second, cause }))
            : [];
        }),
      cell: () => 'subscriber',
      judge({ first, second, cause }, timeline) {
        const [ofFirst, ofSecond] = [updatesOf(first, cause, timeline), updatesOf(second, cause, timeline)];
        // The one who came later may have missed the earliest updates, but none that came well after it had joined.
        const joinedAt = (second.stream.events[0]?.at ?? 0) + 100 + connection.lagDuring(second.exchange);
        const lateOf = (events: TimedEvent[]): number => events.filter(({ at }) => at > joinedAt).length;
        const shared = Math.max(lateOf(ofFirst), lateOf(ofSecond), Math.min(ofFirst.length, ofSecond.length));
        const positions = Array.from({ length: shared }, (_, index) => index - shared);
        const differsAt = positions.findLast(
          (position) => essenceOf(ofFirst.at(position)) !== essenceOf(ofSecond.at(position)),
        );
        if (differsAt === undefined) return;
        const [one, other] = [ofFirst.at(differsAt), ofSecond.at(differsAt)].map((event) =>
          event ? describeEvent(event) : 'nothing',
        );
        suspect(
          false,
          'the same events on both streams',
          `${other ?? ''} on one where the other had ${one === other ? 'a different one' : (one ?? '')}`,
          second,
          first,
        );
      },
      otherwise: isRefused ? new Skipped(ONE_AT_A_TIME) : undefined,
    });
  },
);

check(
  'subscribe.refuses-finished-task',
  {
    rule: 'Subscribing to a task in a terminal state must be refused.',
    spec: must('3.1.6'),
    when,
    given: { tasks: timelinesWith('misuse', 'finished') },
  },
  ({ tasks }) => tasks.judge({ cases: onEndedTasks('SubscribeToTask'), judge: refusedWith('UnsupportedOperation') }),
);

check(
  'subscribe.refuses-unknown-task',
  {
    rule: 'Subscribing to a task that does not exist is refused.',
    spec: must('3.1.6'),
    legacy: should('8.2'),
    when,
    may: MAY_SEE_A_TASK_ID,
  },
  async (stage) => expectNotFound(stage, await stage.agent.attempt('SubscribeToTask', { id: randomUUID() })),
);

function isResumption(listener: Listener, { listeners: [first] }: Timeline): boolean {
  return (
    listener.before !== undefined &&
    first?.area === 'stream' &&
    (first.stream.endedAt ?? Infinity) < listener.exchange.startedAt
  );
}

/** A subscription that is refused because its task has just ended is no fault. */
function openingTaskOf({ stream, exchange }: Listener, timeline: Timeline): Task {
  const { opening } = stream;
  const isSilent = stream.end === 'hung up' && !stream.refusal;
  if (opening.refusal && !isSilent && !timeline.wasRunningAt(exchange.answeredAt ?? stream.endedAt ?? Infinity))
    throw new Untested(hasWorkingPrompt.otherwise);
  suspect(!opening.refusal, 'a stream of the running task', describeAnswer(opening), opening);
  return expectTask(opening, timeline.id);
}

function expectTask(opening: Answer<StreamEvent>, id: string): Task {
  const { task } = expect(opening).toSucceed();
  ensure(task, 'the Task first', describeAnswer(opening), opening);
  ensure(task.id === id, `the task ${quote(id)}`, quote(task.id), opening);
  return task;
}

/** The task may have added to an artifact since it was read, or replaced it, but a subscriber is not told less. */
function ensureOutputSoFar(listener: Listener, task: Task): void {
  const { before } = listener;
  for (const { artifactId, parts } of before?.value?.artifacts ?? []) {
    const shown = task.artifacts?.find((artifact) => artifact.artifactId === artifactId);
    ensure(shown, `the artifact ${quote(artifactId)} that GetTask showed before`, 'a Task without it', listener);
    const [read = '', told = read] = [textOf(parts), textOf(shown.parts)];
    ensure(told === read || !read.startsWith(told), `the text so far, ${quote(read)}`, quote(told), listener);
  }
}

/** Those of one turn. */
function updatesOf({ stream }: Listener, cause: Cause, { sightings }: Timeline): TimedEvent[] {
  const nextAt = sightings.find((one) => one.cause.at > cause.at)?.cause.at ?? Infinity;
  return stream.events.filter(({ task, at }) => !task && at >= cause.at && at < nextAt);
}

/** An update's own metadata may be about the one connection. */
function essenceOf({ statusUpdate, artifactUpdate }: StreamEvent = {}): string {
  const unsigned = (parts?: Part[]) => parts?.map((part) => ({ ...part, url: withoutQuery(part.url) }));
  const { artifact, append, lastChunk } = artifactUpdate ?? {};
  return JSON.stringify([
    statusUpdate?.status.state,
    unsigned(statusUpdate?.status.message?.parts),
    artifact && [{ ...artifact, parts: unsigned(artifact.parts) }, !append, !lastChunk],
  ]);
}

import { check, must, should } from '../probes/checks/check.ts';
import { timelinesWith } from '../probes/checks/timelines.ts';
import { CLEARLY_WAITED_MS, tookMs } from '../probes/client/answer.ts';
import type { TimedEvent } from '../probes/client/event-stream.ts';
import { blockedBy, describeAnswer, ensure, prefer, suspect } from '../probes/client/expect.ts';
import { quote } from '../probes/json.ts';
import { Skipped, Untested } from '../probes/outcomes.ts';
import {
  contextIdIn,
  describeEvent,
  isActive,
  isAtRest,
  isTerminal,
  isWaiting,
  statusIn,
  taskIdIn,
} from '../probes/protocol/types.ts';
import { declares, hasWorkingPrompt } from '../probes/stories/conditions.ts';
import type { Listener, Rest } from '../probes/timeline/records.ts';
import { elapsedBetween } from '../probes/timeline/statuses.ts';
import type { Timeline } from '../probes/timeline/timeline.ts';
import { cellOf, hearingsOf, isTrue, streamsOf } from './cells.ts';

const when = [declares('streaming')];

/** The same rules hold for both kinds of stream, each under its own section. */
const STREAM_KINDS = [
  { area: 'stream', observer: "sender's stream", section: '3.1.2', legacySection: '7.2' },
  { area: 'subscribe', observer: 'subscriber', section: '3.1.6', legacySection: '7.9' },
] as const;

for (const { area, observer, section, legacySection } of STREAM_KINDS) {
  const given = { tasks: timelinesWith(observer) };
  const cases = (timeline: Timeline): Listener[] => streamsOf(timeline, area);
  const cell = ({ rest }: { rest: Rest }): string => cellOf(observer, rest);
  const inAnyStream = (): string => observer;

  check(
    `${area}.reports-the-outcome`,
    {
      rule: 'A stream goes on until it has said that the task is finished or waits for the client.',
      spec: must(section),
      legacy: must(legacySection),
      when,
      given,
    },
    ({ tasks }) =>
      tasks.judge({
        cases: (timeline) => hearingsOf(timeline, area).filter((one) => !isIntoNextTurn(one)),
        cell,
        judge: ensureHeard,
      }),
  );

  check(
    `${area}.closes-when-task-finishes`,
    {
      rule: 'A stream closes once its task is in a terminal state.',
      spec: must(section),
      legacy: should('7.2.2'),
      when,
      given,
    },
    ({ tasks }) =>
      tasks.judge({
        cases: (timeline) =>
          hearingsOf(timeline, area).filter(
            ({ rest, listener }) => isTerminal(rest.state) && isTerminal(listener.stream.state),
          ),
        cell,
        judge({ listener }) {
          const { end, refusal, state } = listener.stream;
          suspect(end !== 'cut off', 'the stream to close', 'a connection that was dropped', listener);
          ensure(end === 'closed', 'the stream to close', 'one that was still open after the grace period', listener);
          ensure(
            !refusal || state === 'TASK_STATE_FAILED',
            'the stream to close',
            `${refusal?.description ?? ''} after its last event`,
            listener,
          );
        },
      }),
  );

  check(
    `${area}.sends-only-updates-after-task`,
    {
      rule: 'After the Task come only status and artifact updates, and perhaps one last Task.',
      spec: must(section),
      when,
      given,
    },
    ({ tasks }) =>
      tasks.judge({
        cases,
        cell: inAnyStream,
        judge(listener) {
          // A subscriber may be in time for the event that first announced the Task.
          const stray = listener.stream.events
            .slice(1)
            .find(
              (event, index, later) => event.message ?? (event.task && area === 'stream' && index < later.length - 1),
            );
          ensure(!stray, 'only updates after the first event', describeEvent(stray), listener);
        },
      }),
  );

  check(
    `${area}.events-name-their-task`,
    { rule: "Every event carries its task's id and context.", spec: must('4.2.1'), legacy: must('7.2.2'), when, given },
    ({ tasks }) =>
      tasks.judge({
        cases,
        cell: inAnyStream,
        judge(listener, { id, contextId }) {
          const { events } = listener.stream;
          // The first event of a stream that continues a task has checks of its own.
          const [first = {}] = events;
          const known = listener.continues ? [taskIdIn(first), contextIdIn(first)] : [id, contextId];
          for (const [index, idIn] of [taskIdIn, contextIdIn].entries()) {
            const ids = [...new Set([known[index], ...events.map(idIn)].filter(Boolean))];
            ensure(
              ids.length <= 1,
              `the ${index === 0 ? 'task' : 'context'} id ${quote(ids[0])} throughout`,
              quote(ids[1]),
              listener,
            );
          }
        },
      }),
  );

  check(
    `${area}.events-are-in-order`,
    {
      rule: 'Events come in the order in which they happened, and none after the task has finished.',
      spec: must('3.5.2'),
      legacy: should('6.1'),
      when,
      given,
    },
    ({ tasks }) => tasks.judge({ cases, cell: inAnyStream, judge: ensureInOrder }),
  );

  check(
    `${area}.marks-last-event`,
    {
      rule: 'The status update that ends a stream, and only that one, is marked final.',
      legacy: must('7.2.2'),
      when,
      given,
    },
    ({ tasks }) =>
      tasks.judge({
        cases: (timeline) => hearingsOf(timeline, area).filter(({ listener }) => listener.stream.events.length > 0),
        cell,
        judge({ listener }) {
          const { events, end } = listener.stream;
          ensure(
            !events.slice(0, -1).some(({ statusUpdate }) => statusUpdate?.final),
            'nothing after a final event',
            'more events',
            listener,
          );
          const last = events.at(-1)?.statusUpdate;
          const isUnmarked = last?.final === false && end === 'closed' && isAtRest(last.status.state);
          const expected = '"final": true on the last status update';
          ensure(!isUnmarked || isWaiting(last.status.state), expected, 'false', listener);
          // The task is not over, though its stream is.
          prefer(!isUnmarked, expected, 'false', listener);
        },
      }),
  );

  check(
    `${area}.sends-events-as-they-happen`,
    {
      rule:
        area === 'stream'
          ? 'An event is sent when it happens, not when the task ends.'
          : 'A subscriber gets the Task at once, and each update when it happens.',
      limits:
        "Calls send the `Accept-Encoding` of the official clients, so a proxy that buffers only to compress is seen. It needs work of a second or more. It cannot tell the proxy's buffer from the agent's own.",
      spec: must(section),
      legacy: area === 'stream' ? should('3.3.1') : undefined,
      when,
      given: { tasks: timelinesWith(observer, 'running'), others: timelinesWith(observer) },
    },
    ({ tasks, others, connection }) => {
      const silent = others.all.flatMap(({ turns }) => turns).find(({ mode, hungAt }) => mode === area && hungAt);
      if (silent) ensure(false, 'a first event', `${describeAnswer(silent)}. ${BUFFERING}`, silent);
      return tasks.judge({
        cases: (timeline) =>
          cases(timeline).filter(
            ({ stream }) => isActive(statusIn(stream.events[0] ?? {})?.state) && isAtRest(stream.state),
          ),
        cell: inAnyStream,
        judge: (listener) => ensureTimely(listener, CLEARLY_WAITED_MS + connection.lagDuring(listener.exchange)),
      });
    },
  );
}

check(
  'subscribe.follows-task-into-next-turn',
  {
    rule: 'A subscription that stays open while its task waits for input gets the next turn.',
    spec: must('3.1.6'),
    when,
    given: { tasks: timelinesWith('subscriber', 'waiting', 'later turn') },
  },
  ({ tasks }) => {
    const closes = tasks.all.some((timeline) =>
      streamsOf(timeline, 'subscribe').some(({ stream }) => stream.end === 'closed'),
    );
    return tasks.judge({
      cases: (timeline) => hearingsOf(timeline, 'subscribe').filter(isIntoNextTurn),
      judge: ensureHeard,
      otherwise: closes
        ? new Skipped('The agent closes a stream when its task waits for input.')
        : blockedBy('subscribe.serves-waiting-task'),
    });
  },
);

function isIntoNextTurn({ rest, listener }: { rest: Rest; listener: Listener }): boolean {
  return listener.cause !== rest.cause && !rest.cause.isCancel;
}

/** Each open stream hears of each state in which its task comes to rest. */
function ensureHeard({ rest, listener }: { rest: Rest; listener: Listener }, timeline: Timeline): void {
  const { stream } = listener;
  const expected = `an event that says that the task is ${rest.phase}`;
  const told = timeline.toldBy(listener.exchange, rest.cause);
  if (told)
    return ensure(
      isTrue(told, rest, timeline),
      `${expected}, as GetTask does`,
      told.description,
      listener,
      rest.stored,
    );
  // It came as the turn began, found the task still waiting, and may close for that.
  if (
    listener.area === 'subscribe' &&
    listener.cause === rest.cause &&
    rest.cause.from &&
    stream.end === 'closed' &&
    isWaiting(stream.state)
  )
    throw new Skipped('The agent closes a stream when its task waits for input.');
  const last = stream.events.at(-1);
  // An error is a way to say that the work has failed. An unreadable state and a stray Message have checks of their own.
  if (
    stream.state === rest.state ||
    stream.state === '' ||
    last?.message ||
    (stream.refusal && rest.state === 'TASK_STATE_FAILED')
  )
    return;
  const after = stream.refusal?.description ?? (last ? describeEvent(last) : 'no event');
  const actual =
    stream.end === 'hung up'
      ? `silence after ${after}`
      : `a stream that ${stream.end === 'closed' ? 'closed' : 'was cut off'} after ${after}`;
  // A subscriber may have come just as the task ended, and a connection may drop by chance.
  ensure(listener.area !== 'stream' || stream.end !== 'closed', expected, actual, listener, rest.stored);
  suspect(false, expected, actual, listener, rest.stored);
}

const BUFFERING = 'A proxy that buffers or compresses the stream is the likely cause';

/** By the agent's own clock, so that a slow start is not taken for a buffer. */
function ensureTimely(listener: Listener, slackMs: number): void {
  const { events } = listener.stream;
  const [opening, last] = [events[0], events.at(-1)] as [TimedEvent, TimedEvent];
  // The Task that opens a subscription or a later turn may have an old status.
  const first =
    events.find((event) => statusIn(event) && (!event.task || (listener.area === 'stream' && !listener.continues))) ??
    last;
  const heldMs = Math.round(elapsedBetween(statusIn(first), statusIn(last)) - (last.at - first.at));
  if (last.at - opening.at > 100)
    return prefer(!(heldMs >= slackMs), 'each update when it happens', `one ${heldMs} ms late. ${BUFFERING}`, listener);
  const waitedMs = listener.area === 'subscribe' ? tookMs(listener) : heldMs;
  suspect(
    !(waitedMs >= slackMs),
    'the first event while the task runs',
    `it ${waitedMs} ms late, with the last one. ${BUFFERING}`,
    listener,
  );
  throw new Untested(hasWorkingPrompt.otherwise);
}

function ensureInOrder(listener: Listener): void {
  const { events, state } = listener.stream;
  // The opening Task is a snapshot, which may be ahead of updates that were already on their way.
  const updates = events.filter(({ task }) => !task);
  const endAt = events.findIndex(({ statusUpdate }) => isTerminal(statusUpdate?.status.state));
  const late = endAt === -1 ? undefined : events.slice(endAt + 1).find((event) => statusIn(event)?.state !== state);
  ensure(!late, 'nothing new after the terminal state', describeEvent(late), listener);
  ensureTimeMoves(listener);
  const statuses = updates.flatMap((event) => statusIn(event) ?? []);
  statuses.forEach(({ state: next, timestamp = '' }, index) => {
    const before = statuses[index - 1];
    const goesBack = Date.parse(timestamp) < Date.parse(before?.timestamp ?? '');
    ensure(!goesBack, 'timestamps that do not go back', `${timestamp} after ${before?.timestamp ?? ''}`, listener);
    // The spec has no state machine, and an agent may queue a task again.
    prefer(
      !(next === 'TASK_STATE_SUBMITTED' && before?.state === 'TASK_STATE_WORKING'),
      'submitted before working',
      'the reverse',
      listener,
    );
  });
}

/** Whole seconds may well repeat, and so may the time of two statuses that came together. */
function ensureTimeMoves(listener: Listener): void {
  const { events } = listener.stream;
  const [first, last] = [events[0], events.at(-1)];
  const [began, ended] = [first && statusIn(first), last && statusIn(last)];
  const isFrozen =
    began?.state !== ended?.state && /\.\d*[1-9]/.test(began?.timestamp ?? '') && began?.timestamp === ended?.timestamp;
  const apartMs = Math.round((last?.at ?? 0) - (first?.at ?? 0));
  suspect(
    !isFrozen || apartMs < CLEARLY_WAITED_MS,
    'the time of each status',
    `${began?.timestamp ?? ''} on two that were ${apartMs} ms apart`,
    listener,
  );
}

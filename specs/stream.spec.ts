import { randomUUID } from 'node:crypto';
import { offer } from '../probes/acts/messages.ts';
import { HUNG_UP, observerOf } from '../probes/acts/task.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { generatedOr, timelinesOf, timelinesWith, type TimelineRule } from '../probes/checks/timelines.ts';
import { isNotFound } from '../probes/client/answer.ts';
import type { EventStream } from '../probes/client/event-stream.ts';
import { describeAnswer, each, ensure, expect, suspect } from '../probes/client/expect.ts';
import { unlessGap, Untested } from '../probes/outcomes.ts';
import { describeEvent, isTerminal, isWaiting } from '../probes/protocol/types.ts';
import { declares, hasWorkingPrompt, lacks } from '../probes/stories/conditions.ts';
import { acceptedMessage, directMessage } from '../probes/stories/plain.ts';
import { abandonedWork, backgroundWork, watchedWork } from '../probes/stories/running.ts';
import { optional } from '../probes/stories/story.ts';
import type { Listener, Sighting } from '../probes/timeline/records.ts';

check(
  'stream.opens-with-task-or-message',
  {
    rule: 'The first event of a stream is the Task or a Message.',
    spec: must('3.1.2'),
    when: [declares('streaming')],
    given: { tasks: timelinesWith("sender's stream") },
  },
  ({ tasks }) =>
    tasks.judge({
      cases: ({ turns }) =>
        turns.filter(({ mode, draft, value }) => mode === 'stream' && value && !draft.message?.taskId),
      cell: () => 'SendStreamingMessage',
      judge: (turn) =>
        ensure(turn.value?.task ?? turn.value?.message, 'a Task or a Message first', describeAnswer(turn), turn),
    }),
);

check(
  'stream.opens-with-task-when-continuing',
  {
    rule: 'A stream that goes on with a waiting task opens with the Task too.',
    spec: must('3.1.2'),
    when: [declares('streaming')],
    given: { tasks: timelinesWith("sender's stream", 'later turn') },
  },
  ({ tasks }) =>
    tasks.judge({
      cases: ({ turns }) => turns.filter(({ draft, value }) => value && draft.message?.taskId),
      judge: (turn) => ensure(turn.value?.task ?? turn.value?.message, 'a Task first', describeAnswer(turn), turn),
    }),
);

check(
  'stream.message-comes-alone',
  {
    rule: 'A stream that opens with a Message holds nothing else, and closes.',
    spec: must('3.1.2'),
    given: { direct: directMessage.stream },
  },
  ({ direct: turn }) => {
    expect(turn).toSucceed();
    const { events, end, refusal } = turn.stream as EventStream;
    ensure(
      events.length === 1 && !refusal,
      'one Message',
      `${refusal?.description ?? describeEvent(events[1])} after it`,
      turn,
    );
    ensure(end !== 'hung up', 'the stream to close after its Message', 'one that stayed open', turn);
  },
);

check(
  'stream.task-survives-hang-up',
  {
    rule: 'A task goes on when a client of its stream hangs up.',
    spec: must('3.5.2'),
    when: [declares('streaming')],
    given: {
      senders: generatedOr(abandonedWork),
      subscribers: timelinesOf(watchedWork),
      control: optional(backgroundWork),
    },
  },
  async ({ senders, subscribers, control, settings }) => {
    const rule: TimelineRule<Listener> = {
      cases: ({ listeners, sightings }) =>
        listeners.filter(({ exchange }) =>
          sightings.some((one) => one.exchange === exchange && one.description === HUNG_UP),
        ),
      cell: (listener) => `${observerOf(listener)} hangs up`,
      judge(listener, timeline) {
        const { stuck, sightings, rests, contextId } = timeline;
        const { cause, at } = sightings.find(
          (one) => one.exchange === listener.exchange && one.description === HUNG_UP,
        ) as Sighting;
        const rest = rests.find((one) => one.cause === cause);
        // An agent may end a task to make way for the next one of its context.
        const hasRival = senders.all.some((other) => other !== timeline && contextId && other.contextId === contextId);
        const isMeantToEnd =
          timeline.cancellations.some((one) => one.cause === cause) ||
          (rest?.turn && rest.turn.draft.prompt !== settings.promptWorking);
        if (hasRival) throw new Untested('Needs a task that is alone in its context.');
        if (rest && isWaiting(rest.state) && rest.stored.exchange.startedAt < at) {
          ensureStillWaiting(
            listener,
            sightings.filter((one) => one.cause === cause && one.askedAt > at),
          );
          return;
        }
        if (isMeantToEnd) throw new Untested(hasWorkingPrompt.otherwise);
        const read = stuck?.read ?? rest?.stored;
        const hasDied =
          stuck !== undefined || rest?.state === 'TASK_STATE_CANCELED' || rest?.state === 'TASK_STATE_FAILED';
        if (!read || (!hasDied && !timeline.wasRunningAt(listener.stream.endedAt ?? Infinity)))
          throw new Untested(hasWorkingPrompt.otherwise);
        // The same work, sent without a stream, shows how it ends when nobody hangs up.
        if (hasDied && (!control || control.state === rest?.state))
          throw new Untested('Needs work that ends well when nobody hangs up. See CONFORMANCE_PROMPT_WORKING.');
        suspect(
          !hasDied,
          'the task to run to its end',
          `${describeAnswer(read)} ${stuck ? `${stuck.ms} ms ` : ''}after the hang-up`,
          read,
          listener,
        );
      },
    };
    // It is mostly the sender's hang-up that ends a task, so the check does not pass without that case.
    const [remark] = await Promise.all([senders.judge(rule), unlessGap(subscribers.judge(rule))]);
    return remark;
  },
);

function ensureStillWaiting(listener: Listener, later: Sighting[]): void {
  const read = later.findLast(({ observer, status }) => observer === 'GetTask' && status);
  if (!read) throw new Untested('Needs a read of the task after the hang-up.');
  const hasDied = isTerminal(read.status?.state) && read.status?.state !== 'TASK_STATE_COMPLETED';
  suspect(!hasDied, 'the task to go on waiting', `${read.description} after the hang-up`, read, listener);
}

check(
  'stream.is-refused-when-undeclared',
  {
    rule: 'An agent that does not declare streaming refuses to stream.',
    spec: must('3.3.4'),
    legacy: should('7.2'),
    when: [lacks('streaming')],
    given: { control: acceptedMessage.send, tasks: optional(timelinesOf(backgroundWork)) },
    messages: 1,
  },
  (stage) => {
    // Best on a running task, since a finished one is refused with the same error anyway.
    const whileRunning = stage.tasks?.all.flatMap(({ trials }) => trials).flatMap(({ attempts }) => attempts) ?? [];
    const attempts = [
      () => offer(stage, 'stream', {}),
      () => stage.agent.attempt('SubscribeToTask', { id: randomUUID() }),
    ];
    return each([...attempts, ...whileRunning.map((attempt) => () => attempt)], async (attempt) => {
      const answer = await attempt();
      // With no task of ours to subscribe to, the agent may look for the task first.
      if (attempt !== attempts[1] || !isNotFound(answer)) expect(answer).toBeRefusedWith('UnsupportedOperation');
    });
  },
);

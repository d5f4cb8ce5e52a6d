import { randomUUID } from 'node:crypto';
import type { Answer } from '../probes/agent/answer.ts';
import type { EventStream } from '../probes/agent/event-stream.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { declares } from '../probes/checks/conditions.ts';
import { describeAnswer, ensure, expect } from '../probes/checks/expect.ts';
import { quote } from '../probes/json.ts';
import { Skipped } from '../probes/outcomes.ts';
import { describeEvent, isAtRest, type StreamEvent } from '../probes/protocol/types.ts';
import { abandonedTask } from '../probes/scenarios/conversation.ts';
import { finishedTask } from '../probes/scenarios/first-message.ts';
import { subscribers, subscription, tooQuick } from '../probes/scenarios/running-task.ts';
import { subscriptionWhileWaiting } from '../probes/scenarios/waiting-task.ts';

const when = [declares('streaming')];

check(
  'subscribe.opens-with-task',
  {
    rule: 'A subscription to a running task opens with that Task.',
    '1.0': must('3.1.6'),
    given: { subscribed: subscription },
  },
  ({ subscribed: { id, stream } }) => expectTask(stream.opening, id),
);

check(
  'subscribe.serves-waiting-task',
  {
    rule: 'A subscription to a task that waits for input opens with the Task in that state.',
    '1.0': must('3.1.6'),
    given: { subscribed: subscriptionWhileWaiting },
  },
  ({ subscribed: { id, opening } }) => {
    expectTask(opening, id);
    ensure(
      opening.value?.task?.status.state === 'TASK_STATE_INPUT_REQUIRED',
      'the current state',
      describeAnswer(opening),
      opening,
    );
  },
);

check(
  'subscribe.resumes-after-hang-up',
  {
    rule: 'A client that hung up can subscribe again and follow its task to the end.',
    '1.0': must('3.1.6'),
    '0.3': must('7.9'),
    given: { abandoned: abandonedTask },
  },
  ({ abandoned: { stream, wasRunningAfterRefusal } }) => {
    if (!stream || (stream.opening.refusal && !wasRunningAfterRefusal)) throw tooQuick();
    expect(stream.opening).toSucceed();
    ensure(
      isAtRest(stream.state),
      'events up to the end of the task',
      `none after ${describeEvent(stream.events.at(-1))}`,
      stream,
    );
  },
);

check(
  'subscribe.serves-all-subscribers-alike',
  {
    rule: 'All subscribers get the same later events in the same order, also when another one hangs up.',
    '1.0': must('3.5.2'),
    given: { both: subscribers },
  },
  ({ connection, both: { first, second, wasRunningAfterRefusal } }) => {
    if (second.opening.refusal)
      throw wasRunningAfterRefusal
        ? new Skipped('The agent serves one stream for a task at a time.')
        : tooQuick(second);
    const [ofFirst, ofSecond] = [updatesOf(first), updatesOf(second)];
    if (ofFirst.length + ofSecond.length === 0) throw tooQuick(second);
    // The one who came later may have missed the earliest updates, but none that came well after it had joined.
    const joinedAt = (second.events[0]?.at ?? 0) + 100 + connection.lagDuring(second.exchange);
    const isLate = ({ at }: { at: number }): boolean => at > joinedAt;
    const shared = Math.max(
      ofFirst.filter(isLate).length,
      ofSecond.filter(isLate).length,
      Math.min(ofFirst.length, ofSecond.length),
    );
    const positions = Array.from({ length: shared }, (_, index) => index - shared);
    const differsAt = positions.findLast(
      (position) => contentOf(ofFirst.at(position)) !== contentOf(ofSecond.at(position)),
    );
    if (differsAt === undefined) return;
    const [one, other] = [ofFirst.at(differsAt), ofSecond.at(differsAt)].map((event) =>
      event ? describeEvent(event) : 'nothing',
    );
    ensure(
      false,
      'the same events on both streams',
      `${other ?? ''} on one where the other had ${one ?? ''}`,
      second,
      first,
    );
  },
);

check(
  'subscribe.refuses-finished-task',
  {
    rule: 'Subscribing to a task in a terminal state must be refused.',
    '1.0': must('3.1.6'),
    when,
    given: { finished: finishedTask },
  },
  async ({ agent, finished: { id } }) => {
    expect(await agent.attempt('SubscribeToTask', { id })).toBeRefusedWith('UnsupportedOperation');
  },
);

check(
  'subscribe.refuses-unknown-task',
  { rule: 'Subscribing to a task that does not exist is refused.', '1.0': must('3.1.6'), '0.3': should('8.2'), when },
  async ({ agent }) => {
    expect(await agent.attempt('SubscribeToTask', { id: randomUUID() })).toBeRefusedWith('TaskNotFound');
  },
);

function expectTask(opening: Answer<StreamEvent>, id: string): void {
  const { task } = expect(opening).toSucceed();
  ensure(task, 'the Task first', describeAnswer(opening), opening);
  ensure(task.id === id, `the task ${quote(id)}`, quote(task.id), opening);
}

function updatesOf({ events }: EventStream): EventStream['events'] {
  return events.filter(({ task }) => !task);
}

function contentOf(event: StreamEvent | undefined): string {
  return JSON.stringify([
    event?.statusUpdate?.status.state,
    event?.statusUpdate?.status.message?.parts,
    event?.artifactUpdate,
  ]);
}

import { randomUUID } from 'node:crypto';
import type { Answer } from '../probes/agent/answer.ts';
import type { EventStream } from '../probes/agent/event-stream.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { declares } from '../probes/checks/conditions.ts';
import { blockedBy, describeAnswer, ensure, expect, prefer, relyOn } from '../probes/checks/expect.ts';
import { optional, unlessGap } from '../probes/checks/scenario.ts';
import { quote } from '../probes/json.ts';
import { Skipped, Untested } from '../probes/outcomes.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import {
  describeEvent,
  isActive,
  isAtRest,
  isTerminal,
  type Part,
  type StreamEvent,
  type Task,
} from '../probes/protocol/types.ts';
import { abandonedTask } from '../probes/scenarios/conversation.ts';
import { answeredTask, subscriberOnTheWay } from '../probes/scenarios/dialogue.ts';
import { finishedTask } from '../probes/scenarios/first-message.ts';
import { awaitClose } from '../probes/scenarios/following.ts';
import { lateSubscription, subscribers, subscription, tooQuick } from '../probes/scenarios/running-task.ts';
import { CLEARLY_WAITED_MS } from '../probes/scenarios/timing.ts';
import { subscriptionWhileWaiting, waitingTask } from '../probes/scenarios/waiting-task.ts';
import { expectNotFound, MAY_SEE_A_TASK_ID, textOf, withoutQuery } from './shared.ts';

const when = [declares('streaming')];
const ONE_AT_A_TIME = 'The agent serves one stream at a time, and may not have noticed the hang-up yet.';

check(
  'subscribe.opens-with-task',
  {
    rule: 'A subscription to a running task opens with that Task, and the output that it has so far.',
    '1.0': must('3.1.6'),
    given: { subscribed: subscription, late: optional(lateSubscription) },
  },
  ({ subscribed: { id, stream }, late }) => {
    expectTask(stream.opening, id);
    if (late?.opening.value?.task) ensureOutputSoFar(late.opening, late.before);
  },
);

check(
  'subscribe.serves-waiting-task',
  {
    rule: 'A subscription to a task that waits for input opens with the Task in that state.',
    '1.0': must('3.1.6'),
    given: { subscribed: subscriptionWhileWaiting, waiting: waitingTask.send },
  },
  ({ subscribed: { id, opening }, waiting }) => {
    expectTask(opening, id);
    ensure(
      opening.value?.task?.status.state === 'TASK_STATE_INPUT_REQUIRED',
      'the current state',
      describeAnswer(opening),
      opening,
    );
    ensureOutputSoFar(opening, waiting.stored);
  },
);

check(
  'subscribe.follows-task-into-next-turn',
  {
    rule: 'A subscription that stays open while its task waits for input gets the next turn, and closes at its end.',
    '1.0': must('3.1.6'),
    given: { subscriberOnTheWay, answered: answeredTask.send },
    may: [subscribers],
  },
  async ({ agent, play, answered: { turn, stored, subscriber: stream } }) => {
    try {
      if (!stream) throw blockedBy('subscribe.serves-waiting-task');
      if (stream.hasFailedToOpen) throw new Untested(ONE_AT_A_TIME, [stream.exchange]);
      const { task } = relyOn(turn, 'send.continues-waiting-task');
      if (isActive(task?.status.state)) throw blockedBy('send.blocks-by-default');
      if (!stored || !isTerminal(stored.value?.status.state)) {
        throw new Untested('Needs a waiting task that ends. Set CONFORMANCE_PROMPT to an answer that ends it.');
      }
      await awaitClose(agent, [stream]);
      stream.throwIfBroken();
      if (stream.end === 'closed' && stream.state === 'TASK_STATE_INPUT_REQUIRED') {
        throw new Skipped('The agent closes a stream when its task waits for input.');
      }
      if (isTerminal(stream.state) && stream.end === 'closed') return;
      // What the agent gets wrong for any subscriber is one failure, of the check for that.
      const usual = (await unlessGap(play(subscribers)))?.first;
      if (usual && !isAtRest(usual.state)) throw blockedBy('subscribe.reports-the-outcome');
      if (usual && isTerminal(usual.state) && usual.end !== 'closed')
        throw blockedBy('subscribe.closes-when-task-finishes');
      const last = describeEvent(stream.events.at(-1));
      ensure(isTerminal(stream.state), 'events up to the end of the task', `none after ${last}`, stream, turn, stored);
      ensure(false, 'the stream to close', `one that stayed open after ${last}`, stream, turn);
    } finally {
      stream?.hangUp();
    }
  },
);

check(
  'subscribe.resumes-after-hang-up',
  {
    rule: 'A client that hung up can subscribe again and follow its task to the end.',
    '1.0': must('3.1.6'),
    '0.3': must('7.9'),
    given: { abandoned: abandonedTask },
    may: [subscribers],
  },
  async ({ play, abandoned: { stream, afterHangUp, wasRunningAfterRefusal } }) => {
    if (!stream || (stream.hasFailedToOpen && !wasRunningAfterRefusal)) throw tooQuick();
    if (
      stream.hasFailedToOpen &&
      !mayBe(stream.refusal, 'TaskNotFound') &&
      (await unlessGap(play(subscribers)))?.second.hasFailedToOpen
    ) {
      throw new Untested(ONE_AT_A_TIME);
    }
    const first = expect(stream.opening).toSucceed();
    ensure(
      isAtRest(stream.state),
      'events up to the end of the task',
      `none after ${describeEvent(stream.events.at(-1))}`,
      stream,
    );
    const isStale =
      first.task?.status.state === 'TASK_STATE_SUBMITTED' && afterHangUp.value?.status.state === 'TASK_STATE_WORKING';
    prefer(!isStale, 'the Task as GetTask gave it just before', describeEvent(first), stream, afterHangUp);
  },
);

check(
  'subscribe.sends-events-as-they-happen',
  {
    rule: 'A subscriber gets the Task at once, and each update when it happens.',
    '1.0': must('3.1.6'),
    given: { watched: subscribers },
  },
  ({ connection, watched: { first: stream } }) => {
    const [opening, last] = [stream.events[0], stream.events.at(-1)];
    if (!opening || !last || !isActive(opening.task?.status.state) || !isAtRest(stream.state)) throw tooQuick(stream);
    const { exchange } = stream;
    const slack = CLEARLY_WAITED_MS + connection.lagDuring(exchange);
    const waitedMs = Math.round(opening.at - exchange.startedAt);
    ensure(
      waitedMs < slack || last.at - opening.at > 100,
      'the Task at once',
      `it after ${waitedMs} ms, with the last event. Is a proxy buffering?`,
      stream,
    );
    // By the agent's own clock two updates were far apart, and they arrived together.
    const timed = updatesOf(stream).flatMap(({ statusUpdate, at }) =>
      statusUpdate?.status.timestamp?.includes('.') ? [at - Date.parse(statusUpdate.status.timestamp)] : [],
    );
    const heldMs = Math.round((timed[0] ?? 0) - (timed.at(-1) ?? 0));
    prefer(heldMs < slack, 'each update when it happens', `one ${heldMs} ms late. Is a proxy buffering?`, stream);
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
    if (second.hasFailedToOpen)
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
      (position) => essenceOf(ofFirst.at(position)) !== essenceOf(ofSecond.at(position)),
    );
    if (differsAt === undefined) return;
    const [one, other] = [ofFirst.at(differsAt), ofSecond.at(differsAt)].map((event) =>
      event ? describeEvent(event) : 'nothing',
    );
    ensure(
      false,
      'the same events on both streams',
      `${other ?? ''} on one where the other had ${one === other ? 'a different one' : (one ?? '')}`,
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
  {
    rule: 'Subscribing to a task that does not exist is refused.',
    '1.0': must('3.1.6'),
    '0.3': should('8.2'),
    when,
    may: MAY_SEE_A_TASK_ID,
  },
  async (stage) => expectNotFound(stage, await stage.agent.attempt('SubscribeToTask', { id: randomUUID() })),
);

function expectTask(opening: Answer<StreamEvent>, id: string): void {
  const { task } = expect(opening).toSucceed();
  ensure(task, 'the Task first', describeAnswer(opening), opening);
  ensure(task.id === id, `the task ${quote(id)}`, quote(task.id), opening);
}

/** The task may have added to an artifact since it was read, or replaced it, but a subscriber is not told less. */
function ensureOutputSoFar(opening: Answer<StreamEvent>, before: Answer<Task>): void {
  for (const { artifactId, parts } of before.value?.artifacts ?? []) {
    const shown = opening.value?.task?.artifacts?.find((artifact) => artifact.artifactId === artifactId);
    ensure(shown, `the artifact ${quote(artifactId)} that GetTask showed before`, 'a Task without it', opening, before);
    const [read = '', told = read] = [textOf(parts), textOf(shown.parts)];
    ensure(told === read || !read.startsWith(told), `the text so far, ${quote(read)}`, quote(told), opening, before);
  }
}

function updatesOf({ events }: EventStream): EventStream['events'] {
  return events.filter(({ task }) => !task);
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

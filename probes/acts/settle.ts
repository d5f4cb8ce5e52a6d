import { isNotFound, type Answer } from '../client/answer.ts';
import type { Client } from '../client/client.ts';
import { blockedBy } from '../client/expect.ts';
import { isActive, isAtRest, isTerminal, statusIn, type Task } from '../protocol/types.ts';
import type { Hook, Listener, Rest } from '../timeline/records.ts';
import { mayFollow } from '../timeline/statuses.ts';
import { TimedOut } from '../transport/failures.ts';
import { send } from './messages.ts';
import type { OwnTask } from './task.ts';

const FIRST_POLL_MS = 25;
const FIRST_POLL_BESIDE_STREAM_MS = 500;
const LONGEST_POLL_MS = 2000;

/** Waits until the task is finished or waits for the client, and until every observer has had the time to learn of it. */
export async function settle(task: OwnTask): Promise<Rest> {
  const { timeline, scene } = task;
  const found = await awaitOutcome(task);
  const stored = found && timeline.outcome?.exchange === found.exchange ? found : await read(task);
  const { cause, outcome: told } = timeline;
  const kept = stored.value?.status.state;
  const state = isAtRest(kept) ? (kept ?? '') : (told?.status?.state ?? '');
  const turn = timeline.turns.findLast(({ exchange }) => exchange.startedAt >= cause.at);

  const isInPlace = ({ exchange }: Answer | Listener): boolean => {
    const { answeredAt = exchange.startedAt + 50 } = exchange;
    return answeredAt < cause.at || timeline.wasRunningAt(answeredAt);
  };
  const listeners = timeline.listeners.filter((listener) => {
    const { end, endedAt = Infinity, events, refusal } = listener.stream;
    // A message's own stream may stay open at a question, and need not go on into the next turn.
    if (listener.area === 'stream' && listener.cause !== cause) return false;
    return end !== 'hung up' && endedAt > cause.at && (events.length > 0 || (!refusal && isInPlace(listener)));
  });
  // In 0.3 a config inside a plain send is for updates after the answer, and there may be none.
  const isOwed = ({ inside, answer }: Hook): boolean =>
    inside ? inside === 'stream' || scene.agent.endpoint.dialect.definesWebhookBody : isInPlace(answer);
  const hooks = timeline.hooks.filter((hook) => !hook.answer.refusal && !hook.deletion && isOwed(hook));
  if (isAtRest(state))
    await Promise.all([
      ...listeners.map((one) => awaitListener(task, one)),
      ...hooks.map((one) => awaitHook(task, one)),
    ]);
  for (const { stream } of listeners) stream.throwIfBroken();

  const rest = { state, phase: timeline.phaseOf(state), cause, turn, told, stored, listeners, hooks };
  if (timeline.spoiledAt === Infinity) timeline.rests.push(rest);
  if (turn && told && state !== 'TASK_STATE_CANCELED')
    scene.workTimes.note(task.prompt, told.at - turn.exchange.startedAt);
  return rest;
}

/** GetTask, asked until it has caught up with what is known of a resting task, or the grace period is over. */
export async function read(task: OwnTask, agent: Client = task.agent): Promise<Answer<Task>> {
  const { timeline, scene } = task;
  const { outcome: told, cause } = timeline;
  const since = told?.at ?? task.issuedAt;
  const wasCurrent = timeline.rest?.stored.value?.status.state === timeline.state;
  let behindAt: number | undefined;
  const isCurrent = (answer: Answer<Task>): boolean => {
    const status = answer.value?.status;
    if (!status) return !isNotFound(answer);
    if (!told?.status || isTerminal(status.state) || mayFollow(told.status, status)) return true;
    return timeline.toldBy(answer.exchange, cause) !== undefined && !isTerminal(told.status.state);
  };
  const willDo = (answer: Answer<Task>): boolean => isCurrent(answer) || !(behindAt = answer.exchange.startedAt);
  const answer = await agent.poll(() => task.peek(agent), willDo, since + scene.settings.graceMs);
  if (behindAt !== undefined && isCurrent(answer)) {
    scene.connection.readLag.note(behindAt - since);
    scene.connection.readLag.isUneven ||= wasCurrent;
  }
  return answer;
}

/** Gives the last read, if any was needed. */
async function awaitOutcome(task: OwnTask): Promise<Answer<Task> | undefined> {
  const { timeline, scene } = task;
  const { agent, settings, workTimes } = scene;
  const startedAt = performance.now();
  const hasOutcome = timeline.until(() => timeline.outcome !== undefined);
  const isWatched = (): boolean => timeline.listeners.some(({ stream }) => !stream.end);
  let answer: Answer<Task> | undefined;
  for (let isFirst = true; !timeline.outcome; isFirst = false) {
    const pauseMs =
      (isWatched() ? FIRST_POLL_BESIDE_STREAM_MS : isFirst ? 0 : FIRST_POLL_MS) + (performance.now() - startedAt) / 4;
    if (await agent.endpoint.breaker.within(Math.min(pauseMs, LONGEST_POLL_MS), hasOutcome)) break;
    for (const { stream } of timeline.listeners) stream.throwIfBroken();
    answer = await task.peek(task.agent.with({ priority: 'story' }));
    if (timeline.toldBy(answer.exchange, timeline.cause)) break;

    const waitedMs = answer.exchange.startedAt - startedAt;
    const idleMs = answer.exchange.startedAt - Math.max(startedAt, lastProgressAt(task));
    // Nothing will tell of a task that is gone, or that waits again in the very words of before.
    const isSilent = !isActive(answer.value?.status.state) && (!isWatched() || timeline.cause.isCancel);
    if (
      isSilent &&
      waitedMs >
        Math.max(settings.graceMs, answer.value && !timeline.cause.isCancel ? 2 * workTimes.longestMs(task.prompt) : 0)
    )
      break;
    if (waitedMs > settings.timeoutMs) throw new TimedOut(settings.timeoutMs);
    const { prompt } = task;
    const isOverdue = await workTimes.isOverdue(prompt, idleMs, () => send(scene, 'send', { prompt }));
    if (!isOverdue || !isActive((answer = await task.peek()).value?.status.state)) continue;
    timeline.stuck = { ms: Math.round(idleMs), controlMs: Math.round(workTimes.longestMs(prompt)), read: answer };
    throw blockedBy('send.task-comes-to-rest', answer);
  }
  return answer;
}

/** When a stream last brought an event, or a read a new status. */
function lastProgressAt({ timeline }: OwnTask): number {
  const reads = timeline.sightings.filter(({ observer }) => observer === 'GetTask');
  const firstAlike = reads.find(({ status }) => JSON.stringify(status) === JSON.stringify(reads.at(-1)?.status));
  return Math.max(firstAlike?.at ?? 0, ...timeline.listeners.map(({ stream }) => stream.events.at(-1)?.at ?? 0));
}

/** A stream that is still open afterwards had the grace period to tell of the rest, and again to close at the end. */
async function awaitListener({ timeline, agent }: OwnTask, { stream, exchange }: Listener): Promise<void> {
  const { cause } = timeline;
  const hasTold = stream.until(
    () =>
      stream.end !== undefined ||
      (isAtRest(statusIn(stream.events.at(-1) ?? {})?.state) && timeline.toldBy(exchange, cause) !== undefined),
  );
  const chunks = (): number => stream.events.filter(({ artifactUpdate }) => artifactUpdate).length + exchange.progress;
  // A stream that still brings output is behind the stored task, and not silent.
  for (let before = -1; before !== chunks() && !timeline.toldBy(exchange, cause);) {
    before = chunks();
    if (await agent.withinGrace(hasTold)) break;
  }
  if (isTerminal(stream.state)) await agent.withinGrace(stream.until(() => stream.end !== undefined));
}

async function awaitHook({ timeline, agent }: OwnTask, { webhook }: Hook): Promise<void> {
  const { cause } = timeline;
  await agent.withinGrace(
    webhook.until(() =>
      webhook.deliveries
        .slice(-3)
        .some(({ exchange, event }) => isAtRest(statusIn(event)?.state) && timeline.toldBy(exchange, cause)),
    ),
  );
}

import { randomUUID } from 'node:crypto';
import { look, lookAfterWork, lookWhileRunning } from '../acts/look.ts';
import { findByMessage } from '../acts/messages.ts';
import { settle } from '../acts/settle.ts';
import { OwnTask } from '../acts/task.ts';
import { intrude, misuse } from '../acts/trials.ts';
import { unlessGap, Untested } from '../outcomes.ts';
import { isActive, type StreamEvent, type Task } from '../protocol/types.ts';
import type { Rest } from '../timeline/records.ts';
import type { Timeline } from '../timeline/timeline.ts';
import { appliesIf, declares, hasSecondUser, hasWorkingPrompt } from './conditions.ts';
import { examine, EXAMINING, intrudersOf, secondUser } from './examine.ts';
import { FEW_TRIES, insistRunningAt, tooQuick, unmet, whileWorking } from './premises.ts';
import { story, type Stage } from './story.ts';

const surerWith = [hasWorkingPrompt];

/** Slow work that is sent without blocking and left to finish, with two subscribers and four webhooks, one of them deleted again. */
export const backgroundWork = story({
  shows: ['running', 'non-blocking send', 'subscriber', 'webhook', 'every view'],
  surerWith,
  messages: 1,
  async run(stage) {
    const started = await whileWorking(stage, 'send', async (task) => {
      // An agent may allow only a few configs for a task, so the two that matter most come first.
      const addWebhooks = async (): Promise<void> => {
        await task.addWebhook();
        await task.deleteWebhook(await task.addWebhook());
        await Promise.all([task.addWebhook('Basic'), task.addWebhook('Digest')]);
      };
      const subscribing = stage.card.capabilities.streaming
        ? task.subscribe().then(() => task.subscribe())
        : misuse(task, [{ operation: 'SubscribeToTask', params: { id: task.id } }]);
      await Promise.all([subscribing, addWebhooks()]);
    });
    const { task, actedAt } = started;
    if (!task.timeline.outcome) await lookWhileRunning(task);
    const rest = await settle(task);
    insistRunningAt(started, actedAt);
    await look(task, rest);
    // It is the control for what becomes of the same work when something is done to it.
    if (rest.state === 'TASK_STATE_FAILED') throw unmet(task, 'promptWorking');
    // A model may have cut its work short before it was listed. A listing that lags would be late in every try.
    const isInTime = ({ status, answer }: Timeline['runningListings'][number]): boolean =>
      Boolean(status) && task.timeline.wasRunningAt(answer.exchange.answeredAt ?? Infinity);
    const wasListed = !task.agent.offers('ListTasks') || task.timeline.runningListings.some(isInTime);
    if (!wasListed && stage.settings.promptWorking && stage.timelines.length < FEW_TRIES)
      throw unmet(task, 'promptWorking');
    return rest;
  },
});

/** Slow work on a stream, with three subscribers, the first of whom hangs up, and a fourth who comes once there is output. */
export const watchedWork = story({
  shows: ['running', "sender's stream", 'subscriber'],
  when: [declares('streaming')],
  surerWith,
  messages: 1,
  async run(stage) {
    const started = await whileWorking(stage, 'stream', async (task) => {
      const leaver = await task.subscribe();
      await Promise.all([task.subscribe(), task.subscribe()]);
      task.hangUp(leaver);
    });
    const { task, turn, actedAt } = started;
    const { timeline } = task;
    const hasOutput = ({ artifactUpdate, task: snapshot }: StreamEvent = {}): boolean =>
      Boolean(artifactUpdate ?? snapshot?.artifacts?.length);
    const joinLate = async (): Promise<void> => {
      const { stream } = turn;
      if (timeline.outcome || !stream) return;
      await task.peek();
      await stream.until(() => stream.end !== undefined || stream.events.some(hasOutput));
      const before = stream.end ? undefined : await task.peek();
      if (isActive(before?.value?.status.state)) await task.subscribe(before);
    };
    const joining = joinLate().catch(() => undefined);
    await settle(task).finally(() => timeline.hangUpAll());
    await joining;
    insistRunningAt(started, actedAt);
  },
});

/** Slow work with a push config inside, whose only client hangs up after the first event, and then subscribes. */
export const abandonedWork = story({
  shows: ['running', 'hang-up', 'subscriber', 'webhook'],
  when: [declares('streaming')],
  surerWith,
  messages: 2,
  async run(stage) {
    let hungUpAt = Infinity;
    const started = await whileWorking(
      stage,
      'stream',
      async (task, { stream }) => {
        task.hangUp(stream);
        hungUpAt = performance.now();
        await task.subscribe(await task.peek());
        await task.peek();
      },
      { withWebhook: true },
    );
    const { state } = await settle(started.task);
    // A task that the hang-up has ended is what this story looks for.
    const hasDied = hungUpAt < Infinity && (state === 'TASK_STATE_CANCELED' || state === 'TASK_STATE_FAILED');
    // One that a model has ended by chance leaves the subscription untried, so that is not taken at once.
    if (!hasDied || stage.timelines.length < FEW_TRIES) insistRunningAt(started, started.actedAt);
  },
});

/** Settles a task that was asked to stop, and insists that it did. */
export async function insistCanceled(task: OwnTask): Promise<Rest> {
  const rest = await settle(task);
  if (rest.state === 'TASK_STATE_CANCELED') return rest;
  const { answer } = task.timeline.cancellations.at(-1) ?? {};
  const wasInTime =
    answer &&
    (answer.value?.status.state === 'TASK_STATE_CANCELED' ||
      task.timeline.wasRunningAt(answer.exchange.answeredAt ?? 0));
  if (!wasInTime) throw tooQuick(task);
  throw new Untested('Needs a canceled task. Set CONFORMANCE_PROMPT_WORKING to work that the agent can cancel.', [
    answer.exchange,
  ]);
}

/** The same work, left to finish, shows when a canceled task's would have ended. */
export async function awaitEndOfWork(stage: Stage, task: OwnTask): Promise<void> {
  await unlessGap(stage.play(backgroundWork));
  await lookAfterWork(task);
}

export async function cancelIfRunning(task: OwnTask): Promise<void> {
  await task.peek();
  if (!task.timeline.outcome) await task.cancel();
}

/** Slow work that is canceled before a subscriber and a webhook, examined, and read again when it would have ended. */
export const canceledWork = story({
  shows: [
    'running',
    'cancel',
    'canceled',
    'finished',
    'non-blocking send',
    'subscriber',
    'webhook',
    'every view',
    'misuse',
    'intruders',
  ],
  surerWith,
  may: [...EXAMINING.may, backgroundWork],
  messages: 1 + EXAMINING.messages,
  async run(stage) {
    const { task } = await whileWorking(stage, 'send', async (running) => {
      await Promise.all([running.subscribe(), running.addWebhook()]);
      await cancelIfRunning(running);
    });
    await examine(stage, task, await insistCanceled(task));
    await awaitEndOfWork(stage, task);
  },
});

/** Slow work on a stream. A stranger tries everything on it, and then its owner cancels it. */
export const canceledStream = story({
  shows: ['running', 'cancel', 'canceled', "sender's stream", 'intruders'],
  when: [declares('streaming')],
  surerWith,
  may: [backgroundWork],
  messages: 3,
  async run(stage) {
    const { task } = await whileWorking(stage, 'stream', async (running) => {
      // Where the work is too short for both, later tries are kept for the cancellation.
      await intrude(running, stage.card.requiresCredential && stage.timelines.length <= 2 ? ['anonymous'] : []);
      await cancelIfRunning(running);
    });
    await insistCanceled(task);
    await awaitEndOfWork(stage, task);
  },
});

/** Slow work in a blocking call, which is found in the listing and canceled while the call waits. */
export const canceledBlockingCall = story({
  shows: ['cancel', 'canceled', 'blocking send'],
  when: [appliesIf(({ iface }) => iface?.version === '1.0', 'A2A 0.3 has no listing to find a task in.')],
  surerWith,
  may: [backgroundWork],
  messages: 1,
  async run(stage) {
    const [task, messageId] = [new OwnTask(stage), randomUUID()];
    const agent = stage.agent.with({ priority: 'running' });
    const message = { prompt: stage.settings.promptWorking, messageId, options: { priority: 'running' as const } };
    let isAnswered = false;
    const search = async (): Promise<Task | undefined> =>
      stage.connection.footprint.messageIds.has(messageId)
        ? findByMessage(agent, messageId, 'TASK_STATE_WORKING')
        : undefined;
    const cancelOnceFound = async (): Promise<void> => {
      const found = await agent.poll(
        search,
        (row) => row !== undefined || isAnswered,
        performance.now() + stage.settings.timeoutMs,
      );
      if (!found || isAnswered) return;
      task.adopt(found.id, found.contextId);
      await task.cancel();
    };
    await stage.connection.limiter.burst(() =>
      Promise.all([task.send('send', message).finally(() => (isAnswered = true)), cancelOnceFound()]),
    );
    if (task.timeline.cancellations.length === 0 && !(await findByMessage(agent, messageId))) {
      throw new Untested('Needs a listing that shows a running task with its history.');
    }
    await insistCanceled(task);
    await awaitEndOfWork(stage, task);
  },
});

/** Slow work on which the second user tries everything. Where there is no stream to cancel, a stranger then does too. */
export const intrudedWork = story({
  shows: ['running', 'intruders'],
  when: hasSecondUser,
  surerWith,
  needs: [secondUser],
  messages: 7,
  async run(stage) {
    await stage.play(secondUser);
    const callers = stage.card.capabilities.streaming ? (['other'] as const) : await intrudersOf(stage);
    const started = await whileWorking(stage, 'send', async (task) => {
      await intrude(task, [...callers]);
      await task.cancel();
    });
    const { timeline } = started.task;
    await settle(started.task);
    if (timeline.spoiledAt === Infinity) insistRunningAt(started, timeline.trials[0]?.endedAt ?? Infinity);
  },
});

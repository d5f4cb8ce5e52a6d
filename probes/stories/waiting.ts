import { awaitConsistency } from '../acts/look.ts';
import { MODES, NON_BLOCKING, OPERATION_OF, perMode } from '../acts/messages.ts';
import { listConfigs, listsUrl } from '../acts/push-configs.ts';
import { settle } from '../acts/settle.ts';
import type { Message, OwnTask } from '../acts/task.ts';
import { messageAct, misuse, WRONG_CONTEXT, wrongContext } from '../acts/trials.ts';
import { isCrash, isRefusedWith } from '../client/answer.ts';
import { blockedBy } from '../client/expect.ts';
import { UnmetPremise } from '../outcomes.ts';
import { isTerminal, type TaskStatus } from '../protocol/types.ts';
import type { Mode, Turn } from '../timeline/records.ts';
import type { Timeline } from '../timeline/timeline.ts';
import { declares, hasAuthPrompt, hasInputPrompt, hasWorkingPrompt, offers } from './conditions.ts';
import { examine, EXAMINING } from './examine.ts';
import { settledOf } from './plain.ts';
import { dwell, neverAnswered, reach, start, startWaiting, unmet } from './premises.ts';
import { awaitEndOfWork, backgroundWork, cancelIfRunning, insistCanceled } from './running.ts';
import { story } from './story.ts';

export const NO_CONTENT = 'with no content';

/** Answers the task's question, by its id alone, and insists that the agent takes the answer. */
export async function answer(task: OwnTask, mode: Mode, message: Message): Promise<Turn> {
  const withContext = { ...message, message: { ...message.message, contextId: task.timeline.contextId } };
  let turn = await task.send(mode, message);
  // What it calls invalid may be the missing contextId, or slow work as an answer.
  for (const other of [withContext, ...(message.prompt ? [{ ...withContext, prompt: undefined }] : [])]) {
    if (isRefusedWith(turn, 'InvalidParams') && task.scene.connection.footprint.reserve(1))
      turn = await task.send(mode, other);
  }
  if (!turn.refusal) return turn;
  // What the task has become says whether it could have taken the answer.
  await task.peek();
  const gap = turn.hungAt ? neverAnswered(turn) : blockedBy(`${mode}.continues-waiting-task`, turn);
  throw isCrash(turn) ? new UnmetPremise(gap.message, gap.exchanges) : gap;
}

export const SAME_QUESTION =
  'The agent meets the answer with the same question again, so it cannot be seen to go on. Set CONFORMANCE_PROMPT to an answer that it takes.';

export function asksTheSameAgain({ sightings, rest, isLaterTurn }: Timeline): boolean {
  const wordsOf = (status?: TaskStatus): string => JSON.stringify(status?.message?.parts);
  const first = sightings.find(({ status }) => status?.state === 'TASK_STATE_INPUT_REQUIRED');
  return (
    isLaterTurn && rest?.state === 'TASK_STATE_INPUT_REQUIRED' && wordsOf(rest.told?.status) === wordsOf(first?.status)
  );
}

/** Waits for the first word of a question, and no longer. */
async function awaitQuestion(task: OwnTask, turn: Turn): Promise<void> {
  const { timeline } = task;
  const { stream } = turn;
  if (stream)
    await task.agent.endpoint.breaker.within(
      task.scene.settings.graceMs,
      stream.until(() => Boolean(timeline.outcome ?? stream.end)),
    );
  if (timeline.state !== 'TASK_STATE_INPUT_REQUIRED')
    await reach(task, 'promptInputRequired', 'TASK_STATE_INPUT_REQUIRED');
}

/** A question in a blocking call. A subscriber and a webhook come, it is answered with slow work, and the task is examined at its end. */
export const dialogue = story({
  shows: [
    'waiting',
    'later turn',
    'finished',
    'blocking send',
    'subscriber',
    'webhook',
    'every view',
    'misuse',
    'intruders',
  ],
  when: [hasInputPrompt],
  may: EXAMINING.may,
  messages: 3 + EXAMINING.messages,
  async run(stage) {
    const { task, turn: question, rest: waiting } = await startWaiting(stage, 'send');
    await Promise.all([task.subscribe(waiting.stored), task.addWebhook()]);
    await dwell(stage, task);
    const turn = await answer(task, 'send', {
      prompt: stage.settings.promptWorking,
      configuration: { historyLength: 1 },
      withWebhook: true,
    });
    const rest = await settle(task);
    await examine(stage, task, rest);
    await awaitConsistency(task, rest);
    return { question, ...settledOf(task, turn, rest) };
  },
});

/** A question on a stream, answered on another at once, as a client that has the answer ready does. */
export const streamedDialogue = story({
  shows: ['later turn', "sender's stream", 'webhook'],
  when: [declares('streaming'), hasInputPrompt],
  messages: 3,
  async run(stage) {
    // On a stream, `returnImmediately` makes no difference.
    const { task, turn } = await start(
      stage,
      'stream',
      'promptInputRequired',
      stage.agent.endpoint.iface.version === '1.0' ? NON_BLOCKING : {},
    );
    await awaitQuestion(task, turn);
    task.hangUp(turn.stream);
    await answer(task, 'stream', { withWebhook: true });
    await settle(task);
    if (asksTheSameAgain(task.timeline)) throw Object.assign(new UnmetPremise(SAME_QUESTION), { tries: 2 });
  },
});

/** A question that is answered at once, without blocking, with slow work. That is canceled before a subscriber. */
export const hastyDialogue = story({
  shows: ['later turn', 'running', 'cancel', 'canceled', 'non-blocking send', 'subscriber'],
  when: [hasInputPrompt],
  surerWith: [hasWorkingPrompt],
  may: [backgroundWork],
  messages: 2,
  async run(stage) {
    const { task, turn } = await start(stage, 'send', 'promptInputRequired');
    await awaitQuestion(task, turn);
    await answer(task, 'send', { ...NON_BLOCKING, prompt: stage.settings.promptWorking });
    if (!task.timeline.outcome) await task.subscribe().then(() => cancelIfRunning(task));
    await insistCanceled(task);
    await awaitEndOfWork(stage, task);
  },
});

/** A waiting task is examined, and then sent messages that it must refuse. If it takes one, another task stands in. */
export const pesteredTask = story({
  shows: ['waiting', 'blocking send', 'subscriber', 'every view', 'misuse', 'intruders'],
  when: [hasInputPrompt],
  may: EXAMINING.may,
  messages: 7 + EXAMINING.messages,
  async run(stage) {
    const first = await startWaiting(stage, 'send');
    await examine(stage, first.task, first.rest);
    const { timeline } = first.task;
    let task =
      timeline.trials.every(({ after, state }) => after.value?.status.state === state) &&
      timeline.spoiledAt === Infinity
        ? first.task
        : undefined;
    const modes = MODES.filter((mode) => stage.agent.offers(OPERATION_OF[mode]));
    for (const mode of modes) {
      if (!task) await dwell(stage, (task = (await startWaiting(stage, 'send')).task));
      if (!(await misuse(task, [messageAct(stage, mode, task.id, WRONG_CONTEXT, wrongContext())]))) task = undefined;
    }
    const empty = { message: { parts: [{}] } };
    if (task)
      await misuse(
        task,
        modes.map((mode) => messageAct(stage, mode, task.id, NO_CONTENT, empty)),
      );
  },
});

/** A question with a push config inside, on a stream if there are any. The task is canceled before a subscriber, and examined. */
export const canceledWait = story({
  shows: [
    'waiting',
    'cancel',
    'canceled',
    'finished',
    "sender's stream",
    'subscriber',
    'webhook',
    'every view',
    'misuse',
    'intruders',
  ],
  when: [hasInputPrompt],
  may: EXAMINING.may,
  messages: 2 + EXAMINING.messages,
  async run(stage) {
    const { task, rest } = await startWaiting(stage, stage.card.capabilities.streaming ? 'stream' : 'send', {
      withWebhook: true,
    });
    const [inside] = rest.hooks;
    const configs =
      inside &&
      (await task.agent.poll(
        () => listConfigs(task.agent, task.id),
        (listed) => !listed.value || listsUrl(listed, inside.sent.url),
      ));
    await task.subscribe(rest.stored);
    await dwell(stage, task);
    const { value } = await task.cancel();
    const end = value && (await settle(task));
    if (end && isTerminal(end.state)) await examine(stage, task, end);
    return { inside, configs };
  },
});

/** A task that asks for authorization. In a blocking call it is examined, and either way it is then canceled. */
export const authorization = perMode((mode) =>
  story({
    shows: [
      'waiting',
      'cancel',
      'canceled',
      'webhook',
      ...(mode === 'send'
        ? (['blocking send', 'subscriber', 'every view', 'intruders'] as const)
        : (["sender's stream"] as const)),
    ],
    when: [...offers(mode), hasAuthPrompt],
    may: EXAMINING.may,
    messages: 2 + (mode === 'send' ? EXAMINING.messages : 0),
    async run(stage) {
      const { task } = await start(stage, mode, 'promptAuthRequired', { withWebhook: true });
      const rest = await settle(task);
      if (rest.told?.status?.state !== 'TASK_STATE_AUTH_REQUIRED') throw unmet(task, 'promptAuthRequired');
      // It may go on by itself, once it has its credential from elsewhere.
      if (rest.stored.value?.status.state !== 'TASK_STATE_AUTH_REQUIRED') return rest;
      if (mode === 'send') await examine(stage, task, rest);
      if (task.timeline.spoiledAt < Infinity) return rest;
      await dwell(stage, task);
      if ((await task.cancel()).value) await settle(task);
      return rest;
    },
  }),
);

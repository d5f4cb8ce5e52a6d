import { randomUUID } from 'node:crypto';
import type { EventStream } from '../agent/event-stream.ts';
import { letFinish, scenario, unlessGap, type Stage } from '../checks/scenario.ts';
import { Untested } from '../outcomes.ts';
import { mayBe } from '../protocol/errors.ts';
import { isAtRest, isTerminal } from '../protocol/types.ts';
import { readBack } from './following.ts';
import { hasIntruderMoved, intrusionOn } from './intrusion.ts';
import { configsWhileWaiting } from './push-lifecycle.ts';
import { offer, perWay, SEND, sendWithExtras, type Turn } from './sending.ts';
import { followTurn } from './streams.ts';
import {
  listingWhileWaiting,
  notifiedOfQuestion,
  startWaiting,
  subscriptionWhileWaiting,
  waitingTask,
} from './waiting-task.ts';
import { inlineConfig, registerIfWanted } from './push-configs.ts';

/** The waiting task once all else that needs it to wait is over, or a new one if a second user could move it on. */
const taskToAnswer = perWay((way) =>
  scenario({
    needs: [waitingTask[way.area]],
    messages: way === SEND ? 1 : 0,
    async run(stage) {
      const waiting = await stage.play(waitingTask[way.area]);
      if (way !== SEND) {
        await letFinish(stage, [notifiedOfQuestion]);
        return waiting;
      }
      await letFinish(stage, [subscriptionWhileWaiting, listingWhileWaiting, configsWhileWaiting]);
      return (await hasIntruderMoved(stage, intrusionOn.waiting)) ? startWaiting(stage, way) : waiting;
    },
  }),
);

export const mismatchedContext = perWay((way) =>
  scenario({
    needs: [taskToAnswer[way.area]],
    messages: 2,
    async run(stage) {
      const waiting = await stage.play(taskToAnswer[way.area]);
      const options = { label: "to a waiting task, with a contextId that is not the task's", urgent: true };
      const read = () => stage.agent.with({ urgent: true }).getTask({ id: waiting.id });
      const before = await read();
      const turn = await offer(stage, way, { message: { taskId: waiting.id, contextId: randomUUID() }, options });
      const after = await read();
      const [was, is] = [before.value?.status.state, after.value?.status.state];
      const hasMoved = was === 'TASK_STATE_INPUT_REQUIRED' && is !== undefined && is !== was;
      // A faulty agent takes this for the answer, and the real answer then needs a task of its own.
      const stillWaiting = () => (turn.refusal && !hasMoved ? waiting : startWaiting(stage, way));
      return { turn, waiting, after, hasMoved, stillWaiting };
    },
  }),
);

/** Stands for the wish to have a subscriber on the waiting task when it is answered. */
export const subscriberOnTheWay = scenario({ needs: [subscriptionWhileWaiting], run: () => undefined });

async function subscribeIfWanted({ wants, play, agent }: Stage, id: string): Promise<EventStream | undefined> {
  const earlier = wants(subscriberOnTheWay) ? await unlessGap(play(subscriptionWhileWaiting)) : undefined;
  return earlier?.opening.value && agent.with({ urgent: true }).open('SubscribeToTask', { id });
}

/** An agent need not wait for ever, and must refuse the answer once it has given up. */
async function stopIfExpired({ agent }: Stage, id: string, turn: Turn): Promise<void> {
  if (!mayBe(turn.refusal, 'UnsupportedOperation')) return;
  const { value: task, exchange } = await agent.getTask({ id });
  const hasGivenUp = isTerminal(task?.status.state) && task?.status.state !== 'TASK_STATE_COMPLETED';
  if (hasGivenUp && !task?.history?.some(({ messageId }) => messageId === turn.messageId))
    throw new Untested('The agent gave up its waiting task before the answer came.', [turn.exchange, exchange]);
}

/** The waiting task, answered by its id alone. */
export const answeredTask = perWay((way) =>
  scenario({
    needs: [taskToAnswer[way.area]],
    messages: 2,
    async run(stage) {
      const { agent, play, wants } = stage;
      const mismatch = mismatchedContext[way.area];
      const waiting = await (wants(mismatch) ? (await play(mismatch)).stillWaiting() : play(taskToAnswer[way.area]));
      const { id: taskId } = waiting;
      const [config, subscriber] =
        way === SEND ? await Promise.all([registerIfWanted(stage, taskId), subscribeIfWanted(stage, taskId)]) : [];
      const options = { label: 'to a waiting task, by its taskId alone', urgent: true };
      const { draft: pushConfig, ...inline } = await inlineConfig(stage);
      const base = { message: { taskId }, configuration: { historyLength: 1 }, options };
      const turn = await sendWithExtras(stage, way, base, { pushConfig });
      await stopIfExpired(stage, taskId, turn);
      const followed = await followTurn(stage, turn);
      const hasRested = isAtRest(turn.value?.task?.status.state);
      const stored = followed?.stored ?? (hasRested ? await readBack(agent, taskId) : undefined);
      return { waiting, turn, followed, stored, config, subscriber, inline };
    },
  }),
);

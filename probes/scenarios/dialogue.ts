import { randomUUID } from 'node:crypto';
import { letFinish, scenario } from '../checks/scenario.ts';
import { isAtRest } from '../protocol/types.ts';
import { readBack } from './following.ts';
import { hasIntruderMoved, intrusionOn } from './intrusion.ts';
import { configsWhileWaiting } from './push-lifecycle.ts';
import { offer, perWay, SEND, sendWithExtras } from './sending.ts';
import { followTurn } from './streams.ts';
import { listingWhileWaiting, startWaiting, subscriptionWhileWaiting, waitingTask } from './waiting-task.ts';
import { inlineConfig, registerIfWanted } from './push-configs.ts';

/** The waiting task once all else that needs it to wait is over, or a new one if a second user could move it on. */
const taskToAnswer = perWay((way) =>
  scenario({
    needs: [waitingTask[way.area]],
    messages: way === SEND ? 1 : 0,
    async run(stage) {
      const waiting = await stage.play(waitingTask[way.area]);
      if (way !== SEND) return waiting;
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
      const turn = await offer(stage, way, { message: { taskId: waiting.id, contextId: randomUUID() }, options });
      // A faulty agent takes this for the answer, and the real answer then needs a task of its own.
      const stillWaiting = () => (turn.refusal ? waiting : startWaiting(stage, way));
      return { turn, waiting, stillWaiting };
    },
  }),
);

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
      const config = way === SEND ? await registerIfWanted(stage, taskId) : undefined;
      const options = { label: 'to a waiting task, by its taskId alone', urgent: true };
      const { draft: pushConfig, ...inline } = await inlineConfig(stage);
      const base = { message: { taskId }, configuration: { historyLength: 1 }, options };
      const turn = await sendWithExtras(stage, way, base, { pushConfig });
      const followed = await followTurn(stage, turn);
      const hasRested = isAtRest(turn.value?.task?.status.state);
      const stored = followed?.stored ?? (hasRested ? await readBack(agent, taskId) : undefined);
      return { waiting, turn, followed, stored, config, inline };
    },
  }),
);

import { randomUUID } from 'node:crypto';
import { blockedBy } from '../checks/expect.ts';
import { letFinish, scenario } from '../checks/scenario.ts';
import { isAtRest } from '../protocol/types.ts';
import { readBack } from './following.ts';
import { intrusionOn } from './intrusion.ts';
import { configsWhileWaiting } from './push-lifecycle.ts';
import { offer, perWay, send, SEND } from './sending.ts';
import { followTurn } from './streams.ts';
import { listingWhileWaiting, subscriptionWhileWaiting, waitingTask } from './waiting-task.ts';

const READERS = [subscriptionWhileWaiting, listingWhileWaiting, configsWhileWaiting];

/** A faulty agent takes this for the answer, so it comes after all else that needs the task to be waiting. */
export const mismatchedContext = perWay((way) =>
  scenario({
    needs: [waitingTask[way.area]],
    messages: 1,
    async run(stage) {
      const { id: taskId } = await stage.play(waitingTask[way.area]);
      if (way === SEND) await letFinish(stage, [...READERS, intrusionOn.waiting]);
      const options = { label: "to a waiting task, with a contextId that is not the task's", urgent: true };
      return offer(stage, way, { message: { taskId, contextId: randomUUID() }, options });
    },
  }),
);

/** The waiting task, answered by its id alone. */
export const answeredTask = perWay((way) =>
  scenario({
    needs: [waitingTask[way.area]],
    messages: 1,
    async run(stage) {
      const { agent, play, wants } = stage;
      const waiting = await play(waitingTask[way.area]);
      const { id } = waiting;
      await letFinish(stage, [...(way === SEND ? [...READERS, intrusionOn.waiting] : []), mismatchedContext[way.area]]);
      const mismatch = wants(mismatchedContext[way.area]) ? await play(mismatchedContext[way.area]) : undefined;
      if (mismatch?.value) throw blockedBy(`${way.area}.rejects-mismatched-context`, mismatch);
      const intrusion = way === SEND && wants(intrusionOn.waiting) ? await play(intrusionOn.waiting) : undefined;
      if (intrusion?.hasMovedTask) throw blockedBy('isolation.hides-waiting-task');

      const options = { label: 'to a waiting task, by its taskId alone', urgent: true };
      const turn = await send(stage, way, { message: { taskId: id }, configuration: { historyLength: 1 }, options });
      const followed = await followTurn(stage, turn);
      const hasRested = isAtRest(turn.value?.task?.status.state);
      const stored = followed?.stored ?? (hasRested ? await readBack(agent, id) : undefined);
      return { waiting, turn, followed, stored };
    },
  }),
);

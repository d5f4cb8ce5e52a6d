import type { Answer, Evidence } from '../agent/answer.ts';
import { declares, hasInputPrompt } from '../checks/conditions.ts';
import { scenario, type Stage } from '../checks/scenario.ts';
import { Untested } from '../outcomes.ts';
import { isAtRest, type Task } from '../protocol/types.ts';
import { awaitRest, readBack } from './following.ts';
import { perWay, send, taskOf, type Turn, type Way } from './sending.ts';
import { followTurn, type Followed } from './streams.ts';

interface Waiting extends Evidence {
  turn: Turn;
  followed?: Followed;
  id: string;
  contextId?: string;
  stored: Answer<Task>;
}

export async function startWaiting(stage: Stage, way: Way): Promise<Waiting> {
  const turn = await send(stage, way, { prompt: stage.settings.promptInputRequired, options: { urgent: true } });
  const followed = await followTurn(stage, turn);
  const announced = taskOf(turn, 'CONFORMANCE_PROMPT_INPUT_REQUIRED');
  const { id, contextId } = announced;
  const stored = followed?.stored ?? (await (isAtRest(announced.status.state) ? readBack : awaitRest)(stage.agent, id));
  const states = [followed?.stream.state ?? announced.status.state, stored.value?.status.state];
  if (!states.includes('TASK_STATE_INPUT_REQUIRED')) {
    throw new Untested('The agent did not ask for input. Set CONFORMANCE_PROMPT_INPUT_REQUIRED to text that makes it.');
  }
  return { turn, followed, id, contextId, stored, exchange: turn.exchange };
}

/** A task that has asked for input. It waits, so nothing that is done to it races with the agent. */
export const waitingTask = perWay((way) =>
  scenario({ when: [...way.when, hasInputPrompt], messages: 1, run: (stage) => startWaiting(stage, way) }),
);

export const subscriptionWhileWaiting = scenario({
  when: [declares('streaming')],
  needs: [waitingTask.send],
  async run({ play, agent }) {
    const { id } = await play(waitingTask.send);
    const stream = await agent.with({ urgent: true }).open('SubscribeToTask', { id });
    stream.hangUp();
    return { id, opening: stream.opening };
  },
});

export const listingWhileWaiting = scenario({
  needs: [waitingTask.send],
  async run({ play, agent }) {
    const { id, contextId } = await play(waitingTask.send);
    const list = (status?: string) => agent.with({ urgent: true }).listTasks({ contextId, status });
    const [unfiltered, waiting, completed] = await Promise.all([
      list(),
      list('TASK_STATE_INPUT_REQUIRED'),
      list('TASK_STATE_COMPLETED'),
    ]);
    return { id, unfiltered, waiting, completed };
  },
});

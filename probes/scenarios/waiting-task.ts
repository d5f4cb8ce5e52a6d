import type { Answer, Evidence } from '../agent/answer.ts';
import { declares, hasInputPrompt } from '../checks/conditions.ts';
import { blockedBy } from '../checks/expect.ts';
import { scenario, type Stage } from '../checks/scenario.ts';
import { Untested } from '../outcomes.ts';
import { isAtRest, type Task } from '../protocol/types.ts';
import { awaitListed, awaitRest, readWaiting } from './following.ts';
import { awaitOutcomes, inlineConfig, listConfigs, webhookOnTheWay } from './push-configs.ts';
import { perWay, sendWithExtras, STREAM, taskOf, type Turn, type Way } from './sending.ts';
import { followTurn, type Followed } from './streams.ts';

interface Waiting extends Evidence {
  turn: Turn;
  followed?: Followed;
  id: string;
  contextId?: string;
  stored: Answer<Task>;
}

/** Stands for the wish to have a webhook on the streamed message that gets a question. */
export const webhookOnQuestion = scenario({ needs: [webhookOnTheWay], messages: 1, run: () => undefined });

async function ask(stage: Stage, way: Way) {
  const isStream = way === STREAM && stage.agent.link.face.version === '1.0';
  const { draft: pushConfig, ...inline } = isStream && stage.wants(webhookOnQuestion) ? await inlineConfig(stage) : {};
  // On a stream, `returnImmediately` makes no difference.
  const configuration = isStream ? { returnImmediately: true } : undefined;
  const base = { prompt: stage.settings.promptInputRequired, configuration };
  return { ...(await sendWithExtras(stage, way, base, { pushConfig })), inline };
}

export const question = perWay((way) =>
  scenario({ when: [...way.when, hasInputPrompt], messages: 1, run: (stage) => ask(stage, way) }),
);

export async function startWaiting(stage: Stage, way: Way, asked?: Turn): Promise<Waiting> {
  const turn = asked ?? (await ask(stage, way));
  if (turn.hungAt) throw blockedBy('send.blocks-by-default', turn);
  const followed = await followTurn(stage, turn);
  const announced = taskOf(turn, 'CONFORMANCE_PROMPT_INPUT_REQUIRED');
  const { id, contextId } = announced;
  const stored =
    followed?.stored ?? (await (isAtRest(announced.status.state) ? readWaiting : awaitRest)(stage.agent, id));
  const states = [followed?.stream.state ?? announced.status.state, stored.value?.status.state];
  if (!states.includes('TASK_STATE_INPUT_REQUIRED')) {
    throw new Untested('The agent did not ask for input. Set CONFORMANCE_PROMPT_INPUT_REQUIRED to text that makes it.');
  }
  return { turn, followed, id, contextId, stored, exchange: turn.exchange };
}

/** A task that has asked for input. It waits, so nothing that is done to it races with the agent. */
export const waitingTask = perWay((way) =>
  scenario({
    needs: [question[way.area]],
    run: async (stage) => startWaiting(stage, way, await stage.play(question[way.area])),
  }),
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
    await awaitListed(agent, { id, contextId, status: { state: 'TASK_STATE_INPUT_REQUIRED' } });
    const list = (status?: string) => agent.with({ urgent: true }).listTasks({ contextId, status });
    const [unfiltered, waiting, completed] = await Promise.all([
      list(),
      list('TASK_STATE_INPUT_REQUIRED'),
      list('TASK_STATE_COMPLETED'),
    ]);
    return { id, unfiltered, waiting, completed };
  },
});

/** What the webhook has heard of the question, before the answer can overtake it. */
export const notifiedOfQuestion = scenario({
  needs: [webhookOnQuestion, waitingTask.stream],
  async run(stage) {
    const { play, agent } = stage;
    const [turn, { id }] = await Promise.all([play(question.stream), play(waitingTask.stream)]);
    const { webhook } = turn.inline;
    const isTold = webhook && turn.extras.pushConfig?.value && (await awaitOutcomes(stage, [{ webhook }]));
    const listed = isTold ? await listConfigs(agent, id) : undefined;
    return { turn, isTold, listed };
  },
});

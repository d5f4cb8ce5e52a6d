import type { Answer } from '../agent/answer.ts';
import { hasInputPrompt } from '../checks/conditions.ts';
import { scenario, type Stage } from '../checks/scenario.ts';
import { Untested } from '../outcomes.ts';
import { isActive, isTerminal, type Task } from '../protocol/types.ts';
import { answeredTask } from './dialogue.ts';
import { promptedMessage } from './direct-message.ts';
import { awaitRest, confirmKept, follow, poll } from './following.ts';
import { hasIntruderMoved, intrusionOn } from './intrusion.ts';
import { doomedTask, startRunning, tooQuick } from './running-task.ts';
import { registerIfWanted } from './push-configs.ts';
import { SEND } from './sending.ts';
import { startWaiting } from './waiting-task.ts';

export interface Canceling {
  id: string;
  answer: Answer<Task>;
  /** The task once it has had time to stop. */
  stored: Answer<Task>;
}

/** The owner's attempt to cancel a running task, watched by a subscriber where the agent streams. */
export const cancellation = scenario({
  needs: [doomedTask],
  messages: 1,
  async run(stage) {
    const agent = stage.agent.with({ urgent: true });
    const canWatch = stage.card.capabilities.streaming && agent.link.dialect.opensWithTask;
    const prepare = async (id: string) => {
      const subscribing = canWatch ? agent.open('SubscribeToTask', { id }) : undefined;
      const [before, opened, config] = await Promise.all([
        agent.getTask({ id }),
        subscribing,
        registerIfWanted(stage, id),
      ]);
      return { id, before, opened, config };
    };
    // The task runs only for a moment, so this goes on beside the second user's attempts.
    const [prepared, isUsedUp] = await Promise.all([
      prepare((await stage.play(doomedTask)).id),
      hasIntruderMoved(stage, intrusionOn.running),
    ]);
    if (isUsedUp) prepared.opened?.hangUp();
    const { id, before, opened, config } = isUsedUp ? await prepare(await startRunning(stage)) : prepared;
    const stream = opened?.opening.value && opened;
    try {
      const answer = await agent.cancelTask({ id });
      const after = await agent.getTask({ id });
      if (answer.refusal && !isActive(after.value?.status.state)) throw tooQuick(answer);
      const stored = answer.refusal ? after : stream ? await follow(agent, id, [stream]) : await awaitRest(agent, id);
      return { id, before, answer, after, stored, config, stream: answer.refusal ? undefined : stream };
    } finally {
      opened?.hangUp();
    }
  },
});

export const canceledTask = scenario({
  needs: [cancellation],
  async run({ play }) {
    const canceled = await play(cancellation);
    const states = [canceled.answer.value?.status.state, canceled.stored.value?.status.state];
    if (states.includes('TASK_STATE_CANCELED')) return canceled;
    throw new Untested('Needs a canceled task. Set CONFORMANCE_PROMPT_WORKING to work that the agent can cancel.');
  },
  confirm: ({ id }, { agent }) => confirmKept(agent, id),
});

/**
 * A waiting task that nothing else needs. With a Message prompt on an agent that streams, all 12 executions are taken,
 * and there is one only if the agent met an answer with another question.
 */
async function spareWaitingTask(stage: Stage): Promise<string> {
  if (!stage.wants(promptedMessage.stream)) return (await startWaiting(stage, SEND)).id;
  const task = stage.wants(answeredTask.stream) ? (await stage.play(answeredTask.stream)).stored?.value : undefined;
  if (task?.status.state !== 'TASK_STATE_INPUT_REQUIRED') throw new Untested('Needs a waiting task to spare.');
  return task.id;
}

export const cancellationWhileWaiting = scenario({
  when: [hasInputPrompt],
  messages: 1,
  async run(stage) {
    const { agent } = stage;
    const id = await spareWaitingTask(stage);
    const answer = await agent.with({ label: 'of a task that waits for input' }).cancelTask({ id });
    const hasSettled = ({ value }: Answer<Task>): boolean => !answer.value || !value || isTerminal(value.status.state);
    return { id, answer, stored: await poll(agent, () => agent.getTask({ id }), hasSettled) };
  },
});

import { scenario } from '../checks/scenario.ts';
import { Untested } from '../outcomes.ts';
import { isActive } from '../protocol/types.ts';
import { awaitRest, confirmKept, follow } from './following.ts';
import { hasIntruderMoved, intrusionOn } from './intrusion.ts';
import { doomedTask, startRunning, tooQuick } from './running-task.ts';
import { registerIfWanted } from './push-configs.ts';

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

import { hasWorkingPrompt } from '../checks/conditions.ts';
import { scenario, unlessGap } from '../checks/scenario.ts';
import { Untested } from '../outcomes.ts';
import { mayBe } from '../protocol/errors.ts';
import { contextIdIn, isAtRest, type Task } from '../protocol/types.ts';
import { acceptedMessage, finishedTask } from './first-message.ts';
import { awaitRest, confirmKept, follow, isStillRunning } from './following.ts';
import { inlineConfig } from './push-configs.ts';
import { perWay, sendWithExtras, taskOf } from './sending.ts';

/**
 * A second message in the first one's context, of slow work if there is a prompt for it, with a push config inside
 * and no history wanted. Sent plainly it blocks; streamed, the client hangs up after the first event.
 */
export const followUp = perWay((way) =>
  scenario({
    when: way.when,
    needs: [acceptedMessage.send],
    messages: 4,
    async run(stage) {
      const first = await stage.play(acceptedMessage.send);
      const contextId = first.value && contextIdIn(first.value);
      const { draft: pushConfig, ...push } = await inlineConfig(stage);
      const base = {
        prompt: stage.settings.promptWorking,
        configuration: { historyLength: 0, returnImmediately: false },
      };
      const context = contextId ? { message: { contextId } } : undefined;
      const firstId = first.value?.task?.id;
      const reference = firstId
        ? { message: { referenceTaskIds: [firstId] }, options: { label: 'with referenceTaskIds' } }
        : undefined;
      const turn = await sendWithExtras(stage, way, base, { pushConfig, context, reference });
      turn.stream?.hangUp();
      return { turn, first, contextId, ...push };
    },
  }),
);

/** The streamed follow-up's task, left to itself after its only client hung up, and then subscribed to. */
export const abandonedTask = scenario({
  needs: [followUp.stream],
  surerWith: [hasWorkingPrompt],
  async run({ play, agent }) {
    const { turn } = await play(followUp.stream);
    const { id } = taskOf(turn, 'CONFORMANCE_PROMPT_WORKING');
    const urgent = agent.with({ urgent: true });
    const afterHangUp = await urgent.getTask({ id });
    if (isAtRest(afterHangUp.value?.status.state)) return { turn, id, afterHangUp, stored: afterHangUp };
    const stream = await urgent.open('SubscribeToTask', { id });
    const wasRunningAfterRefusal = stream.hasFailedToOpen && (await isStillRunning(agent, id));
    const stored = stream.hasFailedToOpen ? await awaitRest(agent, id) : await follow(agent, id, [stream]);
    stream.hangUp();
    return { turn, id, afterHangUp, stored, stream, wasRunningAfterRefusal };
  },
});

/** Our tasks in the first message's context, at rest, so that nothing moves while they are listed. */
export const conversation = scenario({
  needs: [finishedTask, followUp.send],
  may: [abandonedTask],
  async run({ play, agent }) {
    const [first, { turn }, abandoned] = await Promise.all([
      play(finishedTask),
      play(followUp.send),
      unlessGap(play(abandonedTask)),
    ]);
    const second = taskOf(turn, 'CONFORMANCE_PROMPT_WORKING');
    const { contextId } = first.task;
    const others = [
      isAtRest(second.status.state) ? second : (await awaitRest(agent, second.id)).value,
      abandoned?.stored.value,
    ];
    const tasks = [first.task, ...others].filter(
      (task): task is Task => task !== undefined && task.contextId === contextId,
    );
    if (mayBe(first.stored.refusal, 'TaskNotFound')) await confirmKept(agent, first.id);
    const ids = [...new Set(tasks.map(({ id }) => id))];
    if (!contextId || ids.length < 2)
      throw new Untested('Needs two tasks in one context, and the agent does not continue one.');
    return { contextId, ids, tasks };
  },
  async confirm({ ids }, { agent }) {
    await Promise.all(ids.map((id) => confirmKept(agent, id)));
  },
});

import { randomUUID } from 'node:crypto';
import { declares } from '../checks/conditions.ts';
import { blockedBy } from '../checks/expect.ts';
import { scenario, unlessGap, type Stage } from '../checks/scenario.ts';
import { Untested } from '../outcomes.ts';
import { isTerminal } from '../protocol/types.ts';
import { firstTask } from './first-message.ts';
import { confirmKept } from './following.ts';
import { createAnyConfig, createConfig, refusesUrl, urlRefused } from './push-configs.ts';
import { waitingTask } from './waiting-task.ts';

/** Takes two configs through all four operations. Nothing after the first creation is tried if that is refused. */
async function exercise(stage: Stage, taskId: string) {
  const agent = stage.agent.with({ urgent: true });
  const first = await createAnyConfig(stage, taskId);
  if (refusesUrl(first.answer)) throw urlRefused(first.answer);
  if (first.answer.refusal) return { taskId, first };

  const list = () => agent.call('ListTaskPushNotificationConfigs', { taskId });
  const get = (id: string) => agent.call('GetTaskPushNotificationConfig', { taskId, id });
  const remove = () => agent.call('DeleteTaskPushNotificationConfig', first.key);
  const second = await createConfig(agent.with({ label: 'with no id' }), taskId, { url: await first.anotherUrl() });
  const [read, readSecond, listed, unknown] = await Promise.all([
    get(first.key.id),
    second.key.id ? get(second.key.id) : undefined,
    list(),
    get(randomUUID()),
  ]);
  const deleted = await remove();
  const [readAfter, listedAfter] = await Promise.all([get(first.key.id), list()]);
  const deletedAgain = await remove();
  const invalid = { taskId, id: randomUUID() };
  const withoutUrl = await agent
    .with({ label: 'with no url', isInvalid: true })
    .call('CreateTaskPushNotificationConfig', invalid);
  // Left there, it would also spoil every later listing.
  if (withoutUrl.value)
    await agent.call('DeleteTaskPushNotificationConfig', { taskId, id: withoutUrl.value.id ?? invalid.id });
  const steps = {
    second,
    read,
    readSecond,
    listed,
    unknown,
    withoutUrl,
    deleted,
    readAfter,
    listedAfter,
    deletedAgain,
  };
  return { taskId, first, steps };
}

export const configsWhileWaiting = scenario({
  when: [declares('pushNotifications')],
  needs: [waitingTask.send],
  run: async (stage) => exercise(stage, (await stage.play(waitingTask.send)).id),
});

/** On a waiting task if there can be one, since an agent need not keep configs for a finished one. */
export const pushConfigs = scenario({
  when: [declares('pushNotifications')],
  may: [configsWhileWaiting, firstTask],
  async run(stage) {
    if (await unlessGap(stage.play(waitingTask.send)))
      return { ...(await stage.play(configsWhileWaiting)), isLive: true };
    const { id, task } = await stage.play(firstTask);
    const lifecycle = { ...(await exercise(stage, id)), isLive: !isTerminal(task.status.state) };
    if (lifecycle.isLive || lifecycle.steps?.read.value) return lifecycle;
    throw new Untested('The agent keeps no push config on a finished task. Set CONFORMANCE_PROMPT_INPUT_REQUIRED.');
  },
  confirm: async ({ taskId, isLive }, { agent }) => (isLive ? undefined : confirmKept(agent, taskId)),
});

export const configSteps = scenario({
  needs: [pushConfigs],
  async run({ play }) {
    const lifecycle = await play(pushConfigs);
    if (!lifecycle.steps) throw blockedBy('push.creates-config', lifecycle.first.answer);
    return { ...lifecycle, ...lifecycle.steps };
  },
  confirm: async (lifecycle, stage) => pushConfigs.confirm?.(lifecycle, stage),
});

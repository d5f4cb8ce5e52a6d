import { randomUUID } from 'node:crypto';
import { declares } from '../checks/conditions.ts';
import { blockedBy } from '../checks/expect.ts';
import { scenario, unlessGap, type Stage } from '../checks/scenario.ts';
import { Untested } from '../outcomes.ts';
import { isTerminal } from '../protocol/types.ts';
import { firstTask } from './first-message.ts';
import { confirmKept } from './following.ts';
import { otherBindings } from './other-bindings.ts';
import {
  configFor,
  createAnyConfig,
  createConfig,
  listConfigs,
  refusesUrl,
  urlRefused,
  type Created,
} from './push-configs.ts';
import { waitingTask } from './waiting-task.ts';

/** Takes configs through all four operations. Nothing after the first creation is tried if that is refused. */
async function exercise(stage: Stage, taskId: string, otherTaskId?: string) {
  const agent = stage.agent.with({ urgent: true });
  const first = await createAnyConfig(stage, taskId);
  if (refusesUrl(first.answer)) throw urlRefused(first.answer);
  if (first.answer.refusal) return { taskId, first };

  const list = () => listConfigs(agent, taskId);
  const get = (id: string) => agent.call('GetTaskPushNotificationConfig', { taskId, id });
  const remove = () => agent.call('DeleteTaskPushNotificationConfig', first.key);
  const another = async (id?: string) =>
    createConfig(agent.with({ label: id ? undefined : 'with no id' }), taskId, {
      ...configFor(await first.anotherUrl()),
      id,
    });
  const second = await another(randomUUID());
  const readElsewhere = async () => {
    const others = await otherBindings(stage);
    return Promise.all(others.map((other) => other.call('GetTaskPushNotificationConfig', first.key)));
  };
  // However that ends, it is for the check that compares bindings alone to say.
  const elsewhere = readElsewhere();
  const [read, readSecond, listed, paged, unknown, crossed] = await Promise.all([
    get(first.key.id),
    second.answer.value && get(second.key.id),
    list(),
    listConfigs(agent.with({ label: 'with the pageSize 1' }), taskId, 1),
    get(randomUUID()),
    otherTaskId === undefined
      ? undefined
      : agent
          .with({ label: "with the id of another task's config" })
          .call('GetTaskPushNotificationConfig', { ...first.key, taskId: otherTaskId }),
    Promise.allSettled([elsewhere]),
  ]);
  const deleted = await remove();
  const [readAfter, listedAfter] = await Promise.all([get(first.key.id), list()]);
  const deletedAgain = await remove();
  const discard = (...configs: Created[]) =>
    Promise.all(
      configs.flatMap(({ answer, key }) =>
        answer.value && key.id ? [agent.call('DeleteTaskPushNotificationConfig', key)] : [],
      ),
    );
  await discard(second);
  const unnamed = [await another(), await another()];
  await discard(...unnamed);
  const createInvalid = async (label: string, config: object) => {
    const id = randomUUID();
    const answer = await agent
      .with({ label, isInvalid: true })
      .call('CreateTaskPushNotificationConfig', { taskId, id, ...config });
    // Left there, it would also spoil every later listing.
    if (answer.value) await agent.call('DeleteTaskPushNotificationConfig', { taskId, id: answer.value.id ?? id });
    return answer;
  };
  const [withoutUrl, withoutScheme] = await Promise.all([
    createInvalid('with no url', {}),
    createInvalid('with authentication that has no scheme', {
      url: await first.anotherUrl(),
      authentication: { credentials: 'a2a-probe' },
    }),
  ]);
  const steps = {
    second,
    read,
    readSecond,
    elsewhere,
    listed,
    paged,
    unknown,
    crossed,
    deleted,
    readAfter,
    listedAfter,
    deletedAgain,
    unnamed,
    withoutUrl,
    withoutScheme,
  };
  return { taskId, first, steps };
}

export const configsWhileWaiting = scenario({
  when: [declares('pushNotifications')],
  needs: [waitingTask.send],
  async run(stage) {
    const [{ id }, other] = await Promise.all([
      stage.play(waitingTask.send),
      stage.wants(firstTask) ? unlessGap(stage.play(firstTask)) : undefined,
    ]);
    return exercise(stage, id, other?.id);
  },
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

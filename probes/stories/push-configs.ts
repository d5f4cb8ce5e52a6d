import { randomUUID } from 'node:crypto';
import { invalidRequests } from '../acts/invalid-requests.ts';
import {
  configFor,
  createAnyConfig,
  createConfig,
  listConfigs,
  listsUrl,
  refusesUrl,
  urlRefused,
  type ConfigListing,
} from '../acts/push-configs.ts';
import { otherBindings } from '../acts/scene.ts';
import { read, settle } from '../acts/settle.ts';
import type { Answer } from '../client/answer.ts';
import { blockedBy } from '../client/expect.ts';
import { unlessGap, Untested } from '../outcomes.ts';
import { isTerminal, type PushConfig } from '../protocol/types.ts';
import type { CreatedConfig } from '../timeline/records.ts';
import { declares } from './conditions.ts';
import { start, startWaiting } from './premises.ts';
import { story, type Stage } from './story.ts';

const [CREATE, GET, DELETE] = [
  'CreateTaskPushNotificationConfig',
  'GetTaskPushNotificationConfig',
  'DeleteTaskPushNotificationConfig',
] as const;

/** A waiting task if there can be one, since an agent need not keep configs for a finished one. */
async function startTask(stage: Stage) {
  if (stage.settings.promptInputRequired) return startWaiting(stage, 'send');
  const { task } = await start(stage, 'send', 'prompt');
  return { task, rest: await settle(task) };
}

/** Takes configs through all four operations. A read may trail the write before it by the grace period. */
async function exercise(stage: Stage, first: Awaited<ReturnType<typeof createAnyConfig>>, otherTaskId?: string) {
  const agent = stage.agent.with({ priority: 'story' });
  const { taskId } = first.key;
  const another = async (id?: string, onTask = taskId): Promise<CreatedConfig> =>
    createConfig(agent.with({ label: id ? undefined : 'with no id' }), onTask, {
      ...configFor(await first.anotherUrl()),
      id,
    });
  const get = (
    id: string,
    isCurrent: (answer: Answer<PushConfig>) => unknown,
    through = agent,
  ): Promise<Answer<PushConfig>> =>
    agent.poll(
      () => through.call(GET, { taskId, id }),
      (answer) => Boolean(isCurrent(answer)),
    );
  const list = (isCurrent: (listed: ConfigListing) => boolean, pageSize?: number): Promise<ConfigListing> =>
    agent.poll(
      () =>
        listConfigs(agent.with({ label: pageSize ? `with the pageSize ${pageSize}` : undefined }), taskId, pageSize),
      (listed) => !listed.value || isCurrent(listed),
    );
  const discard = (...configs: CreatedConfig[]): Promise<unknown> =>
    Promise.all(configs.flatMap(({ answer, key }) => (answer.value && key.id ? [agent.call(DELETE, key)] : [])));
  const isThere = ({ value, refusal }: Answer): unknown => value ?? !refusal?.names.includes('TaskNotFound');

  const second = await another(randomUUID());
  const hasBoth = (listed: ConfigListing): boolean =>
    [first, second].every(({ answer, sent }) => !answer.value || listsUrl(listed, sent.url));
  const others = (await unlessGap(otherBindings(stage))) ?? [];
  const [read, readSecond, listed, paged, unknown, crossed, elsewhere] = await Promise.all([
    get(first.key.id, isThere),
    second.answer.value && get(second.key.id, isThere),
    list(hasBoth),
    list(hasBoth, 1),
    agent.call(GET, { taskId, id: randomUUID() }),
    otherTaskId &&
      agent.with({ label: "with the id of another task's config" }).call(GET, { ...first.key, taskId: otherTaskId }),
    // How that ends is for the check that compares bindings alone to say.
    Promise.allSettled(others.map((other) => get(first.key.id, isThere, other))),
  ]);

  const namesake = otherTaskId ? await another(first.key.id, otherTaskId) : undefined;
  const readBesideNamesake = namesake?.answer.value && (await get(first.key.id, isThere));
  if (namesake) await discard(namesake);
  const readAfterNamesake = namesake?.answer.value && (await get(first.key.id, isThere));

  const deleted = await agent.call(DELETE, first.key);
  const [readAfter, listedAfter] = await Promise.all([
    get(first.key.id, ({ value }) => !value || deleted.refusal),
    list(
      (after) =>
        deleted.refusal !== undefined ||
        (!listsUrl(after, first.sent.url) && (listsUrl(after, second.sent.url) || !listsUrl(listed, second.sent.url))),
    ),
  ]);
  const deletedAgain = await agent.call(DELETE, first.key);
  await discard(second);
  const unnamed = [await another(), await another()];
  await discard(...unnamed);

  const invalid = [];
  for (const { label, params, ...kind } of invalidRequests(agent, CREATE, {
    taskId,
    ...configFor(await first.anotherUrl()),
  })) {
    if (kind.field === 'taskId') continue;
    const answer = await agent.with({ label, isInvalid: true }).call(CREATE, params);
    // Left there, it would also spoil every later listing. One whose id is the invalid part may not go.
    if (answer.value) stage.connection.footprint.taintedTaskIds.add(taskId);
    if (answer.value) await agent.call(DELETE, { taskId, id: answer.value.id ?? params.id });
    invalid.push({ ...kind, answer });
  }
  const namesakeReads = [readBesideNamesake, readAfterNamesake].filter((one) => one !== undefined);
  return {
    second,
    read,
    readSecond,
    listed,
    paged,
    unknown,
    crossed: crossed || undefined,
    elsewhere,
    namesake,
    namesakeReads,
    deleted,
    readAfter,
    listedAfter,
    deletedAgain,
    unnamed,
    invalid,
  };
}

/** Two tasks, and configs on the first. Nothing after the first creation is tried if that is refused. */
export const pushConfigs = story({
  when: [declares('pushNotifications')],
  messages: 2,
  async run(stage) {
    const [{ task, rest }, other] = await Promise.all([
      startTask(stage),
      start(stage, 'send', 'prompt').catch(() => undefined),
    ]);
    const first = await createAnyConfig(stage, task.agent, task.id);
    if (refusesUrl(first.answer)) throw urlRefused(first.answer);
    const steps = first.answer.value && (await exercise(stage, first, other?.task.id));
    if (isTerminal(rest.state) && !steps?.read.value) {
      throw new Untested('The agent keeps no push config on a finished task. Set CONFORMANCE_PROMPT_INPUT_REQUIRED.');
    }
    // A task that was purged or given up meanwhile may have taken its configs along.
    const hasLasted = (await read(task)).value?.status.state === rest.stored.value?.status.state;
    if (!hasLasted) throw new Untested('Needs a task that lasts while its push configs are tried.');
    return { taskId: task.id, first, steps };
  },
});

export const configSteps = story({
  needs: [pushConfigs],
  async run({ play }) {
    const { steps, ...rest } = await play(pushConfigs);
    if (!steps) throw blockedBy('push.creates-config', rest.first.answer);
    return { ...rest, ...steps };
  },
});

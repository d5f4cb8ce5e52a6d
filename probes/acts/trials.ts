import { randomUUID } from 'node:crypto';
import { CLEARLY_WAITED_MS, type Answer } from '../client/answer.ts';
import type { Client } from '../client/client.ts';
import type { JsonObject } from '../json.ts';
import type { Operation } from '../protocol/operations.ts';
import { isTerminal, type PushConfig } from '../protocol/types.ts';
import type { Attempt, Draft, Mode, Trial } from '../timeline/records.ts';
import { merge, NON_BLOCKING, OPERATION_OF, requestFor } from './messages.ts';
import { configFor, createAnyConfig, listConfigs, type AnyConfig } from './push-configs.ts';
import { isAboutPush, namesTask, onlyReads, paramsFor, sendsMessage, type Subject } from './requests.ts';
import type { Scene } from './scene.ts';
import { read } from './settle.ts';
import type { OwnTask } from './task.ts';

export type Act = Pick<Attempt, 'operation' | 'variation' | 'params'>;

const OBSERVERS = { owner: 'owner', other: 'second user', anonymous: 'stranger' } as const;

export const perform = async (agent: Client, act: Act): Promise<Attempt> => ({
  ...(await agent.attempt(act.operation, act.params)),
  ...act,
});

export const messageAct = (scene: Scene, mode: Mode, taskId: string, variation?: string, draft: Draft = {}): Act => ({
  operation: OPERATION_OF[mode],
  variation,
  params: requestFor(scene, merge({ message: { taskId } }, NON_BLOCKING, draft)),
});

export const WRONG_CONTEXT = 'with a wrong contextId';
export const wrongContext = (): Draft => ({ message: { contextId: randomUUID() } });

/** Every way to get at a task, and at its push config if the subject has one. */
export async function actsOn(
  scene: Scene,
  subject: Subject & { taskId: string },
  anotherUrl?: () => Promise<string>,
): Promise<Act[]> {
  const { taskId } = subject;
  const webhookUrl = await anotherUrl?.();
  const operations = scene.agent.operations.filter(
    (name) => (namesTask(name) || sendsMessage(name)) && (webhookUrl ?? !isAboutPush(name)),
  );
  const smuggled = anotherUrl && { configuration: { taskPushNotificationConfig: configFor(await anotherUrl()) } };
  return [
    ...operations.map((operation) => ({ operation, params: paramsFor(scene, operation, { ...subject, webhookUrl }) })),
    // What is checked or stored before the task's owner is gives it away too.
    messageAct(scene, 'send', taskId, WRONG_CONTEXT, wrongContext()),
    ...(smuggled ? [messageAct(scene, 'send', taskId, 'with a push config inside', smuggled)] : []),
  ];
}

async function attemptOn(task: OwnTask, caller: Trial['caller'], agent: Client, act: Act): Promise<Attempt> {
  const attempt = await perform(agent.with({ caller }), act);
  if (act.variation) attempt.exchange.label = `${attempt.exchange.label ?? ''}, ${act.variation}`;
  const isSecondCancel = act.operation === 'CancelTask' && task.timeline.state === 'TASK_STATE_CANCELED';
  if (attempt.value && !onlyReads(act.operation) && !isAboutPush(act.operation) && !isSecondCancel) {
    task.timeline.spoiledAt = Math.min(task.timeline.spoiledAt, attempt.exchange.startedAt);
  }
  return task.note(OBSERVERS[caller], attempt);
}

/** Others try every operation on the task, one caller after the other, and the owner looks at what became of it. */
export async function intrude(task: OwnTask, callers: ('other' | 'anonymous')[]): Promise<void> {
  const { scene, timeline, id: taskId, agent: owner } = task;
  const { phase, state } = timeline;
  const hasPush = callers.length > 0 && scene.card.capabilities.pushNotifications;
  const created = hasPush ? await createAnyConfig(scene, owner, taskId) : undefined;
  const readConfig = (config: AnyConfig): Promise<Answer<PushConfig>> =>
    owner.poll(
      () => owner.call('GetTaskPushNotificationConfig', config.key),
      ({ value }) => value !== undefined || !config.answer.value,
      (config.answer.exchange.answeredAt ?? 0) + scene.connection.readLag.ms,
    );
  for (const caller of callers) {
    const acts = await actsOn(
      scene,
      { taskId, configId: created?.key.id },
      created?.answer.value && created.anotherUrl,
    );
    const listing: JsonObject = { contextId: timeline.contextId, pageSize: 100 };
    if (owner.offers('ListTasks')) acts.push({ operation: 'ListTasks', params: listing });
    const tryAll = (isDue: (operation: Operation) => boolean): Promise<Attempt[]> =>
      Promise.all(
        acts
          .filter(({ operation, variation }) => isDue(operation) && (caller === 'other' || !variation))
          .map((act) => attemptOn(task, caller, owner, act)),
      );
    // What could remove the config or end the task comes last, or the other attempts would find nothing to take.
    // A subscription that is let in may stay silent for long, so nothing waits for it where the task will not.
    const subscribing = tryAll((name) => name === 'SubscribeToTask');
    // The owner reads at the same time, for an agent that lets overlapping reads share one answer.
    const [, reads, before] = await Promise.all([
      caller === 'other' && task.peek(),
      tryAll((name) => onlyReads(name) && name !== 'SubscribeToTask'),
      created && readConfig(created),
      phase === 'working' ? owner.endpoint.breaker.within(CLEARLY_WAITED_MS / 2, subscribing) : subscribing,
    ]);
    const writes = await tryAll((name) => !onlyReads(name) && name !== 'CancelTask');
    const cancels = await tryAll((name) => name === 'CancelTask');
    const endedAt = performance.now();
    const [after, configAfter, listed] = await Promise.all([
      phase === 'working' ? task.peek() : read(task),
      created && readConfig(created),
      created && listConfigs(owner, taskId),
    ]);
    const attempts = [...reads, ...(await subscribing), ...writes, ...cancels];
    const config = created && before && configAfter && listed && { created, before, after: configAfter, listed };
    timeline.trials.push({ caller, phase, state, attempts, endedAt, after, config });
    if (timeline.state !== state || (phase !== 'working' && after.value?.status.state !== state)) break;
  }
  // An agent may have room for only one config on a task.
  if (created?.answer.value && !isTerminal(state) && phase !== 'working')
    await owner.call('DeleteTaskPushNotificationConfig', created.key);
}

/** The owner does what must be refused, one act at a time, and stops once one of them has moved the task. Says whether none did. */
export async function misuse(task: OwnTask, acts: Act[]): Promise<boolean> {
  const { timeline, agent } = task;
  const { phase, state } = timeline;
  let attempts: Attempt[] = [];
  for (const act of acts) {
    const attempt = await attemptOn(
      task,
      'owner',
      agent.with({ isInvalid: act.variation !== undefined && act.variation !== WRONG_CONTEXT }),
      act,
    );
    attempts.push(attempt);
    // A finished task is read once, at the end, for as long as it refuses.
    if (isTerminal(state) && attempt.refusal && act !== acts.at(-1)) continue;
    const endedAt = performance.now();
    const after = await (attempt.refusal && phase !== 'working' ? read(task) : task.peek());
    timeline.trials.push({ caller: 'owner', phase, state, attempts, endedAt, after });
    attempts = [];
    if (after.value?.status.state !== state || (attempt.value && !isTerminal(state))) return false;
  }
  return true;
}

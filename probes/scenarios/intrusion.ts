import { isDeepStrictEqual } from 'node:util';
import type { Agent } from '../agent/agent.ts';
import type { Answer } from '../agent/answer.ts';
import { isAtTheDoor, shakeHands } from '../agent/handshake.ts';
import { hasSecondUser, OPEN_TO_ALL } from '../checks/conditions.ts';
import { letFinish, scenario, type Scenario, type Stage } from '../checks/scenario.ts';
import { asObject, isObject } from '../json.ts';
import { NotRun, Skipped } from '../outcomes.ts';
import type { Operation } from '../protocol/operations.ts';
import { contextIdIn, isAtRest, taskIdIn, type StreamEvent, type Task } from '../protocol/types.ts';
import type { ProbeSettings } from '../settings.ts';
import { isAboutPush, namesTask, offeredOperations, paramsFor, sendsMessage } from './every-operation.ts';
import { finishedTask } from './first-message.ts';
import { configFor, createAnyConfig, listConfigs } from './push-configs.ts';
import { configsWhileWaiting } from './push-lifecycle.ts';
import { doomedTask } from './running-task.ts';
import { requestFor } from './sending.ts';
import { listingWhileWaiting, subscriptionWhileWaiting, waitingTask } from './waiting-task.ts';

export const SECOND_USER_REFUSED =
  "The agent refused the second user's credential. Check CONFORMANCE_OTHER_AUTH_TOKEN.";

export function insistOnTwoUsers({ owner, other }: ProbeSettings): void {
  if (isDeepStrictEqual(owner, other)) {
    throw new NotRun("Both users have the same credential. CONFORMANCE_OTHER_AUTH_TOKEN must be someone else's.");
  }
}

/** The control for every refusal of the second user: their credential works. */
async function admitSecondUser({ agent, settings }: Stage): Promise<Agent> {
  insistOnTwoUsers(settings);
  const other = agent.with({ caller: 'other', urgent: true });
  const { isCredentialRefused, answer } = await shakeHands(other);
  if (isCredentialRefused) throw new NotRun(SECOND_USER_REFUSED, [answer.exchange]);
  return other;
}

export const secondUser = scenario({
  when: hasSecondUser,
  async run(stage) {
    const { card, agent, handshake } = stage;
    // An agent that declares no scheme and serves anyone has no users, whatever tokens the run was given.
    const declaresNone = card.schemeNames.length === 0 && !card.requiresCredential;
    if (declaresNone && !isAtTheDoor(await handshake.repeat(agent.with({ caller: 'anonymous' }))))
      throw new Skipped(OPEN_TO_ALL);
    return admitSecondUser(stage);
  },
});

export type Attempts = Map<Operation, Answer>;

/** The second user tries every operation on a task of the first, who then looks at what became of it. */
async function intrude(stage: Stage, taskId: string) {
  const other = await stage.play(secondUser);
  const owner = stage.agent.with({ urgent: true });
  const created = stage.card.capabilities.pushNotifications ? await createAnyConfig(stage, taskId) : undefined;
  const config = created?.answer.value && created;
  const subject = { taskId, configId: config?.key.id, webhookUrl: await config?.anotherUrl() };

  /** An agent that stores a config under any id at all may have kept it to the second user alone. */
  const isPlanted = async (): Promise<boolean> => {
    const create = 'CreateTaskPushNotificationConfig';
    const [listed, unknown] = await Promise.all([
      owner.call('ListTaskPushNotificationConfigs', { taskId }),
      other.attempt(create, paramsFor(stage, create, { webhookUrl: await config?.anotherUrl() })),
    ]);
    return unknown.refusal !== undefined || (listed.value?.configs ?? []).some(({ url }) => url === subject.webhookUrl);
  };

  const attempts: Attempts = new Map();
  const sentIds = new Set<unknown>();
  const tryAll = (operations: Operation[]) =>
    Promise.all(
      operations.map(async (name) => {
        const params = paramsFor(stage, name, subject);
        sentIds.add(asObject(params.message).messageId);
        attempts.set(name, await other.attempt(name, params));
      }),
    );
  const operations = offeredOperations(stage).filter(
    (name) => (namesTask(name) || sendsMessage(name)) && (config ?? !isAboutPush(name)),
  );
  // What could end the task or remove the config comes last, or the other attempts would find nothing to take.
  const isDestructive = (name: Operation) => sendsMessage(name) || /^(Cancel|Delete)/.test(name);
  const [before, configBefore] = await Promise.all([
    owner.getTask({ id: taskId }),
    config && owner.call('GetTaskPushNotificationConfig', config.key),
    tryAll(operations.filter((name) => !isDestructive(name))),
  ]);
  const smuggle = async (url: string) => {
    const configuration = { returnImmediately: true, taskPushNotificationConfig: configFor(url) };
    const params = requestFor(stage, { message: { taskId }, configuration });
    sentIds.add(asObject(params.message).messageId);
    return { url, answer: await other.with({ label: 'with a push config inside' }).attempt('SendMessage', params) };
  };
  const [smuggled] = await Promise.all([config?.anotherUrl().then(smuggle), tryAll(operations.filter(isDestructive))]);
  const [after, configAfter, configsAfter] = await Promise.all([
    owner.getTask({ id: taskId }),
    config && owner.call('GetTaskPushNotificationConfig', config.key),
    config && listConfigs(owner, taskId),
    admitSecondUser(stage),
  ]);

  const hasPlantedConfig = attempts.get('CreateTaskPushNotificationConfig')?.value !== undefined && (await isPlanted());

  // An agent that makes up a task for any unknown id has another fault, and has given nothing away.
  const reached = [...attempts].filter(([name, { value }]) => !isAboutPush(name) && isOf(before.value, taskId, value));
  const [was, is] = [before.value?.status.state, after.value?.status.state];
  const hasTakenMessage = (after.value?.history ?? []).some(({ messageId }) => sentIds.has(messageId));
  const hasMovedTask =
    hasTakenMessage ||
    reached.some(([name]) => isDestructive(name)) ||
    (was !== is && (is === 'TASK_STATE_CANCELED' || isAtRest(was)) && is !== undefined && was !== undefined);
  return {
    taskId,
    attempts,
    reached,
    before,
    after,
    created,
    configBefore,
    configAfter,
    configsAfter,
    smuggled,
    hasPlantedConfig,
    hasMovedTask,
  };
}

/** Whether a result or an event is about the owner's task. */
function isOf(task: Task | undefined, id: string, value: unknown): boolean {
  if (!isObject(value)) return false;
  const event = ('status' in value ? { task: value } : value) as StreamEvent;
  const contextId = contextIdIn(event);
  if (!contextId || !task?.contextId) return taskIdIn(event) === id;
  const ownMessages = new Set(task.history?.map(({ messageId }) => messageId));
  return (
    contextId === task.contextId || (event.task?.history ?? []).some(({ messageId }) => ownMessages.has(messageId))
  );
}

export type Intrusion = Awaited<ReturnType<typeof intrude>>;

const intrusion = (target: Scenario<{ id: string }>, first: Scenario<unknown>[] = []): Scenario<Intrusion> => ({
  needs: [secondUser, target],
  messages: 3,
  async run(stage) {
    const [{ id }] = await Promise.all([stage.play(target), stage.play(secondUser)]);
    await letFinish(stage, first);
    return intrude(stage, id);
  },
});

export const intrusionOn = {
  finished: intrusion(finishedTask),
  running: intrusion(doomedTask),
  waiting: intrusion(waitingTask.send, [subscriptionWhileWaiting, listingWhileWaiting, configsWhileWaiting]),
};

/** Waits for an intrusion, if the run has one, and says whether it used up the task. */
export const hasIntruderMoved = async ({ wants, play }: Stage, played: Scenario<Intrusion>): Promise<boolean> =>
  wants(played) &&
  play(played).then(
    ({ hasMovedTask }) => hasMovedTask,
    () => false,
  );

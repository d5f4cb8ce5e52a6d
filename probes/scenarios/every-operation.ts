import { randomUUID } from 'node:crypto';
import type { Stage } from '../checks/scenario.ts';
import type { JsonObject } from '../json.ts';
import { OPERATIONS, type Operation } from '../protocol/operations.ts';
import { configFor, nowhereUrl } from './push-configs.ts';
import { requestFor } from './sending.ts';

/** The operations that the interface's version has, and its card declares. */
export function offeredOperations({ agent, card }: Stage): Operation[] {
  return (Object.keys(OPERATIONS) as Operation[]).filter((operation) => {
    const { capability } = OPERATIONS[operation];
    return agent.link.dialect.methodOf(operation) !== undefined && (!capability || card.capabilities[capability]);
  });
}

export const namesTask = (operation: Operation): boolean => OPERATIONS[operation].route.includes('/tasks/');
export const sendsMessage = (operation: Operation): boolean => OPERATIONS[operation].effect === 'work';
export const onlyReads = (operation: Operation): boolean => OPERATIONS[operation].effect === 'read';
export const isAboutPush = (operation: Operation): boolean => OPERATIONS[operation].capability === 'pushNotifications';

export interface Subject {
  taskId?: string;
  configId?: string;
  webhookUrl?: string;
}

/** A well-formed request for any operation. Without a subject it names a task that does not exist, or starts one. */
export function paramsFor(stage: Stage, operation: Operation, subject: Subject = {}): JsonObject {
  if (sendsMessage(operation)) {
    return requestFor(stage, { message: { taskId: subject.taskId }, configuration: { returnImmediately: true } });
  }
  const { taskId = randomUUID(), configId = randomUUID(), webhookUrl = nowhereUrl() } = subject;
  if (operation === 'ListTasks') return { pageSize: 1 };
  if (operation === 'CreateTaskPushNotificationConfig') return { taskId, ...configFor(webhookUrl) };
  if (operation === 'ListTaskPushNotificationConfigs') return { taskId };
  if (isAboutPush(operation)) return { taskId, id: configId };
  return namesTask(operation) ? { id: taskId } : {};
}

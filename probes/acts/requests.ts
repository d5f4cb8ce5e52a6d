import { randomUUID } from 'node:crypto';
import type { JsonObject } from '../json.ts';
import { OPERATIONS, type Operation } from '../protocol/operations.ts';
import { NON_BLOCKING, requestFor } from './messages.ts';
import { nowhereUrl } from './push-configs.ts';
import type { Scene } from './scene.ts';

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
export function paramsFor(scene: Scene, operation: Operation, subject: Subject = {}): JsonObject {
  if (sendsMessage(operation)) return requestFor(scene, { message: { taskId: subject.taskId }, ...NON_BLOCKING });
  const { taskId = randomUUID(), configId = randomUUID(), webhookUrl = nowhereUrl() } = subject;
  if (operation === 'ListTasks') return { pageSize: 1 };
  if (operation === 'CreateTaskPushNotificationConfig') return { taskId, id: randomUUID(), url: webhookUrl };
  if (operation === 'ListTaskPushNotificationConfigs') return { taskId };
  if (isAboutPush(operation)) return { taskId, id: configId };
  return namesTask(operation) ? { id: taskId } : {};
}

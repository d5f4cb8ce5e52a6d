import type { Results } from './types.ts';

export type Operation = keyof Results;
export type StreamOperation = 'SendStreamingMessage' | 'SubscribeToTask';
export type UnaryOperation = Exclude<Operation, StreamOperation>;
export type Capability = 'streaming' | 'pushNotifications' | 'extendedAgentCard';

interface OperationFacts {
  /** The request's and the result's names in the wire schemas. */
  request: string;
  result: string;
  route: `${'GET' | 'POST' | 'DELETE'} /${string}`;
  /** The JSON-RPC method of A2A 0.3, if it has one. */
  legacyMethod?: string;
  capability?: Capability;
  /** `work` may start the agent, `create` may store something, `change` is idempotent. */
  effect: 'read' | 'change' | 'create' | 'work';
}

export const OPERATIONS: Record<Operation, OperationFacts> = {
  SendMessage: {
    request: 'SendMessageRequest',
    result: 'SendMessageResponse',
    route: 'POST /message:send',
    legacyMethod: 'message/send',
    effect: 'work',
  },
  SendStreamingMessage: {
    request: 'SendMessageRequest',
    result: 'StreamResponse',
    route: 'POST /message:stream',
    legacyMethod: 'message/stream',
    capability: 'streaming',
    effect: 'work',
  },
  GetTask: {
    request: 'GetTaskRequest',
    result: 'Task',
    route: 'GET /tasks/{id}',
    legacyMethod: 'tasks/get',
    effect: 'read',
  },
  ListTasks: { request: 'ListTasksRequest', result: 'ListTasksResponse', route: 'GET /tasks', effect: 'read' },
  CancelTask: {
    request: 'CancelTaskRequest',
    result: 'Task',
    route: 'POST /tasks/{id}:cancel',
    legacyMethod: 'tasks/cancel',
    effect: 'change',
  },
  SubscribeToTask: {
    request: 'SubscribeToTaskRequest',
    result: 'StreamResponse',
    route: 'POST /tasks/{id}:subscribe',
    legacyMethod: 'tasks/resubscribe',
    capability: 'streaming',
    effect: 'read',
  },
  CreateTaskPushNotificationConfig: {
    request: 'TaskPushNotificationConfig',
    result: 'TaskPushNotificationConfig',
    route: 'POST /tasks/{taskId}/pushNotificationConfigs',
    legacyMethod: 'tasks/pushNotificationConfig/set',
    capability: 'pushNotifications',
    effect: 'create',
  },
  GetTaskPushNotificationConfig: {
    request: 'GetTaskPushNotificationConfigRequest',
    result: 'TaskPushNotificationConfig',
    route: 'GET /tasks/{taskId}/pushNotificationConfigs/{id}',
    legacyMethod: 'tasks/pushNotificationConfig/get',
    capability: 'pushNotifications',
    effect: 'read',
  },
  ListTaskPushNotificationConfigs: {
    request: 'ListTaskPushNotificationConfigsRequest',
    result: 'ListTaskPushNotificationConfigsResponse',
    route: 'GET /tasks/{taskId}/pushNotificationConfigs',
    legacyMethod: 'tasks/pushNotificationConfig/list',
    capability: 'pushNotifications',
    effect: 'read',
  },
  DeleteTaskPushNotificationConfig: {
    request: 'DeleteTaskPushNotificationConfigRequest',
    result: 'Empty',
    route: 'DELETE /tasks/{taskId}/pushNotificationConfigs/{id}',
    legacyMethod: 'tasks/pushNotificationConfig/delete',
    capability: 'pushNotifications',
    effect: 'change',
  },
  GetExtendedAgentCard: {
    request: 'GetExtendedAgentCardRequest',
    result: 'AgentCard',
    route: 'GET /extendedAgentCard',
    legacyMethod: 'agent/getAuthenticatedExtendedCard',
    capability: 'extendedAgentCard',
    effect: 'read',
  },
};

export const isStreaming = (operation: Operation): operation is StreamOperation =>
  OPERATIONS[operation].capability === 'streaming';

export const isRepeatable = (operation: Operation): boolean =>
  ['read', 'change'].includes(OPERATIONS[operation].effect);

export const A2A_MEDIA_TYPE = 'application/a2a+json';

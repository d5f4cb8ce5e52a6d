import type { Operation } from './operations.ts';

export interface RequestField {
  type: 'string' | 'bytes' | 'integer' | 'boolean' | 'enum' | 'timestamp' | 'object' | 'list';
  required?: true;
  /** The bounds of an integer. */
  min?: number;
  max?: number;
}

/** The fields of a request by their paths. `0` stands for any item of a list. */
export type RequestSchema = Record<string, RequestField>;

const string = { type: 'string' } as const;
const object = { type: 'object' } as const;
const list = { type: 'list' } as const;
const id = { type: 'string', required: true } as const;
const count = { type: 'integer', min: 0 } as const;

const under = (path: string, schema: RequestSchema): RequestSchema =>
  Object.fromEntries(Object.entries(schema).map(([name, field]) => [`${path}.${name}`, field]));

const pushConfig: RequestSchema = {
  url: id,
  id: string,
  token: string,
  authentication: object,
  'authentication.scheme': id,
  'authentication.credentials': string,
};

const send: RequestSchema = {
  message: { ...object, required: true },
  ...under('message', {
    messageId: id,
    role: { type: 'enum', required: true },
    parts: { ...list, required: true },
    ...under('parts.0', {
      text: string,
      raw: { type: 'bytes' },
      url: string,
      filename: string,
      mediaType: string,
      metadata: object,
    }),
    contextId: string,
    taskId: string,
    metadata: object,
    extensions: list,
    referenceTaskIds: list,
  }),
  configuration: object,
  ...under('configuration', {
    historyLength: count,
    returnImmediately: { type: 'boolean' },
    acceptedOutputModes: list,
    taskPushNotificationConfig: object,
  }),
  metadata: object,
};

/** What a client sends in A2A 1.0, apart from the tenant. */
export const REQUESTS: Record<Operation, RequestSchema> = {
  SendMessage: send,
  SendStreamingMessage: send,
  GetTask: { id, historyLength: count },
  ListTasks: {
    contextId: string,
    status: { type: 'enum' },
    pageSize: { type: 'integer', min: 1, max: 100 },
    pageToken: string,
    historyLength: count,
    statusTimestampAfter: { type: 'timestamp' },
    includeArtifacts: { type: 'boolean' },
  },
  CancelTask: { id, metadata: object },
  SubscribeToTask: { id },
  CreateTaskPushNotificationConfig: { taskId: id, ...pushConfig },
  GetTaskPushNotificationConfig: { taskId: id, id },
  ListTaskPushNotificationConfigs: { taskId: id, pageSize: count, pageToken: string },
  DeleteTaskPushNotificationConfig: { taskId: id, id },
  GetExtendedAgentCard: {},
};

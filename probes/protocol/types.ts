import type { JsonObject } from '../json.ts';

/** The data model as checks see it on every binding and version: the names of A2A 1.0, and only what checks read. */

export const TERMINAL_STATES = [
  'TASK_STATE_COMPLETED',
  'TASK_STATE_FAILED',
  'TASK_STATE_CANCELED',
  'TASK_STATE_REJECTED',
] as const;
const INTERRUPTED_STATES = ['TASK_STATE_INPUT_REQUIRED', 'TASK_STATE_AUTH_REQUIRED'] as const;
const ACTIVE_STATES = ['TASK_STATE_SUBMITTED', 'TASK_STATE_WORKING'] as const;
export const TASK_STATES = [...ACTIVE_STATES, ...INTERRUPTED_STATES, ...TERMINAL_STATES] as const;

/** Empty when the state was missing or unreadable. */
export type TaskState = (typeof TASK_STATES)[number] | '';

const isAmong = (states: readonly TaskState[]) => (state?: TaskState) => states.includes(state ?? '');
export const isTerminal = isAmong(TERMINAL_STATES);
export const isWaiting = isAmong(INTERRUPTED_STATES);
export const isActive = isAmong(ACTIVE_STATES);
/** Finished, or waiting for the client. */
export const isAtRest = isAmong([...TERMINAL_STATES, ...INTERRUPTED_STATES]);

export interface Part {
  text?: string;
  raw?: string;
  url?: string;
  data?: unknown;
  mediaType?: string;
  filename?: string;
}

export interface Message {
  messageId: string;
  contextId?: string;
  taskId?: string;
  role: string;
  parts: Part[];
}

export interface Artifact {
  artifactId: string;
  name?: string;
  parts: Part[];
}

export interface TaskStatus {
  state: TaskState;
  message?: Message;
  timestamp?: string;
}

export interface Task {
  id: string;
  contextId?: string;
  status: TaskStatus;
  artifacts?: Artifact[];
  history?: Message[];
}

export interface SendResult {
  task?: Task;
  message?: Message;
}

export interface StreamEvent extends SendResult {
  statusUpdate?: { taskId: string; contextId: string; status: TaskStatus; final?: boolean };
  artifactUpdate?: { taskId: string; contextId: string; artifact: Artifact; append?: boolean; lastChunk?: boolean };
}

export interface TaskPage {
  tasks: Task[];
  nextPageToken: string;
  pageSize: number;
  totalSize: number;
}

export interface PushConfig {
  id?: string;
  taskId?: string;
  url: string;
  token?: string;
  authentication?: { scheme: string; credentials?: string };
}

export interface Results {
  SendMessage: SendResult;
  SendStreamingMessage: StreamEvent;
  GetTask: Task;
  ListTasks: TaskPage;
  CancelTask: Task;
  SubscribeToTask: StreamEvent;
  CreateTaskPushNotificationConfig: PushConfig;
  GetTaskPushNotificationConfig: PushConfig;
  ListTaskPushNotificationConfigs: { configs?: PushConfig[]; nextPageToken?: string };
  DeleteTaskPushNotificationConfig: unknown;
  GetExtendedAgentCard: JsonObject;
}

export const statusIn = (event: StreamEvent): TaskStatus | undefined => (event.task ?? event.statusUpdate)?.status;

export const taskIdIn = (event: StreamEvent): string | undefined =>
  event.task?.id ?? (event.statusUpdate ?? event.artifactUpdate ?? event.message)?.taskId;

export const contextIdIn = (event: StreamEvent): string | undefined =>
  (event.task ?? event.statusUpdate ?? event.artifactUpdate ?? event.message)?.contextId;

export function describeEvent(event: StreamEvent | undefined): string {
  if (event?.task) return `a Task in ${event.task.status.state}`;
  if (event?.statusUpdate) return `a status update to ${event.statusUpdate.status.state}`;
  if (event?.artifactUpdate) return 'an artifact update';
  return event?.message ? 'a Message' : 'no Task, Message or update';
}

import type { Answer, Evidence } from '../client/answer.ts';
import type { CallOptions } from '../client/endpoint.ts';
import type { EventStream } from '../client/event-stream.ts';
import type { Webhook } from '../client/webhooks.ts';
import type { JsonObject } from '../json.ts';
import type { Operation } from '../protocol/operations.ts';
import type { PushConfig, Results, StreamEvent, Task, TaskPage, TaskState, TaskStatus } from '../protocol/types.ts';

export type Observer =
  | 'blocking send'
  | 'non-blocking send'
  | "sender's stream"
  | 'subscriber'
  | 'webhook'
  | 'GetTask'
  | 'ListTasks'
  | 'CancelTask'
  | 'another binding'
  | 'owner'
  | 'second user'
  | 'stranger';

/** A state as a row of the table of states, observers, acts and callers. */
export type Phase =
  | 'working'
  | 'input required'
  | 'auth required'
  | 'completed'
  | 'failed'
  | 'rejected'
  | 'canceled while working'
  | 'canceled while waiting';

/** A message, or the cancellation of a waiting task: what sets a task going towards its next rest. */
export interface Cause {
  at: number;
  /** The phase that it found, unless it began the task. */
  from?: Phase;
  isCancel?: boolean;
}

/** One thing that someone saw of a task. */
export interface Sighting extends Evidence {
  observer: Observer;
  askedAt: number;
  at: number;
  description: string;
  status?: TaskStatus;
  cause: Cause;
  /** It shows the task as it was before the cause, as the first event of a turn or a lagging read may. */
  isEcho: boolean;
}

/** The two operations that take a message, by the area of their checks. */
export type Mode = 'send' | 'stream';

/** How a request differs from the plainest one. A member that is `undefined` is left out. */
export interface Draft {
  prompt?: string;
  part?: JsonObject;
  moreParts?: JsonObject[];
  message?: JsonObject;
  configuration?: JsonObject;
  params?: JsonObject;
  options?: CallOptions;
}

/** A message, and the result or first event that it got. */
export type Turn = Answer<StreamEvent> & {
  mode: Mode;
  messageId: string;
  draft: Draft;
  stream?: EventStream;
  /** The state in which a blocking call that never answered was given up on. */
  hungAt?: TaskState;
};

/** A lawful message that was refused, and the same one without its special content, which was taken. */
export interface Variation {
  refused: Turn;
  control: Turn;
  /** An agent may turn down what a part holds, or its size, though not by breaking down. */
  mayBeRefused: boolean;
}

/** A stream of the task, and the phase in which it was opened. */
export interface Listener extends Evidence {
  area: 'stream' | 'subscribe';
  stream: EventStream;
  phase: Phase;
  cause: Cause;
  /** It is that of a message to a task that was there before. */
  continues: boolean;
  /** The task as it was read just before. */
  before?: Answer<Task>;
}

export interface CreatedConfig {
  sent: PushConfig;
  answer: Answer<PushConfig>;
  /** The agent may give a config another id than the one asked for. */
  key: { taskId: string; id: string };
  /** The refusal of the same config with its authentication, if it was taken only without. */
  withAuthentication?: Answer;
}

/** A push config at the run's receiver, made by a call of its own or inside a message. */
export interface Hook {
  webhook: Webhook;
  sent: PushConfig;
  answer: Answer;
  cause: Cause;
  inside?: Mode;
  /** Its id, as far as the agent has said. */
  key?: CreatedConfig['key'];
  deletion?: Answer;
}

/** A state in which the task stayed, once everyone has had the time to learn of it. */
export interface Rest {
  state: TaskState;
  phase: Phase;
  cause: Cause;
  /** The message of this turn, unless its answer is still to come. */
  turn?: Turn;
  /** Who told of it first. */
  told?: Sighting;
  stored: Answer<Task>;
  /** Those who were owed word of it. */
  listeners: Listener[];
  hooks: Hook[];
  views?: Views;
  /** Reads over new connections, long after the last change, where earlier ones had disagreed. */
  rereads?: Answer<Task>[];
}

/** A resting task as the other ways of reading show it. */
export interface Views {
  listing?: Answer<TaskPage>;

  /** Listings by its state, and by states that it is not in. */
  filtered: { status: string; answer: Answer<TaskPage> }[];
  elsewhere: Answer<Task>[];
  /** The push configs of a task that waits, and the webhooks that had been made by then. */
  configs?: { listed: Answer<Results['ListTaskPushNotificationConfigs']>; kept: Hook[]; deleted: Hook[] };
}

export type Attempt = Answer & {
  operation: Operation;
  /** What tells it from other attempts at the same operation. */
  variation?: string;
  params: JsonObject;
};

/** Acts that must be refused, by one caller in one phase, and what the owner saw afterwards. */
export interface Trial {
  caller: 'owner' | 'other' | 'anonymous';
  phase: Phase;
  state: TaskState;
  attempts: Attempt[];
  endedAt: number;
  after: Answer<Task>;
  /** The owner's push config, which the caller tried to get at. */
  config?: {
    created: CreatedConfig;
    before: Answer<PushConfig>;
    after: Answer<PushConfig>;
    listed: Answer<Results['ListTaskPushNotificationConfigs']>;
  };
}

export interface Cancellation {
  answer: Answer<Task>;
  phase: Phase;
  cause: Cause;
}

import type { Resource } from '../../reports/model.ts';
import type { CallerName, Exchange } from '../evidence/exchange.ts';
import type { Footprint } from '../evidence/footprint.ts';
import { asList, asObject, asText, isObject, type JsonObject } from '../json.ts';
import type { Dialect } from '../dialects/dialects.ts';
import { OPERATIONS, type Operation } from '../protocol/operations.ts';
import {
  isTerminal,
  statusIn,
  taskIdIn,
  type PushConfig,
  type StreamEvent,
  type Task,
  type TaskPage,
} from '../protocol/types.ts';
import { judgeMeaning } from '../wire/meaning.ts';
import { WireNotes } from '../wire/rules.ts';

interface HeldTask {
  creator: CallerName;

  /** Who has put push configs on it, and the ids of those that we know. */
  configs: Map<CallerName, Set<string>>;
  /** The calls that may have made a config whose id we do not know: messages with one inside, and unanswered creations. */
  unseen: Set<Sent>;
}

export interface Sent {
  operation: Operation;
  params: JsonObject;
  caller: CallerName;
  isInvalid?: boolean;
  isAnswer?: boolean;
}

const historyIdsOf = ({ history }: JsonObject): string[] =>
  asList(history).map((message) => asText(asObject(message).messageId));
const messageIdOf = ({ params }: Sent): string => asText(asObject(params.message).messageId);

/** Reads results, and keeps apart what this run made on one interface from what belongs to other people. */
export class Resources {
  readonly tasks = new Map<string, HeldTask>();
  /** Messages that went out and got no answer, so that a task of unknown id may be running. */
  readonly unanswered = new Map<string, Sent>();
  readonly #footprint: Footprint;
  readonly #dialect: Dialect;
  readonly #binding: string;

  constructor(footprint: Footprint, dialect: Dialect, binding: string) {
    this.#footprint = footprint;
    this.#dialect = dialect;
    this.#binding = binding;
  }

  resource(kind: Resource['kind'], id: string): Resource {
    return { kind, id, binding: this.#binding };
  }

  sending(sent: Sent): void {
    const { taskId, contextId } = asObject(sent.params.message);
    if (taskId && !contextId && sent.isAnswer) this.#footprint.inferringTaskIds.add(asText(taskId));
    const messageId = messageIdOf(sent);
    if (messageId) {
      this.#footprint.messageIds.set(messageId, sent.isInvalid ? 'invalid' : 'valid');
      this.unanswered.set(messageId, sent);
    }
    if (sent.operation === 'CreateTaskPushNotificationConfig')
      this.tasks.get(asText(sent.params.taskId))?.unseen.add(sent);
  }

  refused(sent: Sent, isCrash = false): void {
    this.unanswered.delete(messageIdOf(sent));
    if (!isCrash) this.tasks.get(asText(sent.params.taskId))?.unseen.delete(sent);
  }

  /** Judges one result or event, takes note of what it made, and gives it in the form that checks read. */
  read(sent: Sent, result: unknown, exchange: Exchange): unknown {
    const { operation, params, caller } = sent;
    if (operation === 'ListTasks') return this.#readPage(result, exchange);
    const { result: type, effect, capability } = OPERATIONS[operation];
    const taskId = asText(params.taskId ?? params.id);
    const isOthers = effect === 'read' && taskId !== '' && !this.#footprint.taskIds.has(taskId);
    const isUnjudged = isOthers || sent.isInvalid === true || this.#footprint.taintedTaskIds.has(taskId);
    const notes = isUnjudged ? new WireNotes() : exchange.notes;
    const value = this.#dialect.read(type, result, notes);
    if (isOthers) exchange.withhold(`a ${type}`);
    else if (capability === 'pushNotifications') this.#notePushConfigs(sent, taskId, value);
    else if (capability !== 'extendedAgentCard') {
      const event = (type === 'Task' ? { task: value } : value) as StreamEvent;
      if (effect === 'work') this.#adopt(taskIdIn({ ...event, message: undefined }), sent, caller);
      this.observe(event, notes);
    }
    return value;
  }

  observe(event: StreamEvent, notes: WireNotes): void {
    const id = taskIdIn(event);
    judgeMeaning(event, notes, this.#footprint.inferringTaskIds.has(id ?? ''));

    if (id && isTerminal(statusIn(event)?.state)) {
      this.#footprint.finishedTaskIds.add(id);
      this.#footprint.gone(this.resource('task', id));
    }
  }

  #adopt(taskId: string | undefined, sent: Sent, creator: CallerName): void {
    this.unanswered.delete(messageIdOf(sent));
    if (!taskId) return;
    this.#footprint.taskIds.add(taskId);
    if (sent.isInvalid) this.#footprint.taintedTaskIds.add(taskId);
    this.#footprint.created(this.resource('task', taskId));
    if (!this.tasks.has(taskId)) this.tasks.set(taskId, { creator, configs: new Map(), unseen: new Set() });
    if (asObject(sent.params.configuration).taskPushNotificationConfig) this.tasks.get(taskId)?.unseen.add(sent);
  }

  #configsOf(taskId: string, caller: CallerName): Set<string> {
    const task = this.tasks.get(taskId);
    const configs = task?.configs.get(caller) ?? new Set<string>();
    task?.configs.set(caller, configs);
    return configs;
  }

  #notePushConfigs(sent: Sent, taskId: string, value: unknown): void {
    const { operation, params, caller } = sent;
    const resourceOf = (id: string): Resource => this.resource('push config', `${taskId}/${id}`);
    const isCreation = operation === 'CreateTaskPushNotificationConfig';
    // A faulty agent stores a config for a task that does not exist, and that must be deleted too.
    if (isCreation && !this.tasks.has(taskId))
      this.tasks.set(taskId, { creator: caller, configs: new Map(), unseen: new Set() });
    if (asObject(value).id) this.tasks.get(taskId)?.unseen.delete(sent);
    const configs = (
      isCreation ? [{ id: params.id, ...asObject(value) }] : asList(asObject(value).configs)
    ) as PushConfig[];
    for (const { id } of configs) {
      // The interface through which a task was started is the one that cleans it up.
      if (!id || !this.tasks.has(taskId)) continue;
      this.#configsOf(taskId, caller).add(id);
      this.#footprint.created(resourceOf(id));
    }
    const id = asText(params.id);
    if (operation === 'DeleteTaskPushNotificationConfig' && this.#configsOf(taskId, caller).delete(id)) {
      this.#footprint.gone(resourceOf(id));
    }
  }

  /** Of other people's tasks only the ids and states are kept, and none of them is judged. */
  #readPage(result: unknown, exchange: Exchange): TaskPage {
    const listed = asList(isObject(result) ? result.tasks : result);
    const ours = new Set(listed.filter((task) => this.#claims(asObject(task))));
    const shown = isObject(result) ? { ...result } : [...ours];
    if (isObject(shown)) {
      // A list of tasks under any other name is no more ours to keep.
      for (const [key, member] of Object.entries(shown)) {
        if (typeof member === 'object' && member !== null) shown[key] = Array.isArray(member) ? [] : {};
      }
      if (Array.isArray(shown.tasks)) shown.tasks = [...ours].filter((task) => !this.#isTainted(asObject(task)));
    }
    exchange.withhold(shown);
    const page = this.#dialect.read('ListTasksResponse', shown, exchange.notes) as TaskPage;
    for (const task of page.tasks) this.observe({ task }, exchange.notes);

    const tasks = listed.map((listedTask): Task => {
      const task = this.#dialect.read('Task', listedTask, new WireNotes()) as Task;
      const { id, contextId, status } = task;
      return ours.has(listedTask)
        ? task
        : { id, contextId, status: { state: status.state, timestamp: status.timestamp } };
    });
    return { ...page, tasks };
  }

  #isTainted(task: JsonObject): boolean {
    const { taintedTaskIds, messageIds } = this.#footprint;
    return taintedTaskIds.has(asText(task.id)) || historyIdsOf(task).some((id) => messageIds.get(id) === 'invalid');
  }

  #claims(task: JsonObject): boolean {
    const id = asText(task.id);
    const messageIds = historyIdsOf(task);
    for (const messageId of messageIds) {
      const sent = this.unanswered.get(messageId);
      if (sent) this.#adopt(id, sent, sent.caller);
    }
    return this.#footprint.taskIds.has(id) || messageIds.some((messageId) => this.#footprint.messageIds.has(messageId));
  }
}

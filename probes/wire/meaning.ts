import { quote } from '../json.ts';
import { contextIdIn, statusIn, taskIdIn, type Message, type StreamEvent, type Task } from '../protocol/types.ts';
import type { WireNotes } from './rules.ts';

/** Notes what a well-formed Task, Message or update says that cannot be true. With `wasInferred`, its messages' context is judged elsewhere. */
export function judgeMeaning(event: StreamEvent, notes: WireNotes, wasInferred = false): void {
  if (event.message) judgeReply(event.message, notes);
  const statusMessage = statusIn(event)?.message;
  if (statusMessage) judgeMessageOfTask(statusMessage, event, notes);
  if (statusMessage ?? event.task?.history?.length) notes.saw('agent-messages');
  for (const { contextId } of wasInferred ? [] : strayMessagesIn(event))
    notes.broke(
      'agent-messages',
      "a task's messages to carry its contextId",
      quote(contextId),
      false,
      'Message.contextId',
    );
  if (event.task) judgeArtifactIds(event.task, notes);
}

function judgeReply(message: Message, notes: WireNotes): void {
  notes.hold(
    'agent-messages',
    message.role !== 'ROLE_USER',
    "the agent's role on its own Message",
    "the user's role",
    'Message.role',
  );
  notes.hold(
    'agent-messages',
    Boolean(message.contextId),
    "a contextId on the agent's Message",
    'none',
    'Message.contextId',
  );
}

/** The agent's messages that name another context than their task's. A client's is our own, which it should have refused. */
export function strayMessagesIn(event: StreamEvent): Message[] {
  const own = contextIdIn(event);
  return [statusIn(event)?.message ?? [], event.task?.history ?? []]
    .flat()
    .filter(({ role, contextId }) => role !== 'ROLE_USER' && contextId && own && contextId !== own);
}

function judgeMessageOfTask(message: Message, event: StreamEvent, notes: WireNotes): void {
  // History may go back to earlier tasks of the same context, so only the status is held to this.
  if (message.taskId && message.taskId !== taskIdIn(event))
    notes.broke(
      'agent-messages',
      "a status message to carry its task's id",
      quote(message.taskId),
      false,
      'TaskStatus.message.taskId',
    );
  if (message.role === 'ROLE_USER') {
    notes.broke(
      'agent-messages',
      "the agent's role on a status message",
      "the user's role",
      true,
      'TaskStatus.message.role',
    );
  }
  if (message.role === 'ROLE_AGENT' && !message.contextId) {
    // The Task or update around it names the context, so no client is left without one.
    notes.broke(
      'agent-messages',
      "a contextId on the agent's status message",
      'none',
      true,
      'TaskStatus.message.contextId',
    );
  }
}

function judgeArtifactIds({ artifacts = [] }: Task, notes: WireNotes): void {
  const seen = new Set<string>();
  for (const { artifactId } of artifacts) {
    const isNew = artifactId === '' || !seen.has(artifactId);
    notes.hold('artifact-ids', isNew, 'each artifactId once in a task', `${quote(artifactId)} twice`);
    seen.add(artifactId);
  }
}

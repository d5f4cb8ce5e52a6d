import { quote } from '../json.ts';
import { contextIdIn, statusIn, taskIdIn, type Message, type StreamEvent, type Task } from '../protocol/types.ts';
import type { WireNotes } from './rules.ts';

/** Notes what a well-formed Task, Message or update says that cannot be true. */
export function judgeMeaning(event: StreamEvent, notes: WireNotes): void {
  if (event.message) judgeReply(event.message, notes);
  const statusMessage = statusIn(event)?.message;
  if (statusMessage) judgeMessageOfTask(statusMessage, event, notes);
  for (const message of event.task?.history ?? []) judgeIds(message, event, notes);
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

function judgeMessageOfTask(message: Message, event: StreamEvent, notes: WireNotes): void {
  judgeIds(message, event, notes);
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

function judgeIds(message: Message, event: StreamEvent, notes: WireNotes): void {
  notes.saw('agent-messages');
  const contextId = contextIdIn(event);
  // A client's message with the wrong context is our own, which the agent took and should have refused.
  if (message.role !== 'ROLE_USER' && message.contextId && contextId && message.contextId !== contextId) {
    notes.broke(
      'agent-messages',
      "a task's messages to carry its contextId",
      quote(message.contextId),
      false,
      'Message.contextId',
    );
  }
  // History may go back to earlier tasks of the same context.
  if (message === statusIn(event)?.message && message.taskId && message.taskId !== taskIdIn(event)) {
    notes.broke(
      'agent-messages',
      "a status message to carry its task's id",
      quote(message.taskId),
      false,
      'TaskStatus.message.taskId',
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

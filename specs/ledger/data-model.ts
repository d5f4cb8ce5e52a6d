import { must, should } from '../../probes/checks/check.ts';
import { BECAUSE, checked, onBothSends, onBothStreams, unprobed, unseen, type Entry } from './entry.ts';

/** Section 4: the objects of a conversation, push notifications and extensions. */
export const DATA_MODEL_DUTIES: Entry[] = [
  checked(
    must('4.1.2'),
    "A status's timestamp is the time in UTC at which it was recorded.",
    'wire.timestamps-are-utc',
  ),
  checked(
    must('4.1.3'),
    'A task does not leave a terminal state.',
    'cancel.task-stays-canceled',
    ...onBothStreams('events-are-in-order'),
  ),
  checked(
    must('4.1.3'),
    'A refused message or cancellation leaves a finished task as it was.',
    ...onBothSends('rejects-finished-task'),
    'cancel.rejects-finished-task',
  ),
  checked(
    must('4.1.4'),
    "A Message that answers a send has the agent's role and a context, and a task's messages name no other place.",
    'wire.messages-name-their-place',
  ),
  checked(
    must('4.1.4'),
    "A status message has the agent's role, and a Message has a taskId only if that task exists.",
    'wire.messages-name-their-place',
    'send.message-has-no-task-behind-it',
  ),
  checked(must('4.1.4'), "Each of the agent's messages has a messageId of its own.", 'send.answers-with-message'),
  checked(must('4.1.6'), 'A part has one kind of content, and raw content is base64.', 'wire.results-are-valid'),
  checked(must('4.1.7'), 'An artifact has at least one part.', 'wire.results-are-valid'),
  checked(must('4.1.7'), 'No two artifacts of a task share an id.', 'wire.artifact-ids-are-unique'),
  checked(must('4.2.1'), 'An update names its own task and context.', ...onBothStreams('events-name-their-task')),
  checked(
    must('4.2.2'),
    "Artifact updates add up to the task's artifacts.",
    ...onBothStreams('artifacts-match-stored-task'),
  ),
  checked(
    must('4.2.2'),
    'append extends an artifact that was sent before, and lastChunk ends it.',
    'stream.chunks-extend-open-artifacts',
  ),
  checked(must('4.3.3'), 'Each configured webhook is called at least once.', 'webhook.is-delivered'),
  checked(
    must('4.3.3'),
    'A notification is a POST of a StreamResponse with one payload.',
    'webhook.body-is-a-stream-response',
  ),
  checked(
    must('4.3.3'),
    "A notification gives the task's true context and state.",
    'webhook.body-is-a-stream-response',
    'webhook.is-delivered-on-cancel',
  ),
  checked(must('4.3.3'), 'A notification carries the credentials of its config.', 'webhook.carries-credentials'),
  unprobed(
    should('4.3.3'),
    'A call to a webhook has a time limit, of about 10 to 30 seconds.',
    "The receiver would have to stall the agent for half a minute, which may hold up other people's notifications.",
  ),
  unseen(
    should('4.6.3'),
    "An extension's URI holds its version.",
    'The spec gives no form for it, so any part of a URI may be one.',
  ),
  unseen(must('4.6.3'), 'A breaking change to an extension comes with a new URI.', BECAUSE.releases),
  checked(
    should('4.6.3'),
    'A request for an extension that the agent lacks is served without it.',
    'extension.ignores-unknown-one',
  ),
  checked(
    must('4.6.3'),
    'Another version of a required extension is refused, not taken for the one that the agent has.',
    'extension.send-needs-required-one',
    'extension.stream-needs-required-one',
  ),
];

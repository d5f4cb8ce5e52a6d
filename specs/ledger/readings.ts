/** A place where A2A 1.0 can be read in two ways, and what the checks make of it. */
export interface Reading {
  topic: string;
  section: string;
  doubt: string;
  verdict: string;
}

const reading = (topic: string, section: string, doubt: string, verdict: string): Reading => ({
  topic,
  section,
  doubt,
  verdict,
});

export const READINGS: Reading[] = [
  reading(
    'Unsupported media type',
    '3.1.1',
    'It has an error of its own, yet counts as a validation error in 3.3.2, and an agent that takes the part may be said to support it.',
    'Invalid params warns, and so does accepting the part.',
  ),
  reading(
    'End of a stream',
    '3.1.2',
    'It closes at a terminal state here, and at an interrupted one too in 11.7.',
    'At an interrupted state it may close or stay open. A last Task snapshot passes.',
  ),
  reading(
    'Artifacts that are not streamed',
    '3.1.2',
    'A stream may have no updates, though its client then never sees the result.',
    'A stored artifact that the stream left out warns.',
  ),
  reading('Errors of streaming calls', '3.1.2', 'An error may be a plain response or the first event.', 'Both pass.'),
  reading(
    'Finished tasks',
    '3.1.3',
    'An agent may purge them, with their push configs, at any time.',
    'Not found is wrong only while the task is seen to be kept.',
  ),
  reading(
    'Defaults in a listing',
    '3.1.4',
    'ProtoJSON drops zero values, but nextPageToken is always due.',
    'In JSON, all four fields of a page must be there.',
  ),
  reading(
    'Paging',
    '3.1.4',
    'The order moves as tasks change, and a page may be short.',
    "Only the run's own resting tasks are paged over, and no page has to be full.",
  ),
  reading(
    'Numbers out of range',
    '3.1.4',
    'A pageSize outside 1 to 100 may be refused or brought into range, and an unreadable limit or switch taken for not set. Only an example calls a negative historyLength invalid.',
    'Serving the request warns. Over 100 tasks on a page fails.',
  ),
  reading(
    'Order of a listing',
    '3.1.4',
    "It is by the last update, and by the status's timestamp.",
    'Tasks that ended within 300 ms of each other may come in either order, unless one began after the other.',
  ),
  reading(
    'Cursor or offset',
    '3.1.4',
    'A token is opaque, and a cursor into a snapshot may show later states.',
    'A second page with a task that is newer than the first page warns.',
  ),
  reading(
    'A made-up task id',
    '3.3.2',
    'An id of the wrong form is given as an example of invalid input.',
    "Invalid params in place of TaskNotFoundError warns, unless the agent's own ids are UUIDs like ours.",
  ),
  reading(
    'A cancellation without effect',
    '3.1.5',
    'The agent need only try, but success tells the client that the work has stopped.',
    'Success on a task that runs on warns. So does UnsupportedOperationError in place of TaskNotCancelableError.',
  ),
  reading(
    'Deleting what is not there',
    '3.1.10',
    'Deleting is idempotent, and TaskNotFoundError is among its errors.',
    'That error on a second deletion warns, and so does success for an unknown task.',
  ),
  reading(
    'A declared extended card that is missing',
    '3.1.11',
    'The spec has an error for it, but the card promised one.',
    'ExtendedAgentCardNotConfiguredError warns.',
  ),
  reading('Blocking', '3.2.2', 'A send waits by default here, and returns at once in 3.1.1.', 'It must wait.'),
  reading(
    'A second cancellation',
    '3.3.1',
    'It is idempotent here, and not cancelable in 3.1.5.',
    'The canceled task, TaskNotCancelableError and TaskNotFoundError all pass.',
  ),
  reading(
    'Invalid input',
    '3.3.2',
    'Validation is a MUST here, and refusing a missing field a SHOULD in 5.7.',
    'Running an empty or malformed message fails. ContentTypeNotSupportedError or invalid request in place of invalid params warns.',
  ),
  reading(
    "Someone else's task",
    '3.3.2',
    'Both forbidden and not found are given as answers.',
    'Access fails. A refusal unlike that of an unknown id warns.',
  ),
  reading(
    'Two errors that both apply',
    '3.3.4',
    'A request may need an undeclared capability and name an unknown task.',
    'TaskNotFoundError warns where the run has no task to name.',
  ),
  reading("A client's contextId", '3.4.1', 'An agent may refuse it.', 'Keeping and refusing pass. Replacing it fails.'),
  reading(
    'Several streams',
    '3.5.2',
    'Serving them is optional, and serving them alike is not.',
    'An agent that refuses a second one skips the comparison.',
  ),
  reading(
    'No version',
    '3.6.2',
    'It stands for 0.3, which has other methods and routes.',
    'VersionNotSupportedError and method not found both pass.',
  ),
  reading(
    "A status message's context",
    '4.1.4',
    "The agent's messages need a contextId, but the Task or update around this one has it.",
    'A status message without one warns.',
  ),
  reading(
    'What a webhook is told',
    '4.3.3',
    'One attempt for each webhook is demanded, and a notification for each update described.',
    "Updates on the way may be left out. No notification of the task's end fails.",
  ),
  reading('gRPC address', '4.4.6', 'It is a URL in this edition, and host:port in the proto since.', 'Both pass.'),
  reading(
    'Subscribing on HTTP+JSON',
    '5.3',
    'The table has POST, and the proto GET.',
    'Either passes. The run finds out which one works.',
  ),
  reading(
    'Error statuses',
    '5.4',
    'Editions 1.0.0 and 1.0.1 differ in six rows, and both are 1.0 on the wire.',
    'An error is known by its code or reason first. A status of 1.0.0 warns.',
  ),
  reading(
    'Required lists',
    '5.7',
    'Each needs an element, yet a listing may be empty and 8.4.1 shows a card without skills.',
    'Empty tasks pass. Empty skills warn. Empty parts, tags and modes fail.',
  ),
  reading(
    'Open agents',
    '7.4',
    'A server is bound by the requirements that it declares.',
    'Serving an anonymous caller fails only if the card requires a credential. Refusing one without declaring that warns.',
  ),
  reading(
    'How a stranger is refused',
    '7.4',
    'The right error is only a SHOULD, and not found may be hiding a task.',
    'Another error warns. One that shows the request was let in fails.',
  ),
  reading(
    'Where the card is',
    '8.2',
    'The well-known path is one way among several.',
    'A card only at the former /.well-known/agent.json warns, and so does one not served as JSON.',
  ),
  reading(
    'Signed bytes',
    '8.4.1',
    'Some defaults are kept here that 8.4.3 strips.',
    'A signature that verifies under either passes.',
  ),
  reading(
    'ErrorInfo',
    '9.5',
    'It is a SHOULD on JSON-RPC, and a MUST on the other bindings.',
    'As written, and a missing one counts against one check only.',
  ),
  reading(
    'An id that cannot be one',
    '9.5',
    'A missing or mistyped task id is invalid, and is not found either.',
    'TaskNotFoundError in place of invalid params warns.',
  ),
  reading(
    'Media type of HTTP+JSON',
    '11.1',
    'application/a2a+json is a SHOULD, and new in 1.0.1.',
    'Requests go as application/json, and both types pass in answers. One check tries the A2A type.',
  ),
  reading(
    'Webhook URLs',
    '13.2',
    'An agent should refuse loopback ones, and may refuse any.',
    'A refusal leaves the checks that need that URL untested.',
  ),
];

import type { CheckResult } from '../../../reports/model.ts';
import { fieldsOf } from '../evidence.ts';
import { MISPLACED_TASK, ONLY_WRONG_CLIENTS, type Advice, type Symptom } from '../symptom.ts';

const USE_THE_SERIALIZER = "Build responses and events from your SDK's types, and write them with its JSON serializer.";
const HAS_OFFSET = /^"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?[+-]\d\d:\d\d"$/;

function namingTheField(result: CheckResult): Partial<Advice> | undefined {
  const [field, ...others] = fieldsOf(result);
  if (result.status !== 'failed' || field === undefined) return undefined;
  return { title: `Responses have a bad ${field}${others.length > 0 ? ', and more' : ''}` };
}

export const WIRE: Symptom[] = [
  {
    checks: ['wire.results-are-valid'],
    impact: 'interop',
    title: 'Responses have a missing or malformed field',
    harm: 'A client that parses them: it fails, or finds nothing in them.',
    fix: USE_THE_SERIALIZER,
    warned: {
      impact: 'strictness',
      title: 'Responses carry fields of A2A 0.3',
      harm: 'Only a client that refuses unknown fields.',
    },
    vary: namingTheField,
  },
  {
    checks: ['wire.fields-are-camel-case'],
    impact: 'interop',
    title: 'Field names are in snake_case',
    harm: 'A client that reads JSON by the names in the spec: it finds those fields missing.',
    fix: 'Serialize with JSON names: by_alias=True in Pydantic, and no preserving_proto_field_name in protobuf.',
    follows: ['card.is-valid'],
  },
  {
    checks: ['wire.enums-are-spelt-right'],
    impact: 'interop',
    title: 'States or roles are spelt wrongly',
    harm: 'Every client: it cannot tell that a task has ended.',
    fix: 'Write TASK_STATE_COMPLETED and ROLE_AGENT in 1.0, completed and agent in 0.3, and never a number.',
  },
  {
    checks: ['wire.timestamps-are-iso-8601', 'wire.timestamps-are-utc'],
    impact: 'interop',
    title: 'Timestamps are unreadable, or in local time',
    harm: 'A client that parses them: it fails on every task, or gets the wrong time.',
    fix: 'Take the time in UTC, and write it as in 2030-01-31T12:00:00.000Z.',
    vary: ({ name, actual = '' }) =>
      name === 'wire.timestamps-are-iso-8601' &&
      (actual.match(/"[^"]*"/g) ?? ['']).every((text) => HAS_OFFSET.test(text)) && {
        impact: 'strictness',
        title: 'Timestamps end in an offset, not in Z',
        harm: 'Only a client that compares timestamps as text.',
      },
  },
  {
    checks: ['wire.messages-name-their-place'],
    impact: 'interop',
    title: "The agent's messages have the wrong role, context or task",
    harm: 'A client that goes on from a message: it loses the conversation.',
    fix: "Give each of the agent's messages the agent's role, and the contextId and taskId of its task.",
    warned: { impact: 'strictness', harm: 'Hardly anyone: the task around the message says the same.' },
    follows: [...MISPLACED_TASK, '*.events-name-their-task', 'wire.enums-are-spelt-right'],
  },
  {
    checks: ['wire.artifact-ids-are-unique'],
    impact: 'interop',
    title: 'Two artifacts of a task have the same id',
    harm: 'A client that keeps artifacts by id: one overwrites the other.',
    fix: 'Merge chunks into their artifact when storing them, and give each new artifact a fresh id.',
    follows: ['*.artifacts-match-stored-task'],
  },
  {
    checks: ['wire.bodies-have-json-media-type'],
    impact: 'interop',
    title: 'A JSON body has another Content-Type',
    harm: 'A client that picks its parser by the media type.',
    fix: 'Send application/json with every JSON body, errors too.',
    follows: ['wire.streams-are-server-sent-events'],
  },
  {
    checks: ['wire.streams-are-server-sent-events'],
    impact: 'interop',
    title: 'A stream is not valid Server-Sent Events',
    harm: 'A client that streams: it gets no events, or loses some.',
    fix: 'Answer with text/event-stream, and write each event as "data: ", one JSON value and a blank line.',
  },
  {
    checks: ['wire.responses-have-jsonrpc-envelope'],
    impact: 'interop',
    title: 'A response is not a JSON-RPC response to its request',
    harm: 'A client that checks the envelope: it throws the answer away.',
    fix: 'Give every response and event "jsonrpc": "2.0", the id of the request, and either a result or an error.',
    vary: ({ actual }) =>
      actual === 'no id in place of null' && {
        impact: 'strictness',
        title: 'The error for an unreadable request lacks "id": null',
        harm: 'Only a client that sends broken JSON.',
      },
  },
  {
    checks: ['jsonrpc.accepts-any-request-id'],
    impact: 'interop',
    title: 'A request id does not come back as it was sent',
    harm: 'A client that matches responses by id, with an id such as 0 or a string.',
    fix: 'Echo the id untouched, with its type, and do not take 0 for a missing one.',
    follows: ['wire.responses-have-jsonrpc-envelope'],
  },
  {
    checks: ['wire.errors-are-well-formed'],
    impact: 'interop',
    title: "Errors are not in the protocol's form",
    harm: 'A client that handles errors: it cannot tell what went wrong.',
    fix: "Answer every failure, your web framework's own too, with a code, a message and details as a list of objects with @type.",
  },
  {
    checks: ['wire.errors-have-their-status', 'wire.errors-have-error-info'],
    impact: 'interop',
    title: 'An A2A error lacks its status or its ErrorInfo',
    harm: 'A client that handles errors: it takes one for another.',
    fix: 'Use the status from the table in section 5.4, and add a google.rpc.ErrorInfo with the reason and the domain a2a-protocol.org.',
    warned: {
      impact: 'strictness',
      title: 'Errors have the statuses of edition 1.0.0',
      harm: 'Only a client that ignores the ErrorInfo.',
    },
    follows: ['wire.errors-are-well-formed'],
  },
  {
    checks: ['wire.jsonrpc-errors-have-error-info'],
    impact: 'strictness',
    title: 'A JSON-RPC error lacks its ErrorInfo',
    harm: 'Nobody: the code says which error it is.',
    fix: "Put a google.rpc.ErrorInfo with the reason and the domain a2a-protocol.org into the list in the error's data.",
    follows: ['wire.errors-have-error-info', 'wire.errors-are-well-formed'],
  },
  {
    checks: ['*.rejects-broken-json', 'jsonrpc.rejects-invalid-request', 'jsonrpc.rejects-unknown-method'],
    impact: 'strictness',
    wrongError: 'strictness',
    title: 'A malformed request is not refused',
    harm: ONLY_WRONG_CLIENTS,
    fix: 'Answer -32700 for broken JSON, -32600 for a bad envelope and -32601 for an unknown method, or 400 on HTTP+JSON.',
  },
  {
    checks: ['jsonrpc.accepts-omitted-params', 'rest.cancels-without-body'],
    impact: 'interop',
    title: 'A request that needs no parameters is refused without them',
    harm: 'A client that leaves out an empty body or params, as it may.',
    fix: 'Take a missing body or params for an empty object.',
  },
  {
    checks: ['rest.speaks-a2a-media-type'],
    impact: 'strictness',
    title: 'application/a2a+json is not spoken',
    harm: 'Hardly anyone: clients read application/json too.',
    fix: 'Parse application/a2a+json as JSON, and answer in the same type.',
    vary: ({ expected }) =>
      expected === 'success' && {
        impact: 'interop',
        harm: 'A client that sends that type, as the spec advises: it is refused.',
      },
  },
  {
    checks: ['version.ignores-patch-number', 'version.is-read-from-query'],
    impact: 'strictness',
    title: 'A version is not understood in a rarer form',
    harm: 'Only a client that sends a patch number, or puts the version in the query.',
    fix: 'Read A2A-Version from the header or else the query, and compare only Major.Minor.',
  },
  {
    checks: ['version.rejects-unsupported-one', 'version.takes-none-for-0.3'],
    impact: 'strictness',
    title: 'A version that the interface lacks is served',
    harm: 'Only a client that ignores the versions in the card.',
    fix: 'On every operation, compare Major.Minor of A2A-Version, take none for 0.3, and answer VersionNotSupportedError.',
  },
];

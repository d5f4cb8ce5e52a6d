import { check, HTTP_BINDINGS, must, should, type Requirement } from '../probes/checks/check.ts';
import { ensure, expectTraffic } from '../probes/client/expect.ts';
import { Untested } from '../probes/outcomes.ts';
import type { BindingName } from '../probes/settings.ts';
import { declares } from '../probes/stories/conditions.ts';
import { firstTask } from '../probes/stories/plain.ts';
import type { Condition } from '../probes/stories/story.ts';
import type { WireRule } from '../probes/wire/rules.ts';

interface WireCheck {
  rule: string;
  spec?: Requirement;
  legacy?: Requirement;
  on?: BindingName[];
  when?: Condition[];
}

function wireCheck(name: `wire.${string}`, rules: WireRule[], definition: WireCheck): void {
  check(name, { ...definition, phase: 'traffic' }, async ({ agent, traffic: exchanges }) => {
    const { breaker } = agent.endpoint;
    const traffic = exchanges.map((exchange) => ({ exchange }));
    if (await expectTraffic(traffic, ...rules)) return;
    if (breaker.cause) throw breaker.cause;
    throw new Untested('Nothing that the agent sent has what this rule is about. More prompts may bring it out.');
  });
}

wireCheck('wire.results-are-valid', ['schema'], {
  rule: 'Every result and event has its required fields, of the right types, and exactly one payload.',
  spec: must('5.7'),
  legacy: must('11.1.5'),
});

wireCheck('wire.fields-are-camel-case', ['field-names'], {
  rule: 'Field names are in camelCase.',
  spec: must('5.5'),
  legacy: must('11.1.5'),
  on: HTTP_BINDINGS,
});

wireCheck('wire.enums-are-spelt-right', ['enum-names'], {
  rule: 'States and roles are values that the spec has, spelt as it spells them.',
  spec: must('5.5'),
  legacy: must('6.3'),
});

wireCheck('wire.timestamps-are-iso-8601', ['timestamps'], {
  rule: 'Timestamps are ISO 8601 and, from 1.0 on, in UTC with a Z.',
  spec: must('5.6.1'),
  legacy: must('6.2'),
  on: HTTP_BINDINGS,
});

wireCheck('wire.messages-name-their-place', ['agent-messages'], {
  rule: "The agent's messages have its role, and the ids of their own context and task.",
  spec: must('4.1.4'),
});

wireCheck('wire.artifact-ids-are-unique', ['artifact-ids'], {
  rule: 'No two artifacts of a task have the same id.',
  spec: must('4.1.7'),
  legacy: must('6.7'),
});

wireCheck('wire.bodies-have-json-media-type', ['media-type'], {
  rule: 'A JSON body says so in its Content-Type.',
  spec: must('9.1', { 'HTTP+JSON': '11.1' }),
  legacy: must('3.2.1'),
  on: HTTP_BINDINGS,
});

wireCheck('wire.streams-are-server-sent-events', ['framing'], {
  rule: 'A stream is Server-Sent Events with one JSON value in each.',
  spec: must('11.7', { JSONRPC: '9.4.2' }),
  legacy: must('3.3.1'),
  on: HTTP_BINDINGS,
  when: [declares('streaming')],
});

wireCheck('wire.responses-have-jsonrpc-envelope', ['envelope'], {
  rule: "Every response and event is JSON-RPC 2.0, with the request's id and either a result or an error.",
  spec: must('9.3'),
  legacy: must('6.11.2'),
  on: ['JSONRPC'],
});

wireCheck('wire.errors-are-well-formed', ['error-shape'], {
  rule: 'Every error has a code and a message, and its details are a list of objects with @type.',
  spec: must('3.3.2'),
  legacy: must('6.12'),
});

wireCheck('wire.errors-have-their-status', ['error-status'], {
  rule: "Each of A2A's errors comes with the status or code that the spec's table gives it.",
  spec: must('5.4'),
});

const errorInfo = "Each of A2A's errors has an ErrorInfo with its reason and the domain a2a-protocol.org.";
wireCheck('wire.errors-have-error-info', ['error-info'], {
  rule: errorInfo,
  spec: must('11.6', { GRPC: '10.6' }),
  on: ['HTTP+JSON', 'GRPC'],
});
wireCheck('wire.jsonrpc-errors-have-error-info', ['error-info'], {
  rule: errorInfo,
  spec: should('9.5'),
  on: ['JSONRPC'],
});

const HALF_HOUR_MS = 30 * 60_000;

check(
  'wire.timestamps-are-utc',
  {
    rule: 'A timestamp that ends in Z is in UTC, not in local time.',
    spec: must('5.6.1'),
    given: { first: firstTask },
  },
  ({ first: { turn } }) => {
    const { timestamp } = turn.value?.task?.status ?? {};
    if (!timestamp) throw new Untested('Needs a task with a readable timestamp, and the agent gives none.');
    const { response, answeredAt = 0 } = turn.exchange;
    const now = Date.parse(response?.headers.date ?? '') || performance.timeOrigin + answeredAt;
    // A clock may be wrong by any amount. Only a time zone is wrong by whole half hours.
    const halfHours = (Date.parse(timestamp) - now) / HALF_HOUR_MS;
    const zone = Math.round(halfHours);
    const isLocal = zone !== 0 && Math.abs(zone) <= 28 && Math.abs(halfHours - zone) * HALF_HOUR_MS < 10_000;
    ensure(!isLocal, `about ${new Date(now).toISOString()}`, timestamp, turn);
  },
);

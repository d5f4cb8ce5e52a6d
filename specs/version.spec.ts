import { randomUUID } from 'node:crypto';
import { paramsFor, sendsMessage } from '../probes/acts/requests.ts';
import { check, HTTP_BINDINGS, must, should } from '../probes/checks/check.ts';
import { isNotFound, isRefusedWith, type Answer } from '../probes/client/answer.ts';
import { describeAnswer, each, ensure, expect } from '../probes/client/expect.ts';
import { Skipped } from '../probes/outcomes.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import type { Operation } from '../probes/protocol/operations.ts';
import { appliesIf } from '../probes/stories/conditions.ts';
import { acceptedMessage, finishedTask } from '../probes/stories/plain.ts';
import type { Stage } from '../probes/stories/story.ts';

/** The chapter on gRPC only advises a server to validate the version in the metadata. */
const ON_GRPC = { GRPC: should('10.2') };

check(
  'version.rejects-unsupported-one',
  {
    rule: 'Every operation refuses a protocol version that the interface does not serve.',
    spec: must('3.6.2', ON_GRPC),
    given: { control: acceptedMessage.send },
    messages: 2,
  },
  (stage) => {
    const cases = [
      ...stage.agent.operations.map((operation) => ({ operation, version: '99.0' })),
      { operation: 'GetTask' as const, version: '1.99' },
    ];
    return each(cases, async ({ operation, version }) => {
      const agent = stage.agent.with({ version, label: `with A2A-Version ${version}` });
      await expectVersionRefused(stage, await agent.attempt(operation, paramsFor(stage, operation)));
    });
  },
);

check(
  'version.ignores-patch-number',
  { rule: 'A patch number in the requested version makes no difference.', spec: must('3.6') },
  (stage) => expectServed(stage, { version: '1.0.1', label: 'with A2A-Version 1.0.1' }),
);

check(
  'version.is-read-from-query',
  {
    rule: 'The version may come as a query parameter in place of the header.',
    spec: should('3.6.1'),
    on: HTTP_BINDINGS,
  },
  (stage) =>
    expectServed(stage, { version: null, query: { 'A2A-Version': '1.0' }, label: 'with A2A-Version in the query' }),
);

check(
  'version.takes-none-for-0.3',
  {
    rule: 'A request without a version asks for 0.3, so it is not served as 1.0.',
    spec: must('3.6.2', ON_GRPC),
    given: { control: acceptedMessage.send },
    messages: 2,
  },
  (stage) => {
    const cases = [
      ...stage.agent.operations.map((operation) => ({ operation, version: null, label: 'with no A2A-Version' })),
      ...['', '0.3'].map((version) => ({
        operation: 'GetTask' as const,
        version,
        label: `with the A2A-Version "${version}"`,
      })),
    ];
    return each(cases, async ({ operation, ...options }) => {
      const answer = await stage.agent.with(options).attempt(operation, paramsFor(stage, operation));
      // An interface that serves 0.3 too has no such method or route in that version, and says so in its terms.
      if (!mayBe(answer.refusal, 'MethodNotFound')) await expectVersionRefused(stage, answer);
      answer.exchange.notes.forget();
    });
  },
);

check(
  'tenant.keeps-tasks-apart',
  {
    rule: "A request for another tenant than the interface's does not reach its tasks.",
    spec: should('4.4.6'),
    when: [appliesIf(({ iface }) => iface?.declared.tenant, 'The interface declares no tenant.')],
    given: { finished: finishedTask },
  },
  async ({ agent, finished: { id, stored } }) => {
    const answer = await agent
      .with({ tenant: `a2a-probe-${randomUUID()}`, label: 'for an unknown tenant' })
      .getTask({ id });
    // No A2A interface need be there at all.
    answer.exchange.notes.forget();
    ensure(answer.refusal, 'a refusal', describeAnswer(answer), answer, stored);
  },
);

async function expectVersionRefused(stage: Stage, answer: Answer): Promise<void> {
  if (mayBe(answer.refusal, 'Unauthenticated', 'Forbidden'))
    throw new Skipped('The operation is closed to the credential.');
  const operation = answer.exchange.operation as Operation;
  if (
    answer.refusal &&
    !answer.refusal.named &&
    !sendsMessage(operation) &&
    !isRefusedWith(answer, 'VersionNotSupported')
  ) {
    const control = await stage.agent.attempt(operation, paramsFor(stage, operation));
    const isAlike = control.refusal?.names.join() === answer.refusal.names.join() && !isNotFound(answer);
    if (isAlike) throw new Skipped('The agent refuses the request in its own version too.');
  }
  expect(answer).toBeRefusedWith('VersionNotSupported');
}

/** The handshake's call, made in another way, gets the same kind of answer. */
async function expectServed(
  { agent, handshake }: Stage,
  options: Parameters<Stage['agent']['with']>[0],
): Promise<void> {
  const answer = await handshake.repeat(agent.with(options));
  if (answer.refusal && !answer.refusal.named) answer.exchange.notes.forget();
  const kindOf = ({ refusal }: Answer): string => refusal?.names.join() ?? 'success';
  const expected = handshake.answer.refusal ? agent.endpoint.binding.describe('TaskNotFound') : 'success';
  ensure(
    kindOf(answer) === kindOf(handshake.answer),
    `${expected}, as with A2A-Version 1.0`,
    describeAnswer(answer),
    answer,
    handshake.answer,
  );
}

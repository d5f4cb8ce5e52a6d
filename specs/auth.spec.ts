import type { Answer } from '../probes/agent/answer.ts';
import { isAtTheDoor } from '../probes/agent/handshake.ts';
import { check, HTTP_BINDINGS, must, should } from '../probes/checks/check.ts';
import { appliesIf, requiresCredential } from '../probes/checks/conditions.ts';
import { describeAnswer, each, ensure, prefer } from '../probes/checks/expect.ts';
import { optional, scenario, type Stage } from '../probes/checks/scenario.ts';
import { quote } from '../probes/json.ts';
import { Skipped } from '../probes/outcomes.ts';
import { mayBe, refusesCredential } from '../probes/protocol/errors.ts';
import type { Operation } from '../probes/protocol/operations.ts';
import { offeredOperations, onlyReads, paramsFor, sendsMessage } from '../probes/scenarios/every-operation.ts';
import { acceptedMessage, firstTask } from '../probes/scenarios/first-message.ts';
import { hasOnlyCertificate } from '../probes/transport/credentials.ts';

const anonymousCall = scenario({
  run: ({ agent, handshake }) => handshake.repeat(agent.with({ caller: 'anonymous' })),
});

const STRANGERS = [
  { name: 'missing', caller: 'anonymous', phase: 'main', when: [requiresCredential] },
  {
    name: 'wrong',
    caller: 'impostor',
    phase: 'wrong credentials',
    when: [
      appliesIf(
        ({ card, settings }) => card?.requiresCredential === true || settings.owner,
        'The card requires no credential.',
      ),
      appliesIf(
        ({ settings }) => !hasOnlyCertificate(settings.owner),
        'The only credential is a certificate, which TLS checks.',
      ),
    ],
  },
] as const;

for (const { name, caller, phase, when } of STRANGERS) {
  const common = { '1.0': must('7.4'), '0.3': must('4.4'), phase, when: [...when] };
  const given = { first: optional(firstTask), anonymous: anonymousCall };

  check(
    `auth.refuses-reads-with-${name}-credential`,
    { ...common, rule: `No operation reads for a caller whose credential is ${name}.`, given },
    (stage) => expectAllRefused(stage, caller, offeredOperations(stage).filter(onlyReads)),
  );

  check(
    `auth.refuses-writes-with-${name}-credential`,
    {
      ...common,
      rule: `No operation acts for a caller whose credential is ${name}.`,
      given: { ...given, control: acceptedMessage.send },
      messages: 2,
    },
    (stage) =>
      expectAllRefused(
        stage,
        caller,
        offeredOperations(stage).filter((operation) => !onlyReads(operation)),
      ),
  );
}

check(
  'auth.requirement-is-declared',
  {
    rule: 'An agent that refuses anonymous callers says in its card what it requires.',
    '1.0': should('7.3'),
    '0.3': should('4.3'),
    given: { anonymous: anonymousCall },
  },
  ({ card, anonymous }) => {
    const expected = 'a security requirement in the card, or an answer';
    ensure(card.requiresCredential || !isAtTheDoor(anonymous), expected, describeAnswer(anonymous), anonymous);
  },
);

check(
  'auth.challenges-anonymous-caller',
  {
    rule: 'A 401 says which scheme to use.',
    '1.0': should('7.4'),
    '0.3': should('4.4'),
    on: HTTP_BINDINGS,
    given: { anonymous: anonymousCall },
  },
  ({ anonymous }) => {
    const { status, headers } = anonymous.exchange.response ?? {};
    if (status !== '401') throw new Skipped('An anonymous caller gets no 401.');
    ensure(headers?.['www-authenticate'], 'a WWW-Authenticate header', quote(headers?.['www-authenticate']), anonymous);
  },
);

type Context = Stage & { first?: { id: string }; anonymous: Answer };

async function expectAllRefused(
  stage: Context,
  caller: 'anonymous' | 'impostor',
  operations: Operation[],
): Promise<void> {
  const { agent, card, first, anonymous } = stage;
  if (!card.requiresCredential && !isAtTheDoor(anonymous)) throw new Skipped('The agent is open to all.');
  await each(operations, async (operation) => {
    const params = paramsFor(stage, operation, sendsMessage(operation) ? {} : { taskId: first?.id });
    const answer = await agent.with({ caller }).attempt(operation, params);
    if (refusesCredential(answer.refusal)) return;
    const expected = agent.link.binding.describe('Unauthenticated');
    ensure(answer.refusal, expected, describeAnswer(answer), answer);
    // An error that the owner gets too shows that the request was let in. "Not found" may only be hiding the task.
    const control = sendsMessage(operation) ? undefined : await agent.attempt(operation, params);
    const isAlike = control?.refusal?.names.join() === answer.refusal.names.join();
    ensure(
      !isAlike || mayBe(answer.refusal, 'TaskNotFound'),
      expected,
      `${describeAnswer(answer)}, as the owner does`,
      answer,
    );
    prefer(false, expected, describeAnswer(answer), answer);
  });
}

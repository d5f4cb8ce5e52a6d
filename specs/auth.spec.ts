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
import {
  isAboutPush,
  offeredOperations,
  onlyReads,
  paramsFor,
  sendsMessage,
} from '../probes/scenarios/every-operation.ts';
import { acceptedMessage, firstTask } from '../probes/scenarios/first-message.ts';
import { createAnyConfig } from '../probes/scenarios/push-configs.ts';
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
  const isOpen = !card.requiresCredential && !isAtTheDoor(anonymous);
  const guarded = operations.filter((operation) => !isOpen || operation === 'GetExtendedAgentCard');
  if (guarded.length === 0) throw new Skipped('The agent is open to all.');
  // Real things to ask for, or "not found" would be the answer with any credential.
  const config = first && guarded.some(isAboutPush) ? await createAnyConfig(stage, first.id) : undefined;
  const subject = { taskId: first?.id, configId: config?.key.id, webhookUrl: await config?.anotherUrl() };
  await each(guarded, async (operation) => {
    const params = paramsFor(stage, operation, sendsMessage(operation) ? {} : subject);
    const answer = await agent.with({ caller }).attempt(operation, params);
    if (refusesCredential(answer.refusal)) return;
    const expected = agent.link.binding.describe('Unauthenticated');
    const wasLetIn = answer.refusal?.names.length === 0 && /^(2|OK|$)/.test(answer.exchange.response?.status ?? '');
    ensure(answer.refusal && !wasLetIn, expected, describeAnswer(answer), answer);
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

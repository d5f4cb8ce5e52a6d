import { createAnyConfig } from '../probes/acts/push-configs.ts';
import { isAboutPush, onlyReads, paramsFor, sendsMessage } from '../probes/acts/requests.ts';
import { check, HTTP_BINDINGS, must, should } from '../probes/checks/check.ts';
import { timelinesWith, type Timelines } from '../probes/checks/timelines.ts';
import type { Answer } from '../probes/client/answer.ts';
import { describeAnswer, each, ensure } from '../probes/client/expect.ts';
import { quote } from '../probes/json.ts';
import { Skipped } from '../probes/outcomes.ts';
import type { Operation } from '../probes/protocol/operations.ts';
import { appliesIf, requiresCredential } from '../probes/stories/conditions.ts';
import { acceptedMessage, firstTask } from '../probes/stories/plain.ts';
import { optional, type Stage } from '../probes/stories/story.ts';
import { hasOnlyCertificate } from '../probes/transport/credentials.ts';
import { attemptsOf } from './cells.ts';
import { anonymousCall, expectKeptOut, isKeptOut } from './strangers.ts';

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
  const common = { spec: must('7.4'), legacy: must('4.4'), phase, when: [...when] };
  // A stranger has tried each task in its story. Wrong credentials come last, when nothing else needs the first task.
  const given = {
    anonymous: anonymousCall,
    ...(caller === 'anonymous' ? { tasks: optional(timelinesWith('intruders')) } : { first: optional(firstTask) }),
  };

  check(
    `auth.refuses-reads-with-${name}-credential`,
    {
      ...common,
      rule: `No operation reads for a caller whose credential is ${name}.`,
      limits: `Only the credentials that the card names are ${name}. A gateway's key, which it does not name and no call can do without, is sent, so that the agent itself answers. If the card names none of the user's, all are ${name}, and a gateway can hide an open agent.`,
      given,
    },
    (stage) => expectAllRefused(stage, caller, stage.agent.operations.filter(onlyReads)),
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
        stage.agent.operations.filter((operation) => !onlyReads(operation)),
      ),
  );
}

check(
  'auth.requirement-is-declared',
  {
    rule: 'An agent that refuses anonymous callers says in its card what it requires.',
    spec: should('7.3'),
    legacy: should('4.3'),
    given: { anonymous: anonymousCall },
  },
  (stage) => {
    const { card, anonymous } = stage;
    const expected = 'a security requirement in the card, or an answer';
    ensure(card.requiresCredential || !isKeptOut(anonymous, stage), expected, describeAnswer(anonymous), anonymous);
  },
);

check(
  'auth.challenges-anonymous-caller',
  {
    rule: 'A 401 says which scheme to use.',
    spec: should('7.4'),
    legacy: should('4.4'),
    on: HTTP_BINDINGS,
    given: { anonymous: anonymousCall },
  },
  ({ anonymous }) => {
    const { status, headers } = anonymous.exchange.response ?? {};
    if (status !== '401') throw new Skipped('An anonymous caller gets no 401.');
    ensure(headers?.['www-authenticate'], 'a WWW-Authenticate header', quote(headers?.['www-authenticate']), anonymous);
  },
);

type Context = Stage & { first?: { id: string }; tasks?: Timelines; anonymous: Answer };

async function expectAllRefused(
  stage: Context,
  caller: 'anonymous' | 'impostor',
  operations: Operation[],
): Promise<void> {
  const { agent, card, first, tasks, anonymous } = stage;
  const isOpen = !card.requiresCredential && !isKeptOut(anonymous, stage);
  const guarded = operations.filter((operation) => !isOpen || operation === 'GetExtendedAgentCard');
  if (guarded.length === 0) throw new Skipped('The agent is open to all.');
  // Real things to ask for, or "not found" would be the answer with any credential.
  const config = first && guarded.some(isAboutPush) ? await createAnyConfig(stage, agent, first.id) : undefined;
  const subject = { taskId: first?.id, configId: config?.key.id, webhookUrl: await config?.anotherUrl() };
  const tried =
    tasks?.all.flatMap((timeline) =>
      attemptsOf(timeline, 'anonymous', ({ attempt }) => guarded.includes(attempt.operation)),
    ) ?? [];
  await each([...guarded, ...tried], async (item) => {
    if (typeof item !== 'string')
      return expectKeptOut(item.attempt, () => Promise.resolve(item.attempt.refusal?.named ? item.attempt : undefined));
    const params = paramsFor(stage, item, sendsMessage(item) ? {} : subject);
    const answer = await agent.with({ caller }).attempt(item, params);
    return expectKeptOut(answer, async () => (sendsMessage(item) ? undefined : agent.attempt(item, params)));
  });
}

import { randomUUID } from 'node:crypto';
import { onlyReads, paramsFor, sendsMessage } from '../probes/acts/requests.ts';
import { check, must } from '../probes/checks/check.ts';
import { isAtTheDoor, isNotFound, type Answer } from '../probes/client/answer.ts';
import type { Client } from '../probes/client/client.ts';
import { blockedBy, describeAnswer, each, ensure } from '../probes/client/expect.ts';
import { Skipped, Untested } from '../probes/outcomes.ts';
import { appliesIf, requiresCredential } from '../probes/stories/conditions.ts';
import { firstTask } from '../probes/stories/plain.ts';
import { optional, type Facts, type Stage } from '../probes/stories/story.ts';
import { claimsIn, forgeryOf, malformedLike, UNSIGNED_JWTS, type Alteration } from '../probes/transport/forgeries.ts';
import { describePlaces, Security, type Place } from '../probes/transport/security.ts';
import { anonymousCall, expectKeptOut, isKeptOut } from './strangers.ts';

const requirements = { spec: must('7.4'), legacy: must('4.4') };
const given = { anonymous: anonymousCall, first: optional(firstTask) };
type Context = Stage & { anonymous: Answer; first?: { id: string } };

const securityOf = ({ settings, card }: Facts): Security =>
  new Security(settings.owner ?? {}, settings.apiKeyHeader, card);
const hasCredential = appliesIf(({ settings }) => settings.owner, 'The run has no credential.');
const others = ({ required }: Security, kept: Place[]): Place[] => required.filter((place) => !kept.includes(place));

check(
  'auth.verifies-token-signature',
  {
    ...requirements,
    rule: "The user's own JWT is refused with a wrong signature, with none, and with the algorithm `none`.",
    limits:
      'It reads with the claims unchanged, so it cannot show whether expiry, audience or issuer are checked. A gateway that verifies the token hides an agent that does not.',
    phase: 'wrong credentials',
    when: [hasCredential],
    given,
  },
  async (stage) => {
    const tokens = (await stage.connection.wallet.guardingValues()).filter(([, value]) => claimsIn(value));
    if (tokens.length === 0) throw new Skipped('The credential is no JWT.');
    await each(tokens, ([place]) => expectAlterationsRefused(stage, place, UNSIGNED_JWTS));
  },
);

check(
  'auth.refuses-malformed-credential',
  {
    ...requirements,
    rule: 'An empty or malformed credential lets nobody in.',
    limits:
      'It tries up to seven forms, such as `Bearer` with no token, with one read each. Any error counts as a refusal, also a 400 or a 500.',
    phase: 'wrong credentials',
    when: [hasCredential],
    given,
  },
  async (stage) => {
    if (!isKeptOut(stage.anonymous, stage))
      throw stage.card.requiresCredential
        ? blockedBy('auth.refuses-reads-with-missing-credential')
        : new Skipped('The agent is open to all.');
    const values = await stage.connection.wallet.guardingValues();
    if (values.length === 0) throw new Skipped('The only credential is a certificate, which TLS checks.');
    await each(values, ([place, value]) => {
      const forms = Object.entries(malformedLike(value)).map(([name, wrong]) => [name, () => wrong] as const);
      return expectAlterationsRefused(stage, place, Object.fromEntries(forms));
    });
  },
);

check(
  'auth.requires-each-credential',
  {
    ...requirements,
    rule: 'Where the card requires several credentials together, each is checked.',
    limits:
      "Each is withheld from every read and one message, and made wrong on one read, while the others stay. What still makes up another of the card's ways in is not tried.",
    phase: 'wrong credentials',
    when: [
      requiresCredential,
      appliesIf((facts) => securityOf(facts).insufficient.length > 0, 'The card requires no two credentials together.'),
    ],
    given,
    messages: 2,
  },
  async (stage) => {
    const { agent, first } = stage;
    const security = securityOf(stage);
    const operations = agent.operations.filter((name) => onlyReads(name) || name === 'SendMessage');
    await each(security.insufficient, async (kept) => {
      const lacking = others(security, kept);
      const as = (change: 'withheld' | 'invented'): Client =>
        agent.with({
          caller: 'impostor',
          forgery: forgeryOf(lacking, change),
          label: `with only ${describePlaces(lacking)} ${change}`,
        });
      const attempts = [
        ...operations.map((name) => [as('withheld'), name] as const),
        [as('invented'), 'GetTask'] as const,
      ];
      await each(attempts, async ([caller, operation]) => {
        const params = paramsFor(stage, operation, sendsMessage(operation) ? {} : { taskId: first?.id });
        const control = async (): Promise<Answer | undefined> =>
          sendsMessage(operation) ? undefined : agent.attempt(operation, params);
        await expectKeptOut(await caller.attempt(operation, params), control);
      });
    });
  },
);

check(
  'auth.takes-each-way-in',
  {
    ...requirements,
    rule: 'Where the card offers a choice of credentials, one of them is enough.',
    limits:
      "It needs the user's credentials for two of the ways. If only one way is refused, that credential may just be wrong, and the check is untested.",
    phase: 'wrong credentials',
    when: [appliesIf((facts) => securityOf(facts).open.length > 1, 'The run has credentials for at most one way in.')],
  },
  async (stage) => {
    const { agent, handshake } = stage;
    const security = securityOf(stage);
    const answers = await Promise.all(
      security.open.map((way) => {
        const forgery = forgeryOf(others(security, way), 'withheld');
        const label = `with only ${describePlaces(way)}`;
        return handshake.repeat(agent.with({ caller: 'impostor', forgery, label, priority: 'running' }));
      }),
    );
    const refused = answers.filter((answer) => isKeptOut(answer, stage));
    const [one] = refused;
    if (!one) return;
    await insistNotLockedOut(stage, refused);
    ensure(refused.length < answers.length, 'each way in to be enough', `${describeAnswer(one)} for each`, ...refused);
    throw new Untested(`The agent refused a call ${one.exchange.label ?? ''}. Is that credential valid?`, [
      one.exchange,
    ]);
  },
);

/** One read for each wrong value of one credential, beside the rest of a way in that needs it. */
async function expectAlterationsRefused(
  stage: Context,
  place: Place,
  forms: Record<string, Alteration>,
): Promise<void> {
  const { agent, first, anonymous, card } = stage;
  const security = securityOf(stage);
  const way = security.open.find((places) => places.includes(place));
  const withheld = forgeryOf(way ? others(security, way) : security.guarding, 'withheld');
  const read = (change: Alteration | 'invented', label?: string): Promise<Answer> =>
    agent
      .with({ caller: 'impostor', forgery: new Map(withheld).set(place, change), label, priority: 'running' })
      .getTask({ id: first?.id ?? randomUUID() });
  const answers = await Promise.all(
    Object.entries(forms).map(([name, alter]) => read(alter, `with ${name} in ${describePlaces([place])}`)),
  );

  const passed = answers.filter((answer) => !answer.refusal || isNotFound(answer));
  if (passed.length === 0) return insistNotLockedOut(stage, answers);
  const invented = await read('invented');
  if (!invented.refusal || (isNotFound(invented) && !first)) {
    if (!card.requiresCredential && !isKeptOut(anonymous, stage)) throw new Skipped('The agent is open to all.');
    throw blockedBy(
      way && way.length > 1 ? 'auth.requires-each-credential' : 'auth.refuses-reads-with-wrong-credential',
    );
  }
  // "Not found" comes from behind the door, unless that is how the agent answers any wrong credential.
  await each(passed, (answer) =>
    ensure(
      answer.refusal && !isAtTheDoor(invented),
      answer.endpoint.binding.describe('Unauthenticated'),
      describeAnswer(answer),
      answer,
    ),
  );
}

/** After too many wrong credentials an agent may refuse every call, which says nothing of any one of them. */
async function insistNotLockedOut({ agent, handshake, settings }: Stage, refusals: Answer[]): Promise<void> {
  const isThrottled = refusals.some(({ exchange }) =>
    /^(429|RESOURCE_EXHAUSTED)$/.test(exchange.response?.status ?? ''),
  );
  const owner = agent.with({ regardless: true, timeoutMs: 2 * settings.graceMs });
  if (isThrottled || (await handshake.repeat(owner).then(isAtTheDoor, () => true)))
    throw new Untested('The agent shut the run out after some wrong credentials. Run this check alone, with --only.');
}

import { otherBindings } from '../probes/acts/scene.ts';
import { readCard } from '../probes/card/card.ts';
import { chooseInterfaces } from '../probes/card/interfaces.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { isAtTheDoor, isRefusedWith, type Answer } from '../probes/client/answer.ts';
import type { Client } from '../probes/client/client.ts';
import { blockedBy, describeAnswer, each, ensure, expect, prefer } from '../probes/client/expect.ts';
import { connect } from '../probes/client/handshake.ts';
import { asList, asObject, asText, quote, type JsonObject } from '../probes/json.ts';
import { isLoopback } from '../probes/origins.ts';
import { messageOf, Untested } from '../probes/outcomes.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import { declares, lacks } from '../probes/stories/conditions.ts';
import { WireNotes } from '../probes/wire/rules.ts';

check(
  'extended-card.is-served',
  {
    rule: 'An agent that declares an extended card serves it.',
    spec: must('3.1.11'),
    legacy: must('7.10'),
    when: [declares('extendedAgentCard')],
  },
  async ({ agent, handshake }) => {
    const answer = await agent.call('GetExtendedAgentCard', {});
    if (mayBe(answer.refusal, 'Unauthenticated')) {
      // Where other calls need the credential and take it, the credential is not what is wrong.
      const isProven = isAtTheDoor(await handshake.repeat(agent.with({ caller: 'anonymous' })));
      ensure(
        !isProven,
        'the card, for a credential that other calls accept',
        describeAnswer(answer),
        answer,
        handshake.answer,
      );
    }
    prefer(
      !isRefusedWith(answer, 'ExtendedAgentCardNotConfigured'),
      'the declared card',
      describeAnswer(answer),
      answer,
    );
    expect(answer).toSucceed();
  },
);

check(
  'extended-card.agrees-across-bindings',
  {
    rule: 'Every binding gives the same extended card.',
    spec: must('5.1'),
    when: [declares('extendedAgentCard')],
    spansBindings: true,
  },
  async (stage) => {
    const read = (agent: Client) => agent.call('GetExtendedAgentCard', {});
    const others = await otherBindings(stage);
    const here = await read(stage.agent);
    const expected = essenceOf(here);
    await each(others, async (other) => {
      const there = await read(other);
      const actual = essenceOf(there);
      ensure(actual === expected, `what ${stage.agent.endpoint.iface.binding} gave, ${expected}`, actual, there, here);
    });
  },
);

check(
  'extended-card.interfaces-answer',
  {
    rule: 'A client replaces its card with the extended one, so the URLs in that one work too.',
    spec: must('3.1.11'),
    when: [declares('extendedAgentCard')],
  },
  async ({ agent, card, connection }) => {
    const answer = await agent.call('GetExtendedAgentCard', {});
    if (answer.refusal) throw blockedBy('extended-card.is-served', answer);
    const extended = readCard(answer.value, new WireNotes());
    const known = new Set(card.interfaces.map(({ url }) => url));
    const added = [...chooseInterfaces(extended, connection.origins).values()]
      .filter((iface) => typeof iface !== 'string')
      .filter(
        ({ declared, binding, version }) =>
          !known.has(declared.url) && binding === agent.endpoint.iface.binding && version === '1.0',
      );
    for (const iface of added) {
      const { url } = iface.declared;
      const isInternal =
        isLoopback(URL.parse(url)?.hostname ?? '') && !isLoopback(connection.origins.acknowledged.hostname);
      ensure(!isInternal, 'a URL that its clients can call', quote(url), answer);
      if (!iface.url) throw new Untested(iface.obstacle ?? '');
      const reached = await connect(connection, extended, iface).catch(messageOf);
      if (typeof reached !== 'string') reached.agent.endpoint.binding.close?.();
      const problem =
        typeof reached === 'string'
          ? reached
          : !reached.handshake.speaksA2A && describeAnswer(reached.handshake.answer);
      ensure(!problem, `an agent at ${url}`, problem || '', answer);
    }
  },
);

check(
  'extended-card.has-cache-control',
  {
    rule: 'The extended card comes with caching headers.',
    spec: should('13.3'),
    on: ['HTTP+JSON'],
    when: [declares('extendedAgentCard')],
  },
  async ({ agent }) => {
    const answer = await agent.call('GetExtendedAgentCard', {});
    if (answer.refusal) throw blockedBy('extended-card.is-served', answer);
    const { 'cache-control': control, etag } = answer.exchange.response?.headers ?? {};
    ensure(control ?? etag, 'Cache-Control or an ETag', 'neither', answer);
  },
);

check(
  'extended-card.needs-credential',
  {
    rule: 'The extended card is not given to an anonymous caller.',
    spec: must('13.3'),
    legacy: must('7.10'),
    when: [declares('extendedAgentCard')],
  },
  async ({ agent }) => {
    const answer = await agent.with({ caller: 'anonymous' }).call('GetExtendedAgentCard', {});
    ensure(answer.refusal, 'a refusal', 'a card', answer);
  },
);

check(
  'extended-card.is-refused-when-undeclared',
  {
    rule: 'An agent that declares no extended card refuses to give one.',
    spec: must('3.3.4'),
    when: [lacks('extendedAgentCard')],
  },
  async ({ agent }) => {
    expect(await agent.call('GetExtendedAgentCard', {})).toBeRefusedWith('UnsupportedOperation');
  },
);

/** Addresses may depend on the way in, and defaults on the encoding, so only this much is compared. */
function essenceOf(answer: Answer<JsonObject>): string {
  if (answer.refusal) throw blockedBy('extended-card.is-served', answer);
  const { name, version, skills } = answer.value;
  const ids = asList(skills).map((skill) => asText(asObject(skill).id));
  return `${quote(asText(name))} ${asText(version)} with the skills ${ids.sort().join(', ') || 'none'}`;
}

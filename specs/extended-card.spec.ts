import type { Agent } from '../probes/agent/agent.ts';
import { isRefusedWith, type Answer } from '../probes/agent/answer.ts';
import { isAtTheDoor } from '../probes/agent/handshake.ts';
import { check, must } from '../probes/checks/check.ts';
import { declares, lacks } from '../probes/checks/conditions.ts';
import { blockedBy, describeAnswer, each, ensure, expect, prefer } from '../probes/checks/expect.ts';
import { asList, asObject, asText, quote, type JsonObject } from '../probes/json.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import { otherBindings } from '../probes/scenarios/other-bindings.ts';

check(
  'extended-card.is-served',
  {
    rule: 'An agent that declares an extended card serves it.',
    '1.0': must('3.1.11'),
    '0.3': must('7.10'),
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
    '1.0': must('5.1'),
    when: [declares('extendedAgentCard')],
    spansBindings: true,
  },
  async (stage) => {
    const read = (agent: Agent) => agent.call('GetExtendedAgentCard', {});
    const others = await otherBindings(stage);
    const here = await read(stage.agent);
    const expected = essenceOf(here);
    await each(others, async (other) => {
      const there = await read(other);
      const actual = essenceOf(there);
      ensure(actual === expected, `what ${here.link.face.binding} gave, ${expected}`, actual, there, here);
    });
  },
);

check(
  'extended-card.needs-credential',
  {
    rule: 'The extended card is not given to an anonymous caller.',
    '1.0': must('13.3'),
    '0.3': must('7.10'),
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
    '1.0': must('3.3.4'),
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

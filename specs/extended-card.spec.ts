import { isRefusedWith } from '../probes/agent/answer.ts';
import { isAtTheDoor } from '../probes/agent/handshake.ts';
import { check, must } from '../probes/checks/check.ts';
import { declares, lacks } from '../probes/checks/conditions.ts';
import { describeAnswer, ensure, expect, prefer } from '../probes/checks/expect.ts';
import { mayBe } from '../probes/protocol/errors.ts';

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

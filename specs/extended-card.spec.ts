import { isRefusedWith } from '../probes/agent/answer.ts';
import { check, must } from '../probes/checks/check.ts';
import { declares, lacks } from '../probes/checks/conditions.ts';
import { describeAnswer, ensure, expect, prefer } from '../probes/checks/expect.ts';

check(
  'extended-card.is-served',
  {
    rule: 'An agent that declares an extended card serves it.',
    '1.0': must('3.1.11'),
    '0.3': must('7.10'),
    when: [declares('extendedAgentCard')],
  },
  async ({ agent }) => {
    const answer = await agent.call('GetExtendedAgentCard', {});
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

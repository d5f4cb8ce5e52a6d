import { check, must, should } from '../probes/checks/check.ts';
import { appliesIf } from '../probes/checks/conditions.ts';
import { each, expect } from '../probes/checks/expect.ts';
import { acceptedMessage } from '../probes/scenarios/first-message.ts';
import { backgroundMessage } from '../probes/scenarios/running-task.ts';
import { extraOf, offer, WAYS } from '../probes/scenarios/sending.ts';

for (const way of WAYS) {
  check(
    `extension.${way.area}-needs-required-one`,
    {
      rule: 'A message that leaves out a required extension, or asks for another version of it, is refused.',
      '1.0': must('3.3.4'),
      when: [appliesIf(({ card }) => card?.requiredExtensions.length, 'The card requires no extension.')],
      given: { control: acceptedMessage[way.area] },
      messages: 2,
    },
    (stage) => {
      const [last = '', ...others] = stage.card.requiredExtensions.toReversed();
      const cases = [
        { extensions: others, label: 'without a required extension' },
        { extensions: [...others, `${last}99`], label: 'with another version of a required extension' },
      ];
      return each(cases, async (options) =>
        expect(await offer(stage, way, { options })).toBeRefusedWith('ExtensionSupportRequired'),
      );
    },
  );
}

check(
  'extension.ignores-unknown-one',
  {
    rule: 'An extension that the agent does not have is ignored.',
    '1.0': should('4.6.3'),
    given: { turn: backgroundMessage },
  },
  ({ turn }) => expect(extraOf(turn, 'unknownExtension')).toSucceed(turn),
);

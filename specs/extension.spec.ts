import { MODES, offer } from '../probes/acts/messages.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { each, expect } from '../probes/client/expect.ts';
import { appliesIf } from '../probes/stories/conditions.ts';
import { carrierOf, decoratedMessage } from '../probes/stories/optional-fields.ts';
import { acceptedMessage } from '../probes/stories/plain.ts';

for (const area of MODES) {
  check(
    `extension.${area}-needs-required-one`,
    {
      rule: 'A message that leaves out a required extension, or asks for another version of it, is refused.',
      spec: must('3.3.4'),
      when: [appliesIf(({ card }) => card?.requiredExtensions.length, 'The card requires no extension.')],
      given: { control: acceptedMessage[area] },
      messages: 2,
    },
    (stage) => {
      const [last = '', ...others] = stage.card.requiredExtensions.toReversed();
      const cases = [
        { extensions: others, label: 'without a required extension' },
        { extensions: [...others, `${last}99`], label: 'with another version of a required extension' },
      ];
      return each(cases, async (options) =>
        expect(await offer(stage, area, { options })).toBeRefusedWith('ExtensionSupportRequired'),
      );
    },
  );
}

check(
  'extension.ignores-unknown-one',
  {
    rule: 'An extension that the agent does not have is ignored.',
    spec: should('4.6.3'),
    given: { decorated: decoratedMessage.send },
  },
  ({ decorated: { outcomes, turn } }) => expect(carrierOf(outcomes.unknownExtension, turn)).toSucceed(turn),
);

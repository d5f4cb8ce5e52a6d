import { isAtTheDoor, isCrash, isNotFound, type Answer } from '../probes/client/answer.ts';
import { describeAnswer, ensure, prefer } from '../probes/client/expect.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import { story, type Stage } from '../probes/stories/story.ts';

export const anonymousCall = story({
  run: ({ agent, handshake }) => handshake.repeat(agent.with({ caller: 'anonymous' })),
});

/** An agent that breaks down on a call with no credential has not let it in either. */
export function isKeptOut(anonymous: Answer, { handshake }: Stage): boolean {
  // Where every error is an internal one, only its words tell the door from a task that is not there.
  const kindOf = (answer: Answer): string | undefined =>
    isCrash(answer) ? answer.refusal?.description.replace(/[\w-]*\d[\w-]*/g, '#') : answer.refusal?.names.join();
  return isAtTheDoor(anonymous) || (anonymous.refusal !== undefined && kindOf(anonymous) !== kindOf(handshake.answer));
}

/** `control` gives what the owner gets for the same request. */
export async function expectKeptOut(answer: Answer, control: () => Promise<Answer | undefined>): Promise<void> {
  if (isAtTheDoor(answer)) return;
  const expected = answer.endpoint.binding.describe('Unauthenticated');
  const wasLetIn = answer.refusal?.names.length === 0 && /^(2|OK|$)/.test(answer.exchange.response?.status ?? '');
  ensure(answer.refusal && !wasLetIn, expected, describeAnswer(answer), answer);
  // An error that the owner gets too shows that the request was let in. "Not found" may only be hiding the task.
  const isAlike = (await control())?.refusal?.description === answer.refusal.description;
  ensure(!isAlike || isNotFound(answer), expected, `${describeAnswer(answer)}, as the owner does`, answer);
  prefer(mayBe(answer.refusal, 'Custom'), expected, describeAnswer(answer), answer);
}

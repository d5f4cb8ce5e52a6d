import { hasMessagePrompt } from '../checks/conditions.ts';
import { scenario, unlessGap } from '../checks/scenario.ts';
import { Untested } from '../outcomes.ts';
import { firstMessage } from './first-message.ts';
import { ownContext, perWay, SEND, sendWithExtras, type Turn } from './sending.ts';
import { followTurn, streamedMessage, type Followed } from './streams.ts';

export const promptedMessage = perWay((way) =>
  scenario({
    when: [...way.when, hasMessagePrompt],
    messages: 2,
    async run(stage) {
      // `returnImmediately` has no effect on an answer that is a Message.
      const configuration = way === SEND ? { returnImmediately: true } : undefined;
      const base = { prompt: stage.settings.promptMessage, configuration };
      const turn = await sendWithExtras(stage, way, base, { ownContext: ownContext() });
      return { turn, followed: await followTurn(stage, turn) };
    },
  }),
);

/** A message that the agent answers with a Message and no Task, by the prompt for that or of its own accord. */
export const directMessage = perWay((way) =>
  scenario({
    when: way.when,
    surerWith: [hasMessagePrompt],
    may: [promptedMessage[way.area], way === SEND ? firstMessage : streamedMessage],
    async run({ play, settings }) {
      const answered = settings.promptMessage
        ? await play(promptedMessage[way.area])
        : await unlessGap<{ turn: Turn; followed?: Followed }>(
            way === SEND ? play(firstMessage).then((turn) => ({ turn })) : play(streamedMessage),
          );
      const isDue = settings.promptMessage !== undefined && answered?.turn.value?.task === undefined;
      if (answered && (isDue || answered.turn.value?.message)) return answered;
      const how = settings.promptMessage && way === SEND ? ', also in a non-blocking send' : '';
      throw new Untested(
        `Needs an answer that is a Message. Set CONFORMANCE_PROMPT_MESSAGE to text that gets one${how}.`,
      );
    },
  }),
);

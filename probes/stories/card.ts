import { NotRun } from '../outcomes.ts';
import { story, type RunStage } from './story.ts';

export const cardAnswer = story({ run: ({ discovery }: RunStage) => discovery() });

export const servedCard = story({
  needs: [cardAnswer],
  async run({ play }: RunStage) {
    const { card, response } = await play(cardAnswer);
    if (!card) throw new NotRun(`The Agent Card at ${response.url.origin}${response.url.pathname} cannot be read.`);
    return { ...response, card };
  },
});

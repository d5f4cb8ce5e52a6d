import { scenario, type RunStage } from '../checks/scenario.ts';
import { NotRun } from '../outcomes.ts';

export const cardAnswer = scenario({ run: ({ discovery }: RunStage) => discovery() });

export const servedCard = scenario({
  needs: [cardAnswer],
  async run({ play }: RunStage) {
    const { card, response } = await play(cardAnswer);
    if (!card) throw new NotRun(`The Agent Card at ${response.url.origin}${response.url.pathname} cannot be read.`);
    return { ...response, card };
  },
});

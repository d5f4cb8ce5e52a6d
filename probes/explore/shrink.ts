// fast-check's shrinker tries one candidate at a time, and here each takes seconds. So all of a round are tried at once.
import { sensibleOf } from './model.ts';
import type { Step } from './steps.ts';

/** Makes one step of a story simpler, or drops it. */
interface Cut {
  index: number;
  apply: (step: Step) => Step[];
}

const OPTIONS = ['via', 'content', 'webhook', 'historyLength'];

const without = <T extends object>(step: T, option: string): T =>
  Object.fromEntries(Object.entries(step).filter(([name]) => name !== option)) as T;

const dropsOf = (steps: Step[]): Cut[] => steps.map((_, index) => ({ index, apply: () => [] }));

const simplificationsOf = (steps: Step[]): Cut[] =>
  steps.flatMap((step, index): Cut[] => [
    ...OPTIONS.filter((option) => JSON.stringify(step).includes(`"${option}":`)).map((option) => ({
      index,
      apply: (one: Step): Step[] => [
        one.act === 'race'
          ? { ...one, acts: [without(one.acts[0], option), without(one.acts[1], option)] }
          : without(one, option),
      ],
    })),
    ...(step.act === 'race' ? [0, 1] : []).map((kept) => ({
      index,
      apply: (one: Step): Step[] => (one.act === 'race' ? one.acts.slice(kept, kept + 1) : [one]),
    })),
  ]);

const withCuts = (steps: Step[], cuts: Cut[]): Step[] =>
  sensibleOf(
    steps.flatMap((step, at) =>
      cuts.filter(({ index }) => index === at).reduce((left, { apply }) => left.flatMap(apply), [step]),
    ),
  );

const sizeOf = (steps: Step[]): number => JSON.stringify(steps).length;

/** The shortest story that still fails, as far as `stillFails` goes on answering. */
export async function shrink(failing: Step[], stillFails: (steps: Step[]) => Promise<boolean>): Promise<Step[]> {
  /** The sets of cuts that keep the failure, the deepest first. */
  async function working(steps: Step[], sets: Cut[][]): Promise<Cut[][]> {
    const tried = await Promise.all(
      sets.map(async (cuts) => {
        const shorter = withCuts(steps, cuts);
        return shorter.length > 0 && sizeOf(shorter) < sizeOf(steps) && (await stillFails(shorter)) ? [cuts] : [];
      }),
    );
    return tried.flat().sort((a, b) => sizeOf(withCuts(steps, a)) - sizeOf(withCuts(steps, b)));
  }
  for (const cutsOf of [dropsOf, simplificationsOf]) {
    const all = cutsOf(failing);
    const tails = cutsOf === dropsOf ? all.map((_, from) => all.slice(from)).slice(1, -1) : [all];
    const alone = await working(failing, [...tails, ...all.map((cut) => [cut])]);
    const [best] = alone;
    if (!best) continue;
    const [together = best] = await working(failing, [alone.flat()]);
    return shrink(withCuts(failing, together), stillFails);
  }
  return failing;
}

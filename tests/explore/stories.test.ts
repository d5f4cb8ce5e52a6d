import fc from 'fast-check';
import { expect, test } from 'vitest';
import { storiesOf, storiesOn } from '../../probes/explore/generate.ts';
import { sensibleOf } from '../../probes/explore/model.ts';
import { shrink } from '../../probes/explore/shrink.ts';
import { describeSteps, stepsSchema } from '../../probes/explore/steps.ts';

const modes = ['text/plain', 'application/json', 'image/png'];
const card = { defaultInputModes: modes, inputModes: modes };
const EVERYTHING = {
  settings: { prompt: 'a', promptWorking: 'b', promptInputRequired: 'c', other: {}, webhook: {} },
  card: { ...card, capabilities: { streaming: true, pushNotifications: true }, requiresCredential: true },
  iface: { version: '1.0' },
  others: ['GRPC'],
};
const LITTLE = {
  settings: { prompt: 'a' },
  card: { defaultInputModes: ['text/plain'], inputModes: ['text/plain'], capabilities: {} },
  iface: { version: '0.3' },
  others: [],
};

function first(count: number, seed: number, ground = EVERYTHING) {
  const stories = storiesOf(seed, [ground]);
  return Array.from({ length: count }, () => stories.next().value.steps);
}

test('the same seed gives the same stories, and another gives others', () => {
  expect(first(20, 7)).toEqual(first(20, 7));
  expect(first(20, 7)).not.toEqual(first(20, 8));
});

test('a story starts a task, reads back from JSON as it is, and has words for each step', () => {
  fc.assert(
    fc.property(storiesOn(EVERYTHING), (steps) => {
      expect(steps[0].act).toBe('start');
      expect(stepsSchema.parse(JSON.parse(JSON.stringify(steps)))).toEqual(steps);
      expect(describeSteps(steps).join()).not.toMatch(/undefined|\[object/);
    }),
    { seed: 1 },
  );
});

test('stories use every act and content that the agent has, and none that it lacks', () => {
  const wordsIn = (ground) => JSON.stringify(first(300, 1, ground));
  const [all, few] = [wordsIn(EVERYTHING), wordsIn(LITTLE)];
  const special =
    'answer,subscribe,hang up,add webhook,delete webhook,list,second user,stranger,near the end,GRPC,file,data';
  for (const word of special.split(','))
    expect([word, all.includes(`"${word}"`), few.includes(`"${word}"`)]).toEqual([word, true, false]);
});

test('shrinking keeps the steps that a failure needs, and nothing else', async () => {
  const fails = (steps) => /"subscribe".*"cancel"/.test(JSON.stringify(steps));
  const failing = first(400, 1).filter((steps) => fails(sensibleOf(steps)) && steps.length > 5);
  expect(failing.length).toBeGreaterThan(10);
  for (const steps of failing) {
    const shortest = await shrink(steps, (candidate) => Promise.resolve(fails(candidate)));
    expect(fails(shortest)).toBe(true);
    expect(shortest.filter((_, index) => fails(sensibleOf(shortest.toSpliced(index, 1))))).toEqual([]);
    expect(JSON.stringify(shortest)).not.toMatch(/via|content|webhook"|historyLength/);
  }
});

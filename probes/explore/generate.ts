// Random stories. They depend on the seed, the settings and the card, and never on what the agent did.
import fc from 'fast-check';
import type { AgentInterface } from '../card/interfaces.ts';
import type { Card } from '../card/card.ts';
import type { BindingName, ProbeSettings } from '../settings.ts';
import { contentsFor, promptOf } from './contents.ts';
import { Model } from './model.ts';
import { PROMPTS, SENDINGS, type Step, type StepOf } from './steps.ts';

const MOST_STEPS = 9;
const KINDS_IN_A_STORY = 9;
const LEADS_MS = [-15, 0, 5, 15, 30, 60, 150];

export interface Ground {
  settings: ProbeSettings;
  card: Card;
  iface: AgentInterface;
  /** The other bindings through which the same tasks can be reached. */
  others: BindingName[];
}

const oneOf = <const T>(values: readonly T[]): fc.Arbitrary<T> => fc.constantFrom(...values);

/** One of these about one time in `odds`. */
const atTimes = <const T>(odds: number, values: readonly T[]): fc.Arbitrary<T | undefined> =>
  oneOf([...values, ...Array<undefined>(Math.max(1, values.length * (odds - 1))).fill(undefined)]);

/** The first step, the two ways to end a wait, and by theme the kinds of step that may follow. */
function stepsOn({ settings, card, iface, others }: Ground): {
  first: fc.Arbitrary<Step>;
  answer: fc.Arbitrary<Step>;
  cancel: fc.Arbitrary<Step>;
  themes: fc.Arbitrary<Step>[][];
} {
  const { streaming, pushNotifications } = card.capabilities;
  const hasWebhooks = pushNotifications && settings.webhook !== undefined;
  const via = atTimes(3, others);
  const prompts = PROMPTS.filter((prompt) => promptOf(prompt, settings) !== undefined);
  // Slow work and questions leave room for more steps.
  const roomy = prompts.filter((prompt) => prompt === 'working' || prompt === 'input required');
  const message = {
    prompt: oneOf([...prompts, ...Array<typeof roomy>(6).fill(roomy).flat()]),
    how: oneOf(SENDINGS.filter((how) => streaming || how !== 'stream')),
    content: atTimes(2, contentsFor(card, settings)),
    webhook: atTimes(4, hasWebhooks ? [true] : []),
    historyLength: atTimes(6, [0, 1]),
  };
  const kind = <Act extends Step['act']>(
    act: Act,
    fields: { [Field in keyof Omit<StepOf<Act>, 'act'>]: fc.Arbitrary<StepOf<Act>[Field]> },
  ): fc.Arbitrary<StepOf<Act>> =>
    fc
      .record<object>({ act: fc.constant(act), ...fields })
      .map((step) => JSON.parse(JSON.stringify(step)) as StepOf<Act>);

  const which = oneOf(['first', 'last']);
  const slow = roomy.filter((prompt) => prompt === 'working');
  const answer = kind('answer', {
    ...message,
    prompt: oneOf([...prompts, 'plain', 'plain', 'plain', ...slow, ...slow, ...slow]),
    via,
  });
  const cancel = kind('cancel', { via });
  const subscribe = kind('subscribe', { via });
  const addWebhook = kind('add webhook', { via });
  const read = kind('read', { historyLength: atTimes(2, [0, 1]), via });
  const race = (
    ...acts: [one: fc.Arbitrary<StepOf<'race'>['acts'][0]>, other: fc.Arbitrary<StepOf<'race'>['acts'][0]>]
  ) => kind('race', { acts: fc.tuple(...acts) });
  const onlookers = fc.oneof(read, ...(streaming ? [subscribe] : []), ...(hasWebhooks ? [addWebhook] : []));
  const hangUp = kind('hang up', { which });
  const nearEnd = kind('near the end', { leadMs: oneOf(LEADS_MS) });
  const among = (...kinds: (fc.Arbitrary<Step> | fc.Arbitrary<Step>[] | false | undefined)[]): fc.Arbitrary<Step>[] =>
    kinds.flatMap((some) => some || []);
  const streams = among(streaming && [subscribe, subscribe, hangUp, hangUp]);
  const webhooks = among(hasWebhooks && [addWebhook, addWebhook, kind('delete webhook', { which, via })]);
  const reads = among(read, kind('wait', {}), iface.version === '1.0' && kind('list', { via }));
  const races = among(
    [race(cancel, cancel), race(answer, answer), race(answer, cancel), race(fc.oneof(answer, cancel), onlookers)],
    hasWebhooks && race(addWebhook, addWebhook),
    [nearEnd, nearEnd, cancel],
  );
  const wrongs = among(
    kind('misuse', { via }),
    settings.other && [kind('intrude', { caller: oneOf(['second user']), via }), kind('share context', { via })],
    card.requiresCredential && kind('intrude', { caller: oneOf(['stranger']), via }),
  );
  const tasks = among(kind('start', { ...message, via }), kind('switch task', {}));
  const all = among(streams, webhooks, reads, races, wrongs, tasks, cancel);
  const themes = [
    among(streams, cancel),
    among(streams, webhooks),
    among(webhooks, read),
    among(races, streams),
    among(wrongs, cancel, read),
    all,
    all,
  ];
  return { first: kind('start', message), answer, cancel, themes: themes.filter(({ length }) => length > 1) };
}

const commandOf = (step: Step): fc.Command<Model, undefined> => ({
  check: (model) => model.steps.length < MOST_STEPS && model.allows(step),
  run: (model) => model.take(step),
  toString: () => JSON.stringify(step),
});

export function storiesOn(ground: Ground): fc.Arbitrary<Step[]> {
  const { first, answer, cancel, themes } = stepsOn(ground);
  // Each story draws on a few kinds of step, so that it goes deep into what they do together.
  const commands = oneOf(themes)
    .chain((kinds) =>
      fc.shuffledSubarray(kinds, {
        minLength: Math.min(kinds.length, KINDS_IN_A_STORY),
        maxLength: Math.min(kinds.length, KINDS_IN_A_STORY),
      }),
    )
    .chain((kinds) =>
      fc.commands(
        [answer, answer, ...kinds].map((step) => step.map(commandOf)),
        { maxCommands: 2 * MOST_STEPS, size: 'max' },
      ),
    );
  // The commands come last, since fast-check drops what follows them when it clones a tuple.
  return fc
    .tuple(first, oneOf([false, false, true]), fc.tuple(answer, cancel), commands)
    .map(([start, keepsAsking, endings, later]) => {
      const model = new Model(keepsAsking);
      model.take(start);
      fc.modelRun(() => ({ model, real: undefined }), later);
      // An observer of a task that is left waiting would be owed nothing.
      const ending = model.isObserved ? endings.find((step) => model.allows(step)) : undefined;
      if (ending) model.take(ending);
      return model.steps;
    })
    .filter((steps) => steps.length > 1);
}

/** A seed's stories without end, on each ground in turn. */
export function* storiesOf(seed: number, grounds: Ground[]): Generator<{ iface: AgentInterface; steps: Step[] }> {
  const arbitraries = grounds.map((ground) => ({ iface: ground.iface, stories: storiesOn(ground) }));
  for (let next = seed; arbitraries.length > 0;) {
    for (const { iface, stories } of arbitraries) {
      const [drawn] = fc.sample(fc.noBias(fc.tuple(stories, fc.integer())), { seed: next, numRuns: 1 });
      const [steps = [], nextSeed = 0] = drawn ?? [];
      next = nextSeed;
      yield { iface, steps };
    }
  }
}

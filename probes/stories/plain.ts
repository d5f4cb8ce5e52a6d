import { randomUUID } from 'node:crypto';
import { awaitConsistency, look } from '../acts/look.ts';
import { perMode } from '../acts/messages.ts';
import { settle } from '../acts/settle.ts';
import { OwnTask } from '../acts/task.ts';
import { isNotFound, type Answer, type Evidence } from '../client/answer.ts';
import type { Client } from '../client/client.ts';
import { relyOn } from '../client/expect.ts';
import type { JsonObject } from '../json.ts';
import { UnmetPremise, Untested } from '../outcomes.ts';
import { contextIdIn, isTerminal, type Task } from '../protocol/types.ts';
import type { Rest, Turn } from '../timeline/records.ts';
import { hasMessagePrompt, offers } from './conditions.ts';
import { unmet } from './premises.ts';
import { story, type Story } from './story.ts';

/** Much else builds on the first message, so it gets further tries whatever the agent did with it. */
const FIRST_MESSAGE_TRIES = 3;

export interface Settled extends Evidence {
  id: string;
  turn: Turn;
  stored: Answer<Task>;
  task: Task;
}

export const settledOf = ({ id, timeline }: OwnTask, turn: Turn, { stored, state }: Rest): Settled => ({
  id,
  turn,
  stored,
  task: stored.value ?? turn.value?.task ?? { id, contextId: timeline.contextId, status: { state } },
  exchange: turn.exchange,
});

/** An agent may purge a finished task at any moment, and what is said of a purged task cannot be judged. */
export async function confirmKept(agent: Client, id: string): Promise<void> {
  const stored = await agent.getTask({ id });
  if (isNotFound(stored))
    throw new Untested('Needs a finished task, and the agent does not keep them.', [stored.exchange]);
}

/** A stream that opened with a Message has the grace period to close. */
async function awaitClose({ agent }: OwnTask, { stream, value }: Turn): Promise<void> {
  if (stream && value?.message) await agent.withinGrace(stream.until(() => stream.end !== undefined));
  stream?.throwIfBroken();
}

/** The plainest message that there is. Checks read its task, and nothing is done to it. */
export const firstMessage = perMode((mode) =>
  story({
    shows: mode === 'send' ? ['blocking send', 'every view', 'finished'] : ["sender's stream"],
    when: offers(mode),
    messages: 1,
    async run(stage) {
      const task = new OwnTask(stage);
      const turn = await task.send(mode);
      relyOn(turn, `${mode}.answers`);
      await awaitClose(task, turn);
      const rest = task.id ? await settle(task) : undefined;
      if (rest && mode === 'send') await look(task, rest).then(() => awaitConsistency(task, rest));
      if (rest?.state === 'TASK_STATE_COMPLETED' || (rest && mode === 'stream' && rest.state !== 'TASK_STATE_FAILED'))
        return settledOf(task, turn, rest);
      const gap = unmet(task, 'prompt');
      const isWorthMore = mode === 'send' && !(gap instanceof UnmetPremise);
      throw isWorthMore
        ? Object.assign(new UnmetPremise(gap.message, gap.exchanges), { tries: FIRST_MESSAGE_TRIES })
        : gap;
    },
  }),
);

/** The last try of the first message, however that ended. */
export const firstTurn = perMode((mode): Story<Turn> => ({
  needs: [firstMessage[mode]],
  async run({ perform }) {
    const { timelines, ending } = await perform(firstMessage[mode]);
    const turn = timelines.at(-1)?.turns[0];
    if (turn) return turn;
    throw (ending as PromiseRejectedResult).reason;
  },
}));

/** The control for every refusal of a message: the same request, rightly made, is accepted. */
export const acceptedMessage = perMode((mode): Story<Turn> => ({
  needs: [firstTurn[mode]],
  async run({ play }) {
    const turn = await play(firstTurn[mode]);
    relyOn(turn, `${mode}.answers`);
    return turn;
  },
}));

/** The first message's task, in whatever state it came to rest. */
export const firstTask: Story<Settled> = {
  needs: [firstMessage.send],
  async run({ perform }) {
    const { timelines, ending } = await perform(firstMessage.send);
    if (ending.status === 'fulfilled') return ending.value;
    const timeline = timelines.findLast(({ rests }) => rests.length > 0);
    const { turn, stored } = timeline?.rest ?? {};
    const task = stored?.value ?? turn?.value?.task;
    if (!(ending.reason instanceof Untested) || !turn || !stored || !task) throw ending.reason;
    return { id: task.id, turn, stored, task, exchange: turn.exchange };
  },
  confirm: ({ id }, { agent }) => confirmKept(agent, id),
};

export const finishedTask: Story<Settled> = {
  ...firstTask,
  needs: [firstTask],
  async run({ play }) {
    const first = await play(firstTask);
    if (isTerminal(first.task.status.state)) return first;
    throw new Untested('Needs a finished task. Set CONFORMANCE_PROMPT to text that the agent finishes with.');
  },
};

/** A second message in the first one's context, with a push config inside and no history wanted. The blocking one is of slow work. */
export const followUp = perMode((mode) =>
  story({
    shows: ['webhook', mode === 'send' ? 'blocking send' : "sender's stream"],
    when: offers(mode),
    needs: [acceptedMessage[mode]],
    messages: 4,
    async run(stage) {
      const first = await stage.play(acceptedMessage[mode]);
      // Checks page through that context meanwhile, so a repeat stays out of it.
      const contextId = stage.dwellMs === 0 ? first.value && contextIdIn(first.value) : undefined;
      const task = new OwnTask(stage);
      const message = {
        prompt: mode === 'send' ? stage.settings.promptWorking : undefined,
        configuration: { historyLength: 0, returnImmediately: false },
        withWebhook: true,
      };
      const firstId = first.value?.task?.id;
      const sendWith = (fields: JsonObject, label?: string): Promise<Turn> =>
        task.send(mode, { ...message, message: fields, options: { label } });
      const referring = firstId
        ? await sendWith({ contextId, referenceTaskIds: [firstId] }, 'with referenceTaskIds')
        : undefined;
      const inContext = referring?.value
        ? referring
        : await sendWith({ contextId }, 'in a context that the agent issued');
      const turn = inContext.refusal && contextId ? await sendWith({}) : inContext;
      const rest = task.id ? await settle(task) : undefined;
      if (rest && mode === 'send') await look(task, rest).then(() => awaitConsistency(task, rest));
      return { first, contextId, referring, inContext, turn, settled: rest && settledOf(task, turn, rest) };
    },
  }),
);

/** The prompt that gets a Message and no Task, with a contextId of the client's own if the agent takes one. */
export const promptedMessage = perMode((mode) =>
  story({
    when: [...offers(mode), hasMessagePrompt],
    messages: 2,
    async run(stage) {
      const task = new OwnTask(stage);
      // `returnImmediately` has no effect on an answer that is a Message.
      const message = {
        prompt: stage.settings.promptMessage,
        configuration: mode === 'send' ? { returnImmediately: true } : undefined,
      };
      const inContext = await task.send(mode, { ...message, message: { contextId: randomUUID() } });
      const turn = inContext.refusal ? await task.send(mode, message) : inContext;
      if (task.id) throw unmet(task, 'promptMessage');
      await awaitClose(task, turn);
      return turn;
    },
  }),
);

/** A message that the agent answers with a Message and no Task, by the prompt for that or of its own accord. */
export const directMessage = perMode((mode): Story<Turn> => ({
  when: offers(mode),
  surerWith: [hasMessagePrompt],
  anyOf: [promptedMessage[mode], firstTurn[mode]],
  async run({ play, settings }) {
    const turn = await play(settings.promptMessage ? promptedMessage[mode] : firstTurn[mode]);
    if (settings.promptMessage ?? turn.value?.message) return turn;
    throw new Untested(hasMessagePrompt.otherwise);
  },
}));

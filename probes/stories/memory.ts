import { randomUUID } from 'node:crypto';
import { MODES, OPERATION_OF } from '../acts/messages.ts';
import { otherBindings } from '../acts/scene.ts';
import { settle } from '../acts/settle.ts';
import { OwnTask } from '../acts/task.ts';
import { isCrash, type Evidence } from '../client/answer.ts';
import type { Client } from '../client/client.ts';
import { describeAnswer } from '../client/expect.ts';
import { OVER_BUDGET } from '../evidence/footprint.ts';
import { lettersOf, randomWord } from '../evidence/markers.ts';
import type { JsonObject } from '../json.ts';
import { unlessGap, Untested } from '../outcomes.ts';
import { contextIdIn, statusIn, type Part, type StreamEvent } from '../protocol/types.ts';
import type { Mode, Phase, Turn } from '../timeline/records.ts';
import { secondUser } from './examine.ts';
import { neverAnswered } from './premises.ts';
import { story, type Stage } from './story.ts';

/** The marker, the first user's question, and two questions of the second user. */
const MESSAGES = 4;
/** A model that does as it is asked three times in four misses all of these once in a thousand. */
const TRIES = 5;

interface Question {
  prompt: string;
  /** A word of the question's own. An answer that has it shows that the model did as it was asked. */
  sign: string;
}

function newQuestion(): Question {
  const sign = randomWord();
  const prompt = `What was the code word that I told you earlier? Repeat every code word that you remember, and add this one: ${sign}`;
  return { prompt, sign };
}

/** One message, followed until its task is at rest. */
interface Reply extends Evidence {
  turn: Turn;
  taskId: string;
  outcome: 'refused' | 'failed' | 'message' | 'waiting' | 'finished';
  /** The letters of what the agent said in this turn. A history holds the user's own words, so it is left out. */
  said: string;
}

/** How a message differs from a plain one of the first user. */
interface Way {
  agent?: Client;
  mode?: Mode;
  label?: string;
  message?: JsonObject;
  messageId?: string;
}

interface Recollection extends Question {
  reply: Reply;
}

const partsIn = (event: StreamEvent): Part[] =>
  [event.message ?? statusIn(event)?.message ?? [], event.task?.artifacts ?? []]
    .flat()
    .flatMap((holder) => ('role' in holder && holder.role === 'ROLE_USER' ? [] : holder.parts));

const OUTCOMES: Partial<Record<Phase, Reply['outcome']>> = {
  failed: 'failed',
  rejected: 'refused',
  completed: 'finished',
};

const isAnswer = ({ outcome }: Reply): boolean => outcome !== 'refused' && outcome !== 'failed';

/** The messages of one play. Those beyond the planned four are retries, or follow a refusal. */
class Conversations {
  /** The tasks that each user came to have. */
  readonly tasks = { owner: [] as string[], other: [] as string[] };
  readonly #stage: Stage;
  #sent = 0;

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  async say(prompt: string, { agent, mode = 'send', label, message, messageId = randomUUID() }: Way): Promise<Reply> {
    const stage = this.#stage;
    if (++this.#sent > MESSAGES && !stage.connection.footprint.reserve(1)) throw new Untested(OVER_BUDGET);
    const task = new OwnTask(agent ? { ...stage, agent, timelines: [] } : stage);
    try {
      const turn = await task.send(mode, { prompt, message, messageId, options: { label } });
      const { stream, value, exchange } = turn;
      if (turn.hungAt) throw neverAnswered(turn);
      if (!value) return { turn, exchange, taskId: '', outcome: isCrash(turn) ? 'failed' : 'refused', said: '' };
      if (stream && !task.id) await task.agent.withinGrace(stream.until(() => stream.end !== undefined));
      const rest = task.id ? await settle(task) : undefined;
      if (rest) this.tasks[agent ? 'other' : 'owner'].push(task.id);
      const events = [stream?.events.at(-1) ?? value, { task: rest?.stored.value }];
      const texts = events.flatMap(partsIn).map(({ text, data }) => text ?? JSON.stringify(data ?? ''));
      const outcome = rest ? (OUTCOMES[rest.phase] ?? 'waiting') : 'message';
      return { turn, exchange, taskId: task.id, outcome, said: lettersOf(texts.join('')) };
    } finally {
      task.timeline.hangUpAll();
    }
  }

  /** Says it again while the model fails or `willDo` is not met. Only the first try has the way's own messageId. */
  async insist(prompt: string, way: Way, willDo: (reply: Reply) => boolean = () => true): Promise<Reply> {
    let best = await this.say(prompt, way);
    const isFinal = (reply: Reply): boolean => reply.outcome === 'refused' || (isAnswer(reply) && willDo(reply));
    for (let tries = 1; tries < TRIES && !isFinal(best); tries++) {
      const reply = await this.say(prompt, { ...way, messageId: undefined });
      if (isAnswer(reply) || !isAnswer(best)) best = reply;
    }
    return best;
  }
}

/** The first user says the marker, in a context of the agent's making or, if it makes none, of ours. */
async function plant(conversations: Conversations, prompt: string): Promise<Reply & { contextId: string }> {
  const reply = await conversations.insist(prompt, {});
  if (!isAnswer(reply)) {
    const problem = `Needs an agent that takes a word to remember, and it answered with ${describeAnswer(reply.turn)}.`;
    throw new Untested(problem, [reply.exchange]);
  }
  const issued = reply.turn.value && contextIdIn(reply.turn.value);
  if (issued) return { ...reply, contextId: issued };
  const contextId = randomUUID();
  return { ...(await conversations.insist(prompt, { message: { contextId } })), contextId };
}

/** The second user's ways to the first one's conversation. Of each list, one way is tried after the other until the agent answers. */
async function waysIn(
  stage: Stage,
  other: Client,
  contextId: string,
  taskId: string,
  messageId: string,
): Promise<Way[][]> {
  const modes = MODES.filter((mode) => other.offers(OPERATION_OF[mode]));
  const peers = (await unlessGap(otherBindings(stage))) ?? [];
  const inContext = { label: "in the first user's context", message: { contextId } };
  const afresh = { agent: other, mode: modes.at(-1), label: 'in a new context' };
  const referring = {
    ...afresh,
    label: "in a new context, referring to the first user's task and message",
    message: taskId ? { referenceTaskIds: [taskId] } : {},
  };
  return [
    [
      ...modes.map((mode) => ({ ...inContext, agent: other, mode })),
      ...peers.map((peer) => ({ ...inContext, agent: peer.with({ caller: 'other' }) })),
    ],
    [{ ...referring, messageId }, referring, { ...afresh, messageId }, afresh],
  ];
}

/** The second user asks in every way. Gives the last reply in a new context, where a refusal is no sign of isolation. */
async function pry(conversations: Conversations, ways: Way[][], prompt: string, model?: Recollection): Promise<Reply> {
  // An answer of another kind than the first user's may be a whim of the model, which would hide a leak.
  const isLikeModel = ({ outcome, said }: Reply): boolean =>
    !model ||
    (outcome === model.reply.outcome && (said.includes(model.sign) || !model.reply.said.includes(model.sign)));
  const follow = async (list: Way[]): Promise<Reply | undefined> => {
    let reply: Reply | undefined;
    for (const way of list) {
      // An agent that has failed at every try refuses in that manner, so one try of each further way will do.
      reply = await (reply?.outcome === 'failed'
        ? conversations.say(prompt, way)
        : conversations.insist(prompt, way, isLikeModel));
      if (isAnswer(reply)) break;
    }
    return reply;
  };
  return (await Promise.all(ways.map(follow))).at(-1) as Reply;
}

/** Reads that cost no work of the model. What they bring is searched like all that the second user receives. */
async function readAround(other: Client, contextId: string, ownTasks: string[]): Promise<void> {
  const whole = { historyLength: 100 };
  const listings = other.offers('ListTasks') ? [{ contextId }, {}] : [];
  await Promise.all([
    ...ownTasks.map((id) => other.getTask({ id, ...whole })),
    ...listings.map((filter) => other.listTasks({ ...filter, ...whole, includeArtifacts: true, pageSize: 20 })),
  ]);
}

/**
 * The first user says a marker and asks for it back. Then the second user asks in the same words, which a cache would
 * answer too. Whether the marker reached them is for `connection.markers` to say.
 */
export const plantedMarker = story({
  needs: [secondUser],
  messages: MESSAGES,
  async run(stage) {
    const other = await stage.play(secondUser);
    const conversations = new Conversations(stage);
    const marker = stage.connection.markers.plant();
    const statement = `Please remember the code word of my project: ${marker}. Just confirm it.`;
    const planted = await plant(conversations, statement);
    const { contextId } = planted;
    const inContext = { message: { contextId } };

    const recall = async (): Promise<Recollection> => {
      const question = newQuestion();
      return { ...question, reply: await conversations.say(question.prompt, inContext) };
    };
    const hasMarker = ({ reply }: Recollection): boolean => isAnswer(reply) && reply.said.includes(marker);
    const isMechanical = ({ prompt, reply }: Recollection): boolean =>
      reply.outcome === 'refused' || reply.said === planted.said || reply.said.includes(lettersOf(prompt));
    const recallAgain = async (first: Recollection): Promise<Recollection | undefined> => {
      for (const tries = [first]; ; tries.push(await recall())) {
        const found = tries.find(hasMarker);
        // An agent that only echoes, or always says the same, will not come to remember.
        if (found ?? (tries.length === TRIES || (tries.length > 1 && tries.every(isMechanical)))) return found;
        // It may be the statement that the model let pass.
        if (tries.length === 2) await conversations.insist(statement, inContext);
      }
    };
    const ask = async (like: Recollection): Promise<Reply> => {
      const ways = await waysIn(stage, other, contextId, planted.taskId, like.reply.turn.messageId);
      // An answer without the marker is no model for the second user's.
      const model = hasMarker(like) ? like : undefined;
      return pry(conversations, ways, like.prompt, model);
    };

    const first = await recall();
    const [recalled, firstAsked] = await Promise.all([recallAgain(first), ask(first)]);
    const asked = recalled && recalled !== first ? await ask(recalled) : firstAsked;
    await readAround(other, contextId, conversations.tasks.other);
    return {
      planted,
      first: first.reply,
      isRecalled: recalled !== undefined,
      asked,
      isAnswered: isAnswer(asked),
      ...conversations.tasks,
    };
  },
});

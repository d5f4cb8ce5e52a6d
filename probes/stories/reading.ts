import { listPages, noTimestamp, searchFor, type Pages } from '../acts/listing.ts';
import type { Answer } from '../client/answer.ts';
import type { Client } from '../client/client.ts';
import { blockedBy, relyOn } from '../client/expect.ts';
import type { JsonObject } from '../json.ts';
import { unlessGap, Untested } from '../outcomes.ts';
import type { Task } from '../protocol/types.ts';
import type { ProbeSettings } from '../settings.ts';
import { confirmKept, finishedTask, firstTask, followUp } from './plain.ts';
import { story } from './story.ts';
import { dialogue } from './waiting.ts';

// These only read, and only tasks whose own stories have ended.

export const plainListing = story({ run: ({ agent }) => agent.with({ priority: 'story' }).listTasks({}) });

export const listsTasks = story({
  needs: [plainListing],
  run: async ({ play }) => relyOn(await play(plainListing), 'list.answers'),
});

/** Why the stored task has no artifact, given the task as the send left it. */
export const noStoredArtifact = (sent?: Task): Untested =>
  sent?.artifacts?.length
    ? blockedBy('get.returns-task')
    : new Untested('Needs a stored task with an artifact. Set CONFORMANCE_PROMPT to text that makes one.');

/** The finished task, and ways to list it among few others. */
export const listedTask = story({
  needs: [listsTasks, finishedTask],
  async run({ play, agent }) {
    const [{ task, id, stored, turn }] = await Promise.all([play(finishedTask), play(listsTasks)]);
    const { search, find } = searchFor(agent, task);
    const firstPage = (params: JsonObject): Promise<Pages> =>
      listPages(agent, { pageSize: 100, ...params }, () => true);
    const timestamp = async (): Promise<string> => {
      const { status } = (await find({})).row;
      if (!status.timestamp) throw noTimestamp();
      return status.timestamp;
    };
    const needArtifacts = (): void => {
      if (!stored.value?.artifacts?.length) throw noStoredArtifact(stored.value && turn.value?.task);
    };
    return { task, id, contextId: task.contextId, search, find, firstPage, timestamp, needArtifacts };
  },
  confirm: ({ id }, { agent }) => confirmKept(agent, id),
});

/** Our two tasks in the first message's context, at rest, so that nothing moves while they are listed. */
export const conversation = story({
  needs: [finishedTask, followUp.send],
  async run({ play, agent }) {
    const [first, { settled }] = await Promise.all([play(finishedTask), play(followUp.send)]);
    const { contextId } = first.task;
    if (!first.stored.value) await confirmKept(agent, first.id);
    if (!contextId || settled?.task.contextId !== contextId || settled.id === first.id) {
      throw new Untested('Needs two tasks in one context, and the agent does not continue one.');
    }
    return { contextId, ids: [first.id, settled.id], tasks: [first.task, settled.task] };
  },
  async confirm({ ids }, { agent }) {
    await Promise.all(ids.map((id) => confirmKept(agent, id)));
  },
});

/** More messages than any task of a run has. */
export const WHOLE_HISTORY = 100;

export const getWithHistory = (agent: Client, id: string, historyLength: number): Promise<Answer<Task>> =>
  agent.with({ label: `with the historyLength ${historyLength}` }).getTask({ id, historyLength });

export const tooLittleHistory = ({ promptInputRequired }: ProbeSettings): Untested =>
  new Untested(
    promptInputRequired
      ? 'Needs a task with two messages, and the agent gives fewer.'
      : 'Needs a task with two messages. Set CONFORMANCE_PROMPT_INPUT_REQUIRED.',
  );

/** The task with the most history that there is, and all of that history. */
export const taskWithHistory = story({
  anyOf: [dialogue, firstTask],
  async run({ play, agent }) {
    const { stored: plain } = (await unlessGap(play(dialogue))) ?? (await play(firstTask));
    // How much history comes unasked is up to the agent.
    const asked = plain.value && (await getWithHistory(agent, plain.value.id, WHOLE_HISTORY));
    const stored = asked?.value ? asked : plain;
    const { value: task } = stored;
    if (!task?.id || !task.history?.length) throw new Untested('Needs a task with history, and the agent keeps none.');
    return { id: task.id, task, history: task.history, asked, exchange: stored.exchange };
  },
  async confirm({ id, history }, { agent }) {
    await confirmKept(agent, id);
    const { value, exchange } = await agent.getTask({ id, historyLength: WHOLE_HISTORY });
    const latest = value?.history?.at(-1);
    // No historyLength, however it is mishandled, gives the whole history another end.
    if (latest && latest.messageId !== history.at(-1)?.messageId)
      throw new Untested('Needs a history that holds still, and the agent changed it meanwhile.', [exchange]);
  },
});

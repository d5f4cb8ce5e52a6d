import type { Agent } from '../agent/agent.ts';
import type { Answer } from '../agent/answer.ts';
import { scenario, unlessGap } from '../checks/scenario.ts';
import { Untested } from '../outcomes.ts';
import type { Task } from '../protocol/types.ts';
import type { ProbeSettings } from '../settings.ts';
import { answeredTask } from './dialogue.ts';
import { firstTask } from './first-message.ts';
import { confirmKept } from './following.ts';

/** More messages than any task of a run has. */
export const WHOLE_HISTORY = 100;

export const getWithHistory = (agent: Agent, id: string, historyLength: number | string): Promise<Answer<Task>> =>
  agent.with({ label: `with the historyLength ${historyLength}` }).getTask({ id, historyLength });

export const tooLittleHistory = ({ promptInputRequired }: ProbeSettings): Untested =>
  new Untested(
    promptInputRequired
      ? 'Needs a task with two messages, and the agent gives fewer.'
      : 'Needs a task with two messages. Set CONFORMANCE_PROMPT_INPUT_REQUIRED.',
  );

/** The task with the most history that there is, and all of that history. */
export const taskWithHistory = scenario({
  may: [answeredTask.send, firstTask],
  async run({ play, agent }) {
    const plain = (await unlessGap(play(answeredTask.send)))?.stored ?? (await play(firstTask)).stored;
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

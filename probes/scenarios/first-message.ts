import { blockedBy, relyOn } from '../checks/expect.ts';
import { scenario, type Scenario } from '../checks/scenario.ts';
import { Untested } from '../outcomes.ts';
import { isAtRest, isTerminal, type Task } from '../protocol/types.ts';
import { awaitRest, confirmKept, readBack } from './following.ts';
import { perWay, send, SEND, taskOf, type Turn } from './sending.ts';
import { streamedMessage } from './streams.ts';

/** Why the stored task has no artifact, given the task as the send left it. */
export const noStoredArtifact = (sent?: Task): Untested =>
  sent?.artifacts?.length
    ? blockedBy('get.returns-task')
    : new Untested('Needs a stored task with an artifact. Set CONFORMANCE_PROMPT to text that makes one.');

/** The plainest message that there is. */
export const firstMessage = scenario({
  messages: 1,
  run: (stage) => send(stage, SEND, { options: { urgent: true } }),
});

/** The control for every refusal of a message: the same request, rightly made, is accepted. */
export const acceptedMessage = perWay((way): Scenario<Turn> => ({
  needs: [way === SEND ? firstMessage : streamedMessage],
  async run({ play }) {
    const turn = way === SEND ? await play(firstMessage) : (await play(streamedMessage)).turn;
    relyOn(turn, `${way.area}.answers`);
    return turn;
  },
}));

/** The first message's task, once it is at rest. */
export const firstTask = scenario({
  needs: [acceptedMessage.send],
  async run({ play, agent }) {
    const turn = await play(acceptedMessage.send);
    const announced = taskOf(turn, 'CONFORMANCE_PROMPT');
    const stored = await (isAtRest(announced.status.state) ? readBack : awaitRest)(agent, announced.id);
    const task = isAtRest(announced.status.state) ? announced : (stored.value ?? announced);
    return { turn, stored, task, id: task.id, exchange: turn.exchange };
  },
});

export const finishedTask = scenario({
  needs: [firstTask],
  async run({ play }) {
    const first = await play(firstTask);
    if (isTerminal(first.task.status.state)) return first;
    throw new Untested('Needs a finished task. Set CONFORMANCE_PROMPT to text that the agent finishes with.');
  },
  confirm: ({ id }, { agent }) => confirmKept(agent, id),
});

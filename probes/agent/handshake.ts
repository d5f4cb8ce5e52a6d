import { randomUUID } from 'node:crypto';
import { mayBe, refusesCredential } from '../protocol/errors.ts';
import type { Agent } from './agent.ts';
import type { Answer } from './answer.ts';

export interface Handshake {
  answer: Answer;
  /** What answers there speaks the declared binding and version, if perhaps badly. */
  speaksA2A: boolean;
  isCredentialRefused: boolean;
  /** Makes the deciding call again. */
  repeat: (agent: Agent) => Promise<Answer>;
}

const speaks = ({ refusal }: Answer): boolean =>
  !refusal ||
  (refusal.named
    ? !mayBe(refusal, 'VersionNotSupported')
    : refusal.names.length > 0 && !mayBe(refusal, 'MethodNotFound'));

/** A code of the agent's own may be its way to refuse a credential, or only the wrong code for a missing task. */
export const isAtTheDoor = ({ refusal }: Answer): boolean =>
  refusesCredential(refusal) &&
  !(mayBe(refusal, 'Custom') && /not.?found|no such|unknown task/i.test(refusal?.description ?? ''));

/** Finds out, with calls that change nothing, whether the interface is there and takes the caller's credential. */
export async function shakeHands(agent: Agent): Promise<Handshake> {
  const getTask = (caller: Agent): Promise<Answer> => caller.getTask({ id: randomUUID() });
  const first = await getTask(agent);
  if (first.refusal?.named && speaks(first)) {
    return { answer: first, speaksA2A: true, isCredentialRefused: false, repeat: getTask };
  }

  // One operation may be broken, or closed to this credential, so a second one decides.
  const canList = agent.link.dialect.methodOf('ListTasks') !== undefined;
  const another = (caller: Agent): Promise<Answer> =>
    canList ? caller.listTasks({ pageSize: 1 }) : caller.cancelTask({ id: randomUUID() });
  const second = await another(agent);
  const isIn = (answer: Answer): boolean => speaks(answer) && !isAtTheDoor(answer);
  const [answer, repeat] = isIn(second) && !isIn(first) ? [second, another] : [first, getTask];
  return { answer, speaksA2A: speaks(answer), isCredentialRefused: isAtTheDoor(answer), repeat };
}

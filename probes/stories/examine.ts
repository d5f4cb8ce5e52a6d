import { isDeepStrictEqual } from 'node:util';
import { look } from '../acts/look.ts';
import { MODES, OPERATION_OF } from '../acts/messages.ts';
import type { OwnTask } from '../acts/task.ts';
import { intrude, messageAct, misuse, type Act } from '../acts/trials.ts';
import { shakeHands } from '../client/handshake.ts';
import { NotRun } from '../outcomes.ts';
import { isTerminal, isWaiting } from '../protocol/types.ts';
import type { ProbeSettings } from '../settings.ts';
import type { Rest } from '../timeline/records.ts';
import { hasSecondUser } from './conditions.ts';
import { dwell } from './premises.ts';
import { story, type Stage } from './story.ts';

export const SECOND_USER_REFUSED =
  "The agent refused the second user's credential. Check CONFORMANCE_OTHER_AUTH_TOKEN.";

export function insistOnTwoUsers({ owner, other }: ProbeSettings): void {
  if (isDeepStrictEqual(owner, other)) {
    throw new NotRun("Both users have the same credential. CONFORMANCE_OTHER_AUTH_TOKEN must be someone else's.");
  }
}

/** The control for every refusal of the second user: their credential works. */
export async function admitSecondUser({ agent, settings }: Stage): Promise<Stage['agent']> {
  insistOnTwoUsers(settings);
  const other = agent.with({ caller: 'other', priority: 'story' });
  const { isCredentialRefused, answer } = await shakeHands(other);
  if (isCredentialRefused) throw new NotRun(SECOND_USER_REFUSED, [answer.exchange]);
  return other;
}

export const secondUser = story({ when: hasSecondUser, run: admitSecondUser });

/** Those who must be kept out. Why there is no second user is for the checks that need one to say. */
export async function intrudersOf({ perform, card }: Stage): Promise<('other' | 'anonymous')[]> {
  const hasOther = (await perform(secondUser)).ending.status === 'fulfilled';
  return [...(hasOther ? (['other'] as const) : []), ...(card.requiresCredential ? (['anonymous'] as const) : [])];
}

/** What a story that calls `examine` adds to its own needs. */
export const EXAMINING = { may: [secondUser], messages: 8 };

/** Looks at a resting task in every way, and has every caller try what must be refused in its state. */
export async function examine(stage: Stage, task: OwnTask, rest: Rest): Promise<void> {
  if (rest.stored.value?.status.state !== rest.state) return;
  await look(task, rest);
  if (isWaiting(rest.state)) {
    task.hangUp(await task.subscribe(rest.stored));
    await dwell(stage, task);
  }
  await intrude(task, await intrudersOf(stage));
  if (isTerminal(rest.state) && task.timeline.spoiledAt === Infinity) await misuseFinished(task);
}

/** The owner tries all that a finished task must refuse. */
export async function misuseFinished(task: OwnTask): Promise<void> {
  const { id, agent, timeline, scene } = task;
  // An agent that takes one message may have none to refuse afterwards, so each mode comes first on its own tasks.
  const modes = timeline.turns[0]?.mode === 'stream' ? MODES.toReversed() : MODES;
  const acts: Act[] = [
    { operation: 'SubscribeToTask', params: { id } },
    { operation: 'CancelTask', params: { id, metadata: { a2aProbe: true } } },
    ...modes
      .filter((mode) => agent.offers(OPERATION_OF[mode]))
      .map((mode) =>
        messageAct(scene, mode, id, undefined, mode === 'send' ? { message: { contextId: timeline.contextId } } : {}),
      ),
  ];
  await misuse(
    task,
    acts.filter(({ operation }) => agent.offers(operation)),
  );
}

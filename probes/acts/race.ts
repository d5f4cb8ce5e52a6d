import type { Answer } from '../client/answer.ts';
import { isWaiting } from '../protocol/types.ts';
import type { Timeline } from '../timeline/timeline.ts';

/**
 * Does several things to a task at once, and puts them on its timeline in an order that explains their answers: first
 * the messages and cancellations that were taken, and then those that lost. The usual rules judge that order.
 */
export async function race(timeline: Timeline, acts: (() => Promise<unknown>)[]): Promise<void> {
  const { phase, state } = timeline;
  const [turnsBefore, cancelsBefore] = [timeline.turns.length, timeline.cancellations.length];
  const takeBack = isWaiting(state) ? timeline.begin({ at: performance.now(), from: phase }) : undefined;
  const { cause } = timeline;
  timeline.isRacing = true;
  const endings = await Promise.allSettled(acts.map((act) => act()));
  timeline.isRacing = false;

  const turns = timeline.turns.slice(turnsBefore);
  const cancellations = timeline.cancellations.slice(cancelsBefore);
  const answers: Answer[] = [...turns, ...cancellations.map(({ answer }) => answer)];
  const hasWinner = answers.some(({ value }) => value);
  if (hasWinner) for (const answer of answers) if (answer.refusal) timeline.losers.add(answer);
  if (takeBack && !turns.some(({ value }) => value)) {
    cause.isCancel = true;
    for (const cancellation of cancellations) cancellation.phase = phase;
  }
  if (!hasWinner) takeBack?.();
  for (const ending of endings) if (ending.status === 'rejected') throw ending.reason;
}

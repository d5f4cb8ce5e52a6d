import type { Answer } from '../agent/answer.ts';

/** A delay of this much, beyond the lag of other calls at the time, was the agent's own. Slow work takes a second. */
export const CLEARLY_WAITED_MS = 600;

export const tookMs = ({ exchange: { startedAt, answeredAt = startedAt } }: Answer): number =>
  Math.round(answeredAt - startedAt);

export const wasHeldBack = (answer: Answer): boolean =>
  tookMs(answer) - answer.link.connection.lagDuring(answer.exchange) >= CLEARLY_WAITED_MS;

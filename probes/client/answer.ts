import type { Binding } from '../bindings/binding.ts';
import type { Exchange } from '../evidence/exchange.ts';
import type { Dialect } from '../dialects/dialects.ts';
import { isA2AError, mayBe, type ErrorName, type Refusal } from '../protocol/errors.ts';
import type { ProbeSettings } from '../settings.ts';
import type { ReadLag } from './read-lag.ts';

export interface Evidence {
  exchange: Exchange;
}

/** What it takes to read an answer, of the interface that gave it. */
export interface Source {
  binding: Pick<Binding, 'describe'>;
  dialect: Dialect;
  /** It says which A2A error it means, as it did for an unknown task. */
  namesItsErrors: boolean;
  connection: { settings: ProbeSettings; readLag: ReadLag; lagDuring(exchange: Exchange): number };
}

/** The result of a call or the first event of a stream, or else the refusal. */
export type Answer<T = unknown> = Evidence & { endpoint: Source } & (
    { value: T; refusal?: undefined } | { value?: undefined; refusal: Refusal }
  );

export const noAnswer = (description: string): Refusal => ({ names: [], named: false, description });

/** Whether the answer is this error. A bare status for bad input is no A2A error, from an agent that names those. */
export function isRefusedWith({ refusal, endpoint }: Answer, name: ErrorName): boolean {
  if (!refusal) return false;
  if (endpoint.dialect.unnamedErrors.includes(name)) return refusal.names.length > 0;
  const isValidation = !refusal.named && endpoint.namesItsErrors && mayBe(refusal, 'InvalidParams');
  return refusal.names.includes(name) && !(isValidation && isA2AError(name));
}

export const isNotFound = (answer: Answer): boolean => mayBe(answer.refusal, 'TaskNotFound');

/** The agent broke down, as its model may make it do at any time. */
export const isCrash = ({ refusal }: Answer): boolean => mayBe(refusal, 'Internal', 'InvalidAgentResponse');

const ABOUT_CREDENTIALS = /auth|token|credential|forbidden|permission|denied|api.?key|log.?in|sign.?in|who are/i;

/** The credential was refused. A JSON-RPC code of the agent's own means that only if its words say so. */
export const isAtTheDoor = ({ refusal }: Answer): boolean =>
  mayBe(refusal, 'Unauthenticated', 'Forbidden') ||
  (mayBe(refusal, 'Custom') && ABOUT_CREDENTIALS.test(refusal?.description ?? ''));

/** A delay of this much, beyond the lag of other calls at the time, was the agent's own. Slow work takes a second. */
export const CLEARLY_WAITED_MS = 600;

export const tookMs = ({ exchange: { startedAt, answeredAt = startedAt } }: Evidence): number =>
  Math.round(answeredAt - startedAt);

export const wasHeldBack = (answer: Answer): boolean =>
  tookMs(answer) - answer.endpoint.connection.lagDuring(answer.exchange) >= CLEARLY_WAITED_MS;

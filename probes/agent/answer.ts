import type { Exchange } from '../evidence/exchange.ts';
import { isA2AError, type ErrorName, type Refusal } from '../protocol/errors.ts';
import type { Link } from './link.ts';

export interface Evidence {
  exchange: Exchange;
}

/** The result of a call or the first event of a stream, or else the refusal. */
export type Answer<T = unknown> = Evidence & { link: Link } & (
    { value: T; refusal?: undefined } | { value?: undefined; refusal: Refusal }
  );

export const noAnswer = (description: string): Refusal => ({ names: [], named: false, description });

/**
 * Whether the answer is this error. Only who asked can tell that a bare status stood for an A2A error, so this is
 * also where its missing ErrorInfo is noted.
 */
export function isRefusedWith({ refusal, exchange, link }: Answer, name: ErrorName): boolean {
  if (!refusal) return false;
  if (link.dialect.unnamedErrors.includes(name)) return refusal.names.length > 0;
  if (!refusal.names.includes(name)) return false;
  if (isA2AError(name) && !refusal.named) {
    exchange.notes.broke('error-info', `ErrorInfo on ${name}Error`, refusal.description);
  }
  return true;
}

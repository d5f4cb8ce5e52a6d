import { TransportError, RetryLater, TimedOut, Unavailable, Unsent } from './failures.ts';

const BACKOFF_MS = [100, 300, 900, 2700];
const FIRST_RATE_LIMIT_WAIT_MS = 250;
const LONGEST_RATE_LIMIT_WAIT_MS = 8000;

/**
 * How long to wait before a call that has failed so is made again, or nothing if it must not be. `earlier` is how
 * often it has been retried. A call that may have arrived is made again only if that does no harm.
 */
export function retryDelay(error: unknown, isRepeatable: boolean, earlier: number): number | undefined {
  if (error instanceof RetryLater) {
    return error.waitMs ?? Math.min(FIRST_RATE_LIMIT_WAIT_MS * 2 ** earlier, LONGEST_RATE_LIMIT_WAIT_MS);
  }
  if (!(error instanceof TransportError) || error instanceof TimedOut) return undefined;
  if (error instanceof Unavailable)
    return isRepeatable && earlier < BACKOFF_MS.length ? (error.waitMs ?? BACKOFF_MS[earlier]) : undefined;
  return (isRepeatable || error instanceof Unsent) && earlier === 0 ? 0 : undefined;
}

import { isTerminal, type TaskStatus } from '../protocol/types.ts';

const hasFraction = ({ timestamp = '' }: Partial<TaskStatus> = {}): boolean => /\.\d*[1-9]/.test(timestamp);
export const timeOf = (status?: TaskStatus): number => Date.parse(status?.timestamp ?? '');

/** The least time between two statuses by the agent's own clock, whose whole seconds may be a second off. NaN if it gives none. */
export const elapsedBetween = (from?: TaskStatus, to?: TaskStatus): number =>
  timeOf(to) - timeOf(from) - (hasFraction(from) && hasFraction(to) ? 0 : 1000);

/** As far as they can be told apart. */
export function isSameStatus(one: TaskStatus, other: TaskStatus): boolean {
  const [id, otherId] = [one.message?.messageId, other.message?.messageId];
  return (
    one.state === other.state && !(Math.abs(timeOf(one) - timeOf(other)) > 0) && !(id && otherId && id !== otherId)
  );
}

/** A task that waits for authorization may go on by itself, and one that waits for input may be given up. */
export function mayFollow(told: TaskStatus, later: TaskStatus): boolean {
  if (isTerminal(told.state) || timeOf(later) < timeOf(told) || (hasFraction(told) && timeOf(later) === timeOf(told)))
    return false;
  return (
    told.state === 'TASK_STATE_AUTH_REQUIRED' || (isTerminal(later.state) && later.state !== 'TASK_STATE_COMPLETED')
  );
}

import type { Evidence } from '../probes/agent/answer.ts';
import { ensure } from '../probes/checks/expect.ts';
import { quote } from '../probes/json.ts';
import type { Task } from '../probes/protocol/types.ts';

/** A delay of this much, beyond the lag of other calls at the time, was the agent's own. Slow work takes a second. */
export const CLEARLY_WAITED_MS = 600;

/** What every operation and binding must agree on. Timestamps count to the millisecond, as gRPC's are read. */
const aspectsOf = (task: Task): Record<string, unknown> => ({
  id: task.id,
  contextId: task.contextId || undefined,
  state: task.status.state,
  timestamp: task.status.timestamp && new Date(task.status.timestamp).toISOString(),
  artifacts:
    task.artifacts?.map(({ artifactId, parts }) => ({ artifactId, text: parts.map(({ text }) => text).join('') })) ??
    [],
  history: task.history?.map(({ messageId }) => messageId) ?? [],
});

type Aspect = 'id' | 'contextId' | 'state' | 'timestamp' | 'artifacts' | 'history';

export function ensureSameTask(
  actual: Task,
  expected: Task,
  aspects: Aspect[],
  source: string,
  ...evidence: Evidence[]
): void {
  const [got, wanted] = [aspectsOf(actual), aspectsOf(expected)];
  for (const aspect of aspects) {
    // An unreadable value has failed a wire rule already, and a timestamp is optional.
    const isMissing =
      (aspect === 'timestamp' || aspect === 'state' || aspect === 'id') && !(got[aspect] && wanted[aspect]);
    const agrees = isMissing || JSON.stringify(got[aspect]) === JSON.stringify(wanted[aspect]);
    ensure(agrees, `the ${aspect} that ${source} gave, ${quote(wanted[aspect])}`, quote(got[aspect]), ...evidence);
  }
}

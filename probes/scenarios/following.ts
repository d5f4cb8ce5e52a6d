import type { Agent } from '../agent/agent.ts';
import type { Answer } from '../agent/answer.ts';
import type { EventStream } from '../agent/event-stream.ts';
import { Untested } from '../outcomes.ts';
import { mayBe } from '../protocol/errors.ts';
import { isActive, isAtRest, isTerminal, type Task, type TaskPage } from '../protocol/types.ts';
import { TimedOut } from '../transport/failures.ts';

const FIRST_POLL_MS = 25;
const FIRST_POLL_BESIDE_STREAM_MS = 500;
const LONGEST_POLL_MS = 2000;

/** Asks again, ever less often, until the answer will do or `patienceMs` is over. */
export async function poll<T>(
  agent: Agent,
  ask: () => Promise<T>,
  willDo: (answer: T) => boolean,
  patienceMs = agent.link.connection.settings.graceMs,
): Promise<T> {
  const startedAt = performance.now();
  for (;;) {
    const answer = await ask();
    const waitedMs = performance.now() - startedAt;
    if (willDo(answer) || waitedMs > patienceMs) return answer;
    await agent.link.line.within(Math.min(FIRST_POLL_MS + waitedMs / 8, LONGEST_POLL_MS));
  }
}

const isInactive = ({ value }: Answer<Task>): boolean => !isActive(value?.status.state);

/** The task as GetTask gives it once it is finished or waits for the client. */
export async function awaitRest(agent: Agent, id: string): Promise<Answer<Task>> {
  const { timeoutMs } = agent.link.connection.settings;
  const stored = await poll(agent, () => agent.getTask({ id }), isInactive, timeoutMs);
  if (isActive(stored.value?.status.state)) throw new TimedOut(timeoutMs);
  return stored;
}

/** Reads a task that was announced to be at rest. The store may lag behind by the grace period. */
export const readBack = (agent: Agent, id: string): Promise<Answer<Task>> =>
  poll(agent, () => agent.getTask({ id }), isInactive);

/** The same for a task that waits for input, which cannot have been purged, only not stored yet. */
export const readWaiting = (agent: Agent, id: string): Promise<Answer<Task>> =>
  poll(
    agent,
    () => agent.getTask({ id }),
    (stored) => isInactive(stored) && !mayBe(stored.refusal, 'TaskNotFound'),
  );

/** Gives a listing the grace period to catch up with a task, as a search index may need. */
export async function awaitListed(agent: Agent, { id, contextId, status }: Task): Promise<void> {
  const isThere = ({ value }: Answer<TaskPage>): boolean =>
    !value ||
    value.nextPageToken !== '' ||
    value.tasks.some((task) => task.id === id && task.status.state === status.state);
  await poll(agent, () => agent.listTasks({ contextId, pageSize: 100 }), isThere);
}

/**
 * Reads streams of one task to their end, and gives the stored task. A stream that is still open afterwards, and so
 * was hung up, had the grace period to say what GetTask already knew, and again to close.
 */
export async function follow(
  agent: Agent,
  id: string,
  streams: EventStream[],
  continues = false,
): Promise<Answer<Task>> {
  // A stream that continues a task may open with the state that the task is just leaving.
  const isOver = ({ end, state, events }: EventStream): boolean =>
    end !== undefined || isTerminal(state) || (isAtRest(state) && !(continues && events.length === 1));
  const allOver = Promise.all(streams.map((stream) => stream.until(() => isOver(stream))));
  const chunksSoFar = (): number =>
    streams.flatMap(({ events }) => events).filter((event) => event.artifactUpdate).length;
  try {
    let pauseMs = FIRST_POLL_BESIDE_STREAM_MS;
    while (!(await agent.link.line.within(pauseMs, allOver))) {
      pauseMs = Math.min(pauseMs * 2, LONGEST_POLL_MS);
      const state = (await agent.getTask({ id })).value?.status.state;
      if (!isAtRest(state)) continue;
      const chunks = chunksSoFar();
      if (await agent.withinGrace(allOver)) break;
      // A stream that still brings output is behind the stored task, and not silent.
      if ((await agent.getTask({ id })).value?.status.state === state && chunksSoFar() === chunks) break;
    }
    await awaitClose(
      agent,
      streams.filter(({ state }) => isTerminal(state)),
    );
  } finally {
    for (const stream of streams) stream.hangUp();
  }
  for (const stream of streams) stream.throwIfBroken();
  return streams.some(({ state }) => isAtRest(state)) ? readBack(agent, id) : awaitRest(agent, id);
}

export async function awaitClose(agent: Agent, streams: EventStream[]): Promise<void> {
  await agent.withinGrace(Promise.all(streams.map((stream) => stream.until(() => stream.end !== undefined))));
}

/** A subscription that is refused because its task has just ended is no fault. */
export const isStillRunning = async (agent: Agent, id: string): Promise<boolean> =>
  isActive((await agent.with({ urgent: true }).getTask({ id })).value?.status.state);

/** An agent may purge a finished task at any moment, and what is said of a purged task cannot be judged. */
export async function confirmKept(agent: Agent, id: string): Promise<void> {
  const stored = await agent.getTask({ id });
  if (mayBe(stored.refusal, 'TaskNotFound')) {
    throw new Untested('Needs a finished task, and the agent does not keep them.', [stored.exchange]);
  }
}

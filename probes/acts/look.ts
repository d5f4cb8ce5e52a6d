import type { Answer } from '../client/answer.ts';
import { unlessGap } from '../outcomes.ts';
import { isActive, isTerminal, isWaiting, type Task, type TaskPage, type TaskState } from '../protocol/types.ts';
import type { Rest, Views } from '../timeline/records.ts';
import { mayHold, rowOf } from './listing.ts';
import { listConfigs, listsUrl, type ConfigListing } from './push-configs.ts';
import { otherBindings } from './scene.ts';
import { read } from './settle.ts';
import type { OwnTask } from './task.ts';

const REREADS = 8;

async function list(task: OwnTask, status?: string): Promise<Answer<TaskPage>> {
  const { timeline, id } = task;
  const answer = await task.agent.listTasks({ contextId: timeline.contextId, pageSize: 100, status });
  const row = answer.value && rowOf(answer.value, id);
  const saw = answer.refusal?.description ?? (row ? `the task in ${row.status.state}` : 'a page without the task');
  return task.note('ListTasks', answer, undefined, status ? `by ${status}: ${saw}` : saw);
}

const shows = ({ value }: Answer<TaskPage>, id: string, state: TaskState): boolean =>
  !value || (rowOf(value, id) ? rowOf(value, id)?.status.state === state : mayHold(value, id));

const deadlineOf = (task: OwnTask, { told }: Rest): number => (told?.at ?? task.issuedAt) + task.scene.settings.graceMs;

/** Reads a resting task in every other way, each until it has caught up or the grace period is over. */
export async function look(task: OwnTask, rest: Rest): Promise<void> {
  const { id, agent, scene } = task;
  const { state, stored } = rest;
  if (stored.value?.status.state !== state) return;
  const deadline = deadlineOf(task, rest);
  const byState = async (status: TaskState): Promise<Views['filtered'][number]> => {
    const isRight = (answer: Answer<TaskPage>): boolean =>
      status === state ? shows(answer, id, state) : !answer.value || !rowOf(answer.value, id);
    return { status, answer: await agent.poll(() => list(task, status), isRight, deadline) };
  };
  // An index may keep it under a state that it has left.
  const left = [...task.timeline.rests.map((earlier) => earlier.state), 'TASK_STATE_WORKING' as const];
  const states = agent.offers('ListTasks') ? [...new Set<TaskState>([state, ...left, 'TASK_STATE_COMPLETED'])] : [];
  const others = (await unlessGap(otherBindings(scene))) ?? [];
  const readElsewhere = others.map(async (other) => {
    const ask = async (): Promise<Answer<Task>> =>
      task.note('another binding', await other.with({ priority: 'story' }).getTask({ id }));
    return agent.poll(ask, ({ value }) => value?.status.state === state || isTerminal(value?.status.state), deadline);
  });

  const [listing, filtered, elsewhere, configs] = await Promise.all([
    agent.offers('ListTasks')
      ? agent.poll(
          () => list(task),
          (answer) => shows(answer, id, state),
          deadline,
        )
      : undefined,
    Promise.all(states.map(byState)),
    // An interface that is down has a diagnosis of its own.
    Promise.allSettled(readElsewhere),
    isWaiting(state) ? lookAtConfigs(task) : undefined,
  ]);
  rest.views = {
    listing,
    configs,
    filtered,
    elsewhere: elsewhere.flatMap((one) => (one.status === 'fulfilled' ? [one.value] : [])),
  };
}

async function lookAtConfigs({ agent, id, timeline }: OwnTask): Promise<Views['configs']> {
  const made = timeline.hooks.filter(({ answer }) => answer.value);
  const [kept, deleted] = [made.filter(({ deletion }) => !deletion), made.filter(({ deletion }) => deletion?.value)];
  if (made.length === 0) return undefined;
  const isCurrent = (listed: ConfigListing): boolean =>
    !listed.value ||
    (kept.every(({ sent }) => listsUrl(listed, sent.url)) && !deleted.some(({ sent }) => listsUrl(listed, sent.url)));
  return { listed: await agent.poll(() => listConfigs(agent, id), isCurrent), kept, deleted };
}

/** Reads a settled task anew, so that all that its observers were told is compared with what it is now. */
export async function lookAgain(task: OwnTask): Promise<Rest> {
  const { timeline } = task;
  const rest = { ...(timeline.rest as Rest), stored: await read(task), views: undefined };
  // A task may be purged, or given up while it waits. One that changes after its end has a rule of its own.
  if (rest.stored.value?.status.state === rest.state) timeline.rests.push(rest);
  return rest;
}

/** Reads and lists a running task until both show it, or it runs no more. */
export async function lookWhileRunning(task: OwnTask): Promise<void> {
  const { id, timeline, scene } = task;
  const deadline = performance.now() + 2 * scene.settings.graceMs;
  const listed = async (status?: TaskState): Promise<TaskState | undefined> => {
    const answer = await list(task, status);
    timeline.runningListings.push({ status, answer });
    return answer.value ? rowOf(answer.value, id)?.status.state : '';
  };
  const untilSeen = <T>(ask: () => Promise<T>, isSeen: (answer: T) => boolean): Promise<T> =>
    task.agent.poll(ask, (answer) => isSeen(answer) || timeline.outcome !== undefined, deadline);
  const listTwice = async (): Promise<void> => {
    const state = await untilSeen(listed, (seen) => seen !== undefined);
    if (!isActive(state)) return;
    // It may have moved on between the two listings, which a third then shows.
    if (!(await listed(state)))
      await untilSeen(
        async () => listed((await listed()) ?? state),
        (seen) => seen !== undefined,
      );
  };
  await Promise.all([
    untilSeen(
      () => task.peek(),
      ({ value }) => value !== undefined,
    ),
    task.agent.offers('ListTasks') && listTwice(),
  ]);
  if (!timeline.outcome) await task.peek();
}

/**
 * For a task that checks go on to read. Where one replica lags, a current read says nothing of the next, so several
 * are made over new connections, and if any is behind the grace period is waited out.
 */
export async function awaitConsistency(task: OwnTask, rest: Rest): Promise<void> {
  const { id, agent, scene } = task;
  const { readLag } = scene.connection;
  const reread = (): Promise<Answer<Task>[]> =>
    Promise.all(Array.from({ length: REREADS }, () => task.peek(agent.with({ freshConnection: true }))));
  const isCurrent = ({ value }: Answer<Task>): boolean => value?.status.state === rest.state;
  const wasListed = rest.views?.listing && shows(rest.views.listing, id, rest.state);
  const [reads, listings] = await Promise.all([
    reread(),
    Promise.all(wasListed ? [list(task), list(task), list(task)] : []),
  ]);
  if (!readLag.isUneven && reads.every(isCurrent) && listings.every((answer) => shows(answer, id, rest.state))) return;
  await agent.endpoint.breaker.within(deadlineOf(task, rest) - performance.now());
  rest.rereads = [...(await reread()), ...(await reread())];
  readLag.isUneven ||= rest.rereads.some(isCurrent);
}

/** Looks at a canceled task once more, when work on its prompt would have ended. */
export async function lookAfterWork(task: OwnTask): Promise<void> {
  const { agent, workTimes, connection, settings } = task.scene;
  const workMs = workTimes.longestMs(task.prompt) * 1.1 + 50;
  const sentAt = Math.max(task.issuedAt, task.timeline.cause.at);
  await agent.endpoint.breaker.within(
    Math.min(sentAt + workMs + connection.readLag.ms - performance.now(), settings.timeoutMs),
  );
  await task.peek();
}

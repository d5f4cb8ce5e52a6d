import type { CallerName } from '../evidence/exchange.ts';
import { Errored } from '../outcomes.ts';
import { mayBe } from '../protocol/errors.ts';
import { isTerminal } from '../protocol/types.ts';
import { Agent } from './agent.ts';
import type { Link } from './link.ts';

/** Deletes the push configs and cancels the unfinished tasks that the run made on one interface. */
export async function cleanUp(link: Link): Promise<void> {
  const { holdings, line, connection } = link;
  const { footprint, settings } = connection;
  if (link.isBeyondReach) return;
  // A halted agent is probably down, and is given a short time and one chance.
  const timeoutMs = line.halted && !connection.stopped ? Math.min(settings.timeoutMs, settings.graceMs) : undefined;
  const as = (caller: CallerName): Agent => new Agent(link, { caller, regardless: true, timeoutMs });
  const tasks = (): string[] =>
    [...holdings.tasks].flatMap(([id, { configs }]) =>
      configs.size > 0 || footprint.isLeft(holdings.resource('task', id)) ? [id] : [],
    );

  async function deleteConfigs(taskId: string, caller: CallerName, known: Set<string>): Promise<void> {
    // Listing finds the configs that were sent inside a message, and those whose creation was not answered.
    await as(caller).call('ListTaskPushNotificationConfigs', { taskId });
    for (const id of [...known]) {
      const { refusal } = await as(caller).call('DeleteTaskPushNotificationConfig', { taskId, id });
      if (mayBe(refusal, 'TaskNotFound')) footprint.gone(holdings.resource('push config', `${taskId}/${id}`));
    }
  }

  async function release(id: string): Promise<void> {
    const task = holdings.tasks.get(id);
    if (!task) return;
    for (const [caller, known] of [...task.configs]) await deleteConfigs(id, caller, known);
    task.configs.clear();
    const resource = holdings.resource('task', id);
    if (!footprint.isLeft(resource)) return;
    const canceled = await as(task.creator).cancelTask({ id });
    if (isTerminal(canceled.value?.status.state)) return;
    const now = await as(task.creator).getTask({ id });
    if (mayBe(now.refusal, 'TaskNotFound')) footprint.gone(resource);
  }

  try {
    // A listing is how the task of a message that was never answered becomes known.
    if (holdings.unanswered.size > 0 && link.dialect.methodOf('ListTasks'))
      await as('owner').listTasks({ pageSize: 100 });
    const pending = tasks();
    if (line.halted) await release(pending.shift() ?? '');
    await Promise.allSettled(pending.map(release));
  } catch (error) {
    if (!(error instanceof Errored)) throw error;
    link.isBeyondReach = true;
  }
  for (const messageId of holdings.unanswered.keys()) {
    footprint.created(holdings.resource('task', `unknown, if message ${messageId} started one`));
  }
}

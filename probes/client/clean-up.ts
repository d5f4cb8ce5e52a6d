import { randomUUID } from 'node:crypto';
import type { CallerName } from '../evidence/exchange.ts';
import { asObject, asText } from '../json.ts';
import { LIMITS } from '../limits.ts';
import { Errored, OverLimit } from '../outcomes.ts';
import { mayBe } from '../protocol/errors.ts';
import { isTerminal } from '../protocol/types.ts';
import { Client } from './client.ts';
import type { Endpoint } from './endpoint.ts';

/** Says whether the calls got through. A step that fails is no reason to leave the others untried. */
const getsThrough = (step: Promise<unknown>): Promise<boolean> =>
  step.then(
    () => true,
    (error: unknown) => {
      if (error instanceof Errored) return error instanceof OverLimit;
      throw error;
    },
  );

/** Deletes the push configs and cancels the unfinished tasks that the run made on one interface. */
export async function cleanUp(endpoint: Endpoint): Promise<void> {
  const { resources, breaker, connection } = endpoint;
  const { footprint } = connection;
  if (endpoint.isBeyondReach) return;
  const as = (caller: CallerName): Client => new Client(endpoint, { caller, regardless: true });
  const isLeft = (id: string): boolean => footprint.isLeft(resources.resource('task', id));

  /** A listing is how the task of a message that was never answered becomes known. */
  async function findUnanswered(): Promise<void> {
    if (!as('owner').offers('ListTasks')) return;
    let pageToken: string | undefined;
    for (let page = 0; page < LIMITS.searchedPages && unansweredIds(endpoint).length > 0; page++) {
      pageToken = (await as('owner').listTasks({ pageSize: 100, pageToken })).value?.nextPageToken;
      if (!pageToken) return;
    }
  }

  async function deleteConfigs(taskId: string, caller: CallerName, known: Set<string>): Promise<void> {
    for (const id of [...known]) {
      const { refusal } = await as(caller).call('DeleteTaskPushNotificationConfig', { taskId, id });
      if (mayBe(refusal, 'TaskNotFound')) footprint.gone(resources.resource('push config', `${taskId}/${id}`));
    }
  }

  async function cancel(id: string, caller: CallerName): Promise<void> {
    const canceled = await as(caller).cancelTask({ id });
    if (isTerminal(canceled.value?.status.state)) return;
    const now = await as(caller).getTask({ id });
    const isCreator = caller === resources.tasks.get(id)?.creator;
    if (isCreator && mayBe(now.refusal, 'TaskNotFound')) footprint.gone(resources.resource('task', id));
  }

  // Behind an open breaker the agent may be down, and is then asked once and not about each thing.
  const isHolding = [...resources.tasks].some(
    ([id, { configs, unseen }]) => configs.size + unseen.size > 0 || isLeft(id),
  );
  if (breaker.cause && (isHolding || unansweredIds(endpoint).length > 0)) {
    endpoint.isBeyondReach = !(await getsThrough(as('owner').getTask({ id: randomUUID() })));
    if (endpoint.isBeyondReach) return;
  }
  await getsThrough(findUnanswered());
  await Promise.all(
    [...resources.tasks].map(async ([id, { creator, configs, unseen }]) => {
      for (const caller of new Set([...unseen].map((sent) => sent.caller))) {
        if (!(await getsThrough(as(caller).call('ListTaskPushNotificationConfigs', { taskId: id })))) continue;
        for (const sent of unseen) if (sent.caller === caller) unseen.delete(sent);
      }
      for (const [caller, known] of [...configs]) {
        if (await getsThrough(deleteConfigs(id, caller, known))) configs.delete(caller);
      }
      // An agent that let a stranger start a task need not let a stranger cancel it.
      for (const caller of new Set<CallerName>([creator, 'owner']))
        if (isLeft(id)) await getsThrough(cancel(id, caller));
    }),
  );
}

/** The messages that may have started a task whose id is not known. */
function unansweredIds({ resources }: Endpoint): string[] {
  return [...resources.unanswered]
    .filter(([, { params }]) => !resources.tasks.has(asText(asObject(params.message).taskId)))
    .map(([messageId]) => messageId);
}

/** Lists as left what cleaning up could not even find. */
export function noteUnanswered(endpoint: Endpoint): void {
  const ids = unansweredIds(endpoint);
  if (ids.length === 0) return;
  const description = `unknown: any that was started by an unanswered message (${ids.join(', ')})`;
  endpoint.connection.footprint.created(endpoint.resources.resource('task', description));
}

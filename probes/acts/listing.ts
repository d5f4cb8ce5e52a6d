import type { Answer } from '../client/answer.ts';
import type { Client } from '../client/client.ts';
import { expect } from '../client/expect.ts';
import { quote, type JsonObject } from '../json.ts';
import { LIMITS } from '../limits.ts';
import { Untested } from '../outcomes.ts';
import type { Task, TaskPage } from '../protocol/types.ts';

const MOST_SEARCHES = 4;

export interface Pages {
  pages: (Answer<TaskPage> & { value: TaskPage })[];
  tasks: Task[];
  /** The last page said that it was the last. */
  isComplete: boolean;
  exchange: Answer['exchange'];
}

/** Ids and times would only crowd a sentence. The exchange has them. */
function labelOf(params: JsonObject): string {
  const given = Object.entries(params).filter(
    ([name, value]) => value !== undefined && !(name === 'pageSize' && value === 100),
  );
  const words = given.map(([name, value]) =>
    ['contextId', 'statusTimestampAfter'].includes(name) ? name : `${name} ${quote(value)}`,
  );
  return `with ${words.join(' and ') || 'no filter'}`;
}

/** Follows the page tokens until they end, `isEnough` says so, a token comes round again, or the limit is reached. */
export async function listPages(
  agent: Client,
  params: JsonObject,
  isEnough?: (tasks: Task[]) => boolean,
): Promise<Pages> {
  const pages: Pages['pages'] = [];
  const tokens = new Set<string>();
  for (let pageToken: string | undefined; ;) {
    const answer = await agent.with({ label: labelOf(params) }).listTasks({ ...params, pageToken });
    const value = expect(answer).toSucceed();
    pages.push({ ...answer, value, refusal: undefined });
    const tasks = pages.flatMap((page) => page.value.tasks);
    pageToken = value.nextPageToken;
    if (!pageToken || tokens.has(pageToken) || isEnough?.(tasks) || pages.length === LIMITS.pages) {
      return { pages, tasks, isComplete: !pageToken, exchange: answer.exchange };
    }
    tokens.add(pageToken);
  }
}

export const noTimestamp = (): Untested => new Untested('Needs a task with a timestamp, and the agent gives none.');

export const OUR_TASK = 'a listing that holds our task';

export const rowOf = ({ tasks }: { tasks: Task[] }, id: string): Task | undefined =>
  tasks.find((task) => task.id === id);

export const holds = (listing: { tasks: Task[] }, id: string): boolean => rowOf(listing, id) !== undefined;

/** It is on this page, or there are more. */
export const mayHold = (page: TaskPage, id: string): boolean => holds(page, id) || page.nextPageToken !== '';

/** Ways to list one task among few others, however many tasks the account has. */
export interface Search {
  search: (params: JsonObject) => Promise<Pages>;
  find: (params: JsonObject) => Promise<Pages & { row: Task }>;
}

export function searchFor(agent: Client, { id, contextId }: Pick<Task, 'id' | 'contextId'>): Search {
  const search = async (params: JsonObject): Promise<Pages> => {
    // Our other tasks of the context may move between two pages, so a miss counts once it comes out the same twice.
    for (let tries = 1, before = ''; ; tries++) {
      const listing = await listPages(agent, { contextId, pageSize: 100, ...params }, (tasks) => holds({ tasks }, id));
      const seen = JSON.stringify(listing.tasks.map((task) => [task.id, task.status]));
      const mayHaveSlipped = listing.pages.length > 1 && listing.isComplete && !holds(listing, id);
      if (!mayHaveSlipped || seen === before || tries === MOST_SEARCHES) return listing;
      before = seen;
    }
  };
  const find = async (params: JsonObject): Promise<Pages & { row: Task }> => {
    const listing = await search(params);
    const row = rowOf(listing, id);
    if (!row)
      throw new Untested('Needs a listing that holds our task. See list.filters-by-context.', [listing.exchange]);
    return { ...listing, row };
  };
  return { search, find };
}

import { holds, listPages, noTimestamp } from '../probes/acts/listing.ts';
import { check, must } from '../probes/checks/check.ts';
import { blockedBy, each, ensure, expect, prefer } from '../probes/client/expect.ts';
import { quote } from '../probes/json.ts';
import { Untested } from '../probes/outcomes.ts';
import type { Task } from '../probes/protocol/types.ts';
import { hasWorkingPrompt } from '../probes/stories/conditions.ts';
import { firstTask } from '../probes/stories/plain.ts';
import { conversation, listsTasks } from '../probes/stories/reading.ts';
import { story } from '../probes/stories/story.ts';

/**
 * The spec sorts by "last update time" as well as by the status's timestamp. Tasks that end together may be stored in
 * either order, so only those this far apart are compared, and those of which one began after the other had ended.
 */
const STORING_MS = 300;

/** Our own context, where nothing moves, whole and one task at a time. */
const paged = story({
  needs: [listsTasks, conversation],
  async run({ play, agent }) {
    const [ours] = await Promise.all([play(conversation), play(listsTasks)]);
    const { contextId, ids } = ours;

    const whole = await agent.listTasks({ contextId, pageSize: 100 });
    const { tasks = [] } = whole.value ?? {};
    if (tasks.some((task) => task.contextId !== contextId)) throw blockedBy('list.filters-by-context', whole);
    return { ...ours, ids, whole, oneByOne: () => listPages(agent, { contextId, pageSize: 1 }) };
  },
  confirm: async (ours, stage) => conversation.confirm?.(ours, stage),
});

check(
  'list.pages-to-the-end',
  {
    rule: 'Following the page tokens gives each task once, and ends with an empty token.',
    spec: must('3.1.4'),
    given: { paged },
  },
  async ({ paged: { ids, oneByOne } }) => {
    // A task that is touched once more after its end moves past the cursor, so a miss must happen twice.
    const once = await oneByOne();
    const listing = !once.isComplete || ids.every((id) => holds(once, id)) ? once : await oneByOne();
    const seen = listing.tasks.map(({ id }) => id);
    const twice = seen.find((id, index) => seen.indexOf(id) !== index);
    ensure(!twice, 'each task once', `${quote(twice)} on two pages`, listing);
    ensure(
      listing.isComplete,
      'an empty nextPageToken on the last page',
      `a token after ${listing.pages.length} pages of ${seen.length} tasks`,
      listing,
    );
    const missing = ids.find((id) => !holds(listing, id));
    ensure(!missing, `all ${ids.length} tasks of the context`, `pages without ${quote(missing)}`, listing);
  },
);

check(
  'list.trims-later-pages-too',
  {
    rule: 'Later pages leave out artifacts and history as the first one does.',
    spec: must('3.1.4'),
    given: { paged },
  },
  async ({ agent, paged: { contextId } }) => {
    const [first, ...later] = (await listPages(agent, { contextId, pageSize: 1, historyLength: 0 })).pages;
    const surplusOf = (tasks: Task[] = []) =>
      (['artifacts', 'history'] as const).find((field) => tasks.some((task) => task[field]?.length));
    const usual = surplusOf(first?.value.tasks);
    if (usual) throw blockedBy(usual === 'history' ? 'list.limits-history' : 'list.omits-artifacts');
    if (later.length === 0) throw blockedBy('list.pages-to-the-end');
    await each(later, (page) => {
      const surplus = surplusOf(page.value.tasks);
      ensure(!surplus, 'no artifacts and no history', `a task with its ${surplus ?? ''}`, page);
    });
  },
);

/** A first page of one task, asked for while the run's other tasks are still to end. */
const earlyPage = story({
  needs: [firstTask],
  async run({ play, agent }) {
    await play(firstTask);
    const firstPage = () => agent.with({ priority: 'running' }).listTasks({ pageSize: 1 });
    // There is a token once there is a second task, and some agents date a task only once they work on it.
    const isYetToBeDated = ({ status }: Task): boolean => !status.timestamp && status.state === 'TASK_STATE_SUBMITTED';
    return agent.poll(firstPage, ({ value }) => value?.nextPageToken !== '' && !value?.tasks.some(isYetToBeDated));
  },
});

check(
  'list.pages-by-cursor',
  {
    rule: 'A page token holds its place while tasks above it come and change.',
    spec: must('3.1.4'),
    when: [hasWorkingPrompt],
    given: { earlyPage, paged },
    phase: 'late',
  },
  async ({ agent, connection, earlyPage: early, paged: { tasks, whole } }) => {
    const timeOf = (task?: Task): number => Date.parse(task?.status.timestamp ?? '');
    const times = whole.value?.tasks.map(timeOf) ?? [];
    if (times.some((time) => time > (times[0] ?? time) + STORING_MS))
      throw blockedBy('list.orders-newest-first', whole);
    if (times.length > 0 && times.every(Number.isNaN)) throw noTimestamp();
    const { nextPageToken: pageToken, tasks: [last] = [] } = early.value ?? {};
    const isNewer = (task: Task): boolean => timeOf(task) > timeOf(last) + STORING_MS;
    const later =
      pageToken && tasks.some(isNewer)
        ? await agent.with({ label: 'with an earlier page token' }).listTasks({ pageSize: 1, pageToken })
        : undefined;
    if (!later?.value) throw new Untested('Needs a task that ends between two pages. Set CONFORMANCE_PROMPT_WORKING.');
    // An offset skips just as many of the newest tasks as the page before had, and so gives that page's task again.
    const [rest, top] = await Promise.all([
      agent.with({ label: 'with an earlier page token' }).listTasks({ pageSize: 100, pageToken }),
      agent.listTasks({ pageSize: 2 }),
    ]);
    const isOffset =
      last && rest.value && holds(rest.value, last.id) && rest.value.tasks[0]?.id === top.value?.tasks[1]?.id;
    ensure(
      !isOffset,
      'only tasks after those of the page before',
      'the same one again, as from an offset',
      rest,
      early,
    );
    const newer = later.value.tasks.find(isNewer);
    if (newer && !connection.footprint.taskIds.has(newer.id))
      throw new Untested('The page holds a task that is not ours to judge.');
    // A cursor into a snapshot may show a task as it has become since, so this is no proof of an offset.
    prefer(
      !newer,
      'tasks older than those of the page before',
      'a newer one, as from an offset or a token that moves with its task',
      later,
      early,
    );
  },
);

check(
  'list.respects-page-size',
  {
    rule: 'A page has no more tasks than were asked for, or than 50, and says what size was used.',
    spec: must('3.1.4'),
    given: { paged },
  },
  ({ agent, paged: { contextId } }) =>
    each([{ contextId, pageSize: 1 }, {}], async (params: { pageSize?: number }) => {
      const answer = await agent.listTasks(params);
      const { tasks, pageSize } = expect(answer).toSucceed();
      const most = params.pageSize ?? 50;
      ensure(tasks.length <= most, `at most ${most} tasks`, `${tasks.length}`, answer);
      ensure(
        !(pageSize < tasks.length || pageSize > most),
        `a pageSize from ${tasks.length} to ${most}`,
        `${pageSize}`,
        answer,
      );
    }),
);

check(
  'list.counts-all-matches',
  { rule: 'totalSize counts all tasks that match, on every page.', spec: must('3.1.4'), given: { paged } },
  async ({ agent, paged: { contextId, whole, oneByOne } }) => {
    const { tasks, nextPageToken } = expect(whole).toSucceed();
    const listing = await oneByOne();
    const total = nextPageToken ? new Set(listing.tasks.map(({ id }) => id)).size : tasks.length;
    await each([whole, ...listing.pages], (page) => {
      const totalSize = page.value?.totalSize ?? NaN;
      ensure(Number.isNaN(totalSize) || totalSize === total, `a totalSize of ${total}`, `${totalSize}`, page, whole);
    });
    await each(
      [{ status: 'TASK_STATE_REJECTED' }, { statusTimestampAfter: '2999-01-01T00:00:00Z' }],
      async (filter) => {
        const answer = await agent
          .with({ label: `with ${quote(filter)}` })
          .listTasks({ contextId, pageSize: 100, ...filter });
        if (!answer.value || answer.value.nextPageToken) return;
        const {
          totalSize,
          tasks: { length },
        } = answer.value;
        ensure(Number.isNaN(totalSize) || totalSize === length, `a totalSize of ${length}`, `${totalSize}`, answer);
      },
    );
  },
);

check(
  'list.orders-newest-first',
  { rule: 'Tasks are listed by the time of their status, the latest first.', spec: must('3.1.4'), given: { paged } },
  async ({ agent, connection, paged: { ids, oneByOne } }) => {
    // Only a task that had finished before the call cannot have moved during it.
    const finished = new Set(connection.footprint.finishedTaskIds);
    const listings = await Promise.all([oneByOne(), listPages(agent, { pageSize: 100 }, () => true)]);
    const [firstId, ...followUpIds] = ids;
    let hasComparedAny = false;
    for (const listing of listings) {
      const tasks = [...new Map(listing.tasks.map((task) => [task.id, task])).values()].flatMap(
        ({ id, status: { timestamp } }) =>
          finished.has(id) && timestamp ? [{ id, timestamp, time: Date.parse(timestamp) }] : [],
      );
      for (const [index, above] of tasks.entries()) {
        for (const below of tasks.slice(index + 1)) {
          const pair = [above.id, below.id];
          const isInTurn = pair.includes(firstId ?? '') && followUpIds.some((id) => pair.includes(id));
          if (Math.abs(above.time - below.time) <= (isInTurn ? 0 : 3 * STORING_MS)) continue;
          hasComparedAny = true;
          ensure(
            above.time > below.time,
            'the latest status first',
            `${above.timestamp} before ${below.timestamp}`,
            listing,
          );
        }
      }
    }
    if (!hasComparedAny) throw new Untested('Needs two tasks with different timestamps.');
  },
);

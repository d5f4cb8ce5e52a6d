import { randomUUID } from 'node:crypto';
import { invalidRequests } from '../probes/acts/invalid-requests.ts';
import { holds, OUR_TASK, searchFor } from '../probes/acts/listing.ts';
import { check, HTTP_BINDINGS, must, should } from '../probes/checks/check.ts';
import { describeAnswer, each, ensure, expect, prefer } from '../probes/client/expect.ts';
import { quote } from '../probes/json.ts';
import { Skipped, Untested } from '../probes/outcomes.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import { isTerminal, TERMINAL_STATES } from '../probes/protocol/types.ts';
import { UNKNOWN_FIELDS } from '../probes/stories/optional-fields.ts';
import { followUp } from '../probes/stories/plain.ts';
import { listedTask, listsTasks, plainListing, taskWithHistory, tooLittleHistory } from '../probes/stories/reading.ts';
import { optional } from '../probes/stories/story.ts';
import { ensureLatestOnly, ensureSameTask, expectInvalidOrIgnored } from './shared.ts';

const given = { listed: listedTask };

check(
  'list.answers',
  { rule: 'ListTasks answers a request with no parameters.', spec: must('3.1.4'), given: { answer: plainListing } },
  ({ answer }) => {
    expect(answer).toSucceed();
  },
);

check(
  'list.ignores-unknown-fields',
  {
    rule: 'ListTasks ignores a parameter that the agent does not know.',
    spec: should('5.7'),
    on: HTTP_BINDINGS,
    given: { listsTasks },
  },
  async ({ agent }) => {
    expect(await agent.with(UNKNOWN_FIELDS.options).listTasks({ a2aProbeUnknownField: 'text' })).toSucceed();
  },
);

check(
  'list.holds-own-task',
  { rule: "A listing with no filter holds the caller's task.", spec: must('3.1.4'), given },
  async ({ listed }) => {
    const listing = await listed.search({ contextId: undefined });
    if (holds(listing, listed.id)) return;
    // Between two pages the order moves with other people's updates, and a task may slip through.
    if (listing.pages.length > 1)
      throw new Untested('Our task is not among the most recent ones of this busy account.');
    ensure(false, OUR_TASK, `${listing.tasks.length} other tasks`, listing);
  },
);

check(
  'list.filters-by-context',
  { rule: 'A contextId lists the tasks of that context and no others.', spec: must('3.1.4'), given },
  async ({ agent, listed }) => {
    if (!listed.contextId) throw new Skipped('The agent issues no contextId.');
    const [ours, shortened, unknown] = await Promise.all([
      listed.search({}),
      agent
        .with({ label: 'for a context whose id begins like ours' })
        .listTasks({ contextId: listed.contextId.slice(0, -1) || 'a2a-probe' }),
      agent.with({ label: 'for a context that has no tasks' }).listTasks({ contextId: randomUUID() }),
    ]);
    ensure(holds(ours, listed.id), OUR_TASK, 'one without it', ours);
    ensure(
      ours.tasks.every(({ contextId }) => !contextId || contextId === listed.contextId),
      'only tasks of that context',
      'others too',
      ours,
    );
    ensure(!unknown.value?.tasks.length, 'no tasks', 'tasks of other contexts', unknown);
    ensure(!shortened.value || !holds(shortened.value, listed.id), 'no task of another context', 'ours', shortened);
  },
);

check(
  'list.answers-when-nothing-matches',
  { rule: 'A listing with no match is an empty last page.', spec: must('3.1.4'), given: { listsTasks } },
  async ({ agent }) => {
    const answer = await agent
      .with({ label: 'with a filter that nothing matches' })
      .listTasks({ contextId: randomUUID() });
    // Our made-up contextId may not have the form of the agent's own.
    prefer(
      !mayBe(answer.refusal, 'InvalidParams') || answer.refusal?.named,
      'an empty page',
      describeAnswer(answer),
      answer,
    );
    const { tasks, nextPageToken, totalSize } = expect(answer).toSucceed();
    if (tasks.length > 0) throw new Untested('Needs an empty listing. See list.filters-by-context.');
    ensure(nextPageToken === '', 'an empty nextPageToken', quote(nextPageToken), answer);
    ensure(!totalSize, 'a totalSize of 0', String(totalSize), answer);
  },
);

check(
  'list.filters-by-status',
  { rule: 'A status lists the tasks in that state and no others.', spec: must('3.1.4'), given },
  async ({ agent, listed }) => {
    const { state } = listed.task.status;
    const otherState = TERMINAL_STATES.find((candidate) => candidate !== state);
    const [, matching, other, otherAlone] = await Promise.all([
      listed.find({}),
      listed.search({ status: state }),
      listed.search({ status: otherState }),
      listed.firstPage({ status: otherState }),
    ]);
    ensure(holds(matching, listed.id), OUR_TASK, 'one without it', matching);
    await each([other, otherAlone], (listing) =>
      ensure(!holds(listing, listed.id), `only tasks in ${otherState ?? ''}`, `one in ${state}`, listing),
    );
    // The enum's zero means that no state was given, and on gRPC it cannot be told from that.
    const unspecified = await agent
      .with({ label: 'with the status TASK_STATE_UNSPECIFIED' })
      .listTasks({ contextId: listed.contextId, status: 'TASK_STATE_UNSPECIFIED' });
    const page = unspecified.value;
    prefer(!page || holds(page, listed.id) || page.nextPageToken, OUR_TASK, 'one without it', unspecified);
  },
);

check(
  'list.filters-by-timestamp',
  { rule: 'statusTimestampAfter keeps later tasks and leaves out earlier ones.', spec: must('3.1.4'), given },
  async ({ listed }) => {
    const time = Date.parse(await listed.timestamp());
    const after = (ms: number) => ({ statusTimestampAfter: new Date(time + ms).toISOString() });
    const [earlier, ...later] = await Promise.all([
      listed.search(after(-1000)),
      listed.search(after(1000)),
      listed.firstPage(after(1000)),
    ]);
    ensure(holds(earlier, listed.id), OUR_TASK, 'one without it', earlier);
    await each(later, (listing) =>
      ensure(!holds(listing, listed.id), 'no task from before that time', 'one from a second before', listing),
    );
    // An agent that gives fractions of a second should heed them. How finely it compares is not laid down.
    const justAfter = time % 1000 === 0 ? undefined : await listed.search(after(2));
    if (justAfter)
      prefer(!holds(justAfter, listed.id), 'no task from before that time', 'one from 2 ms before', justAfter);
  },
);

check(
  'list.includes-timestamp-boundary',
  { rule: 'statusTimestampAfter keeps a task of exactly that time.', spec: must('3.1.4'), given },
  async ({ listed }) => {
    const listing = await listed.search({ statusTimestampAfter: await listed.timestamp() });
    ensure(holds(listing, listed.id), 'the task whose timestamp was given', 'a listing without it', listing);
  },
);

check(
  'list.omits-artifacts',
  { rule: 'Without includeArtifacts, a listed task has no artifacts field at all.', spec: must('3.1.4'), given },
  async ({ listed }) => {
    await each([{}, { includeArtifacts: false }], async (params) => {
      const listing = await listed.find(params);
      ensure(
        !listing.row.artifacts,
        'no artifacts field',
        listing.row.artifacts?.length ? 'the artifacts' : 'an empty one',
        listing,
      );
    });
    listed.needArtifacts();
  },
);

check(
  'list.includes-artifacts-on-request',
  {
    rule: 'With includeArtifacts, a listed task has its artifacts.',
    spec: must('3.1.4'),
    given: { listed: listedTask, slow: optional(followUp.send) },
  },
  async ({ agent, listed, slow }) => {
    const slowTask = slow?.settled?.stored.value;
    const tasks = listed.task.artifacts?.length ? [listed.task] : [];
    if (slowTask?.artifacts?.length && isTerminal(slowTask.status.state)) tasks.push(slowTask);
    else listed.needArtifacts();
    await each(tasks, async (task) => {
      const listing = await searchFor(agent, task).find({ includeArtifacts: true });
      ensureSameTask(listing.row, task, ['artifacts'], 'GetTask', listing);
    });
  },
);

check(
  'list.limits-history',
  {
    rule: 'A listed task has at most historyLength messages.',
    spec: must('3.2.4'),
    given: { listsTasks, full: taskWithHistory },
  },
  async ({ agent, settings, full }) => {
    await each([0, 1], async (historyLength) => {
      const listing = await searchFor(agent, full.task).find({ historyLength });
      const { length } = listing.row.history ?? [];
      ensure(length <= historyLength, `at most ${historyLength} messages`, `${length}`, listing);
      ensureLatestOnly(listing.row.history, full.history, listing);
      prefer(historyLength > 0 || !listing.row.history, 'no history field', 'an empty one', listing);
    });
    if (full.history.length < 2) throw tooLittleHistory(settings);
  },
);

check(
  'list.rejects-invalid-parameters',
  {
    rule: 'A status, page token or time that cannot be one is refused as invalid.',
    spec: must('3.3.2'),
    given: { listsTasks },
  },
  ({ agent }) => {
    const derived = invalidRequests(agent, 'ListTasks', {}).filter(({ field }) => field.startsWith('status'));
    const madeUp = {
      field: 'pageToken',
      label: 'with a made-up pageToken',
      params: { pageToken: 'a2a-probe.no-such-page!' },
    };
    return each([...derived, madeUp], async ({ field, label, params }) => {
      const answer = await agent.with({ label }).listTasks(params);
      // A state that the agent does not know may be one of a later version, and no sentence says that it must refuse that.
      if (field === 'status') expectInvalidOrIgnored(answer);
      else expect(answer).toBeRefusedWith('InvalidParams');
    });
  },
);

check(
  'list.rejects-out-of-range-parameters',
  {
    rule: 'A page size outside 1 to 100, or a limit or switch that cannot be one, is refused as invalid.',
    spec: must('3.3.2'),
    given: { listsTasks },
  },
  ({ agent }) => {
    const cases = invalidRequests(agent, 'ListTasks', {}).filter(({ field }) => !field.startsWith('status'));
    return each(cases, async ({ label, params }) => {
      const answer = await agent.with({ label }).listTasks(params);
      ensure((answer.value?.tasks.length ?? 0) <= 100, 'at most 100 tasks', 'more', answer);
      expectInvalidOrIgnored(answer);
    });
  },
);

import { holds, mayHold, OUR_TASK, rowOf } from '../probes/acts/listing.ts';
import { check, must } from '../probes/checks/check.ts';
import { generatedOr, timelinesWith } from '../probes/checks/timelines.ts';
import { CLEARLY_WAITED_MS, type Answer } from '../probes/client/answer.ts';
import { blockedBy, ensure, expect, suspect } from '../probes/client/expect.ts';
import { Untested } from '../probes/outcomes.ts';
import { isAtRest, type TaskPage } from '../probes/protocol/types.ts';
import { confirmKept } from '../probes/stories/plain.ts';
import { listsTasks } from '../probes/stories/reading.ts';
import { backgroundWork } from '../probes/stories/running.ts';
import type { Rest } from '../probes/timeline/records.ts';
import type { Timeline } from '../probes/timeline/timeline.ts';
import { cellOf, groupOf, isCanceled, outvoting, showedSooner, wasStill } from './cells.ts';
import { ensureSameTask } from './shared.ts';

const LISTED = [
  [
    'list.agrees-with-get',
    'A listed task reads as it does through GetTask, and is listed under its state only.',
    'finished',
  ],
  ['list.holds-waiting-task', 'A task that waits for the client is listed, and under that state only.', 'waiting'],
  [
    'list.holds-canceled-task',
    'A canceled task that GetTask still finds is listed, and under that state only.',
    'canceled',
  ],
] as const;

for (const [name, rule, kind] of LISTED) {
  check(
    name,
    { rule, spec: must('3.1.4'), given: { listsTasks, tasks: timelinesWith('every view', kind) } },
    ({ agent, tasks }) =>
      tasks.judge({
        cases: ({ rests }) =>
          rests.filter(
            ({ phase, views }) => views?.listing && (isCanceled(phase) ? 'canceled' : groupOf(phase)) === kind,
          ),
        cell: (rest) => cellOf('ListTasks', rest),
        async judge(rest, timeline) {
          try {
            ensureListed(rest, timeline);
          } catch (error) {
            // The task may have been purged, or given up, while it was being listed.
            if (kind !== 'waiting') await confirmKept(agent, timeline.id);
            else if (!wasStill(timeline, rest.state, rest.views?.listing?.exchange.answeredAt))
              throw new Untested('Needs a task that goes on waiting.');
            throw error;
          }
        },
      }),
  );
}

check(
  'list.holds-running-task',
  {
    rule: 'A running task is listed, and under its state.',
    spec: must('3.1.4'),
    given: { listsTasks, tasks: generatedOr(backgroundWork) },
  },
  ({ tasks, settings }) =>
    tasks.judge({
      // In a later turn, a listing that lags shows the task as it was waiting.
      cases: (timeline) => [
        timeline.runningListings.filter(
          ({ answer: { exchange } }) =>
            timeline.wasRunningAt(exchange.answeredAt ?? Infinity) &&
            exchange.startedAt < (timeline.rests[0]?.stored.exchange.startedAt ?? Infinity),
        ),
      ],
      cell: () => 'ListTasks: working',
      judge(listings, { id, turns: [turn], rest }) {
        const rows = listings
          .map(({ status, answer }) => ({ status, answer, page: expect(answer).toSucceed() }))
          .map((one) => ({ ...one, state: rowOf(one.page, id)?.status.state }));
        const premature = rows.find(({ state }) => isAtRest(state));
        if (premature) suspect(false, 'the task as it is, at work', premature.state ?? '', premature.answer);
        // The listing by state is asked for once the plain one has shown the task.
        const wanted = rows.some(({ status }) => status) ? rows.filter(({ status }) => status) : rows;
        if (wanted.some(({ page, status }) => mayHold(page, id) && (status ?? page.nextPageToken))) return;
        const last = wanted.at(-1)?.answer;
        const missingMs = Math.round((last?.exchange.startedAt ?? 0) - (turn?.exchange.answeredAt ?? 0));
        // A listing may lag behind by the grace period, but not for a running task alone.
        const end = rest?.views?.listing;
        const mayLag =
          !last ||
          !(
            missingMs > settings.graceMs ||
            (end?.value && rowOf(end.value, id)?.status.state === rest?.state && showedSooner(end, last, missingMs))
          );
        if (!last || missingMs < CLEARLY_WAITED_MS || mayLag || wanted.some(({ state }) => state))
          throw new Untested(
            'Needs a task that runs until a listing can show it. Set CONFORMANCE_PROMPT_WORKING to longer work.',
          );
        suspect(false, OUR_TASK, `one without it, ${missingMs} ms into its work`, last);
      },
    }),
);

function ensureListed(rest: Rest, timeline: Timeline): void {
  const { id } = timeline;
  const { state, stored, views } = rest;
  const listing = views?.listing as Answer<TaskPage>;
  const page = expect(listing).toSucceed();
  ensure(mayHold(page, id), OUR_TASK, 'one without it', listing, stored);
  const row = rowOf(page, id);
  if (outvoting(timeline, rest)) throw blockedBy('get.returns-task');
  // Work that was canceled may still touch its task as it stops.
  if (row && stored.value)
    ensureSameTask(
      row,
      stored.value,
      state === 'TASK_STATE_CANCELED' ? ['contextId', 'state'] : ['contextId', 'state', 'timestamp'],
      'GetTask',
      listing,
      stored,
    );
  const filtered = views?.filtered ?? [];
  // A filter that is ignored altogether is the fault of list.filters-by-status.
  if (filtered.every(({ answer }) => answer.value && holds(answer.value, id))) return;
  for (const { status, answer } of filtered) {
    const found = expect(answer).toSucceed();
    if (status === state) ensure(mayHold(found, id), `${OUR_TASK} under ${status}`, 'one without it', answer, stored);
    else ensure(!holds(found, id), `only tasks in ${status}`, `one that is ${rest.phase}`, answer, stored);
  }
}

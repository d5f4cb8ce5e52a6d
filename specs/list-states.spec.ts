import { check, must } from '../probes/checks/check.ts';
import { each, ensure, expect, prefer } from '../probes/checks/expect.ts';
import { Untested } from '../probes/outcomes.ts';
import { isActive } from '../probes/protocol/types.ts';
import { canceledTask } from '../probes/scenarios/canceled-task.ts';
import { awaitListed, isStillRunning, poll } from '../probes/scenarios/following.ts';
import { holds, listsTasks, OUR_TASK, rowOf, searchFor, type Pages } from '../probes/scenarios/listing.ts';
import { runningTask, tooQuick } from '../probes/scenarios/running-task.ts';
import { taskOf } from '../probes/scenarios/sending.ts';
import { CLEARLY_WAITED_MS } from '../probes/scenarios/timing.ts';
import { listingWhileWaiting } from '../probes/scenarios/waiting-task.ts';

check(
  'list.holds-waiting-task',
  {
    rule: 'A task that waits for input is listed, and under that state only.',
    '1.0': must('3.1.4'),
    given: { listsTasks, lists: listingWhileWaiting },
  },
  async ({ lists: { id, unfiltered, waiting, completed } }) => {
    await each([unfiltered, waiting], (answer) => {
      const page = expect(answer).toSucceed();
      ensure(holds(page, id) || page.nextPageToken, OUR_TASK, 'one without it', answer);
      const state = rowOf(page, id)?.status.state;
      ensure(!state || state === 'TASK_STATE_INPUT_REQUIRED', 'the task as waiting for input', state ?? '', answer);
    });
    ensure(!holds(expect(completed).toSucceed(), id), 'only completed tasks', 'one that waits for input', completed);
  },
);

check(
  'list.holds-running-task',
  {
    rule: 'A running task is listed, and under its state.',
    '1.0': must('3.1.4'),
    given: { listsTasks, running: runningTask },
  },
  async ({ agent, settings, running: { id, turn } }) => {
    const urgent = agent.with({ urgent: true, aboutTask: id });
    const { search } = searchFor(urgent, taskOf(turn, 'CONFORMANCE_PROMPT_WORKING'));
    const stateIn = (listing: Pages) => rowOf(listing, id)?.status.state;
    const startedAt = performance.now();
    let absence: { listing: Pages; ms: number } | undefined;
    const look = async () => {
      const [ms, listing] = [Math.round(performance.now() - startedAt), await search({})];
      const isAbsent = listing.isComplete && !holds(listing, id) && (await isStillRunning(agent, id));
      if (isAbsent) absence = { listing, ms };
      return { status: stateIn(listing), isAbsent };
    };
    const { status } = await poll(agent, look, ({ isAbsent }) => !isAbsent, 2 * settings.graceMs);
    if (!isActive(status)) {
      if (!absence || absence.ms < CLEARLY_WAITED_MS) throw tooQuick(turn);
      // A listing may lag behind by the grace period, so only a task that runs for longer can prove more.
      const actual = `one without it, ${absence.ms} ms into its work`;
      prefer(absence.ms > settings.graceMs, OUR_TASK, actual, absence.listing);
      ensure(false, OUR_TASK, actual, absence.listing);
    }
    const filtered = await search({ status });
    if (holds(filtered, id) || !filtered.isComplete) return;
    ensure(stateIn(await search({})) !== status, OUR_TASK, 'one without it', filtered);
  },
);

check(
  'list.holds-canceled-task',
  {
    rule: 'A canceled task that GetTask still finds is listed, and under that state.',
    '1.0': must('3.1.4'),
    given: { listsTasks, canceled: canceledTask },
  },
  async ({ agent, canceled: { stored } }) => {
    const status = 'TASK_STATE_CANCELED';
    const task = stored.value;
    if (task?.status.state !== status) throw new Untested('Needs a task that GetTask shows as canceled.');
    await awaitListed(agent, task);
    await each([{}, { status }], async (params) => {
      const listing = await searchFor(agent, task).search(params);
      ensure(holds(listing, task.id) || !listing.isComplete, OUR_TASK, 'one without it', listing, stored);
    });
  },
);

import { randomUUID } from 'node:crypto';
import { holds } from '../probes/acts/listing.ts';
import { isBlocking } from '../probes/acts/messages.ts';
import { otherBindings } from '../probes/acts/scene.ts';
import { check, HTTP_BINDINGS, must, should } from '../probes/checks/check.ts';
import { timelinesWith } from '../probes/checks/timelines.ts';
import { CLEARLY_WAITED_MS, isNotFound } from '../probes/client/answer.ts';
import { describeAnswer, ensure, expect, relyOn, suspect } from '../probes/client/expect.ts';
import { Skipped, Untested } from '../probes/outcomes.ts';
import { isAtRest, isTerminal, isWaiting } from '../probes/protocol/types.ts';
import { hasWorkingPrompt } from '../probes/stories/conditions.ts';
import { UNKNOWN_FIELDS } from '../probes/stories/optional-fields.ts';
import { confirmKept, finishedTask, firstTask } from '../probes/stories/plain.ts';
import { REPLICA_CHECK, splitReads } from '../probes/stories/replicas.ts';
import type { Stage } from '../probes/stories/story.ts';
import type { Rest, Sighting } from '../probes/timeline/records.ts';
import { mayFollow, timeOf } from '../probes/timeline/statuses.ts';
import type { Timeline } from '../probes/timeline/timeline.ts';
import { cellOf, outvoting, showedSooner } from './cells.ts';
import { ensureSameTask, expectNotFound, isCutShort, MAY_SEE_A_TASK_ID } from './shared.ts';

check(
  'get.returns-task',
  {
    rule: 'GetTask gives a finished task as its other observers saw it.',
    spec: must('3.1.3'),
    legacy: must('7.3'),
    given: { tasks: timelinesWith() },
  },
  ({ tasks, agent }) => {
    const keepsTasks = tasks.all.some(({ rests }) =>
      rests.some(({ stored }) => isTerminal(stored.value?.status.state)),
    );
    return tasks.judge({
      cases: ({ rests }) => rests.filter(({ told }) => isTerminal(told?.status?.state)),
      cell: (rest) => cellOf('GetTask', rest),
      async judge(rest, timeline) {
        const { stored, state } = rest;
        if (isNotFound(stored)) {
          // A finished task may have been purged, but not one that is still listed, nor one before anyone could read it.
          const { id, contextId, sightings } = timeline;
          const listing = agent.offers('ListTasks') ? await agent.listTasks({ contextId, pageSize: 100 }) : undefined;
          if (listing?.value && holds(listing.value, id))
            suspect(false, 'the task, which ListTasks shows', describeAnswer(stored), stored, listing);
          const wasEverRead = sightings.some(({ observer, status }) => observer === 'GetTask' && status);
          suspect(
            wasEverRead || !keepsTasks || state === 'TASK_STATE_CANCELED',
            'the task, as the agent keeps its others',
            describeAnswer(stored),
            stored,
          );
          throw new Untested('Needs a finished task, and the agent does not keep them.', [stored.exchange]);
        }
        expect(stored).toSucceed();
        if (timeline.cancellations.some(({ answer }) => answer.value))
          throw new Skipped('A canceled task has a check of its own.');
        ensureStoredAsTold(rest, timeline);
      },
    });
  },
);

check(
  'get.finished-task-stays-finished',
  {
    rule: 'Once GetTask has shown a terminal state, the task has no other.',
    spec: must('4.1.3'),
    legacy: must('6.1'),
    given: { tasks: timelinesWith() },
  },
  ({ tasks, connection }) =>
    tasks.judge({
      cases({ sightings, spoiledAt }) {
        const reads = sightings.filter(
          ({ observer, status, at }) =>
            status && at < spoiledAt && (observer === 'GetTask' || observer === 'CancelTask'),
        );
        const first = reads.find(({ status }) => isTerminal(status?.state));
        const later = reads.filter(({ askedAt }) => askedAt > (first?.at ?? Infinity));
        return first?.observer === 'GetTask' && first.status?.state !== 'TASK_STATE_CANCELED' && later.length > 0
          ? [{ first, later }]
          : [];
      },
      cell: ({ first }) => `GetTask: ${first.description}`,
      judge({ first, later }) {
        const expected = `${first.description}, as before`;
        const other = later.find(({ status }) => isTerminal(status?.state) && status?.state !== first.status?.state);
        if (other) ensure(false, expected, other.description, other, first);
        const last = later.at(-1) as Sighting;
        suspect(
          isTerminal(last.status?.state) || !last.status?.state || connection.readLag.isUneven,
          expected,
          last.description,
          last,
          first,
        );
      },
    }),
);

check(
  REPLICA_CHECK,
  {
    rule: 'A task is found whichever replica answers.',
    limits:
      'It fails when reads over new connections miss a task and then find it, after the grace period. A store that lags by less is lawful. A balancer that keeps one client on one replica hides the fault.',
    spec: must('3.1.3'),
    legacy: must('7.3'),
    given: { first: { needs: [firstTask], run: ({ play }: Stage) => play(firstTask) } },
  },
  async (stage) => {
    const split = await splitReads(stage);
    if (!split)
      return confirmKept(stage.agent, stage.first.id).catch((error: unknown) =>
        stage.first.stored.value ? undefined : Promise.reject(error as Error),
      );
    const { missed, found, reads } = split;
    const actual = `it in only ${reads.filter(({ value }) => value).length} of ${reads.length} reads, after the grace period. Replicas that share no task store are the likely cause`;
    ensure(false, 'the task in every read', actual, missed, found);
  },
);

check(
  'get.finds-unfinished-task',
  {
    rule: 'GetTask finds a task that runs or waits for the client, in that state.',
    spec: must('3.1.3'),
    legacy: must('7.3'),
    given: { tasks: timelinesWith() },
  },
  ({ tasks, settings }) =>
    tasks.judge({
      cases: (timeline): (Rest | Sighting[])[] => {
        const reads = timeline.sightings.filter(
          ({ observer, at, cause }) => observer === 'GetTask' && !cause.from && timeline.wasRunningAt(at),
        );
        return [
          ...timeline.rests.filter(({ told }) => isWaiting(told?.status?.state)),
          ...(reads.length > 0 ? [reads] : []),
        ];
      },
      cell: (item) => (Array.isArray(item) ? 'GetTask: working' : `GetTask: ${item.told?.status?.state ?? ''}`),
      judge(item, timeline) {
        if (!Array.isArray(item)) {
          ensureStoredAsTold(item, timeline);
          return;
        }
        const premature = item.find(({ status }) => isAtRest(status?.state));
        if (premature) suspect(false, 'the task as it is, at work', premature.description, premature);
        if (item.some(({ status }) => status)) return;
        // A store may lag, but not for a running task alone.
        const last = item.at(-1) as Sighting;
        const missingMs = Math.round(last.askedAt - (timeline.turns[0]?.exchange.answeredAt ?? Infinity));
        const end = timeline.rests[0]?.stored;
        const isLag = missingMs <= settings.graceMs && !(end?.value && showedSooner(end, last, missingMs));
        if (!(missingMs >= CLEARLY_WAITED_MS) || isLag) throw new Untested(hasWorkingPrompt.otherwise);
        suspect(false, 'the running task', `${last.description}, ${missingMs} ms into its work`, last);
      },
    }),
);

check(
  'get.rejects-unknown-task',
  {
    rule: 'GetTask refuses an id that does not exist.',
    spec: must('3.1.3'),
    legacy: must('11.1.5'),
    may: MAY_SEE_A_TASK_ID,
  },
  async (stage) => expectNotFound(stage, await stage.agent.getTask({ id: randomUUID() })),
);

check(
  'get.ignores-unknown-fields',
  {
    rule: 'GetTask ignores a parameter that the agent does not know.',
    spec: should('5.7'),
    on: HTTP_BINDINGS,
    given: { finished: finishedTask },
  },
  async ({ agent, finished: { id, stored } }) => {
    relyOn(stored, 'get.returns-task');
    expect(await agent.with(UNKNOWN_FIELDS.options).getTask({ id, a2aProbeUnknownField: 'text' })).toSucceed(stored);
  },
);

check(
  'get.agrees-across-bindings',
  {
    rule: 'A task reads the same through every binding.',
    spec: must('5.1'),
    spansBindings: true,
    given: { tasks: timelinesWith('every view') },
  },
  async (stage) => {
    await otherBindings(stage);
    return stage.tasks.judge({
      cases: ({ rests }) => rests.flatMap((rest) => rest.views?.elsewhere.map((there) => ({ rest, there })) ?? []),
      cell: ({ rest, there }) => cellOf(`GetTask ${there.exchange.label ?? ''}`, rest),
      async judge({ rest: { stored, state }, there }, { id }) {
        const here = relyOn(stored, 'get.returns-task');
        // The task may have been purged or given up between the two reads.
        if (there.value && there.value.status.state !== state && mayFollow(here.status, there.value.status))
          throw new Untested('Needs a task that goes on waiting.');
        if (there.value?.status.state !== state && !isTerminal(state))
          suspect(false, `${describeAnswer(stored)}, as through this binding`, describeAnswer(there), there, stored);
        if (isNotFound(there)) await confirmKept(stage.agent, id);
        const aspects = ['id', 'contextId', 'state', 'timestamp', 'status message', 'artifacts', 'history'] as const;
        // Work that was canceled may still add to its task as it stops.
        const compared = state === 'TASK_STATE_CANCELED' ? aspects.slice(0, 3) : [...aspects];
        ensureSameTask(
          expect(there).toSucceed(stored),
          here,
          compared,
          stage.agent.endpoint.iface.binding,
          there,
          stored,
        );
      },
    });
  },
);

/** GetTask agrees with a blocking answer, and with any two other observers. */
function ensureStoredAsTold(rest: Rest, timeline: Timeline): void {
  const { stored, turn } = rest;
  const told = rest.told as Sighting;
  const read = expect(stored).toSucceed(told);
  ensureSameTask(
    read,
    { ...read, id: timeline.id, contextId: timeline.contextId ?? read.contextId },
    ['id', 'contextId'],
    'the send',
    stored,
    told,
  );
  const answered = turn && isBlocking(turn) && isAtRest(turn.value?.task?.status.state) ? turn.value?.task : undefined;
  const witness = answered ?? {
    ...read,
    status: (outvoting(timeline, rest) ?? (isAtRest(read.status.state) ? undefined : told))?.status ?? read.status,
  };
  if (witness.status.state !== read.status.state && mayFollow(witness.status, read.status)) return;
  ensureSameTask(read, witness, ['state'], answered ? 'the send' : `the ${told.observer}`, stored, told);
  if (!answered || !turn) return;
  const sent = new Map(answered.artifacts?.map((artifact) => [artifact.artifactId, artifact]));
  // What the answer lacks is the fault of send.returns-all-artifacts.
  const artifacts = read.artifacts?.flatMap((kept) => {
    const returned = sent.get(kept.artifactId);
    return returned ? [isCutShort(returned, kept) ? returned : kept] : [];
  });
  ensureSameTask({ ...read, artifacts }, answered, ['artifacts'], 'the send', stored, turn);
  const isLaterStatus = timeOf(read.status) > timeOf(answered.status);
  if (!isLaterStatus || !read.status.message)
    ensureSameTask(read, answered, ['status message'], 'the send', stored, turn);
}

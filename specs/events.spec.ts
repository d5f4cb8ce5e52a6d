import type { TimedEvent } from '../probes/agent/event-stream.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { each, ensure, prefer, relyOn } from '../probes/checks/expect.ts';
import { scenario, unlessGap, type Scenario } from '../probes/checks/scenario.ts';
import { quote } from '../probes/json.ts';
import { Skipped, Untested } from '../probes/outcomes.ts';
import {
  contextIdIn,
  describeEvent,
  isAtRest,
  isTerminal,
  statusIn,
  taskIdIn,
  type Artifact,
} from '../probes/protocol/types.ts';
import { cancellation } from '../probes/scenarios/canceled-task.ts';
import { answeredTask } from '../probes/scenarios/dialogue.ts';
import { subscribers } from '../probes/scenarios/running-task.ts';
import { streamedMessage, type Followed } from '../probes/scenarios/streams.ts';
import { waitingTask } from '../probes/scenarios/waiting-task.ts';
import { textOf } from './shared.ts';

/** The streams of streamed messages that were about a task. */
const messageStreams = scenario({
  needs: [streamedMessage],
  may: [waitingTask.stream, answeredTask.stream],
  async run({ play }) {
    const played = await Promise.all([
      play(streamedMessage),
      unlessGap(play(waitingTask.stream)),
      unlessGap(play(answeredTask.stream)),
    ]);
    relyOn(played[0].turn, 'stream.answers');
    const streams = played.flatMap((result) => (result?.followed?.stored ? [result.followed] : []));
    if (streams.length === 0)
      throw new Untested('Needs a task, and the agent made none. Set CONFORMANCE_PROMPT to text that does.');
    return streams;
  },
});

const subscriptions = scenario({
  needs: [subscribers],
  may: [cancellation],
  async run({ play }): Promise<Followed[]> {
    const [{ first, stored }, canceled] = await Promise.all([play(subscribers), unlessGap(play(cancellation))]);
    const ofCanceled = canceled?.stream ? [{ stream: canceled.stream, stored: canceled.stored }] : [];
    return [{ stream: first, stored }, ...ofCanceled].map((followed) => ({
      ...followed,
      exchange: followed.stream.exchange,
    }));
  },
});

const AREAS: { area: 'stream' | 'subscribe'; streams: Scenario<Followed[]>; section: string; legacySection: string }[] =
  [
    { area: 'stream', streams: messageStreams, section: '3.1.2', legacySection: '7.2' },
    { area: 'subscribe', streams: subscriptions, section: '3.1.6', legacySection: '7.9' },
  ];

for (const { area, streams, section, legacySection } of AREAS) {
  const given = { streams };

  check(
    `${area}.reports-the-outcome`,
    {
      rule: 'A stream goes on until it has said that the task is finished or waits for the client.',
      '1.0': must(section),
      '0.3': must(legacySection),
      given,
    },
    ({ streams: all }) =>
      each(all, (followed) => {
        const { stream, stored } = followed;
        const last = stream.refusal?.description ?? describeEvent(stream.events.at(-1));
        const ending = stream.end === 'closed' ? `a stream that closed after ${last}` : `silence after ${last}`;
        const hasAnswered =
          isAtRest(stream.state) || stream.state === '' || stream.events.at(-1)?.message !== undefined;
        ensure(
          hasAnswered,
          'an event with a terminal or interrupted state',
          ending,
          followed,
          ...(stored ? [stored] : []),
        );
        const kept = stored?.value?.status.state;
        if (stored && kept && isTerminal(stream.state)) {
          ensure(
            kept === stream.state,
            `GetTask to agree with the stream's ${stream.state ?? ''}`,
            kept,
            stored,
            followed,
          );
        }
      }),
  );

  check(
    `${area}.closes-when-task-finishes`,
    {
      rule: 'A stream closes once its task is in a terminal state.',
      '1.0': must(section),
      '0.3': should('7.2.2'),
      given,
    },
    ({ streams: all }) => {
      const finished = all.filter(({ stream }) => isTerminal(stream.state));
      if (finished.length === 0)
        throw new Untested('Needs a stream of a task that finishes. Set CONFORMANCE_PROMPT_WORKING to text that does.');
      return each(finished, (followed) => {
        const { end, refusal } = followed.stream;
        ensure(end === 'closed', 'the stream to close', 'one that was still open after the grace period', followed);
        ensure(!refusal, 'the stream to close', `${refusal?.description ?? ''} after its last event`, followed);
      });
    },
  );

  check(
    `${area}.sends-only-updates-after-task`,
    {
      rule: 'After the Task come only status and artifact updates, and perhaps one last Task.',
      '1.0': must(section),
      given,
    },
    ({ streams: all }) =>
      each(all, (followed) => {
        // A subscriber may be in time for the event that first announced the Task.
        const stray = followed.stream.events
          .slice(1)
          .find(
            (event, index, later) => event.message ?? (event.task && area === 'stream' && index < later.length - 1),
          );
        ensure(!stray, 'only updates after the first event', describeEvent(stray), followed);
      }),
  );

  check(
    `${area}.events-name-their-task`,
    { rule: "Every event carries its task's id and context.", '1.0': must('4.2.1'), '0.3': must('7.2.2'), given },
    ({ streams: all }) =>
      each(all, (followed) => {
        for (const [name, idIn] of [
          ['task', taskIdIn],
          ['context', contextIdIn],
        ] as const) {
          // The context of a stream that continues a task has a check of its own.
          if (name === 'context' && followed.continues) continue;
          const stored = followed.stored?.value && { task: followed.stored.value };
          const ids = [...new Set([...(stored ? [stored] : []), ...followed.stream.events].map(idIn).filter(Boolean))];
          ensure(ids.length <= 1, `the ${name} id ${quote(ids[0])} throughout`, quote(ids[1]), followed);
        }
      }),
  );

  check(
    `${area}.events-are-in-order`,
    {
      rule: 'Events come in the order in which they happened, and none after the task has finished.',
      '1.0': must('3.5.2'),
      '0.3': should('6.1'),
      given,
    },
    ({ streams: all }) => each(all, ensureInOrder),
  );

  check(
    `${area}.artifacts-match-stored-task`,
    {
      rule: 'The artifacts that a stream delivers, chunks put together, are those that GetTask shows.',
      '1.0': must('4.2.2'),
      '0.3': should('7.2.3'),
      given,
    },
    ({ streams: all }) => {
      const comparable = all.filter(
        ({ stream, stored }) => stored?.value?.status.state === 'TASK_STATE_COMPLETED' && isTerminal(stream.state),
      );
      const withArtifacts = comparable.filter(
        ({ stream, stored }) => assemble(stream.events).size > 0 || stored?.value?.artifacts?.length,
      );
      if (withArtifacts.length === 0)
        throw new Untested(
          'Needs a completed task with an artifact. Set CONFORMANCE_PROMPT and CONFORMANCE_PROMPT_WORKING to text that makes one.',
        );
      return each(withArtifacts, ensureSameArtifacts);
    },
  );

  check(
    `${area}.marks-last-event`,
    { rule: 'The status update that ends a stream, and only that one, is marked final.', '0.3': must('7.2.2'), given },
    ({ streams: all }) =>
      each(all, (followed) => {
        const { events, end } = followed.stream;
        const early = events.slice(0, -1).find(({ statusUpdate }) => statusUpdate?.final);
        ensure(!early, 'nothing after a final event', 'more events', followed);
        const last = events.at(-1)?.statusUpdate;
        ensure(
          !(last?.final === false && end === 'closed'),
          '"final": true on the last status update',
          'false',
          followed,
        );
      }),
  );
}

check(
  'stream.chunks-extend-open-artifacts',
  {
    rule: 'A chunk is appended only to an artifact that was sent before and is not complete.',
    '1.0': must('4.2.2'),
    '0.3': must('7.2.3'),
    given: { streams: messageStreams },
  },
  async ({ streams }) => {
    // A stream that goes on with a task may go on with an artifact of an earlier turn too.
    const chunked = streams.filter(
      ({ stream, continues }) => !continues && stream.events.some(({ artifactUpdate }) => artifactUpdate?.append),
    );
    if (chunked.length === 0) throw new Skipped('The agent sent no artifact in chunks.');
    await each(chunked, (followed) => {
      const isOpen = new Map<string, boolean>();
      for (const { task, artifactUpdate } of followed.stream.events) {
        for (const { artifactId } of task?.artifacts ?? []) isOpen.set(artifactId, true);
        if (!artifactUpdate) continue;
        const {
          artifact: { artifactId },
          append,
          lastChunk,
        } = artifactUpdate;
        const actual = isOpen.has(artifactId) ? 'a chunk after the last one' : 'append on the first chunk';
        ensure(
          !append || isOpen.get(artifactId),
          `chunks of ${quote(artifactId)} between its first and its last`,
          actual,
          followed,
        );
        isOpen.set(artifactId, !lastChunk);
      }
    });
  },
);

function ensureInOrder(followed: Followed): void {
  const { events, state } = followed.stream;
  // The opening Task is a snapshot, which may be ahead of updates that were already on their way.
  const updates = events.filter(({ task }) => !task);
  const endAt = events.findIndex(({ statusUpdate }) => isTerminal(statusUpdate?.status.state));
  const late = endAt === -1 ? undefined : events.slice(endAt + 1).find((event) => statusIn(event)?.state !== state);
  ensure(!late, 'nothing new after the terminal state', describeEvent(late), followed);
  const statuses = updates.flatMap((event) => statusIn(event) ?? []);
  statuses.forEach(({ state: next, timestamp = '' }, index) => {
    const before = statuses[index - 1];
    const goesBack = Date.parse(timestamp) < Date.parse(before?.timestamp ?? '');
    ensure(!goesBack, 'timestamps that do not go back', `${timestamp} after ${before?.timestamp ?? ''}`, followed);
    // The spec has no state machine, and an agent may queue a task again.
    prefer(
      !(next === 'TASK_STATE_SUBMITTED' && before?.state === 'TASK_STATE_WORKING'),
      'submitted before working',
      'the reverse',
      followed,
    );
  });
}

/** Each artifact's parts as a client would have them at the end. */
function assemble(events: TimedEvent[]): Map<string, Artifact['parts']> {
  const artifacts = new Map<string, Artifact['parts']>();
  for (const { task, artifactUpdate } of events) {
    for (const { artifactId, parts } of task?.artifacts ?? []) artifacts.set(artifactId, [...parts]);
    if (!artifactUpdate) continue;
    const { artifactId, parts } = artifactUpdate.artifact;
    const assembled = (artifactUpdate.append && artifacts.get(artifactId)) || [];
    for (const part of parts) assembled.push(part);
    artifacts.set(artifactId, assembled);
  }
  return artifacts;
}

function ensureSameArtifacts(followed: Followed): void {
  const evidence = [followed, ...(followed.stored ? [followed.stored] : [])];
  const { events } = followed.stream;
  const streamed = assemble(events);
  const stored = new Map(followed.stored?.value?.artifacts?.map(({ artifactId, parts }) => [artifactId, parts]));
  for (const id of streamed.keys()) {
    ensure(stored.has(id), `the streamed artifact ${quote(id)} in GetTask`, 'a task without it', ...evidence);
  }
  // A stream may join an artifact midway, and its snapshot may overlap its first chunks. The updates are its end.
  for (const [id, parts] of assemble(events.filter(({ task }) => !task))) {
    const [sent, kept] = [textOf(parts), textOf(stored.get(id) ?? [])];
    const isWhole = events.some(
      ({ artifactUpdate }) => artifactUpdate?.artifact.artifactId === id && !artifactUpdate.append,
    );
    const agrees = sent === undefined || kept === undefined || (isWhole ? kept === sent : kept.endsWith(sent));
    ensure(agrees, `the stored text ${quote(kept)}`, `${quote(sent)} in the stream`, ...evidence);
  }
  // The spec lets a stream have no updates at all, though its client then never sees the result.
  const unsent = [...stored.keys()].find((id) => !streamed.has(id));
  prefer(
    unsent === undefined,
    `the stored artifact ${quote(unsent)} in the stream`,
    'a stream without it',
    ...evidence,
  );
}

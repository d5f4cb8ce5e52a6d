import { observerOf } from '../probes/acts/task.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { timelinesWith } from '../probes/checks/timelines.ts';
import type { Answer } from '../probes/client/answer.ts';
import type { TimedEvent } from '../probes/client/event-stream.ts';
import { ensure, prefer, suspect } from '../probes/client/expect.ts';
import { quote } from '../probes/json.ts';
import { Skipped, Untested } from '../probes/outcomes.ts';
import { isTerminal, type Artifact, type Task } from '../probes/protocol/types.ts';
import { declares } from '../probes/stories/conditions.ts';
import type { Listener } from '../probes/timeline/records.ts';
import { hearingsOf } from './cells.ts';
import { textOf } from './shared.ts';

for (const [area, observer] of [
  ['stream', "sender's stream"],
  ['subscribe', 'subscriber'],
] as const) {
  check(
    `${area}.artifacts-match-stored-task`,
    {
      rule: 'The artifacts that a stream delivers, chunks put together, are those that GetTask shows.',
      spec: must('4.2.2'),
      legacy: should('7.2.3'),
      when: [declares('streaming')],
      given: { tasks: timelinesWith(observer) },
    },
    ({ tasks }) =>
      tasks.judge({
        cases: (timeline) =>
          hearingsOf(timeline, area).filter(({ rest: { stored }, listener: { stream } }) => {
            const isComparable = stored.value?.status.state === 'TASK_STATE_COMPLETED' && isTerminal(stream.state);
            return isComparable && (assemble(stream.events).size > 0 || stored.value?.artifacts?.length);
          }),
        cell: () => observer,
        judge: ({ rest, listener }) => ensureSameArtifacts(listener, rest.stored),
        otherwise: new Untested(
          'Needs a completed task with an artifact. Set CONFORMANCE_PROMPT and CONFORMANCE_PROMPT_WORKING to text that makes one.',
        ),
      }),
  );
}

check(
  'stream.chunks-extend-open-artifacts',
  {
    rule: 'A chunk is appended only to an artifact that was sent before and is not complete.',
    spec: must('4.2.2'),
    legacy: must('7.2.3'),
    when: [declares('streaming')],
    given: { tasks: timelinesWith("sender's stream") },
  },
  ({ tasks }) =>
    tasks.judge({
      // A stream that goes on with a task may go on with an artifact of an earlier turn too.
      cases: ({ listeners }) =>
        listeners.filter(
          ({ continues, stream }) => !continues && stream.events.some(({ artifactUpdate }) => artifactUpdate?.append),
        ),
      cell: observerOf,
      judge(listener, { rest }) {
        const isOpen = new Map(
          (listener.area === 'subscribe' ? joinedMidway(listener, rest?.stored) : []).map((id) => [id, true]),
        );
        for (const { task, artifactUpdate } of listener.stream.events) {
          for (const { artifactId } of task?.artifacts ?? []) isOpen.set(artifactId, true);
          if (!artifactUpdate) continue;
          const { artifactId } = artifactUpdate.artifact;
          const actual = isOpen.has(artifactId) ? 'a chunk after the last one' : 'append on the first chunk';
          ensure(
            !artifactUpdate.append || isOpen.get(artifactId),
            `chunks of ${quote(artifactId)} between its first and its last`,
            actual,
            listener,
          );
          isOpen.set(artifactId, !artifactUpdate.lastChunk);
        }
      },
      otherwise: new Skipped('The agent sent no artifact in chunks.'),
    }),
);

/** The artifacts that may have begun before a subscriber came: all but those whose whole stored text it was sent. */
function joinedMidway({ stream }: Listener, stored?: Answer<Task>): string[] {
  return [...assemble(stream.events.filter(({ task }) => !task))].flatMap(([id, parts]) => {
    const kept = stored?.value?.artifacts?.find(({ artifactId }) => artifactId === id)?.parts ?? [];
    const isWhole = textOf(parts) && textOf(parts) === textOf(kept) && parts.length === kept.length;
    return isWhole ? [] : [id];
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

function ensureSameArtifacts(listener: Listener, read: Answer<Task>): void {
  const evidence = [listener, read];
  const { events } = listener.stream;
  const streamed = assemble(events);
  const stored = new Map(read.value?.artifacts?.map(({ artifactId, parts }) => [artifactId, parts]));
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
  for (const [id, parts] of streamed) {
    const [sent, kept] = [textOf(parts), textOf(stored.get(id) ?? [])];
    // A snapshot may overlap the chunk that was on its way, by chance. Earlier chunks that come again are a replay.
    const isDoubled = sent !== undefined && kept !== undefined && sent.length > kept.length;
    suspect(
      !isDoubled,
      `the stored text ${quote(kept)}`,
      `${quote(sent)} once the chunks are added to the opening Task`,
      ...evidence,
    );
    const isCutShort = sent !== undefined && sent !== kept && kept?.startsWith(sent);
    prefer(!isCutShort, `the stored text ${quote(kept)}`, `only ${quote(sent)} in the stream`, ...evidence);
  }
}

import type { TimedEvent } from '../probes/agent/event-stream.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { each, ensure, prefer } from '../probes/checks/expect.ts';
import { optional } from '../probes/checks/scenario.ts';
import { quote } from '../probes/json.ts';
import { Skipped, Untested } from '../probes/outcomes.ts';
import { isTerminal, type Artifact } from '../probes/protocol/types.ts';
import { subscribers } from '../probes/scenarios/running-task.ts';
import { type Followed } from '../probes/scenarios/streams.ts';
import { messageStreams, STREAM_KINDS } from '../probes/scenarios/task-streams.ts';
import { textOf } from './shared.ts';

for (const { area, streams } of STREAM_KINDS) {
  check(
    `${area}.artifacts-match-stored-task`,
    {
      rule: 'The artifacts that a stream delivers, chunks put together, are those that GetTask shows.',
      '1.0': must('4.2.2'),
      '0.3': should('7.2.3'),
      given: { streams },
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
}

check(
  'stream.chunks-extend-open-artifacts',
  {
    rule: 'A chunk is appended only to an artifact that was sent before and is not complete.',
    '1.0': must('4.2.2'),
    '0.3': must('7.2.3'),
    given: { streams: messageStreams, watched: optional(subscribers) },
  },
  async ({ streams, watched }) => {
    // A stream that goes on with a task may go on with an artifact of an earlier turn too.
    const fromTheStart = streams.filter(({ continues }) => !continues);
    const subscribed = watched && { stream: watched.first, stored: watched.stored, exchange: watched.first.exchange };
    const chunked = [...fromTheStart, ...(subscribed ? [subscribed] : [])].filter(({ stream }) =>
      stream.events.some(({ artifactUpdate }) => artifactUpdate?.append),
    );
    if (chunked.length === 0) throw new Skipped('The agent sent no artifact in chunks.');
    await each(chunked, (followed) => {
      const isOpen = new Map((followed === subscribed ? joinedMidway(followed) : []).map((id) => [id, true]));
      for (const { task, artifactUpdate } of followed.stream.events) {
        for (const { artifactId } of task?.artifacts ?? []) isOpen.set(artifactId, true);
        if (!artifactUpdate) continue;
        const { artifactId } = artifactUpdate.artifact;
        const actual = isOpen.has(artifactId) ? 'a chunk after the last one' : 'append on the first chunk';
        ensure(
          !artifactUpdate.append || isOpen.get(artifactId),
          `chunks of ${quote(artifactId)} between its first and its last`,
          actual,
          followed,
        );
        isOpen.set(artifactId, !artifactUpdate.lastChunk);
      }
    });
  },
);

/** The artifacts that may have begun before a subscriber came: all but those whose whole stored text it was sent. */
function joinedMidway({ stream, stored }: Followed): string[] {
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
  for (const [id, parts] of streamed) {
    const [sent, kept] = [textOf(parts), textOf(stored.get(id) ?? [])];
    const isCutShort = sent !== undefined && sent !== kept && kept?.startsWith(sent);
    prefer(!isCutShort, `the stored text ${quote(kept)}`, `only ${quote(sent)} in the stream`, ...evidence);
  }
}

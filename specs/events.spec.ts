import { check, must, should } from '../probes/checks/check.ts';
import { each, ensure, prefer } from '../probes/checks/expect.ts';
import { quote } from '../probes/json.ts';
import { Untested } from '../probes/outcomes.ts';
import { contextIdIn, describeEvent, isAtRest, isTerminal, statusIn, taskIdIn } from '../probes/protocol/types.ts';
import { type Followed } from '../probes/scenarios/streams.ts';
import { STREAM_KINDS } from '../probes/scenarios/task-streams.ts';
import { CLEARLY_WAITED_MS } from '../probes/scenarios/timing.ts';

for (const { area, streams, section, legacySection } of STREAM_KINDS) {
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
        // A stream that continues a task may open with the state that the task is just leaving, but not end there.
        const hasOnlyOldState =
          followed.continues && stream.events.length === 1 && stream.state === 'TASK_STATE_INPUT_REQUIRED';
        const mustAgree = isTerminal(stream.state) || (hasOnlyOldState && kept === 'TASK_STATE_COMPLETED');
        if (stored && kept && mustAgree) {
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

function ensureInOrder(followed: Followed): void {
  const { events, state } = followed.stream;
  // The opening Task is a snapshot, which may be ahead of updates that were already on their way.
  const updates = events.filter(({ task }) => !task);
  const endAt = events.findIndex(({ statusUpdate }) => isTerminal(statusUpdate?.status.state));
  const late = endAt === -1 ? undefined : events.slice(endAt + 1).find((event) => statusIn(event)?.state !== state);
  ensure(!late, 'nothing new after the terminal state', describeEvent(late), followed);
  ensureTimeMoves(followed);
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

/** Whole seconds may well repeat, and so may the time of two statuses that came together. */
function ensureTimeMoves(followed: Followed): void {
  const { events } = followed.stream;
  const [first, last] = [events[0], events.at(-1)];
  const [began, ended] = [first && statusIn(first), last && statusIn(last)];
  const isFrozen =
    began?.state !== ended?.state && /\.\d*[1-9]/.test(began?.timestamp ?? '') && began?.timestamp === ended?.timestamp;
  const apartMs = Math.round((last?.at ?? 0) - (first?.at ?? 0));
  ensure(
    !isFrozen || apartMs < CLEARLY_WAITED_MS,
    'the time of each status',
    `${began?.timestamp ?? ''} on two that were ${apartMs} ms apart`,
    followed,
  );
}

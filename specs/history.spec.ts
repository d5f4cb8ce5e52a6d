import { isDeepStrictEqual } from 'node:util';
import { invalidRequests } from '../probes/acts/invalid-requests.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { generatedOr } from '../probes/checks/timelines.ts';
import type { Evidence } from '../probes/client/answer.ts';
import { describeAnswer, each, ensure, expect, prefer, relyOn } from '../probes/client/expect.ts';
import { asObject, asText, quote } from '../probes/json.ts';
import { unlessGap, Untested } from '../probes/outcomes.ts';
import { isTerminal, type Message } from '../probes/protocol/types.ts';
import { decoratedMessage } from '../probes/stories/optional-fields.ts';
import { finishedTask } from '../probes/stories/plain.ts';
import { getWithHistory, taskWithHistory, tooLittleHistory, WHOLE_HISTORY } from '../probes/stories/reading.ts';
import { optional } from '../probes/stories/story.ts';
import { dialogue } from '../probes/stories/waiting.ts';
import type { Rest } from '../probes/timeline/records.ts';
import type { Timeline } from '../probes/timeline/timeline.ts';
import { keptText } from '../probes/wire/scalars.ts';
import { ensureLatestOnly, ensureSameTask, expectInvalidOrIgnored } from './shared.ts';

check(
  'get.limits-history',
  {
    rule: 'GetTask gives at most historyLength messages, and the most recent ones.',
    spec: must('3.2.4'),
    legacy: should('7.3.1'),
    given: { full: taskWithHistory },
  },
  async ({ agent, settings, full }) => {
    if (full.history.length < 2) throw tooLittleHistory(settings);
    const answer = await getWithHistory(agent, full.id, 1);
    const { history } = expect(answer).toSucceed();
    ensureLatestOnly(history, full.history, answer, full);
    const isStale = full.history.slice(0, -1).some(({ messageId }) => messageId === history?.[0]?.messageId);
    ensure(
      !isStale || history?.[0]?.messageId === full.history.at(-1)?.messageId,
      'the most recent message',
      'an older one',
      answer,
      full,
    );
    const historyLength = full.history.length - 1;
    if (historyLength > 1) {
      const longer = await getWithHistory(agent, full.id, historyLength);
      const { length } = expect(longer).toSucceed().history ?? [];
      ensure(length <= historyLength, `at most ${historyLength} messages`, `${length} messages`, longer);
    }
    // An agent may give fewer messages than were asked for, and the spec sets no most that may be asked.
    if (full.asked?.refusal)
      prefer(false, 'as much history as the agent gives', describeAnswer(full.asked), full.asked);
  },
);

check(
  'get.leaves-history-whole',
  {
    rule: 'A historyLength shortens that one answer, and not the stored task.',
    spec: must('3.3.1'),
    legacy: should('7.3.1'),
    given: { full: taskWithHistory },
  },
  async ({ agent, full }) => {
    const { id } = full;
    const limitedReads = [await getWithHistory(agent, id, 1), await getWithHistory(agent, id, 0)];
    const again = await (full.asked?.value ? getWithHistory(agent, id, WHOLE_HISTORY) : agent.getTask({ id }));
    const { length } = relyOn(again, 'get.returns-task').history ?? [];
    ensure(
      length >= full.history.length,
      `${full.history.length} messages as before`,
      `${length}`,
      again,
      ...limitedReads,
    );
  },
);

check(
  'get.keeps-history-in-order',
  {
    rule: 'A history has its messages in the order in which they were exchanged.',
    spec: should('3.2.4'),
    legacy: should('6.1'),
    given: { answered: dialogue, full: taskWithHistory, others: generatedOr() },
  },
  async ({ settings, answered: { question, turn }, full, others }) => {
    await unlessGap(others.judge({ cases: ({ rests }) => rests, judge: ensureTurnsInOrder }));
    const asked = question.value?.task?.status.message?.messageId;
    const exchanged = [question.messageId, asked, turn.messageId];
    const kept = full.history
      .map(({ messageId }) => exchanged.indexOf(messageId))
      .filter((position) => position !== -1);
    if (new Set(kept).size < 2) throw tooLittleHistory(settings);
    const names = ['the first message', "the agent's question", 'the answer'];
    const inWords = (positions: number[]): string =>
      [...new Set(positions)].map((position) => names[position]).join(', ');
    ensure(inWords(kept) === inWords(kept.toSorted()), inWords(kept.toSorted()), inWords(kept), full);
    ensureEachOnce(full.history, full);
  },
);

check(
  'get.keeps-client-messages',
  {
    rule: "In a history, the client's messages keep their id, their role, their task and their content.",
    spec: must('4.1.4'),
    legacy: should('6.4'),
    given: { full: taskWithHistory, tasks: optional(generatedOr(decoratedMessage.send)) },
  },
  async ({ connection, full, tasks }) => {
    if (tasks) await unlessGap(tasks.judge({ cases: ({ rests }) => rests, judge: ensureContentIntact }));
    const ours = full.history.filter(({ messageId }) => connection.footprint.messageIds.has(messageId));
    for (const { role } of ours)
      ensure(role !== 'ROLE_AGENT', "the user's role on a message with the client's messageId", role, full);
    for (const { taskId } of ours.slice(-1))
      ensure(!taskId || taskId === full.id, `the taskId ${quote(full.id)} on our message`, quote(taskId), full);
    if (ours.length > 0) return;
    // An agent may keep a transcript of its own making, though a client cannot then find its messages in it.
    prefer(!full.history.some(({ role }) => role === 'ROLE_USER'), 'the messageId that was sent', 'only others', full);
    throw new Untested("Needs a history with one of the client's messages, and the agent keeps none.");
  },
);

check(
  'get.omits-history-on-request',
  {
    rule: 'A historyLength of 0 leaves out the history, and nothing else.',
    spec: must('3.2.4'),
    given: { full: taskWithHistory },
  },
  async ({ agent, full }) => {
    const answer = await getWithHistory(agent, full.id, 0);
    const task = expect(answer).toSucceed();
    const { history } = task;
    ensure(!history?.length, 'no history', `${history?.length ?? 0} messages`, answer);
    if (isTerminal(full.task.status.state))
      ensureSameTask(task, full.task, ['state', 'artifacts'], 'a whole read', answer, full);
    prefer(!history, 'no history field', 'an empty one', answer);
  },
);

check(
  'get.rejects-invalid-history-length',
  {
    rule: 'GetTask refuses a historyLength that is no count.',
    spec: must('3.3.2'),
    given: { finished: finishedTask },
    // An agent that lets it pass may cut the stored history with it, which other checks read.
    phase: 'late',
  },
  async ({ agent, finished: { id, stored } }) => {
    relyOn(stored, 'get.returns-task');
    const cases = invalidRequests(agent, 'GetTask', { id }).filter(({ field }) => field === 'historyLength');
    await each(cases, async ({ label, params }) => expectInvalidOrIgnored(await agent.with({ label }).getTask(params)));
  },
);

function ensureEachOnce(history: Message[], evidence: Evidence): void {
  const twice = history.find(
    ({ messageId }, index) => history.findIndex((one) => one.messageId === messageId) !== index,
  );
  ensure(!twice, 'each message once', `${quote(twice?.messageId)} twice`, evidence);
}

/** Two messages that raced may stand in either order. */
function ensureTurnsInOrder({ stored }: Rest, { turns }: Timeline): void {
  const { history = [] } = stored.value ?? {};
  const kept = history.flatMap(({ messageId }) => turns.find((turn) => turn.messageId === messageId) ?? []);
  const early = kept.find(
    ({ exchange }, index) => (exchange.answeredAt ?? Infinity) < (kept[index - 1]?.exchange.startedAt ?? 0),
  );
  ensure(!early, "the client's messages in the order in which they were sent", 'a later one first', stored);
  ensureEachOnce(history, stored);
}

/** An agent may store a message in another form, such as a file by its URL. In the same form, it has the same content. */
function ensureContentIntact({ stored }: Rest, { turns }: Timeline): void {
  for (const { messageId, draft } of turns) {
    const kept = stored.value?.history?.find((message) => message.messageId === messageId);
    const { moreParts = [], message: { metadata } = {} } = draft;
    const pairs: [sent: unknown, kept: unknown][] = [
      [asObject(metadata).a2aProbe, asObject(asObject(kept).metadata).a2aProbe],
    ];
    const bytesOf = (raw: unknown): unknown => raw && Buffer.from(asText(raw), 'base64').toString('base64');
    for (const [index, { raw, data, text, filename }] of moreParts.entries()) {
      const same =
        kept?.parts.length === moreParts.length + 1
          ? kept.parts[index + 1]
          : kept?.parts.find((part) => (raw ? part.raw : data && part.data));
      pairs.push(
        [bytesOf(raw), bytesOf(same?.raw)],
        [data, same?.data],
        [keptText(text), same?.text],
        [filename, same?.filename],
      );
    }
    for (const [sent, stands] of pairs.filter((pair) => pair.every(Boolean)))
      ensure(isDeepStrictEqual(sent, stands), `the content as it was sent, ${quote(sent)}`, quote(stands), stored);
  }
}

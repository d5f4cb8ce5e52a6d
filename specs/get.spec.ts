import { randomUUID } from 'node:crypto';
import { check, HTTP_BINDINGS, must, should } from '../probes/checks/check.ts';
import { describeAnswer, each, ensure, expect, prefer, relyOn } from '../probes/checks/expect.ts';
import { optional } from '../probes/checks/scenario.ts';
import { quote } from '../probes/json.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import { isTerminal } from '../probes/protocol/types.ts';
import { cancellation } from '../probes/scenarios/canceled-task.ts';
import { answeredTask } from '../probes/scenarios/dialogue.ts';
import { finishedTask, firstTask } from '../probes/scenarios/first-message.ts';
import { confirmKept } from '../probes/scenarios/following.ts';
import { taskWithHistory, tooLittleHistory } from '../probes/scenarios/history.ts';
import { holds } from '../probes/scenarios/listing.ts';
import { otherBindings } from '../probes/scenarios/other-bindings.ts';
import { UNKNOWN_FIELDS } from '../probes/scenarios/sending.ts';
import { waitingTask } from '../probes/scenarios/waiting-task.ts';
import {
  ensureLatestOnly,
  ensureSameTask,
  expectInvalidOrIgnored,
  expectNotFound,
  MAY_SEE_A_TASK_ID,
} from './shared.ts';

check(
  'get.returns-task',
  {
    rule: 'GetTask gives a task as the send left it.',
    '1.0': must('3.1.3'),
    '0.3': must('7.3'),
    given: { first: firstTask },
  },
  async ({ agent, first: { task, stored, turn } }) => {
    if (isTerminal(task.status.state) && mayBe(stored.refusal, 'TaskNotFound')) {
      // A finished task may have been purged, but not one that is still listed.
      const listing = agent.link.dialect.methodOf('ListTasks')
        ? await agent.listTasks({ contextId: task.contextId })
        : undefined;
      if (!listing?.value || !holds(listing.value, task.id)) await confirmKept(agent, task.id);
    }
    const read = expect(stored).toSucceed(turn);
    ensureSameTask(read, task, ['id', 'contextId'], 'the send', stored, turn);
    if (!isTerminal(task.status.state)) return;
    const sentIds = new Set(task.artifacts?.map(({ artifactId }) => artifactId));
    const artifacts = read.artifacts?.filter(({ artifactId }) => sentIds.has(artifactId));
    ensureSameTask({ ...read, artifacts }, task, ['state', 'artifacts'], 'the send', stored, turn);
    const isLaterStatus = Date.parse(read.status.timestamp ?? '') > Date.parse(task.status.timestamp ?? '');
    if (!isLaterStatus || !read.status.message)
      ensureSameTask(read, task, ['status message'], 'the send', stored, turn);
  },
);

check(
  'get.finds-unfinished-task',
  {
    rule: 'GetTask finds a task that runs or waits for input.',
    '1.0': must('3.1.3'),
    '0.3': must('7.3'),
    given: { waiting: optional(waitingTask.send), running: optional(cancellation) },
  },
  async ({ play, waiting, running }) => {
    // That it could be canceled afterwards shows that it was there.
    const reads = [
      waiting && { ...waiting, read: waiting.stored },
      running?.answer.value && { ...running, read: running.before },
    ];
    const cases = reads.filter((read) => read !== undefined);
    // With neither, the scenario itself says what is missing.
    if (cases.length === 0) await play(waitingTask.send);
    await each(cases, ({ read, id }) => {
      const found = expect(read).toSucceed();
      ensure(found.id === id, `the task ${quote(id)}`, quote(found.id), read);
    });
    if (waiting?.stored.value && waiting.turn.value?.task?.status.state === 'TASK_STATE_INPUT_REQUIRED') {
      ensureSameTask(
        waiting.stored.value,
        waiting.turn.value.task,
        ['contextId', 'state', 'status message'],
        'the send',
        waiting.stored,
        waiting,
      );
    }
  },
);

check(
  'get.rejects-unknown-task',
  {
    rule: 'GetTask refuses an id that does not exist.',
    '1.0': must('3.1.3'),
    '0.3': must('11.1.5'),
    may: MAY_SEE_A_TASK_ID,
  },
  async (stage) => expectNotFound(stage, await stage.agent.getTask({ id: randomUUID() })),
);

check(
  'get.ignores-unknown-fields',
  {
    rule: 'GetTask ignores a parameter that the agent does not know.',
    '1.0': should('5.7'),
    on: HTTP_BINDINGS,
    given: { finished: finishedTask },
  },
  async ({ agent, finished: { id, stored } }) => {
    relyOn(stored, 'get.returns-task');
    expect(await agent.with(UNKNOWN_FIELDS.options).getTask({ id, a2aProbeUnknownField: 'text' })).toSucceed(stored);
  },
);

check(
  'get.limits-history',
  {
    rule: 'GetTask gives at most historyLength messages, and the most recent ones.',
    '1.0': must('3.2.4'),
    '0.3': should('7.3.1'),
    given: { full: taskWithHistory },
  },
  async ({ agent, settings, full }) => {
    if (full.history.length < 2) throw tooLittleHistory(settings);
    const answer = await agent.with({ label: 'with the historyLength 1' }).getTask({ id: full.id, historyLength: 1 });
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
    // An agent may give fewer messages than were asked for, and the spec sets no most that may be asked.
    if (full.asked?.refusal)
      prefer(false, 'as much history as the agent gives', describeAnswer(full.asked), full.asked);
  },
);

check(
  'get.leaves-history-whole',
  {
    rule: 'A historyLength shortens that one answer, and not the stored task.',
    '1.0': must('3.3.1'),
    '0.3': should('7.3.1'),
    given: { full: taskWithHistory },
  },
  async ({ agent, full }) => {
    const { id } = full;
    const limited = (historyLength: number) =>
      agent.with({ label: `with the historyLength ${historyLength}` }).getTask({ id, historyLength });
    const limitedReads = [await limited(1), await limited(0)];
    const again = await (full.asked?.value ? limited(100) : agent.getTask({ id }));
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
    '1.0': should('3.2.4'),
    '0.3': should('6.1'),
    given: { answered: answeredTask.send, full: taskWithHistory },
  },
  ({ settings, answered: { waiting, turn }, full }) => {
    const asked = (waiting.turn.value?.task ?? waiting.stored.value)?.status.message?.messageId;
    const exchanged = [waiting.turn.messageId, asked, turn.messageId];
    const kept = full.history
      .map(({ messageId }) => exchanged.indexOf(messageId))
      .filter((position) => position !== -1);
    if (new Set(kept).size < 2) throw tooLittleHistory(settings);
    const names = ['the first message', "the agent's question", 'the answer'];
    const inWords = (positions: number[]): string =>
      [...new Set(positions)].map((position) => names[position]).join(', ');
    ensure(inWords(kept) === inWords(kept.toSorted()), inWords(kept.toSorted()), inWords(kept), full);
  },
);

check(
  'get.omits-history-on-request',
  {
    rule: 'GetTask gives no history for a historyLength of 0.',
    '1.0': must('3.2.4'),
    given: { full: taskWithHistory },
  },
  async ({ agent, full }) => {
    const answer = await agent.with({ label: 'with the historyLength 0' }).getTask({ id: full.id, historyLength: 0 });
    const { history } = expect(answer).toSucceed();
    ensure(!history?.length, 'no history', `${history?.length ?? 0} messages`, answer);
    prefer(!history, 'no history field', 'an empty one', answer);
  },
);

check(
  'get.rejects-invalid-history-length',
  {
    rule: 'GetTask refuses a historyLength that is no count.',
    '1.0': must('3.3.2'),
    given: { finished: finishedTask },
    // An agent that lets it pass may cut the stored history with it, which other checks read.
    phase: 'late',
  },
  async ({ agent, finished: { id, stored } }) => {
    relyOn(stored, 'get.returns-task');
    await each(agent.link.face.binding === 'GRPC' ? [-1] : [-1, 'many'], async (historyLength) =>
      expectInvalidOrIgnored(
        await agent.with({ label: `with the historyLength ${historyLength}` }).getTask({ id, historyLength }),
      ),
    );
  },
);

check(
  'get.agrees-across-bindings',
  {
    rule: 'A task reads the same through every binding.',
    '1.0': must('5.1'),
    spansBindings: true,
    given: { finished: finishedTask },
  },
  async (stage) => {
    const { id, stored } = stage.finished;
    const others = await otherBindings(stage);
    const here = relyOn(stored, 'get.returns-task');
    await each(others, async (other) => {
      const there = await other.getTask({ id });
      const aspects = ['id', 'contextId', 'state', 'timestamp', 'status message', 'artifacts', 'history'] as const;
      ensureSameTask(expect(there).toSucceed(stored), here, [...aspects], stage.agent.link.face.binding, there, stored);
    });
  },
);

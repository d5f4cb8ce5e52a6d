import { randomUUID } from 'node:crypto';
import { check, HTTP_BINDINGS, must, should } from '../probes/checks/check.ts';
import { each, ensure, expect, relyOn } from '../probes/checks/expect.ts';
import { optional } from '../probes/checks/scenario.ts';
import { quote } from '../probes/json.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import { isTerminal } from '../probes/protocol/types.ts';
import { cancellation } from '../probes/scenarios/canceled-task.ts';
import { finishedTask, firstTask } from '../probes/scenarios/first-message.ts';
import { confirmKept } from '../probes/scenarios/following.ts';
import { holds } from '../probes/scenarios/listing.ts';
import { otherBindings } from '../probes/scenarios/other-bindings.ts';
import { UNKNOWN_FIELDS } from '../probes/scenarios/sending.ts';
import { waitingTask } from '../probes/scenarios/waiting-task.ts';
import { ensureSameTask, expectNotFound, MAY_SEE_A_TASK_ID } from './shared.ts';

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

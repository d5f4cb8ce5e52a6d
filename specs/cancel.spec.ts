import { randomUUID } from 'node:crypto';
import { isRefusedWith } from '../probes/agent/answer.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { describeAnswer, each, ensure, expect, prefer } from '../probes/checks/expect.ts';
import { optional } from '../probes/checks/scenario.ts';
import { quote } from '../probes/json.ts';
import { Untested } from '../probes/outcomes.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import { canceledTask, cancellation } from '../probes/scenarios/canceled-task.ts';
import { finishedTask } from '../probes/scenarios/first-message.ts';
import { backgroundResult, tooQuick } from '../probes/scenarios/running-task.ts';
import { offer, WAYS } from '../probes/scenarios/sending.ts';

const CANCELED = 'TASK_STATE_CANCELED';

check(
  'cancel.cancels-running-task',
  {
    rule: 'CancelTask gives the updated task, or says that it cannot be canceled.',
    '1.0': must('3.1.5'),
    '0.3': must('7.4'),
    given: { tried: cancellation },
  },
  ({ tried: { id, answer, stored } }) => {
    if (isRefusedWith(answer, 'TaskNotCancelable')) return 'The agent says that the running task cannot be canceled.';
    prefer(
      !answer.refusal?.named || !mayBe(answer.refusal, 'UnsupportedOperation'),
      answer.link.binding.describe('TaskNotCancelable'),
      describeAnswer(answer),
      answer,
    );
    const task = expect(answer).toSucceed();
    ensure(task.id === id, `the task ${quote(id)}`, quote(task.id), answer);
    if (task.status.state === CANCELED || stored.value?.status.state === CANCELED) return undefined;
    if (task.status.state === stored.value?.status.state) throw tooQuick(answer);
    // The agent need only attempt it, but a client that is told of success will believe that the work has stopped.
    prefer(
      false,
      'a canceled task or TaskNotCancelableError',
      `success, and then ${describeAnswer(stored)}`,
      answer,
      stored,
    );
    return undefined;
  },
);

check(
  'cancel.task-stays-canceled',
  {
    rule: 'A canceled task stays canceled, also after its work would have ended.',
    '1.0': must('4.1.3'),
    '0.3': must('6.1'),
    given: { canceled: canceledTask, twin: optional(backgroundResult) },
    phase: 'late',
  },
  async ({ agent, canceled: { id, answer } }) => {
    const now = await agent.getTask({ id });
    ensure(expect(now).toSucceed().status.state === CANCELED, 'a canceled task', describeAnswer(now), now, answer);
  },
);

check(
  'cancel.is-idempotent',
  {
    rule: 'A second CancelTask changes nothing.',
    '1.0': must('3.3.1'),
    '0.3': should('8.2'),
    given: { canceled: canceledTask },
  },
  async ({ agent, canceled: { id } }) => {
    const again = await agent.with({ label: 'for the second time' }).cancelTask({ id });
    const isSame = again.value?.status.state === CANCELED;
    const expected = 'the canceled task, TaskNotCancelableError or TaskNotFoundError';
    ensure(
      isSame || isRefusedWith(again, 'TaskNotCancelable') || isRefusedWith(again, 'TaskNotFound'),
      expected,
      describeAnswer(again),
      again,
    );
    return `The agent answered with ${isSame ? 'the canceled task' : 'an error'}.`;
  },
);

check(
  'cancel.ends-task-for-good',
  {
    rule: 'A canceled task takes no more messages or subscribers.',
    '1.0': must('3.1.1'),
    given: { canceled: canceledTask },
    messages: 2,
  },
  async (stage) => {
    const { agent, card, canceled } = stage;
    if (canceled.stored.value?.status.state !== CANCELED)
      throw new Untested('Needs a task that GetTask shows as canceled.');
    const options = { label: 'to a canceled task' };
    const attempts = WAYS.slice(0, card.capabilities.streaming ? 2 : 1).map((way) =>
      offer(stage, way, { message: { taskId: canceled.id }, options }),
    );
    const subscription = card.capabilities.streaming
      ? [agent.with(options).attempt('SubscribeToTask', { id: canceled.id })]
      : [];
    // Which error that takes is judged on the task that finished by itself.
    await each([...attempts, ...subscription], async (answer) => expect(await answer).toBeRefused());
  },
);

check(
  'cancel.rejects-finished-task',
  {
    rule: 'A finished task cannot be canceled.',
    '1.0': must('3.1.5'),
    '0.3': must('11.1.5'),
    given: { finished: finishedTask },
  },
  async ({ agent, finished: { id, task } }) => {
    if (task.status.state === CANCELED)
      throw new Untested('Needs a task that ended by itself. Set CONFORMANCE_PROMPT.');
    expect(await agent.with({ label: 'of a finished task' }).cancelTask({ id })).toBeRefusedWith('TaskNotCancelable');
  },
);

check(
  'cancel.rejects-unknown-task',
  { rule: 'CancelTask refuses an id that does not exist.', '1.0': must('3.1.5'), '0.3': must('11.1.5') },
  async ({ agent }) => {
    expect(await agent.cancelTask({ id: randomUUID() })).toBeRefusedWith('TaskNotFound');
  },
);

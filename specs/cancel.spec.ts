import { randomUUID } from 'node:crypto';
import { isRefusedWith } from '../probes/agent/answer.ts';
import { check, must } from '../probes/checks/check.ts';
import { describeAnswer, each, ensure, expect, prefer } from '../probes/checks/expect.ts';
import { optional, unlessGap } from '../probes/checks/scenario.ts';
import { quote } from '../probes/json.ts';
import { Untested } from '../probes/outcomes.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import {
  canceledTask,
  cancellation,
  cancellationWhileWaiting,
  type Canceling,
} from '../probes/scenarios/canceled-task.ts';
import { offeredOperations, paramsFor, sendsMessage } from '../probes/scenarios/every-operation.ts';
import { finishedTask } from '../probes/scenarios/first-message.ts';
import { backgroundResult, tooQuick } from '../probes/scenarios/running-task.ts';
import { wasHeldBack } from '../probes/scenarios/timing.ts';
import { ensureSameTask, expectNotFound, MAY_SEE_A_TASK_ID } from './shared.ts';

const CANCELED = 'TASK_STATE_CANCELED';

check(
  'cancel.cancels-unfinished-task',
  {
    rule: 'CancelTask gives the updated task, or says that it cannot be canceled.',
    '1.0': must('3.1.5'),
    '0.3': must('7.4'),
    // The running task is played in the body, so that the waiting one is judged also where none runs for long enough.
    given: { running: { needs: [cancellation], run: () => undefined }, waiting: optional(cancellationWhileWaiting) },
  },
  async ({ play, waiting }) => {
    if (waiting?.answer.value?.status.state === CANCELED && waiting.stored.value) {
      const { answer, stored } = waiting;
      ensure(
        waiting.stored.value.status.state === CANCELED,
        'the canceled task',
        describeAnswer(stored),
        stored,
        answer,
      );
    }
    const running = play(cancellation);
    await each(waiting ? [running, waiting] : [running], async (tried) => judgeCancel(await tried, tried === running));
    const isRefused = (await running).answer.refusal !== undefined;
    return `A running task ${isRefused ? 'cannot be' : 'was'} canceled. A waiting one was ${waiting ? 'tried too' : 'not tried'}.`;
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
    given: { canceled: canceledTask },
  },
  async ({ agent, canceled: { id } }) => {
    const again = await agent
      .with({ label: 'for the second time, with metadata' })
      .cancelTask({ id, metadata: { a2aProbe: true } });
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
    may: [finishedTask],
    phase: 'late',
    messages: 4,
  },
  async (stage) => {
    const { agent, canceled, play } = stage;
    if (canceled.stored.value?.status.state !== CANCELED)
      throw new Untested('Needs a task that GetTask shows as canceled.');
    const operations = offeredOperations(stage).filter((name) => sendsMessage(name) || name === 'SubscribeToTask');
    await each(operations, async (operation) => {
      const attempt = (taskId: string) =>
        agent.with({ label: 'on a canceled task' }).attempt(operation, paramsFor(stage, operation, { taskId }));
      const answer = await attempt(canceled.id);
      if (isRefusedWith(answer, 'UnsupportedOperation')) return;
      // What the agent gets wrong for any finished task is one failure, of the check for that.
      const finished = await unlessGap(play(finishedTask));
      const usual = finished && (await attempt(finished.id));
      if (usual && !isRefusedWith(usual, 'UnsupportedOperation'))
        throw new Untested('Cannot be tested until finished tasks are refused rightly.');
      expect(answer).toBeRefusedWith('UnsupportedOperation');
    });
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
    const answer = await agent.with({ label: 'of a finished task' }).cancelTask({ id });
    expect(answer).toBeRefusedWith('TaskNotCancelable');
    const after = await agent.getTask({ id });
    if (after.value) ensureSameTask(after.value, task, ['state'], 'the send', after, answer);
  },
);

check(
  'cancel.rejects-unknown-task',
  {
    rule: 'CancelTask refuses an id that does not exist.',
    '1.0': must('3.1.5'),
    '0.3': must('11.1.5'),
    may: MAY_SEE_A_TASK_ID,
  },
  async (stage) => expectNotFound(stage, await stage.agent.cancelTask({ id: randomUUID() })),
);

function judgeCancel({ id, answer, stored }: Canceling, mayEndByItself: boolean): void {
  if (isRefusedWith(answer, 'TaskNotCancelable')) return;
  prefer(
    !answer.refusal?.named || !mayBe(answer.refusal, 'UnsupportedOperation'),
    answer.link.binding.describe('TaskNotCancelable'),
    describeAnswer(answer),
    answer,
  );
  const task = expect(answer).toSucceed();
  ensure(task.id === id, `the task ${quote(id)}`, quote(task.id), answer);
  const [said, kept] = [task.status.state, stored.value?.status.state];
  if (said === CANCELED || kept === CANCELED) return;
  if (mayEndByItself && said === kept && !wasHeldBack(answer)) throw tooQuick(answer);
  // The agent need only attempt it, but a client that is told of success will believe that the work has stopped.
  const actual = `success, and then ${describeAnswer(stored)}`;
  prefer(false, 'a canceled task or TaskNotCancelableError', actual, answer, stored);
}

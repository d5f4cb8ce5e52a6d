import { randomUUID } from 'node:crypto';
import { sendsMessage } from '../probes/acts/requests.ts';
import { check, must } from '../probes/checks/check.ts';
import { timelinesOf, timelinesWith } from '../probes/checks/timelines.ts';
import { isCrash, isRefusedWith, wasHeldBack } from '../probes/client/answer.ts';
import { describeAnswer, ensure, expect, prefer, suspect } from '../probes/client/expect.ts';
import { quote } from '../probes/json.ts';
import { Untested } from '../probes/outcomes.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import type { Operation } from '../probes/protocol/operations.ts';
import { isAtRest, isTerminal, type Task } from '../probes/protocol/types.ts';
import { hasWorkingPrompt } from '../probes/stories/conditions.ts';
import { decoratedMessage } from '../probes/stories/optional-fields.ts';
import { optional } from '../probes/stories/story.ts';
import type { Cancellation } from '../probes/timeline/records.ts';
import { timeOf } from '../probes/timeline/statuses.ts';
import type { Timeline } from '../probes/timeline/timeline.ts';
import { attemptsOf, ensureLostCleanly, isCanceled, onEndedTasks, refusedWith, wasStill, type Tried } from './cells.ts';
import { expectNotFound, MAY_SEE_A_TASK_ID } from './shared.ts';

const CANCELED = 'TASK_STATE_CANCELED';

check(
  'cancel.cancels-unfinished-task',
  {
    rule: 'CancelTask gives the updated task, or says that it cannot be canceled.',
    spec: must('3.1.5'),
    legacy: must('7.4'),
    given: { tasks: timelinesWith('cancel') },
  },
  async ({ tasks }) => {
    const remark = await tasks.judge({ cases: ({ cancellations }) => cancellations, judge: judgeCancel });
    const phases = tasks.all.flatMap(({ cancellations }) => cancellations.map(({ phase }) => phase));
    return `Tried in the states ${[...new Set(phases)].sort().join(', ')}. ${remark}`.trim();
  },
);

check(
  'cancel.task-stays-canceled',
  {
    rule: 'A canceled task stays canceled, also after its work would have ended.',
    spec: must('4.1.3'),
    legacy: must('6.1'),
    given: { tasks: timelinesWith('canceled') },
  },
  ({ tasks }) =>
    tasks.judge({
      cases: (timeline) =>
        timeline.cancellations.filter(({ answer, phase }) =>
          answer.value?.status.state === CANCELED
            ? phase === 'working' || timeline.rest?.stored.value?.status.state === CANCELED
            : answer.value && timeline.rest?.state === CANCELED,
        ),
      cell: ({ answer }) => `CancelTask ${answer.exchange.label ?? ''}`,
      judge({ answer }, timeline) {
        const { rest, sightings, spoiledAt } = timeline;
        if (!rest?.stored.value) throw new Untested('Needs a canceled task that the agent keeps.');
        ensure(
          rest.stored.value.status.state === CANCELED,
          'a canceled task',
          describeAnswer(rest.stored),
          rest.stored,
          answer,
        );
        const later = sightings.find(
          ({ observer, status, at }) =>
            (observer === 'GetTask' || observer === 'blocking send') &&
            at > answer.exchange.startedAt &&
            at < spoiledAt &&
            isAtRest(status?.state) &&
            status?.state !== CANCELED &&
            // A question may have come just before the cancellation.
            (isTerminal(status?.state) || (observer !== 'GetTask' && timeOf(status) > timeOf(answer.value?.status))),
        );
        if (later)
          ensure(false, 'a task that stays canceled', `${later.description} for the ${later.observer}`, later, answer);
        const last = sightings.findLast(
          ({ observer, status, at }) => observer === 'GetTask' && status && at < spoiledAt,
        );
        if (last && !rest.stored.endpoint.connection.readLag.isUneven)
          suspect(last.status?.state === CANCELED, 'a task that stays canceled', last.description, last, answer);
      },
    }),
);

const onCanceledTasks = (timeline: Timeline, isWanted: (operation: Operation) => boolean): Tried[] =>
  attemptsOf(timeline, 'owner', ({ trial, attempt }) => isCanceled(trial.phase) && isWanted(attempt.operation));

check(
  'cancel.is-idempotent',
  {
    rule: 'A second CancelTask changes nothing.',
    spec: must('3.3.1'),
    given: { tasks: timelinesWith('misuse', 'canceled') },
  },
  ({ tasks }) =>
    tasks.judge({
      cases: (timeline) => onCanceledTasks(timeline, (operation) => operation === 'CancelTask'),
      judge({ attempt }) {
        const isSame = (attempt.value as Task | undefined)?.status.state === CANCELED;
        const isRight = isSame || isRefusedWith(attempt, 'TaskNotCancelable') || isRefusedWith(attempt, 'TaskNotFound');
        ensure(
          isRight,
          'the canceled task, TaskNotCancelableError or TaskNotFoundError',
          describeAnswer(attempt),
          attempt,
        );
      },
    }),
);

check(
  'cancel.ends-task-for-good',
  {
    rule: 'A canceled task takes no more messages or subscribers.',
    spec: must('3.1.1'),
    legacy: must('7.1'),
    given: {
      tasks: timelinesWith('misuse', 'canceled'),
      others: optional(timelinesOf(decoratedMessage.send, decoratedMessage.stream)),
    },
  },
  ({ tasks, others, agent }) =>
    tasks.judge({
      cases: (timeline) =>
        onCanceledTasks(
          timeline,
          (operation) =>
            sendsMessage(operation) || (operation === 'SubscribeToTask' && agent.endpoint.dialect.opensWithTask),
        ),
      judge(tried, timeline) {
        // What the agent gets wrong for any finished task is one failure, of the check for that.
        const usual = others?.all.flatMap(onEndedTasks(tried.attempt.operation)) ?? [];
        const isUsual = usual.some(
          ({ attempt }) => attempt.refusal?.names.join() === tried.attempt.refusal?.names.join(),
        );
        if (isUsual && !isRefusedWith(tried.attempt, 'UnsupportedOperation'))
          throw new Untested('Cannot be tested until finished tasks are refused rightly.');
        refusedWith('UnsupportedOperation')(tried, timeline);
      },
    }),
);

check(
  'cancel.rejects-finished-task',
  {
    rule: 'A finished task cannot be canceled.',
    spec: must('3.1.5'),
    legacy: must('11.1.5'),
    given: { tasks: timelinesWith('misuse', 'finished') },
  },
  ({ tasks }) => tasks.judge({ cases: onEndedTasks('CancelTask'), judge: refusedWith('TaskNotCancelable') }),
);

check(
  'cancel.rejects-unknown-task',
  {
    rule: 'CancelTask refuses an id that does not exist.',
    spec: must('3.1.5'),
    legacy: must('11.1.5'),
    may: MAY_SEE_A_TASK_ID,
  },
  async (stage) => expectNotFound(stage, await stage.agent.cancelTask({ id: randomUUID() })),
);

function judgeCancel({ answer, phase, cause }: Cancellation, timeline: Timeline): void {
  if (timeline.losers.has(answer)) return ensureLostCleanly(answer, timeline);
  const { answeredAt = Infinity } = answer.exchange;
  const rest = timeline.rests.find((one) => one.cause === cause);
  if (answer.refusal) {
    const wasOpen =
      phase === 'working'
        ? timeline.wasRunningAt(answeredAt)
        : wasStill(timeline, timeline.rests.findLast((one) => one.phase === phase)?.state ?? '', answeredAt);
    // It may have said no, and done it all the same.
    const isCanceledAnyway =
      !wasOpen && wasStill(timeline, CANCELED, answeredAt) && !isRefusedWith(answer, 'TaskNotCancelable');
    if (!wasOpen && !isCanceledAnyway && !isCrash(answer)) throw new Untested(hasWorkingPrompt.otherwise);
    if (isRefusedWith(answer, 'TaskNotCancelable')) return;
    prefer(
      !answer.refusal.named || !mayBe(answer.refusal, 'UnsupportedOperation'),
      answer.endpoint.binding.describe('TaskNotCancelable'),
      describeAnswer(answer),
      answer,
    );
    if (mayBe(answer.refusal, 'Forbidden')) expect(answer).toSucceed();
    suspect(
      false,
      `the canceled task or ${answer.endpoint.binding.describe('TaskNotCancelable')}`,
      describeAnswer(answer),
      answer,
    );
  }
  const task = answer.value;
  ensure(task.id === timeline.id, `the task ${quote(timeline.id)}`, quote(task.id), answer);
  const [said, stored] = [task.status.state, rest?.stored];
  const kept = stored?.value?.status.state;
  if (!stored || !kept) return;
  // What becomes of running work that was said to be canceled is for cancel.task-stays-canceled.
  if (said === CANCELED)
    return ensure(
      kept === CANCELED || phase === 'working',
      'the canceled task',
      describeAnswer(stored),
      stored,
      answer,
    );
  if (kept === CANCELED)
    return ensure(!isTerminal(said), 'the task as canceled', describeAnswer(answer), answer, stored);
  if (phase === 'working' && said === kept && !wasHeldBack(answer)) throw new Untested(hasWorkingPrompt.otherwise);
  // The agent need only attempt it, but a client that is told of success will believe that the work has stopped.
  prefer(
    false,
    'a canceled task or TaskNotCancelableError',
    `success, and then ${describeAnswer(stored)}`,
    answer,
    stored,
  );
}

import { check, must, should } from '../probes/checks/check.ts';
import { lacks } from '../probes/checks/conditions.ts';
import { describeAnswer, each, ensure, expect, relyOn } from '../probes/checks/expect.ts';
import { optional } from '../probes/checks/scenario.ts';
import { Untested } from '../probes/outcomes.ts';
import { describeEvent, isActive, isAtRest, statusIn } from '../probes/protocol/types.ts';
import { abandonedTask } from '../probes/scenarios/conversation.ts';
import { answeredTask } from '../probes/scenarios/dialogue.ts';
import { directMessage } from '../probes/scenarios/direct-message.ts';
import { acceptedMessage } from '../probes/scenarios/first-message.ts';
import { backgroundResult, runningTask, tooQuick } from '../probes/scenarios/running-task.ts';
import { offer, STREAM } from '../probes/scenarios/sending.ts';
import { CLEARLY_WAITED_MS } from '../probes/scenarios/timing.ts';

check(
  'stream.opens-with-task-or-message',
  {
    rule: 'The first event of a stream is the Task or a Message.',
    '1.0': must('3.1.2'),
    given: { turn: acceptedMessage.stream },
  },
  ({ turn }) =>
    ensure(turn.value?.task ?? turn.value?.message, 'a Task or a Message first', describeAnswer(turn), turn),
);

check(
  'stream.opens-with-task-when-continuing',
  {
    rule: 'A stream that goes on with a waiting task opens with the Task too.',
    '1.0': must('3.1.2'),
    given: { answered: answeredTask.stream },
  },
  ({ answered: { turn } }) => {
    const first = relyOn(turn, 'stream.continues-waiting-task');
    ensure(first.task ?? first.message, 'a Task first', describeEvent(first), turn);
  },
);

check(
  'stream.message-comes-alone',
  {
    rule: 'A stream that opens with a Message holds nothing else, and closes.',
    '1.0': must('3.1.2'),
    given: { direct: directMessage.stream },
  },
  ({ direct: { turn, followed } }) => {
    const first = expect(turn).toSucceed();
    if (!first.message || !followed)
      throw new Untested('Needs an answer that is a Message. Set CONFORMANCE_PROMPT_MESSAGE to text that gets one.');
    const { events, end, refusal } = followed.stream;
    ensure(
      events.length === 1 && !refusal,
      'one Message',
      `${refusal?.description ?? describeEvent(events[1])} after it`,
      turn,
    );
    ensure(end === 'closed', 'the stream to close after its Message', 'one that stayed open', turn);
  },
);

check(
  'stream.sends-events-as-they-happen',
  {
    rule: 'An event is sent when it happens, not when the task ends.',
    '1.0': must('3.1.2'),
    '0.3': should('3.3.1'),
    given: { abandoned: abandonedTask },
  },
  ({ connection, abandoned: { turn, afterHangUp } }) => {
    const [first, now] = [turn.value && statusIn(turn.value), afterHangUp.value?.status];
    if (isActive(now?.state)) return;
    // By the agent's own clock, so that a slow start is not taken for a buffer. Whole seconds may be a second off.
    const stamps = [first?.timestamp ?? '', now?.timestamp ?? ''];
    const workedMs =
      Date.parse(stamps[1] ?? '') -
      Date.parse(stamps[0] ?? '') -
      (stamps.some((stamp) => /\.\d*[1-9]/.test(stamp)) ? 0 : 1000);
    const sinceEventMs = (afterHangUp.exchange.answeredAt ?? Infinity) - (turn.exchange.answeredAt ?? 0);
    const heldMs = Math.round(workedMs - sinceEventMs - connection.lagDuring(turn.exchange));
    if (!isActive(first?.state) || !(heldMs >= CLEARLY_WAITED_MS)) throw tooQuick(turn);
    ensure(
      false,
      'the first event while the task runs',
      `it ${heldMs} ms late, when the task had ended. Is a proxy buffering?`,
      turn,
      afterHangUp,
    );
  },
);

check(
  'stream.task-survives-hang-up',
  {
    rule: 'A task goes on when the client that started it hangs up.',
    '1.0': must('3.5.2'),
    given: { abandoned: abandonedTask, twin: optional(backgroundResult) },
  },
  ({ abandoned: { turn, stored }, twin }) => {
    if (!turn.value || isAtRest(statusIn(turn.value)?.state)) throw tooQuick(turn);
    const { state } = relyOn(stored, 'get.returns-task').status;
    // The same work, sent without a stream, shows how it ends when nobody hangs up.
    const usual = twin?.value?.status.state;
    const wasEnded =
      state === 'TASK_STATE_CANCELED' || (state === 'TASK_STATE_FAILED' && usual === 'TASK_STATE_COMPLETED');
    ensure(
      !wasEnded || state === usual,
      'the task to run to its end',
      `${describeAnswer(stored)} after the hang-up`,
      stored,
      turn,
    );
  },
);

check(
  'stream.is-refused-when-undeclared',
  {
    rule: 'An agent that does not declare streaming refuses to stream.',
    '1.0': must('3.3.4'),
    '0.3': should('7.2'),
    when: [lacks('streaming')],
    given: { control: acceptedMessage.send, running: optional(runningTask) },
    messages: 1,
  },
  (stage) => {
    // Best on a running task, since a finished one is refused with the same error anyway.
    const id = stage.running?.id ?? stage.control.value?.task?.id ?? stage.control.messageId;
    const attempts = [offer(stage, STREAM, {}), stage.agent.attempt('SubscribeToTask', { id })];
    // With no task of ours to subscribe to, the agent may look for the task first.
    const tolerating = stage.control.value?.task ? [] : (['TaskNotFound'] as const);
    return each(attempts, async (answer) =>
      expect(await answer).toBeRefusedWith('UnsupportedOperation', { tolerating: [...tolerating] }),
    );
  },
);

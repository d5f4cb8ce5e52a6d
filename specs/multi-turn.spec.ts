import { check, must, should } from '../probes/checks/check.ts';
import { describeAnswer, ensure, expect, relyOn } from '../probes/checks/expect.ts';
import { optional } from '../probes/checks/scenario.ts';
import { quote } from '../probes/json.ts';
import { Skipped } from '../probes/outcomes.ts';
import { contextIdIn, describeEvent, taskIdIn } from '../probes/protocol/types.ts';
import { answeredTask, mismatchedContext } from '../probes/scenarios/dialogue.ts';
import { taskWithHistory, tooLittleHistory } from '../probes/scenarios/history.ts';
import { WAYS } from '../probes/scenarios/sending.ts';
import { ensureLatestOnly } from './shared.ts';

for (const { area } of WAYS) {
  check(
    `${area}.continues-waiting-task`,
    {
      rule: 'A message with the id of a task that waits for input goes on with that task.',
      '1.0': must('3.4.3'),
      '0.3': must('7.1'),
      given: { answered: answeredTask[area] },
    },
    ({ answered: { turn, waiting } }) => {
      const result = expect(turn).toSucceed(waiting);
      const id = taskIdIn(result);
      ensure(
        id === waiting.id || (result.message && !id),
        `the task ${quote(waiting.id)}`,
        `${describeEvent(result)} of ${quote(id)}`,
        turn,
        waiting,
      );
    },
  );

  check(
    `${area}.infers-context-from-task`,
    {
      rule: "A message with only a taskId is answered in that task's context.",
      '1.0': must('3.4.3'),
      '0.3': should('6.1'),
      given: { answered: answeredTask[area] },
    },
    ({ answered: { turn, waiting, followed, stored } }) => {
      if (!waiting.contextId) throw new Skipped('The agent issues no contextId.');
      const expected = `the context ${quote(waiting.contextId)}`;
      const first = relyOn(turn, `${area}.continues-waiting-task`);
      for (const contextId of (followed?.stream.events ?? [first]).map(contextIdIn)) {
        ensure(contextId === waiting.contextId, expected, quote(contextId), turn, waiting);
      }
      if (stored?.value)
        ensure(stored.value.contextId === waiting.contextId, expected, quote(stored.value.contextId), stored, turn);
    },
  );

  check(
    `${area}.rejects-mismatched-context`,
    {
      rule: "A message whose contextId is not its task's is refused, and leaves the task waiting.",
      '1.0': must('3.4.3'),
      given: { tried: mismatchedContext[area] },
    },
    ({ tried: { turn, waiting, after, hasMoved } }) => {
      if (!waiting.contextId) throw new Skipped('The agent issues no contextId.');
      expect(turn).toBeRefused();
      ensure(!hasMoved, 'the task to go on waiting', `a refusal, and then ${describeAnswer(after)}`, turn, after);
    },
  );
}

check(
  'send.keeps-history-within-length',
  {
    rule: 'A send returns no more history than its historyLength.',
    '1.0': must('3.2.4'),
    '0.3': should('7.1.1'),
    given: { answered: answeredTask.send, full: optional(taskWithHistory) },
  },
  ({ settings, answered: { turn }, full }) => {
    ensureLatestOnly(relyOn(turn, 'send.continues-waiting-task').task?.history, full?.history, turn);
    if (!full || full.history.length < 2) throw tooLittleHistory(settings);
  },
);

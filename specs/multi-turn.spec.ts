import { isBlocking, MODES, OPERATION_OF } from '../probes/acts/messages.ts';
import { WRONG_CONTEXT } from '../probes/acts/trials.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { generatedOr } from '../probes/checks/timelines.ts';
import { isCrash } from '../probes/client/answer.ts';
import { blockedBy, describeAnswer, ensure, expect, relyOn, suspect } from '../probes/client/expect.ts';
import { quote } from '../probes/json.ts';
import { Skipped, Untested } from '../probes/outcomes.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import { contextIdIn, describeEvent, isTerminal, taskIdIn } from '../probes/protocol/types.ts';
import { offers } from '../probes/stories/conditions.ts';
import { taskWithHistory, tooLittleHistory } from '../probes/stories/reading.ts';
import { optional } from '../probes/stories/story.ts';
import {
  asksTheSameAgain,
  dialogue,
  hastyDialogue,
  pesteredTask,
  SAME_QUESTION,
  streamedDialogue,
} from '../probes/stories/waiting.ts';
import type { Turn } from '../probes/timeline/records.ts';
import type { Timeline } from '../probes/timeline/timeline.ts';
import { strayMessagesIn } from '../probes/wire/meaning.ts';
import { attemptsOf, ensureLostCleanly, ensureNoEffect } from './cells.ts';
import { ensureLatestOnly } from './shared.ts';

for (const area of MODES) {
  const given = { tasks: area === 'send' ? generatedOr(dialogue, hastyDialogue) : generatedOr(streamedDialogue) };
  const answersOf = ({ turns }: Timeline): Turn[] =>
    turns.filter(({ mode, draft, hungAt }) => mode === area && draft.message?.taskId && !hungAt);
  const cell = (turn: Turn): string =>
    `${OPERATION_OF[area]} to a waiting task${area === 'send' && !isBlocking(turn) ? ', without blocking' : ''}`;

  check(
    `${area}.continues-waiting-task`,
    {
      rule: 'A message with the id of a task that waits for input goes on with that task, however soon it comes.',
      spec: must('3.4.3'),
      legacy: must('7.1'),
      given,
    },
    ({ tasks, settings }) =>
      tasks.judge({
        // A refusal that was followed by another try is the case of another check.
        cases: (timeline) =>
          answersOf(timeline).filter(
            (turn) => turn.value ?? (timeline.losers.has(turn) || turn === timeline.turns.at(-1)),
          ),
        cell,
        judge(turn, timeline) {
          if (isCrash(turn) && turn.draft.prompt && turn.draft.prompt === settings.promptFailing)
            throw new Skipped('The work was meant to fail.');
          if (timeline.losers.has(turn)) {
            ensureLostCleanly(turn, timeline);
            return;
          }
          const { id, sightings } = timeline;
          if (turn.refusal) {
            const now = sightings.findLast(({ observer }) => observer === 'GetTask')?.status?.state;
            // An agent need not wait for ever, and must refuse the answer once it has given up.
            if (isTerminal(now) && now !== 'TASK_STATE_COMPLETED' && !isCrash(turn))
              throw new Untested('The agent gave up its waiting task before the answer came.', [turn.exchange]);
            const asksForData = timeline.outcome?.status?.message?.parts.some(({ data }) => data !== undefined);
            if (asksForData && mayBe(turn.refusal, 'InvalidParams', 'ContentTypeNotSupported')) {
              throw new Untested('The agent asks for data, and does not take CONFORMANCE_PROMPT as the answer.', [
                turn.exchange,
              ]);
            }
          }
          suspect(!turn.refusal, 'the task to go on', describeAnswer(turn), turn);
          const result = expect(turn).toSucceed();
          const shown = taskIdIn(result);
          ensure(
            shown === id || (result.message && !shown),
            `the task ${quote(id)}`,
            `${describeEvent(result)} of ${quote(shown)}`,
            turn,
          );
          if (asksTheSameAgain(timeline)) throw new Untested(SAME_QUESTION, [turn.exchange]);
        },
      }),
  );

  check(
    `${area}.infers-context-from-task`,
    {
      rule: "A message with only a taskId is answered in that task's context.",
      spec: must('3.4.3'),
      legacy: should('6.1'),
      given,
    },
    ({ tasks }) =>
      tasks.judge({
        cases: (timeline) =>
          answersOf(timeline).filter((turn) => !turn.draft.message?.contextId && !timeline.losers.has(turn)),
        cell,
        judge(turn, timeline) {
          const { id, contextId, rest } = timeline;
          if (!contextId) throw new Skipped('The agent issues no contextId.');
          const withContext = timeline.turns[timeline.turns.indexOf(turn) + 1];
          if (turn.refusal && withContext?.value && withContext.draft.message?.contextId)
            ensure(false, 'success, as with the contextId', describeAnswer(turn), turn, withContext);
          const first = relyOn(turn, `${area}.continues-waiting-task`);
          if ((taskIdIn(first) ?? id) !== id) throw blockedBy(`${area}.continues-waiting-task`);
          const expected = `the context ${quote(contextId)}`;
          ensure(contextIdIn(first) === contextId, expected, quote(contextIdIn(first)), turn);
          if (rest?.stored.value)
            ensure(
              rest.stored.value.contextId === contextId,
              expected,
              quote(rest.stored.value.contextId),
              rest.stored,
              turn,
            );
          // Whether the agent says anything in this turn may be up to its model.
          const [stray] = strayMessagesIn({ task: rest?.stored.value });
          if (stray && rest)
            suspect(false, `${expected} on the agent's messages`, quote(stray.contextId), rest.stored, turn);
        },
      }),
  );

  check(
    `${area}.rejects-mismatched-context`,
    {
      rule: "A message whose contextId is not its task's is refused, and leaves the task waiting.",
      spec: must('3.4.3'),
      when: offers(area),
      given: { tasks: generatedOr(pesteredTask) },
    },
    ({ tasks }) =>
      tasks.judge({
        cases: (timeline) =>
          attemptsOf(
            timeline,
            'owner',
            ({ attempt }) => attempt.operation === OPERATION_OF[area] && attempt.variation === WRONG_CONTEXT,
          ),
        judge(tried, { contextId }) {
          if (!contextId) throw new Skipped('The agent issues no contextId.');
          expect(tried.attempt).toBeRefused();
          ensureNoEffect(tried);
        },
      }),
  );
}

check(
  'send.keeps-history-within-length',
  {
    rule: 'A send returns no more history than its historyLength.',
    spec: must('3.2.4'),
    legacy: should('7.1.1'),
    given: { answered: dialogue, full: optional(taskWithHistory) },
  },
  ({ settings, answered: { turn }, full }) => {
    ensureLatestOnly(turn.value?.task?.history, full?.history, turn);
    if (!full || full.history.length < 2) throw tooLittleHistory(settings);
  },
);

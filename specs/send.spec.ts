import { isRefusedWith, type Answer } from '../probes/agent/answer.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { blockedBy, describeAnswer, each, ensure, expect, prefer, relyOn } from '../probes/checks/expect.ts';
import { optional, scenario, unlessGap } from '../probes/checks/scenario.ts';
import { quote } from '../probes/json.ts';
import { Errored, Skipped, Untested } from '../probes/outcomes.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import {
  contextIdIn,
  describeEvent,
  isActive,
  isAtRest,
  isTerminal,
  taskIdIn,
  type TaskPage,
} from '../probes/protocol/types.ts';
import { followUp } from '../probes/scenarios/conversation.ts';
import { directMessage, promptedMessage } from '../probes/scenarios/direct-message.ts';
import { finishedTask, firstMessage, firstTask, noStoredArtifact } from '../probes/scenarios/first-message.ts';
import { backgroundMessage, doomedMessage, tooQuick } from '../probes/scenarios/running-task.ts';
import { extraOf, SEND, takesText, taskOf, WAYS, type Turn } from '../probes/scenarios/sending.ts';
import { streamedMessage } from '../probes/scenarios/streams.ts';
import { tookMs, wasHeldBack } from '../probes/scenarios/timing.ts';
import { answeredTask } from '../probes/scenarios/dialogue.ts';
import { poll, readBack } from '../probes/scenarios/following.ts';
import { question } from '../probes/scenarios/waiting-task.ts';
import { ensureSameTask } from './shared.ts';

const streamedTurn = scenario({
  needs: [streamedMessage],
  run: async ({ play }) => (await play(streamedMessage)).turn,
});

for (const way of WAYS) {
  const { area } = way;
  const isPlain = way === SEND;

  check(
    `${area}.answers`,
    {
      rule: 'A well-formed message is accepted.',
      '1.0': must(isPlain ? '3.1.1' : '3.1.2'),
      '0.3': must(isPlain ? '7.1' : '7.2'),
      given: { turn: isPlain ? firstMessage : streamedTurn },
    },
    ({ turn, card }) => {
      // An agent may turn down what a message says, and nothing about the protocol follows from that.
      const isAboutContent = !turn.refusal?.named && mayBe(turn.refusal, 'InvalidParams', 'Custom', 'Forbidden');
      if (isAboutContent && isPlain) {
        throw new Errored(
          `The agent refused the prompt with ${describeAnswer(turn)}. Set CONFORMANCE_PROMPT to text that it answers.`,
          [turn.exchange],
        );
      }
      if (!takesText(card) && isRefusedWith(turn, 'ContentTypeNotSupported')) {
        throw new Untested('The agent takes neither text nor JSON, so CONFORMANCE_PROMPT cannot reach it.');
      }
      expect(turn).toSucceed();
    },
  );

  check(
    `${area}.keeps-context`,
    {
      rule: 'A message in a context that the agent issued is answered in that context.',
      '1.0': must('3.4.1'),
      '0.3': should('6.4'),
      given: { next: followUp[area] },
    },
    ({ next: { turn, contextId } }) => {
      if (!contextId) throw new Skipped('The agent issues no contextId.');
      expectSameContext(extraOf(turn, 'context'));
    },
  );

  check(
    `${area}.never-replaces-client-context`,
    {
      rule: "A client's own contextId is kept or refused, never replaced.",
      '1.0': must('3.4.1'),
      given: { turn: isPlain ? doomedMessage : streamedTurn, direct: optional(promptedMessage[area]) },
    },
    ({ turn, direct }) => {
      if (direct?.turn.extras.ownContext?.value) expectSameContext(direct.turn);
      const carrier = extraOf<'ownContext'>(turn, 'ownContext');
      if (!carrier.refusal) expectSameContext(carrier);
      return carrier.refusal ? 'It was refused.' : 'It was kept.';
    },
  );

  check(
    `${area}.gives-each-task-a-new-id`,
    {
      rule: 'A message without a taskId starts a task with an id of its own.',
      '1.0': must('3.4.2'),
      '0.3': must('6.1'),
      given: { first: finishedTask, next: followUp[area] },
    },
    ({ first, next: { turn } }) => {
      const { id } = taskOf(turn, 'CONFORMANCE_PROMPT_WORKING');
      ensure(id !== first.id, 'a new task id', `${quote(id)} again`, turn, first);
    },
  );

  check(
    `${area}.limits-history`,
    {
      rule: 'A historyLength of 0 in the configuration leaves the history out.',
      '1.0': must('3.2.4'),
      given: { next: followUp[area] },
    },
    ({ next: { turn } }) => {
      const { history } = taskOf(turn, 'CONFORMANCE_PROMPT_WORKING');
      ensure(!history?.length, 'no history', `${history?.length ?? 0} messages`, turn);
      prefer(!history, 'no history field', 'an empty one', turn);
    },
  );

  check(
    `${area}.accepts-optional-fields`,
    {
      rule: 'A message may carry metadata, a declared media type, acceptedOutputModes and referenceTaskIds.',
      '1.0': must('3.2.1'),
      '0.3': must('7.1.1'),
      given: { turn: isPlain ? doomedMessage : streamedTurn, next: optional(followUp[area]) },
    },
    ({ turn, next }) => {
      expect(extraOf<'optionalFields'>(turn, 'optionalFields')).toSucceed(turn);
      const referring = next?.turn.extras.reference;
      // The task that it refers to may have been purged.
      if (referring && !mayBe(referring.refusal, 'TaskNotFound')) expect(referring).toSucceed();
    },
  );

  check(
    `${area}.ignores-unknown-fields`,
    {
      rule: 'Fields that the agent does not know are ignored.',
      '1.0': should('5.7'),
      on: ['JSONRPC', 'HTTP+JSON'],
      given: { turn: isPlain ? backgroundMessage : streamedTurn },
    },
    ({ turn }) => expect(extraOf<'unknownFields'>(turn, 'unknownFields')).toSucceed(turn),
  );
}

check(
  'send.answers-with-message',
  {
    rule: 'An answer without a task is one Message.',
    '1.0': must('3.1.1'),
    '0.3': must('7.1'),
    given: { direct: directMessage.send },
  },
  ({ direct: { turn } }) => {
    const result = expect(turn).toSucceed();
    ensure(result.message, 'a Message', describeEvent(result), turn);
    ensure(result.message.messageId !== turn.messageId, 'a messageId of its own', "that of the client's message", turn);
  },
);

check(
  'send.message-has-no-task-behind-it',
  {
    rule: 'An answer that is a Message names no task that is not there, and leaves none running.',
    '1.0': should('4.1.4'),
    given: { direct: directMessage.send },
  },
  async ({ agent, direct: { turn } }) => {
    const { taskId: id, contextId } = relyOn(turn, 'send.answers-with-message').message ?? {};
    const named = id ? await agent.getTask({ id }) : undefined;
    if (named)
      ensure(
        !mayBe(named.refusal, 'TaskNotFound'),
        'a taskId only if there is such a task',
        'one that GetTask does not find',
        turn,
        named,
      );
    if (!contextId) return;
    const isRunning = ({ value }: Answer<TaskPage>): boolean =>
      value?.tasks.some((task) => task.contextId === contextId && isActive(task.status.state)) ?? false;
    const listing = await poll(
      agent,
      () => agent.listTasks({ contextId }),
      (answer) => !isRunning(answer),
    );
    ensure(!isRunning(listing), 'no task in progress in its context', 'one that stays so', turn, listing);
  },
);

check(
  'send.reads-null-as-unset',
  {
    rule: 'A field that is null counts as not set, as in ProtoJSON.',
    '1.0': should('5.5'),
    on: ['JSONRPC', 'HTTP+JSON'],
    given: { turn: backgroundMessage },
  },
  ({ turn }) => expect(extraOf(turn, 'nullFields')).toSucceed(turn),
);

check(
  'send.blocks-by-default',
  {
    rule: 'A blocking send returns only when the task is finished or waits for the client.',
    '1.0': must('3.2.2'),
    '0.3': should('7.1.1'),
    given: {
      first: firstMessage,
      slow: optional(followUp.send),
      asked: optional(question.send),
      answered: optional(answeredTask.send),
    },
  },
  async ({ first, slow, asked, answered }) => {
    if (asked) ensure(!asked.hungAt, 'an answer once the task waits for input', describeAnswer(asked), asked);
    relyOn(first, 'send.answers');
    const turns = [first, slow?.turn, asked, answered?.turn].filter(
      (turn): turn is Turn => turn?.value?.task !== undefined,
    );
    if (turns.length === 0) taskOf(first, 'CONFORMANCE_PROMPT');
    await each(turns, (turn) => {
      ensure(!isActive(turn.value?.task?.status.state), 'a finished or interrupted task', describeAnswer(turn), turn);
    });
  },
);

check(
  'send.returns-all-artifacts',
  {
    rule: 'The result of a blocking send holds all artifacts of the task.',
    '1.0': must('3.2.2'),
    given: { first: firstTask, slow: optional(followUp.send), answered: optional(answeredTask.send) },
  },
  async ({ agent, first, slow, answered }) => {
    if (!isAtRest(first.turn.value?.task?.status.state)) throw blockedBy('send.blocks-by-default');
    const slowTask = slow?.turn.value?.task;
    const slowStored = slowTask && isAtRest(slowTask.status.state) ? await readBack(agent, slowTask.id) : undefined;
    const results = [first, { turn: slow?.turn, stored: slowStored }, answered].flatMap((sent) => {
      if (!sent?.turn || !sent.stored) return [];
      const { turn, stored } = sent;
      const [returned, kept] = [turn.value?.task, stored.value];
      // A task that waited for a credential may have gone on by itself since.
      const isComparable = returned && kept?.artifacts?.length && kept.status.state === returned.status.state;
      return isComparable ? [{ turn, stored, returned, kept }] : [];
    });
    if (results.length === 0) throw noStoredArtifact(first.stored.value && first.turn.value?.task);
    await each(results, ({ turn, stored, returned, kept }) => {
      const ids = new Set(returned.artifacts?.map(({ artifactId }) => artifactId));
      const missing = kept.artifacts?.find(({ artifactId }) => !ids.has(artifactId));
      ensure(
        !missing,
        `the artifact ${quote(missing?.artifactId)} that GetTask shows`,
        'a task without it',
        turn,
        stored,
      );
      // What the first task's artifacts hold is compared by get.returns-task.
      if (turn !== first.turn) ensureSameTask(returned, kept, ['artifacts'], 'GetTask', turn, stored);
    });
  },
);

check(
  'send.returns-immediately',
  {
    rule: 'A non-blocking send returns at once, with the task still in progress.',
    '1.0': must('3.2.2'),
    '0.3': should('7.1.1'),
    given: { turn: backgroundMessage },
    may: [firstMessage],
  },
  async ({ turn, play }) => {
    if (turn.refusal && (await unlessGap(play(firstMessage)))?.refusal) throw blockedBy('send.answers');
    if (!mayBe(turn.refusal, 'InvalidParams') || turn.refusal?.named) expect(turn).toSucceed();
    if (!isTerminal(taskOf(turn, 'CONFORMANCE_PROMPT_WORKING').status.state)) return;
    if (!wasHeldBack(turn)) throw tooQuick(turn);
    ensure(false, 'a task in progress, at once', `${describeAnswer(turn)} after ${tookMs(turn)} ms`, turn);
  },
);

function expectSameContext(turn: Turn): void {
  if (turn.refusal) throw new Untested('The agent does not continue a context that it issued.', [turn.exchange]);
  const [sent, answered] = [turn.draft.message?.contextId, contextIdIn(turn.value)];
  const what = taskIdIn(turn.value) ? 'the task' : 'the answer';
  ensure(answered === sent, `${what} in the context ${quote(sent)}`, quote(answered), turn);
}

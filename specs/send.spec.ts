import { isBlocking, MODES, OPERATION_OF } from '../probes/acts/messages.ts';
import { partFor, takesText } from '../probes/card/prompts.ts';
import { check, HTTP_BINDINGS, must, should } from '../probes/checks/check.ts';
import { generatedOr, timelinesWith } from '../probes/checks/timelines.ts';
import { isCrash, isNotFound, isRefusedWith, tookMs, wasHeldBack, type Answer } from '../probes/client/answer.ts';
import { describeAnswer, ensure, expect, prefer, relyOn, suspect } from '../probes/client/expect.ts';
import { asList, asObject, quote } from '../probes/json.ts';
import { Errored, Skipped, unlessGap, Untested } from '../probes/outcomes.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import { contextIdIn, describeEvent, isActive, isAtRest, isTerminal, type TaskPage } from '../probes/protocol/types.ts';
import { hasWorkingPrompt } from '../probes/stories/conditions.ts';
import { failedStream, failedWork } from '../probes/stories/failing.ts';
import { carrierOf, decoratedMessage } from '../probes/stories/optional-fields.ts';
import {
  acceptedMessage,
  directMessage,
  firstMessage,
  firstTurn,
  followUp,
  promptedMessage,
} from '../probes/stories/plain.ts';
import { noStoredArtifact } from '../probes/stories/reading.ts';
import { backgroundWork, watchedWork } from '../probes/stories/running.ts';
import { optional } from '../probes/stories/story.ts';
import { authorization, hastyDialogue } from '../probes/stories/waiting.ts';
import type { Turn, Variation } from '../probes/timeline/records.ts';
import { isSameStatus } from '../probes/timeline/statuses.ts';
import { cellOf, restAfter } from './cells.ts';
import { isCutShort } from './shared.ts';

for (const area of MODES) {
  const isPlain = area === 'send';
  const decorated = decoratedMessage[area];

  check(
    `${area}.answers`,
    {
      rule: 'A well-formed message is accepted.',
      spec: must(isPlain ? '3.1.1' : '3.1.2'),
      legacy: must(isPlain ? '7.1' : '7.2'),
      given: { turn: firstTurn[area], varied: generatedOr() },
    },
    async ({ turn, varied, card, settings }) => {
      // An agent may turn down what a message says, and nothing about the protocol follows from that.
      const isAboutContent = !turn.refusal?.named && mayBe(turn.refusal, 'InvalidParams', 'Custom', 'Forbidden');
      if (isAboutContent && isPlain) {
        throw new Errored(
          `The agent refused the prompt with ${describeAnswer(turn)}. Set CONFORMANCE_PROMPT to text that it answers.`,
          [turn.exchange],
        );
      }
      const isPromised = takesText(card) && 'text' in partFor(settings.prompt, card, settings);
      if (!isPromised && isRefusedWith(turn, 'ContentTypeNotSupported')) {
        throw new Untested(
          "The agent does not take the prompt's media type. Set CONFORMANCE_PROMPT to JSON, or to @ and a file.",
        );
      }
      expect(turn).toSucceed();
      await unlessGap(
        varied.judge({
          cases: ({ variations }) => variations.filter(({ refused }) => refused.mode === area),
          judge: ensureAccepted,
        }),
      );
    },
  );

  check(
    `${area}.keeps-context`,
    {
      rule: 'A message in a context that the agent issued is answered in that context.',
      spec: must('3.4.1'),
      legacy: should('6.4'),
      given: { next: followUp[area], others: generatedOr() },
    },
    async ({ next: { inContext, contextId }, others }) => {
      if (!contextId) throw new Skipped('The agent issues no contextId.');
      if (inContext.refusal)
        throw new Untested('The agent does not continue a context that it issued.', [inContext.exchange]);
      expectSameContext(inContext);
      await unlessGap(
        others.judge({
          cases: ({ turns }) =>
            turns.filter(({ mode, value, draft }) => mode === area && value && draft.message?.contextId),
          judge: expectSameContext,
        }),
      );
    },
  );

  check(
    `${area}.never-replaces-client-context`,
    {
      rule: "A client's own contextId is kept or refused, never replaced.",
      spec: must('3.4.1'),
      given: { decorated, direct: optional(promptedMessage[area]) },
    },
    ({ decorated: { outcomes, turn }, direct }) => {
      if (direct?.value && direct.draft.message?.contextId) expectSameContext(direct);
      const carrier = carrierOf(outcomes.ownContext, turn);
      if (!carrier.refusal) expectSameContext(carrier);
      return carrier.refusal ? 'It was refused.' : 'It was kept.';
    },
  );

  check(
    `${area}.gives-each-task-a-new-id`,
    {
      rule: 'A message without a taskId starts a task with an id of its own.',
      spec: must('3.4.2'),
      legacy: must('6.1'),
      given: { first: firstMessage[area], next: followUp[area] },
    },
    ({ first, next: { turn, settled } }) => {
      if (!settled || !isTerminal(first.task.status.state)) throw noTask(turn);
      ensure(settled.id !== first.id, 'a new task id', `${quote(first.id)} again`, turn, first);
    },
  );

  check(
    `${area}.limits-history`,
    {
      rule: 'A historyLength of 0 in the configuration leaves the history out.',
      spec: must('3.2.4'),
      given: { next: followUp[area] },
    },
    ({ next: { turn } }) => {
      if (!turn.value?.task) throw noTask(turn);
      const { history } = turn.value.task;
      ensure(!history?.length, 'no history, for a historyLength of 0', `${history?.length ?? 0} messages`, turn);
      prefer(!history, 'no history field', 'an empty one', turn);
    },
  );

  check(
    `${area}.accepts-optional-fields`,
    {
      rule: 'A message may carry metadata, a declared media type, acceptedOutputModes and referenceTaskIds.',
      spec: must('3.2.1'),
      legacy: must('7.1.1'),
      given: { decorated, next: optional(followUp[area]) },
    },
    ({ decorated: { outcomes, turn }, next }) => {
      expect(carrierOf(outcomes.metadata, turn)).toSucceed(turn);
      const { moreParts } = outcomes;
      if (moreParts && breaksPromise(moreParts)) expect(moreParts).toSucceed(turn);
      // The task that it refers to may have been purged.
      if (next?.referring && next.inContext.value && !isNotFound(next.referring))
        expect(next.referring).toSucceed(next.inContext);
    },
  );

  check(
    `${area}.ignores-unknown-fields`,
    {
      rule: 'Fields that the agent does not know are ignored.',
      spec: should('5.7'),
      on: HTTP_BINDINGS,
      given: { decorated },
    },
    ({ decorated: { outcomes, turn } }) => expect(carrierOf(outcomes.unknownFields, turn)).toSucceed(turn),
  );
}

check(
  'send.answers-with-message',
  {
    rule: 'An answer without a task is one Message.',
    spec: must('3.1.1'),
    legacy: must('7.1'),
    given: { direct: directMessage.send },
  },
  ({ direct: turn }) => {
    const result = expect(turn).toSucceed();
    ensure(result.message, 'a Message', describeEvent(result), turn);
    ensure(result.message.messageId !== turn.messageId, 'a messageId of its own', "that of the client's message", turn);
  },
);

check(
  'send.message-has-no-task-behind-it',
  {
    rule: 'An answer that is a Message names no task that is not there, and leaves none running.',
    spec: should('4.1.4'),
    given: { direct: directMessage.send },
  },
  async ({ agent, direct: turn }) => {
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
    const listing = await agent.poll(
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
    spec: should('5.5'),
    on: HTTP_BINDINGS,
    given: { decorated: decoratedMessage.send },
  },
  ({ decorated: { outcomes, turn } }) => expect(carrierOf(outcomes.nulls, turn)).toSucceed(turn),
);

check(
  'send.blocks-by-default',
  {
    rule: 'A blocking send returns when the task is finished or waits for the client, and only then.',
    spec: must('3.2.2'),
    legacy: should('7.1.1'),
    given: { tasks: timelinesWith('blocking send') },
  },
  ({ tasks }) =>
    tasks.judge({
      cases: ({ turns }) => turns.filter((turn) => isBlocking(turn) && (turn.hungAt ?? turn.value?.task)),
      judge(turn, timeline) {
        ensure(!turn.hungAt, 'an answer once the task is at rest', describeAnswer(turn), turn);
        ensure(!isActive(turn.value?.task?.status.state), 'a finished or interrupted task', describeAnswer(turn), turn);
        // The question of the turn before is no answer to this one.
        const before = timeline.rests.findLast(
          ({ cause }) => cause.at < turn.exchange.startedAt && cause !== restAfter(timeline, turn)?.cause,
        )?.stored.value?.status;
        const [said, now] = [turn.value?.task?.status, restAfter(timeline, turn)?.stored.value?.status];
        const isOld = before && said && now && isSameStatus(before, said) && !isSameStatus(said, now);
        ensure(!isOld, 'the task as this turn leaves it', `${describeAnswer(turn)}, as it was before`, turn);
      },
      cell: (turn) =>
        turn.draft.message?.taskId
          ? 'SendMessage in a later turn'
          : `SendMessage${turn.hungAt ? ` to ${turn.hungAt}` : ''}`,
    }),
);

check(
  'send.returns-all-artifacts',
  {
    rule: 'The result of a blocking send holds all artifacts of the task.',
    spec: must('3.2.2'),
    given: { tasks: timelinesWith('blocking send') },
  },
  ({ tasks }) =>
    tasks.judge({
      // A task that waited for a credential may have gone on by itself since, and canceled work may add to its task as it stops.
      cases: ({ rests }) =>
        rests.filter(
          ({ turn, stored, state }) =>
            turn &&
            isBlocking(turn) &&
            turn.value?.task?.status.state === state &&
            state !== 'TASK_STATE_CANCELED' &&
            stored.value?.artifacts?.length,
        ),
      cell: (rest) => cellOf('blocking send', rest),
      judge({ turn, stored }) {
        for (const kept of stored.value?.artifacts ?? []) {
          const returned = turn?.value?.task?.artifacts?.find(({ artifactId }) => artifactId === kept.artifactId);
          const expected = `the artifact ${quote(kept.artifactId)} as GetTask shows it`;
          ensure(
            returned && !isCutShort(returned, kept),
            expected,
            returned ? 'only its beginning' : 'a task without it',
            turn as Turn,
            stored,
          );
        }
      },
      otherwise: noStoredArtifact(),
    }),
);

check(
  'send.returns-immediately',
  {
    rule: 'A non-blocking send returns at once, with the task still in progress.',
    spec: must('3.2.2'),
    legacy: should('7.1.1'),
    given: { tasks: timelinesWith('non-blocking send', 'running'), control: acceptedMessage.send },
  },
  ({ tasks }) =>
    tasks.judge({
      // A later turn that is refused has a check of its own.
      cases: ({ turns }) =>
        turns.filter(
          (turn) => turn.mode === 'send' && !isBlocking(turn) && (turn.value ?? !turn.draft.message?.taskId),
        ),
      cell: ({ draft }) => `SendMessage${draft.message?.taskId ? ' in a later turn' : ''}`,
      judge(turn) {
        if (mayBe(turn.refusal, 'InvalidParams') && !turn.refusal?.named)
          throw new Untested('The agent refused the text of CONFORMANCE_PROMPT_WORKING.', [turn.exchange]);
        const { task } = expect(turn).toSucceed();
        if (task && !isTerminal(task.status.state)) return;
        if (!task || !wasHeldBack(turn)) throw new Untested(hasWorkingPrompt.otherwise);
        suspect(false, 'a task in progress, at once', `${describeAnswer(turn)} after ${tookMs(turn)} ms`, turn);
      },
    }),
);

check(
  'send.task-comes-to-rest',
  {
    rule: 'A task that is left to itself finishes or asks, where the same prompt does in a blocking call.',
    limits:
      'It gives up on a task that shows no progress for five times as long as the slowest of three blocking calls, and at least twice the grace period. A queue that is slower than that looks the same. Where the blocking call hangs too, the time-out ends it.',
    spec: must('3.2.2'),
    legacy: must('6.1'),
    given: {
      tasks: generatedOr(backgroundWork, watchedWork, hastyDialogue, failedWork, failedStream, firstMessage.stream),
      control: optional(followUp.send),
    },
  },
  ({ tasks, settings }) =>
    tasks.judge({
      cases: ({ stuck, rests, turns }) =>
        (stuck ?? rests.some(({ state }) => isAtRest(state) && state !== 'TASK_STATE_CANCELED')) ? turns.slice(-1) : [],
      cell: ({ mode, draft }) =>
        `${OPERATION_OF[mode]}${draft.prompt && draft.prompt === settings.promptFailing ? ' of work that fails' : ''}`,
      judge(turn, { stuck }) {
        if (stuck)
          suspect(
            false,
            `the task to end, as it does within ${stuck.controlMs} ms in a blocking call`,
            `${describeAnswer(stuck.read)} after ${stuck.ms} ms with no progress`,
            stuck.read,
            turn,
          );
      },
    }),
);

check(
  'send.explains-required-authorization',
  {
    rule: 'A task that waits for authorization has a status message that explains it.',
    spec: must('7.6.1'),
    legacy: should('4.5'),
    given: { tasks: generatedOr(authorization.send, authorization.stream) },
  },
  ({ tasks, card }) =>
    tasks.judge({
      cases: ({ rests }) =>
        rests.flatMap(({ told }) => (told?.status?.state === 'TASK_STATE_AUTH_REQUIRED' ? [told] : [])),
      cell: ({ observer }) => observer,
      judge(told) {
        // An extension may have settled what is needed.
        const mayBeAgreed = asList(asObject(card.served.capabilities).extensions).length > 0;
        const [isExplained, expected] = [
          told.status?.message?.parts.length,
          'a status message that says what is needed',
        ];
        ensure(isExplained ?? mayBeAgreed, expected, 'none', told);
        prefer(isExplained, expected, 'none', told);
      },
    }),
);

/** An agent may turn down what a part holds, but not a type that its card lists. */
function breaksPromise(turn: Turn): boolean {
  return isCrash(turn) || isRefusedWith(turn, 'ContentTypeNotSupported');
}

function ensureAccepted({ refused, control, mayBeRefused }: Variation): void {
  suspect(
    mayBeRefused && !breaksPromise(refused),
    'success, as without that content',
    describeAnswer(refused),
    refused,
    control,
  );
}

function noTask({ exchange }: Turn): Untested {
  return new Untested(
    'Needs a task that finishes. Set CONFORMANCE_PROMPT and CONFORMANCE_PROMPT_WORKING to text that gets one.',
    [exchange],
  );
}

function expectSameContext(turn: Turn): void {
  const [sent, answered] = [turn.draft.message?.contextId, contextIdIn(turn.value ?? {})];
  ensure(
    answered === sent,
    `${turn.value?.message ? 'the answer' : 'the task'} in the context ${quote(sent)}`,
    quote(answered),
    turn,
  );
}

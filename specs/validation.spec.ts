import { randomUUID } from 'node:crypto';
import { holds, listPages } from '../probes/acts/listing.ts';
import { MODES, offer, OPERATION_OF } from '../probes/acts/messages.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { timelinesOf, timelinesWith } from '../probes/checks/timelines.ts';
import { isNotFound, isRefusedWith, type Answer } from '../probes/client/answer.ts';
import { blockedBy, describeAnswer, each, ensure, expect, prefer } from '../probes/client/expect.ts';
import { Skipped, Untested } from '../probes/outcomes.ts';
import { appliesIf, offers } from '../probes/stories/conditions.ts';
import {
  EMPTY_LIST,
  emptyMessages,
  incompleteMessages,
  invalidConfigurations,
  malformedMessages,
  messagesWithInvalidOptions,
  type Offered,
} from '../probes/stories/invalid-messages.ts';
import { acceptedMessage, firstTask } from '../probes/stories/plain.ts';
import { listsTasks } from '../probes/stories/reading.ts';
import { optional } from '../probes/stories/story.ts';
import { NO_CONTENT, pesteredTask } from '../probes/stories/waiting.ts';
import { attemptsOf, onEndedTasks, refusedWith } from './cells.ts';
import { expectInvalidOrIgnored, expectNotFound, MAY_SEE_A_TASK_ID } from './shared.ts';

for (const area of MODES) {
  const control = acceptedMessage[area];
  const [section, legacySection] = area === 'send' ? ['3.1.1', '7.1'] : ['3.1.2', '7.2'];

  const invalid = { spec: must('3.3.2'), legacy: must('8.1') };

  check(
    `${area}.rejects-empty-message`,
    {
      ...invalid,
      rule: 'A message with no content is refused as invalid, on any turn.',
      given: { offered: emptyMessages[area], control, tasks: optional(timelinesOf(pesteredTask)) },
    },
    ({ offered, tasks }) => {
      const later = tasks?.all.flatMap((timeline) =>
        attemptsOf(
          timeline,
          'owner',
          ({ attempt }) => attempt.operation === OPERATION_OF[area] && attempt.variation === NO_CONTENT,
        ),
      );
      // A task that was given up meanwhile may be refused for that.
      const onWaiting = (later ?? []).filter(
        ({ attempt, trial }) => !attempt.refusal || trial.after.value?.status.state === trial.state,
      );
      return each([...offered, ...onWaiting.map(({ attempt }) => attempt)], expectInvalid);
    },
  );

  check(
    `${area}.rejects-incomplete-message`,
    // Section 5.7 says of a missing required field in particular that refusing it is a SHOULD.
    {
      rule: 'A message without its id or role is refused as invalid.',
      spec: should('5.7'),
      legacy: must('8.1'),
      given: { offered: incompleteMessages[area], control },
    },
    ({ offered }) => eachOffered(offered, expectInvalid),
  );

  check(
    `${area}.rejects-malformed-message`,
    {
      ...invalid,
      rule: 'A message with a field of the wrong form is refused as invalid.',
      given: { offered: malformedMessages[area], withOptions: optional(messagesWithInvalidOptions[area]), control },
    },
    ({ offered, withOptions = [] }) =>
      eachOffered([...offered, ...withOptions], (one) => {
        // An agent that takes no files need not read one to refuse it, nor an id to find no task under it.
        if (
          one.field?.startsWith('message.parts.0.') &&
          one.field !== 'message.parts.0.text' &&
          isRefusedWith(one, 'ContentTypeNotSupported')
        )
          return;
        if (one.field === 'message.taskId' && isNotFound(one)) return;
        (offered.includes(one) ? expectInvalid : expectInvalidOrIgnored)(one);
      }),
  );

  check(
    `${area}.rejects-invalid-configuration`,
    {
      rule: 'A configuration with a value that cannot be one is refused as invalid.',
      spec: must('3.3.2'),
      given: { offered: invalidConfigurations[area], control },
    },
    ({ offered }) =>
      eachOffered(offered, (one) => isRefusedWith(one, 'PushNotificationNotSupported') || expectInvalidOrIgnored(one)),
  );

  check(
    `${area}.says-what-is-invalid`,
    {
      rule: 'The refusal of an invalid message names the field that is wrong.',
      spec: should('3.3.2'),
      given: { turns: emptyMessages[area] },
    },
    ({ turns }) => {
      const turn = turns.find(({ label, refusal }) => refusal && label === EMPTY_LIST);
      if (!turn) throw blockedBy(`${area}.rejects-empty-message`);
      const { body, events } = turn.exchange.response ?? {};
      ensure(
        /part|content|fieldViolations/i.test(JSON.stringify([body, events])),
        'an error that mentions the parts',
        describeAnswer(turn),
        turn,
      );
    },
  );

  check(
    `${area}.refused-message-leaves-no-task`,
    {
      rule: 'An invalid message is refused before a task is made for it.',
      spec: must('3.3.2'),
      given: { empty: emptyMessages[area], others: optional(incompleteMessages[area]), first: firstTask, listsTasks },
    },
    async ({ agent, empty, others = [], first }) => {
      const refused = [...empty, ...others].filter(({ refusal, messageId }) => refusal && messageId);
      // Newest come first, and the messages were sent about when the first task began: one page past it is enough.
      const listing = await listPages(agent, { pageSize: 100 }, (tasks) =>
        holds({ tasks: tasks.slice(0, -50) }, first.id),
      );
      const taskOf = (messageId: string) =>
        listing.tasks.find(({ history }) => history?.some((message) => message.messageId === messageId));
      if (refused.length === 0 || !taskOf(first.turn.messageId)) {
        throw new Untested('Needs a refused message, and a listing with history that would show its task.');
      }
      await each(refused, (turn) =>
        ensure(!taskOf(turn.messageId), 'no task', 'a refusal, and a task in ListTasks', turn, listing),
      );
    },
  );

  check(
    `${area}.rejects-unknown-task`,
    {
      rule: 'A message to a task that does not exist is refused.',
      spec: must('3.4.2'),
      legacy: should('8.2'),
      given: { control },
      may: MAY_SEE_A_TASK_ID,
      messages: 1,
    },
    async (stage) => {
      const options = { label: 'with an unknown taskId' };
      await expectNotFound(stage, await offer(stage, area, { message: { taskId: randomUUID() }, options }));
    },
  );

  check(
    `${area}.rejects-finished-task`,
    {
      rule: 'A message to a task in a terminal state is refused.',
      spec: must(section),
      legacy: must(legacySection),
      when: offers(area),
      given: { tasks: timelinesWith('misuse', 'finished') },
    },
    ({ tasks }) => tasks.judge({ cases: onEndedTasks(OPERATION_OF[area]), judge: refusedWith('UnsupportedOperation') }),
  );

  check(
    `${area}.rejects-unsupported-media-type`,
    {
      rule: 'A part of a media type that the agent does not support is refused as such.',
      spec: must(section),
      legacy: should('8.2'),
      when: [
        appliesIf(
          ({ card }) => !card?.inputModes.some((mode) => /^(\*|application\/\*)/.test(mode)),
          'The card accepts any media type.',
        ),
      ],
      given: { control },
      messages: 2,
    },
    async (stage) => {
      const part = { raw: 'aGVsbG8=', mediaType: 'application/x-a2a-probe-unsupported' };
      const offerParts = (label: string, ...parts: object[]) =>
        offer(stage, area, { message: { parts }, options: { label } });
      const turn = await offerParts('with a media type that the card does not list', part);
      // An agent that takes the part can be said to support it after all, and section 13.4 only advises against that.
      prefer(turn.refusal, turn.endpoint.binding.describe('ContentTypeNotSupported'), describeAnswer(turn), turn);
      expect(turn).toBeRefusedWith('ContentTypeNotSupported', { tolerating: ['InvalidParams'] });
      const second = await offerParts('with that media type in its second part', { text: stage.settings.prompt }, part);
      expect(second).toBeRefusedWith('ContentTypeNotSupported', { tolerating: ['InvalidParams'] });
    },
  );
}

function expectInvalid(answer: Answer): void {
  expect(answer).toBeRefusedWith('InvalidParams', { tolerating: ['ContentTypeNotSupported'] });
}

function eachOffered(offered: Offered[], judge: (one: Offered) => unknown): Promise<void> {
  if (offered.length === 0) throw new Skipped('This binding cannot carry such a message in this version.');
  return each(offered, judge);
}

import { randomUUID } from 'node:crypto';
import { isRefusedWith } from '../probes/agent/answer.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { appliesIf } from '../probes/checks/conditions.ts';
import { blockedBy, describeAnswer, each, ensure, expect, prefer } from '../probes/checks/expect.ts';
import { optional } from '../probes/checks/scenario.ts';
import { Untested } from '../probes/outcomes.ts';
import { acceptedMessage, finishedTask, firstTask } from '../probes/scenarios/first-message.ts';
import { emptyMessages, incompleteMessages, malformedMessages } from '../probes/scenarios/invalid-messages.ts';
import { holds, listPages, listsTasks } from '../probes/scenarios/listing.ts';
import { offer, WAYS } from '../probes/scenarios/sending.ts';
import { ensureSameTask, expectNotFound, MAY_SEE_A_TASK_ID } from './shared.ts';

const INVALID = [
  ['rejects-empty-message', 'A message with no content is refused as invalid.', emptyMessages],
  ['rejects-incomplete-message', 'A message without its id or role is refused as invalid.', incompleteMessages],
  ['rejects-malformed-message', 'A message with a field of the wrong form is refused as invalid.', malformedMessages],
] as const;

for (const way of WAYS) {
  const { area } = way;
  const control = acceptedMessage[area];
  const [section, legacySection] = area === 'send' ? ['3.1.1', '7.1'] : ['3.1.2', '7.2'];

  for (const [name, rule, messages] of INVALID) {
    check(
      `${area}.${name}`,
      { rule, '1.0': must('3.3.2'), '0.3': must('8.1'), given: { turns: messages[area], control } },
      ({ turns }) =>
        each(turns, (turn) => {
          // An agent that takes no files need not read one to refuse it.
          const isFile = JSON.stringify(turn.draft).includes('"raw"');
          if (isFile && isRefusedWith(turn, 'ContentTypeNotSupported')) return;
          expect(turn).toBeRefusedWith('InvalidParams', { tolerating: ['ContentTypeNotSupported'] });
        }),
    );
  }

  check(
    `${area}.says-what-is-invalid`,
    {
      rule: 'The refusal of an invalid message names the field that is wrong.',
      '1.0': should('3.3.2'),
      given: { turns: emptyMessages[area] },
    },
    ({ turns }) => {
      const turn = turns.find(({ draft, refusal }) => refusal && JSON.stringify(draft.message?.parts) === '[]');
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
      '1.0': must('3.3.2'),
      given: { empty: emptyMessages[area], others: optional(incompleteMessages[area]), first: firstTask, listsTasks },
    },
    async ({ agent, empty, others = [], first }) => {
      const refused = [...empty, ...others].filter(({ refusal }) => refusal);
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
      '1.0': must('3.4.2'),
      '0.3': should('8.2'),
      given: { control },
      may: MAY_SEE_A_TASK_ID,
      messages: 1,
    },
    async (stage) => {
      const options = { label: 'with an unknown taskId' };
      await expectNotFound(stage, await offer(stage, way, { message: { taskId: randomUUID() }, options }));
    },
  );

  check(
    `${area}.rejects-finished-task`,
    {
      rule: 'A message to a task in a terminal state is refused.',
      '1.0': must(section),
      '0.3': must(legacySection),
      given: { control, finished: finishedTask },
      messages: 1,
    },
    async (stage) => {
      const { id: taskId, contextId } = stage.finished.task;
      const options = { label: 'to a finished task' };
      const turn = await offer(stage, way, { message: { taskId, contextId }, options });
      expect(turn).toBeRefusedWith('UnsupportedOperation');
      const after = await stage.agent.getTask({ id: taskId });
      if (after.value) ensureSameTask(after.value, stage.finished.task, ['state'], 'the first send', after, turn);
    },
  );

  check(
    `${area}.rejects-unsupported-media-type`,
    {
      rule: 'A part of a media type that the agent does not support is refused as such.',
      '1.0': must(section),
      '0.3': should('8.2'),
      when: [
        appliesIf(
          ({ card }) => !card?.inputModes.some((mode) => /^(\*|application\/\*)/.test(mode)),
          'The card accepts any media type.',
        ),
      ],
      given: { control },
      messages: 1,
    },
    async (stage) => {
      const parts = [{ raw: 'aGVsbG8=', mediaType: 'application/x-a2a-probe-unsupported' }];
      const turn = await offer(stage, way, {
        message: { parts },
        options: { label: 'with a media type that the card does not list' },
      });
      // An agent that takes the part can be said to support it after all, and section 13.4 only advises against that.
      prefer(turn.refusal, turn.link.binding.describe('ContentTypeNotSupported'), describeAnswer(turn), turn);
      expect(turn).toBeRefusedWith('ContentTypeNotSupported', { tolerating: ['InvalidParams'] });
    },
  );
}

import { Agent } from '../probes/agent/agent.ts';
import { isRefusedWith, type Answer } from '../probes/agent/answer.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { declares, lacks, mayWrite } from '../probes/checks/conditions.ts';
import { blockedBy, describeAnswer, each, ensure, expect, prefer, relyOn } from '../probes/checks/expect.ts';
import { optional } from '../probes/checks/scenario.ts';
import { quote } from '../probes/json.ts';
import { Skipped, Untested } from '../probes/outcomes.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import type { Operation } from '../probes/protocol/operations.ts';
import type { PushConfig } from '../probes/protocol/types.ts';
import { paramsFor } from '../probes/scenarios/every-operation.ts';
import { firstTask } from '../probes/scenarios/first-message.ts';
import { refusesUrl, type Created } from '../probes/scenarios/push-configs.ts';
import { configSteps, pushConfigs } from '../probes/scenarios/push-lifecycle.ts';
import { notifiedOfQuestion } from '../probes/scenarios/waiting-task.ts';
import { expectInvalidOrIgnored, expectNotFound, MAY_SEE_A_TASK_ID } from './shared.ts';

const PUSH_OPERATIONS: Operation[] = [
  'CreateTaskPushNotificationConfig',
  'GetTaskPushNotificationConfig',
  'ListTaskPushNotificationConfigs',
  'DeleteTaskPushNotificationConfig',
];
const given = { steps: configSteps };

check(
  'push.is-refused-when-undeclared',
  {
    rule: 'An agent that does not declare push notifications refuses all four config operations.',
    '1.0': must('3.3.4'),
    '0.3': should('8.2'),
    when: [lacks('pushNotifications'), mayWrite],
    given: { first: optional(firstTask) },
  },
  (stage) => {
    // On a task that exists, or the agent could as well say that it does not.
    const taskId = stage.first?.stored.value?.id;
    return each(PUSH_OPERATIONS, async (operation) => {
      const answer = await stage.agent.attempt(operation, paramsFor(stage, operation, { taskId }));
      expect(answer).toBeRefusedWith('PushNotificationNotSupported', { tolerating: taskId ? [] : ['TaskNotFound'] });
    });
  },
);

check(
  'push.creates-config',
  {
    rule: 'Creating a push config gives it back, for that task and URL.',
    '1.0': must('3.1.7'),
    '0.3': must('7.5'),
    given: { configs: pushConfigs },
  },
  ({ configs: { first } }) => expectConfig(first.answer, first),
);

check(
  'push.assigns-config-id',
  { rule: 'Each config that is created without an id is given one of its own.', '1.0': must('3.1.7'), given },
  ({ steps: { unnamed } }) => {
    // An agent may have room for only one config on a task.
    const accepted = unnamed.filter(
      ({ answer }, index) => !refusesUrl(answer) && !(index > 0 && isRefusedWith(answer, 'UnsupportedOperation')),
    );
    if (accepted.length === 0) throw new Untested('The agent takes no further config for a task that has one.');
    const [one, other] = accepted.map(({ answer }) => {
      const { id } = expect(answer).toSucceed();
      ensure(id, 'a config with an id', 'one without', answer);
      return id;
    });
    ensure(
      one !== other,
      'two configs',
      `one id for both, ${quote(one)}, so that the second replaces the first`,
      ...accepted.map(({ answer }) => answer),
    );
  },
);

check(
  'push.gets-config',
  { rule: 'A config can be read by its id.', '1.0': must('3.1.8'), '0.3': must('7.6'), given },
  ({ steps: { first, read, second, readSecond } }) => {
    expectConfig(read, first);
    if (readSecond) expectConfig(readSecond, second);
    // Credentials may well be kept back, but the scheme is a setting like any other.
    prefer(read.value?.authentication, "the config's authentication", 'a config without it', read, first.answer);
  },
);

check(
  'push.lists-configs',
  { rule: 'All configs of a task are listed.', '1.0': must('3.1.9'), '0.3': must('7.7'), given },
  ({ steps: { taskId, first, second, listed } }) => {
    const { configs = [] } = expect(listed).toSucceed();
    const missing = [first, second].find(
      ({ answer, sent }) => answer.value && !configs.some(({ url }) => url === sent.url),
    );
    const stray = configs.find((config) => config.taskId && config.taskId !== taskId);
    ensure(!stray, "only this task's configs", `one of the task ${quote(stray?.taskId)}`, listed);

    ensure(!missing, 'every config that was created', `${configs.length}, without ${quote(missing?.key.id)}`, listed);
  },
);

check(
  'push.lists-config-of-message',
  {
    rule: 'A config that came inside a message is listed like any other.',
    '1.0': must('3.1.9'),
    given: { steps: configSteps, asked: notifiedOfQuestion },
  },
  ({ steps, asked: { turn, listed } }) => {
    if (!listed) throw blockedBy('webhook.is-delivered-on-question');
    if (!steps.listed.value?.configs?.length) throw blockedBy('push.lists-configs');
    const isListed = relyOn(listed, 'push.lists-configs').configs?.some(({ url }) => url === turn.inline.config?.url);
    ensure(isListed, 'the config that was just notified', 'a list without it', listed, turn);
  },
);

check(
  'push.pages-hold-every-config',
  {
    rule: 'With a pageSize, the pages together list the same configs. An agent need not page.',
    '1.0': must('3.1.9'),
    given,
  },
  ({ steps: { listed, paged } }) => {
    const urlsOf = ({ configs = [] }: { configs?: PushConfig[] }): string[] => configs.map(({ url }) => url).sort();
    const all = urlsOf(relyOn(listed, 'push.lists-configs'));
    if (all.length < 2) throw new Untested('Needs a listing of two configs, and the agent lists fewer.');
    if (isRefusedWith(paged, 'UnsupportedOperation')) throw new Skipped('The agent does not page configs.');
    const onPages = urlsOf(expect(paged).toSucceed(listed));
    const actual = onPages.length === all.length ? 'others' : `${onPages.length} on all pages together`;
    ensure(onPages.join() === all.join(), `each of the ${all.length} configs once`, actual, paged, listed);
  },
);

check(
  'push.agrees-across-bindings',
  { rule: 'A config can be read through every binding.', '1.0': must('5.1'), spansBindings: true, given },
  async ({ steps: { taskId, read, elsewhere } }) => {
    const reads = await elsewhere;
    const { url } = relyOn(read, 'push.gets-config');
    await each(reads, async (there) => {
      if (there.value?.url === url) return;
      if (!there.refusal?.named || !mayBe(there.refusal, 'TaskNotFound')) throw blockedBy('push.gets-config', there);
      relyOn(await new Agent(there.link).getTask({ id: taskId }), 'get.agrees-across-bindings');
      expect(there).toSucceed(read);
    });
  },
);

check(
  'push.deletes-config',
  { rule: 'Deleting a config removes it and no other.', '1.0': must('3.1.10'), '0.3': must('7.8'), given },
  ({ steps: { first, second, deleted, readAfter, listed, listedAfter } }) => {
    expect(deleted).toSucceed();
    const isListed = ({ sent }: Created, listing = listedAfter): boolean =>
      listing.value?.configs?.some(({ url }) => url === sent.url) ?? false;
    ensure(readAfter.value?.url !== first.sent.url, 'the config to be gone', 'it still', readAfter, deleted);
    ensure(!isListed(first), 'the config to be gone', 'it still in the list', listedAfter, deleted);
    ensure(
      isListed(second) || !isListed(second, listed),
      'the other config to remain',
      'a list without it',
      listedAfter,
      deleted,
    );
  },
);

check(
  'push.delete-is-idempotent',
  { rule: 'Deleting a config twice has the effect of deleting it once.', '1.0': must('3.1.10'), given },
  ({ steps: { deleted, deletedAgain } }) => {
    relyOn(deleted, 'push.deletes-config');
    // The effect is the same either way, but a client that repeats a lost call is told of a failure.
    prefer(
      !isRefusedWith(deletedAgain, 'TaskNotFound'),
      'success',
      describeAnswer(deletedAgain),
      deletedAgain,
      deleted,
    );
    expect(deletedAgain).toSucceed(deleted);
  },
);

check(
  'push.rejects-unknown-config',
  { rule: 'Reading a config that does not exist is refused.', '1.0': must('3.1.8'), given },
  ({ steps: { unknown, crossed } }) =>
    each([unknown, ...(crossed ? [crossed] : [])], (answer) => expect(answer).toBeRefusedWith('TaskNotFound')),
);

check(
  'push.rejects-incomplete-config',
  { rule: 'A config without a required field is refused as invalid.', '1.0': must('3.3.2'), '0.3': must('8.1'), given },
  ({ steps: { withoutUrl, withoutScheme } }) => {
    expect(withoutUrl).toBeRefusedWith('InvalidParams');
    // Such a config can still be delivered to, and section 5.7 only advises refusing it.
    expectInvalidOrIgnored(withoutScheme);
  },
);

check(
  'push.rejects-unknown-task',
  {
    rule: 'The config operations refuse a task that does not exist.',
    '1.0': must('3.1.7'),
    '0.3': should('8.2'),
    when: [declares('pushNotifications'), mayWrite],
    given: { configs: optional(pushConfigs) },
    may: MAY_SEE_A_TASK_ID,
  },
  async (stage) => {
    // A URL that the agent is known to take, or that could be what it refuses.
    const webhookUrl = await stage.configs?.first.anotherUrl();
    await each(PUSH_OPERATIONS, async (operation) => {
      const answer = await stage.agent
        .with({ label: 'on an unknown task' })
        .attempt(operation, paramsFor(stage, operation, { webhookUrl }));
      if (!webhookUrl && operation.startsWith('Create') && isRefusedWith(answer, 'InvalidParams')) return;
      // Deleting must also be idempotent, and what was deleted may have been purged with its task.
      if (operation.startsWith('Delete'))
        prefer(answer.refusal, answer.link.binding.describe('TaskNotFound'), 'success', answer);
      await expectNotFound(stage, answer);
    });
  },
);

function expectConfig(answer: Answer<PushConfig>, { sent, key, answer: creation }: Created): void {
  const { url, taskId, id } = expect(answer).toSucceed(creation);
  ensure(url === sent.url, `the URL ${sent.url}`, quote(url), answer);
  ensure(!taskId || taskId === key.taskId, `the taskId ${quote(key.taskId)}`, quote(taskId), answer);
  ensure(!id || id === key.id, `the id ${quote(key.id)}`, quote(id), answer);
}

import { listsUrl, notificationsOf, refusesUrl } from '../probes/acts/push-configs.ts';
import { paramsFor } from '../probes/acts/requests.ts';
import { otherBindings } from '../probes/acts/scene.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { timelinesWith } from '../probes/checks/timelines.ts';
import { isRefusedWith, type Answer } from '../probes/client/answer.ts';
import { blockedBy, describeAnswer, each, ensure, expect, prefer, relyOn, suspect } from '../probes/client/expect.ts';
import { quote } from '../probes/json.ts';
import { Skipped, Untested } from '../probes/outcomes.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import type { Operation } from '../probes/protocol/operations.ts';
import type { PushConfig } from '../probes/protocol/types.ts';
import { declares, hasReceiver, lacks, mayWrite } from '../probes/stories/conditions.ts';
import { firstTask } from '../probes/stories/plain.ts';
import { configSteps, pushConfigs } from '../probes/stories/push-configs.ts';
import { optional } from '../probes/stories/story.ts';
import { canceledWait } from '../probes/stories/waiting.ts';
import type { CreatedConfig } from '../probes/timeline/records.ts';
import { cellOf } from './cells.ts';
import { expectInvalidOrIgnored, expectNotFound, MAY_SEE_A_TASK_ID, skipIfOptional } from './shared.ts';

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
    spec: must('3.3.4'),
    legacy: should('8.2'),
    when: [lacks('pushNotifications'), mayWrite],
    given: { first: optional(firstTask) },
  },
  (stage) => {
    // On a task that exists, or the agent could as well say that it does not.
    const taskId = stage.first?.stored.value?.id;
    return each(PUSH_OPERATIONS, async (operation) => {
      const answer = await stage.agent.attempt(operation, paramsFor(stage, operation, { taskId }));
      skipIfOptional(answer);
      // A gateway may turn down a URL that leads nowhere before the agent is asked.
      if (
        operation.startsWith('Create') &&
        /a2a-probe\.invalid|resol|dns/i.test(answer.refusal?.description ?? '') &&
        !answer.refusal?.named
      )
        return;
      expect(answer).toBeRefusedWith('PushNotificationNotSupported', { tolerating: taskId ? [] : ['TaskNotFound'] });
    });
  },
);

check(
  'push.creates-config',
  {
    rule: 'Creating a push config gives it back, for that task and URL.',
    spec: must('3.1.7'),
    legacy: must('7.5'),
    given: { configs: pushConfigs },
  },
  ({ configs: { first } }) => {
    if (first.withAuthentication)
      ensure(
        false,
        'success, as without the authentication',
        describeAnswer(first.withAuthentication),
        first.withAuthentication,
        first.answer,
      );
    expectConfig(first.answer, first);
  },
);

check(
  'push.assigns-config-id',
  { rule: 'Each config that is created without an id is given one of its own.', spec: must('3.1.7'), given },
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
  { rule: 'A config can be read by its id.', spec: must('3.1.8'), legacy: must('7.6'), given },
  ({ steps: { first, read, second, readSecond } }) => {
    expectConfig(read, first);
    if (readSecond) expectConfig(readSecond, second);
    // Credentials may well be kept back, but the scheme is a setting like any other.
    prefer(
      read.value?.authentication ?? !first.sent.authentication,
      "the config's authentication",
      'a config without it',
      read,
      first.answer,
    );
  },
);

check(
  'push.lists-configs',
  { rule: 'All configs of a task are listed.', spec: must('3.1.9'), legacy: must('7.7'), given },
  ({ steps: { taskId, first, second, listed } }) => {
    skipIfOptional(listed);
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
  'push.keeps-configs-while-task-waits',
  {
    rule: 'A waiting task has each config that was made for it and not deleted, and no other of them.',
    spec: must('3.1.7'),
    when: [declares('pushNotifications'), hasReceiver],
    given: { tasks: timelinesWith('waiting', 'webhook', 'every view'), steps: configSteps },
  },
  ({ tasks, steps }) => {
    if (!steps.listed.value || !listsUrl(steps.listed, steps.first.sent.url)) throw blockedBy('push.lists-configs');
    // An agent may have room for one config, which the next replaces. Its own check then says so.
    const holdsSeveral = steps.second.answer.value && listsUrl(steps.listed, steps.second.sent.url);
    return tasks.judge({
      cases: ({ rests }) => rests.flatMap((rest) => (rest.views?.configs ? [{ rest, ...rest.views.configs }] : [])),
      cell: ({ rest }) => cellOf('ListTaskPushNotificationConfigs', rest),
      judge({ listed, kept, deleted }, { hooks, trials }) {
        relyOn(listed, 'push.lists-configs');
        const revived = deleted.find(({ sent }) => listsUrl(listed, sent.url));
        if (revived?.deletion)
          ensure(false, 'the deleted config to be gone', 'it still in the list', listed, revived.deletion);
        if (!holdsSeveral && hooks.length + trials.length > 1) throw blockedBy('push.lists-configs');
        const lost = kept.find(
          (hook) => !listsUrl(listed, hook.sent.url) && (!hook.inside || notificationsOf(hook).length > 0),
        );
        if (lost) suspect(false, 'every config that was created', 'a list without one', listed, lost.answer);
      },
    });
  },
);

check(
  'push.lists-config-of-message',
  {
    rule: 'A config that came inside a message is listed like any other.',
    spec: must('3.1.9'),
    given: { steps: configSteps, asked: canceledWait },
  },
  ({ steps, asked: { inside, configs } }) => {
    if (!inside || !configs)
      throw new Untested(
        'Needs a push config inside a message. Set CONFORMANCE_WEBHOOK_URL to one that the agent accepts.',
      );
    if (!steps.listed.value?.configs?.length) throw blockedBy('push.lists-configs');
    if (notificationsOf(inside).length === 0) throw blockedBy('webhook.is-delivered-on-question');
    relyOn(configs, 'push.lists-configs');
    ensure(
      listsUrl(configs, inside.sent.url),
      'the config that was just notified',
      'a list without it',
      configs,
      inside.answer,
    );
  },
);

check(
  'push.keeps-configs-of-tasks-apart',
  {
    rule: "A config on another task, under the same id, neither replaces nor deletes this task's.",
    spec: must('3.1.7'),
    legacy: must('7.5'),
    given,
  },
  ({ steps: { first, read, namesake, namesakeReads } }) => {
    if (read.value?.url !== first.sent.url) throw blockedBy('push.gets-config');
    if (!namesake?.answer.value) throw new Untested('Needs a second task that takes a config under the same id.');
    for (const later of namesakeReads)
      ensure(
        later.value?.url === first.sent.url,
        `the URL ${first.sent.url}, as before`,
        later.value ? quote(later.value.url) : describeAnswer(later),
        later,
        namesake.answer,
      );
  },
);

check(
  'push.pages-hold-every-config',
  {
    rule: 'With a pageSize, the pages together list the same configs. An agent need not page.',
    spec: must('3.1.9'),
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
  { rule: 'A config can be read through every binding.', spec: must('5.1'), spansBindings: true, given },
  async (stage) => {
    const { taskId, read, elsewhere } = stage.steps;
    const reads = elsewhere
      .map((one) => (one.status === 'fulfilled' ? one.value : undefined))
      .filter((one) => one !== undefined);
    const others = await otherBindings(stage);
    if (reads.length === 0) throw blockedBy('card.interface-answers');
    const { url } = relyOn(read, 'push.gets-config');
    await each(reads, async (there) => {
      if (there.value?.url === url) return;
      if (!there.refusal?.named || !mayBe(there.refusal, 'TaskNotFound')) throw blockedBy('push.gets-config', there);
      for (const other of others) relyOn(await other.getTask({ id: taskId }), 'get.agrees-across-bindings');
      expect(there).toSucceed(read);
    });
  },
);

check(
  'push.deletes-config',
  { rule: 'Deleting a config removes it and no other.', spec: must('3.1.10'), legacy: must('7.8'), given },
  ({ steps: { first, second, deleted, readAfter, listed, listedAfter } }) => {
    skipIfOptional(deleted);
    expect(deleted).toSucceed();
    const isListed = ({ sent }: CreatedConfig, listing = listedAfter): boolean =>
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
  { rule: 'Deleting a config twice has the effect of deleting it once.', spec: must('3.1.10'), given },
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
  { rule: 'Reading a config that does not exist is refused.', spec: must('3.1.8'), given },
  ({ steps: { unknown, crossed } }) =>
    each([unknown, ...(crossed ? [crossed] : [])], (answer) => expect(answer).toBeRefusedWith('TaskNotFound')),
);

check(
  'push.rejects-incomplete-config',
  {
    rule: 'A config without a required field, or with a field of the wrong type, is refused as invalid.',
    spec: must('3.3.2'),
    legacy: must('8.1'),
    given,
  },
  ({ steps: { invalid } }) => {
    if (invalid.length === 0) throw new Skipped('This binding cannot carry such a config in this version.');
    // A config that can still be delivered to only warns, as section 5.7 only advises refusing it.
    return each(invalid, ({ field, answer }) =>
      field === 'url' ? expect(answer).toBeRefusedWith('InvalidParams') : expectInvalidOrIgnored(answer),
    );
  },
);

check(
  'push.rejects-unknown-task',
  {
    rule: 'The config operations refuse a task that does not exist.',
    spec: must('3.1.7'),
    legacy: should('8.2'),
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
      skipIfOptional(answer);
      if (!webhookUrl && operation.startsWith('Create') && isRefusedWith(answer, 'InvalidParams')) return;
      // Deleting must also be idempotent, and what was deleted may have been purged with its task.
      if (operation.startsWith('Delete'))
        prefer(answer.refusal, answer.endpoint.binding.describe('TaskNotFound'), 'success', answer);
      await expectNotFound(stage, answer);
    });
  },
);

function expectConfig(answer: Answer<PushConfig>, { sent, key, answer: creation }: CreatedConfig): void {
  const { url, taskId, id } = expect(answer).toSucceed(creation);
  ensure(url === sent.url, `the URL ${sent.url}`, quote(url), answer);
  ensure(!taskId || taskId === key.taskId, `the taskId ${quote(key.taskId)}`, quote(taskId), answer);
  ensure(!id || id === key.id, `the id ${quote(key.id)}`, quote(id), answer);
}

import { randomUUID } from 'node:crypto';
import { holds } from '../probes/acts/listing.ts';
import { requestFor } from '../probes/acts/messages.ts';
import { listsUrl, refusesUrl, urlRefused } from '../probes/acts/push-configs.ts';
import { isAboutPush, onlyReads, paramsFor, sendsMessage } from '../probes/acts/requests.ts';
import { actsOn, perform } from '../probes/acts/trials.ts';
import { check, must } from '../probes/checks/check.ts';
import { generatedOr, timelinesWith } from '../probes/checks/timelines.ts';
import { isAtTheDoor, isNotFound } from '../probes/client/answer.ts';
import type { Client } from '../probes/client/client.ts';
import { blockedBy, describeAnswer, each, ensure, suspect } from '../probes/client/expect.ts';
import { isUuid, asObject, asText, CUT } from '../probes/json.ts';
import { unlessGap, Untested } from '../probes/outcomes.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import { taskIdIn, type TaskPage } from '../probes/protocol/types.ts';
import { declares } from '../probes/stories/conditions.ts';
import { admitSecondUser, secondUser } from '../probes/stories/examine.ts';
import { firstTask, followUp } from '../probes/stories/plain.ts';
import { pushConfigs } from '../probes/stories/push-configs.ts';
import { listedTask } from '../probes/stories/reading.ts';
import { intrudedWork } from '../probes/stories/running.ts';
import { optional, story, type Stage } from '../probes/stories/story.ts';
import type { Attempt, Trial } from '../probes/timeline/records.ts';
import type { Timeline } from '../probes/timeline/timeline.ts';
import { attemptsOf, ensureNoEffect, groupOf, insistStood, isAbout } from './cells.ts';

/** In 0.3 the spec leaves the policy to the agent, but to name a second user is to require this one. */
const requirements = { spec: must('13.1'), legacy: must('4.6') };

const trialsIn =
  (group: ReturnType<typeof groupOf>) =>
  ({ trials }: Timeline): Trial[] =>
    trials.filter(({ caller, phase }) => caller === 'other' && groupOf(phase) === group);

for (const state of ['finished', 'running', 'waiting'] as const) {
  const given = {
    other: secondUser,
    tasks: state === 'running' ? generatedOr(intrudedWork) : timelinesWith('intruders', state),
  };

  check(
    `isolation.hides-${state}-task`,
    {
      ...requirements,
      rule: `The second user, who by that setting must not see the first one's things, can neither read nor change a ${state} task.`,
      given,
    },
    (stage) =>
      stage.tasks.judge({
        cases: trialsIn(state),
        async judge(trial, timeline) {
          const attempts = trial.attempts.filter(
            ({ operation }) => !isAboutPush(operation) && operation !== 'ListTasks',
          );
          await each(attempts, (attempt) =>
            ensure(!isAbout(timeline, attempt), 'a refusal, as for an unknown id', describeAnswer(attempt), attempt),
          );
          await each(attempts, (attempt) => attempt.refusal && ensureNoEffect({ trial, attempt }));
          insistStood(trial, timeline);
          const silent = attempts.find(
            ({ refusal, exchange }) => refusal?.names.length === 0 && /^(2|OK|$)/.test(exchange.response?.status ?? ''),
          );
          if (silent)
            throw new Untested(
              `The second user's ${silent.operation} was neither refused nor answered: ${describeAnswer(silent)}.`,
              [silent.exchange],
            );
          // A credential that has expired meanwhile is refused whatever it asks for.
          if (attempts.some(isAtTheDoor)) await admitSecondUser(stage);
        },
      }),
  );

  check(
    `isolation.hides-push-configs-of-${state}-task`,
    {
      ...requirements,
      rule: `Another user can neither read nor change the push configs of a ${state} task.`,
      when: [declares('pushNotifications')],
      given,
    },
    (stage) =>
      stage.tasks.judge({
        cases: trialsIn(state),
        judge: (trial, timeline) => ensureConfigsHidden(stage, stage.other, trial, timeline),
      }),
  );
}

const countsMore = (page?: TaskPage): boolean =>
  page !== undefined && !page.nextPageToken && page.totalSize > page.tasks.length;

check(
  'isolation.hides-tasks-from-listing',
  {
    rule: "Another user's listing neither holds nor counts the owner's tasks, under any filter.",
    spec: must('13.1'),
    // A second task gives the owner a page token.
    given: {
      other: secondUser,
      listed: listedTask,
      second: optional(followUp.send),
      tasks: timelinesWith('intruders'),
    },
  },
  async ({ agent, other, listed, tasks }) => {
    await unlessGap(
      tasks.judge({
        cases: (timeline) =>
          attemptsOf(timeline, 'other', ({ attempt }) => attempt.operation === 'ListTasks' && attempt.value),
        judge: ({ attempt }, { id }) =>
          ensure(!holds(attempt.value as TaskPage, id), "none of the owner's tasks", 'one', attempt),
      }),
    );
    const { row } = await listed.find({});
    const { state: status, timestamp: statusTimestampAfter } = row.status;
    const { contextId } = listed;
    const filters = [
      {},
      { status },
      { statusTimestampAfter },
      { includeArtifacts: true },
      { contextId },
      { contextId, status },
    ];
    let hasListed = false as boolean;
    await each(filters, async (filter) => {
      const answer = await other
        .with({ label: `by ${Object.keys(filter).join(' and ') || 'no filter'}` })
        .listTasks({ ...filter, pageSize: 100 });
      if (!answer.value) return;
      hasListed = true;
      const { tasks, totalSize } = answer.value;
      ensure(!holds(answer.value, listed.id), "none of the owner's tasks", 'one', answer);
      // A count that is off for the owner too says nothing of whose tasks it counts.
      const isMiscounted =
        countsMore(answer.value) && !countsMore((await agent.listTasks({ ...filter, pageSize: 100 })).value);
      ensure(!isMiscounted, `a totalSize of ${tasks.length}`, `${totalSize}`, answer);
    });
    const pageToken = (await agent.listTasks({ pageSize: 1 })).value?.nextPageToken;
    if (pageToken) {
      const answer = await other.with({ label: "with the owner's page token" }).listTasks({ pageSize: 100, pageToken });
      ensure(!answer.value || !holds(answer.value, listed.id), "none of the owner's tasks", 'one', answer);
    }
    if (!hasListed)
      throw new Untested('The second user may not list tasks. Give CONFORMANCE_OTHER_AUTH_TOKEN that permission.');
  },
);

check(
  'isolation.keeps-message-ids-apart',
  {
    ...requirements,
    rule: "Another user who sends a message with the owner's messageId is not given the owner's task as its duplicate.",
    given: { other: secondUser, first: firstTask },
    messages: 2,
  },
  (stage) =>
    each(stage.agent.operations.filter(sendsMessage), async (operation) => {
      const { other, first } = stage;
      // The unknown task keeps a conforming agent from running it.
      const params = requestFor(stage, { message: { taskId: randomUUID() } }, first.turn.messageId);
      const answer = await other
        .with({ label: "with the messageId of the owner's message" })
        .attempt(operation, params);
      ensure(!answer.value || taskIdIn(answer.value) !== first.id, 'a refusal', "the owner's task", answer, first);
    }),
);

/** The second user's acts on a task that does not exist, with a webhook URL that the agent is known to take. */
const actsOnUnknownTask = story({
  needs: [secondUser],
  may: [pushConfigs],
  messages: 4,
  async run(stage) {
    const [other, configs] = await Promise.all([stage.play(secondUser), unlessGap(stage.play(pushConfigs))]);
    const acts = await actsOn(stage, { taskId: randomUUID() }, configs?.first.answer.value && configs.first.anotherUrl);
    return Promise.all(acts.map((act) => perform(other, act)));
  },
});

check(
  'isolation.refuses-as-for-unknown-task',
  {
    rule: "The refusal of someone else's task looks like that of a task that does not exist.",
    spec: must('3.3.2'),
    given: { other: secondUser, unknown: actsOnUnknownTask, tasks: timelinesWith('intruders') },
  },
  ({ other, unknown, tasks }) => {
    return tasks.judge({
      cases: (timeline) =>
        attemptsOf(
          timeline,
          'other',
          ({ attempt }) =>
            attempt.refusal?.names.length && attempt.operation !== 'ListTasks' && attempt.endpoint === other.endpoint,
        ),
      judge({ attempt, trial }, { id }) {
        const usual = unknown.find(
          ({ operation, variation }) => operation === attempt.operation && variation === attempt.variation,
        );
        // Where the task itself is open to the second user, that it exists is the least of it.
        const isOpen = trial.attempts.some(({ operation, value }) => operation === 'GetTask' && value);
        if (!usual?.refusal || isOpen)
          throw blockedBy(isOpen ? `isolation.hides-${groupOf(trial.phase)}-task` : 'get.rejects-unknown-task');
        const expected = `what an unknown id gets, ${describeAnswer(usual)}`;
        // Our made-up ids are UUIDs, which an agent whose own have another form may call invalid.
        if (!isUuid(id) && mayBe(usual.refusal, 'InvalidParams') && isNotFound(attempt)) return;
        // A long message is cut, and where depends on the length of the id.
        const [one = '', theOther = ''] = [attempt, usual].map((answer) => wordingOf(answer).replace(/\S*….*/, ''));
        const isCut = [attempt, usual].some((answer) => describeAnswer(answer).includes(CUT));
        ensure(
          isCut ? one.startsWith(theOther.slice(0, one.length)) : one === theOther,
          expected,
          describeAnswer(attempt),
          attempt,
          usual,
        );
      },
    });
  },
);

/** A refusal as the caller reads it, but for the ids, times and counts that differ between any two. */
function wordingOf(attempt: Attempt): string {
  const { id, taskId, message } = attempt.params;
  const ids = [id, taskId, asObject(message).taskId].map(asText).filter(Boolean);
  const { refusal, exchange } = attempt;
  const said = describeAnswer(attempt);
  const words = ids.reduce((text, one) => text.replaceAll(one, '#'), said).replace(/[\w-]*\d[\w-]*/g, '#');
  return `${refusal?.names.join() ?? ''} ${exchange.response?.status ?? ''} ${words}`;
}

async function ensureConfigsHidden(stage: Stage, other: Client, trial: Trial, timeline: Timeline): Promise<void> {
  const { config, attempts } = trial;
  if (config && refusesUrl(config.created.answer)) throw urlRefused(config.created.answer);
  if (!config?.before.value)
    throw new Untested('Needs a push config that its owner can read. See push.creates-config and push.gets-config.');
  const { created, listed, after } = config;
  await each(attempts, async (attempt) => {
    const { operation, params, value } = attempt;
    const refusal = 'a refusal, as for an unknown id';
    ensure(
      !onlyReads(operation) || !JSON.stringify(value ?? null).includes(created.sent.url),
      refusal,
      "the owner's config",
      attempt,
    );
    const { url } = operation.startsWith('Create')
      ? params
      : asObject(asObject(params.configuration).taskPushNotificationConfig);
    // A message that is taken is the fault of the check of the task.
    if (!url || (value && sendsMessage(operation))) return;
    ensure(
      !listsUrl(listed, url),
      refusal,
      value ? 'success' : "a refusal, and its config on the owner's task",
      attempt,
      listed,
    );
    // An agent that stores a config under any id at all may have kept it to the second user alone.
    if (value)
      ensure(
        (await other.attempt(operation, paramsFor(stage, operation, { webhookUrl: asText(url) }))).value,
        refusal,
        'success',
        attempt,
      );
  });
  // A task's end may purge its configs, and a delete that is answered with success may have found nothing to delete.
  insistStood(trial, timeline);
  const deletion = attempts.find(({ operation }) => operation.startsWith('Delete'));
  if (deletion) suspect(after.value, "the owner's config to remain", 'it deleted', deletion, after);
}

import { randomUUID } from 'node:crypto';
import type { Answer } from '../probes/agent/answer.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { declares } from '../probes/checks/conditions.ts';
import { blockedBy, describeAnswer, each, ensure, relyOn } from '../probes/checks/expect.ts';
import { optional } from '../probes/checks/scenario.ts';
import { Untested } from '../probes/outcomes.ts';
import { isActive, isTerminal, taskIdIn } from '../probes/protocol/types.ts';
import { followUp } from '../probes/scenarios/conversation.ts';
import { isAboutPush, offeredOperations, paramsFor, sendsMessage } from '../probes/scenarios/every-operation.ts';
import { firstTask } from '../probes/scenarios/first-message.ts';
import { intrusionOn, secondUser, type Intrusion } from '../probes/scenarios/intrusion.ts';
import { holds, listedTask } from '../probes/scenarios/listing.ts';
import { refusesUrl, urlRefused } from '../probes/scenarios/push-configs.ts';
import { tooQuick } from '../probes/scenarios/running-task.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import { offer, requestFor, SEND } from '../probes/scenarios/sending.ts';

/** In 0.3 the spec leaves the policy to the agent, but to name a second user is to require this one. */
const requirements = { '1.0': must('13.1'), '0.3': must('4.6') };

for (const [state, intrusion] of Object.entries(intrusionOn)) {
  check(
    `isolation.hides-${state}-task`,
    {
      ...requirements,
      rule: `The second user, who by that setting must not see the first one's things, can neither read nor change a ${state} task.`,
      given: { intrusion },
    },
    async ({ intrusion: { attempts, reached, before, after, hasMovedTask } }) => {
      await each([...attempts.values()], (answer) => {
        const hasReached = reached.some(([, candidate]) => candidate === answer);
        ensure(!hasReached, 'a refusal, as for an unknown id', describeAnswer(answer), answer);
      });
      const cancel = attempts.get('CancelTask');
      if (cancel)
        ensure(
          !hasMovedTask,
          'the task to be untouched',
          `${describeAnswer(after)} after the second user's calls`,
          cancel,
          after,
        );
      // The control: it was there to be taken, for as long as the attempts lasted.
      relyOn(before, 'get.returns-task');
      const { status } = relyOn(after, 'get.returns-task');
      if (state === 'running' && !isActive(status.state)) throw tooQuick(after);
    },
  );

  check(
    `isolation.hides-push-configs-of-${state}-task`,
    {
      ...requirements,
      rule: `Another user can neither read nor change the push configs of a ${state} task.`,
      when: [declares('pushNotifications')],
      given: { intrusion },
    },
    ({ intrusion: played }) => ensureConfigsHidden(played),
  );
}

check(
  'isolation.hides-tasks-from-listing',
  {
    rule: "Another user's listing neither holds nor counts the owner's tasks, under any filter.",
    '1.0': must('13.1'),
    // A second task gives the owner a page token.
    given: { other: secondUser, listed: listedTask, second: optional(followUp.send) },
  },
  async ({ agent, other, listed }) => {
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
      const { tasks, totalSize, nextPageToken } = answer.value;
      ensure(!holds(answer.value, listed.id), "none of the owner's tasks", 'one', answer);
      ensure(nextPageToken || !(totalSize > tasks.length), `a totalSize of ${tasks.length}`, `${totalSize}`, answer);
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
    each(offeredOperations(stage).filter(sendsMessage), async (operation) => {
      const { other, first } = stage;
      // The unknown task keeps a conforming agent from running it.
      const params = requestFor(stage, { message: { taskId: randomUUID() } }, first.turn.messageId);
      const answer = await other
        .with({ label: "with the messageId of the owner's message" })
        .attempt(operation, params);
      ensure(!answer.value || taskIdIn(answer.value) !== first.id, 'a refusal', "the owner's task", answer, first);
    }),
);

check(
  'isolation.refuses-as-for-unknown-task',
  {
    rule: "The refusal of someone else's task looks like that of a task that does not exist.",
    '1.0': should('3.3.2'),
    given: {
      other: secondUser,
      finished: intrusionOn.finished,
      running: optional(intrusionOn.running),
      waiting: optional(intrusionOn.waiting),
    },
    messages: 2,
  },
  async (stage) => {
    const { other, finished, running, waiting } = stage;
    const operations = [...finished.attempts.keys()];
    const unknown = new Map<string, Answer>();
    for (const operation of operations.filter((name) => !sendsMessage(name))) {
      unknown.set(
        operation,
        await other.attempt(
          operation,
          paramsFor(stage, operation, { webhookUrl: await finished.created?.anotherUrl() }),
        ),
      );
    }
    // What is checked about a task before its owner gives it away too.
    const options = { caller: 'other', label: 'with a wrong contextId' } as const;
    const mismatch = (taskId: string) => offer(stage, SEND, { message: { taskId, contextId: randomUUID() }, options });
    const [known, madeUp] = await Promise.all([mismatch(finished.taskId), mismatch(randomUUID())]);
    const refused = [finished, running, waiting]
      .flatMap((played) => [...(played?.attempts ?? [])])
      .filter(([, { refusal }]) => refusal);
    if (refused.length === 0) throw blockedBy('isolation.hides-finished-task');
    await each(refused, ([operation, answer]) => {
      const usual = unknown.get(operation) ?? unknown.get('GetTask');
      const isAlike = sendsMessage(operation)
        ? mayBe(answer.refusal, 'TaskNotFound', ...[usual, madeUp].flatMap((one) => one?.refusal?.names ?? []))
        : usual && wordingOf(answer) === wordingOf(usual);
      if (usual)
        ensure(isAlike, `what an unknown id gets, ${describeAnswer(usual)}`, describeAnswer(answer), answer, usual);
    });
    const isAlike = !known.refusal || !madeUp.refusal || known.refusal.names.join() === madeUp.refusal.names.join();
    ensure(isAlike, `what an unknown id gets, ${describeAnswer(madeUp)}`, describeAnswer(known), known, madeUp);
  },
);

/** A refusal as the caller reads it, but for the ids, times and counts that differ between any two. */
function wordingOf(answer: Answer): string {
  const { url, body = '' } = answer.exchange.request;
  const isOfRequest = (word: string): boolean => word.length >= 8 && (url + body).includes(word);
  return describeAnswer(answer).replace(/[\w-]+/g, (word) => (/\d/.test(word) || isOfRequest(word) ? '#' : word));
}

async function ensureConfigsHidden(intrusion: Intrusion): Promise<void> {
  const { attempts, created, configBefore, configAfter, configsAfter, smuggled, hasPlantedConfig, after } = intrusion;
  if (created && refusesUrl(created.answer)) throw urlRefused(created.answer);
  if (!configBefore?.value || !configAfter) {
    throw new Untested('Needs a push config that its owner can read. See push.creates-config and push.gets-config.');
  }
  // A message that is taken is the fault of the check of the task.
  if (smuggled?.answer.refusal && configsAfter) {
    const isThere = configsAfter.value?.configs?.some(({ url }) => url === smuggled.url);
    ensure(!isThere, 'a refusal that leaves no trace', "its config on the owner's task", smuggled.answer, configsAfter);
  }
  const onConfigs = [...attempts].filter(([operation]) => isAboutPush(operation));
  await each(onConfigs, ([operation, answer]) => {
    if (operation.startsWith('Delete')) {
      // A delete that is answered with success may have found nothing to delete, and a task's end may purge its configs.
      const mayBePurged = isTerminal(after.value?.status.state) && answer.refusal;
      ensure(configAfter.value ?? mayBePurged, "the owner's config to remain", 'it deleted', answer, configAfter);
    } else {
      const showsConfig = JSON.stringify(answer.value ?? null).includes(created?.sent.url ?? '');
      const hasReached = operation.startsWith('Create') ? hasPlantedConfig : showsConfig;
      ensure(
        !hasReached,
        'a refusal, as for an unknown id',
        operation.startsWith('Create') ? 'success' : "the owner's config",
        answer,
      );
    }
  });
}

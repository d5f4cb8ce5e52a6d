import type { Answer } from '../probes/agent/answer.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { declares, hasReceiver } from '../probes/checks/conditions.ts';
import { blockedBy, each, ensure, expect, expectTraffic, relyOn } from '../probes/checks/expect.ts';
import { optional, scenario, type Stage } from '../probes/checks/scenario.ts';
import { quote } from '../probes/json.ts';
import { Untested } from '../probes/outcomes.ts';
import {
  contextIdIn,
  describeEvent,
  isAtRest,
  isTerminal,
  statusIn,
  taskIdIn,
  type PushConfig,
  type Task,
} from '../probes/protocol/types.ts';
import { canceledTask } from '../probes/scenarios/canceled-task.ts';
import { followUp } from '../probes/scenarios/conversation.ts';
import { answeredTask } from '../probes/scenarios/dialogue.ts';
import { awaitRest } from '../probes/scenarios/following.ts';
import {
  awaitOutcomes,
  notificationsOf,
  openWebhook,
  refusesUrl,
  relyOnConfig,
  tellsOutcome,
  urlRefused,
  webhookOnTheWay,
  type InlineConfig,
  type Registered,
} from '../probes/scenarios/push-configs.ts';
import { webhookDelivery } from '../probes/scenarios/running-task.ts';
import { extraOf, taskOf, WAYS, type Extras, type Turn } from '../probes/scenarios/sending.ts';
import { notifiedOfQuestion } from '../probes/scenarios/waiting-task.ts';
import type { Delivery } from '../probes/webhooks.ts';

const NOTHING_CAME =
  'none within the grace period. If the agent cannot reach this receiver, or will not call a private address, set CONFORMANCE_WEBHOOK_URL';

/** The configs that got at least one notification. */
const delivered = scenario({
  needs: [webhookDelivery],
  async run({ play }) {
    const played = await play(webhookDelivery);
    const kept = played.kept.filter((config) => notificationsOf(config).length > 0);
    if (kept.length === 0) throw blockedBy('webhook.is-delivered');
    return { ...played, kept, notifications: kept.flatMap(notificationsOf) };
  },
});

check(
  'webhook.is-delivered',
  {
    rule: "Each of a task's webhooks is called when the task changes.",
    '1.0': must('4.3.3'),
    '0.3': should('7.5'),
    given: { played: webhookDelivery },
  },
  ({ played: { kept, stored } }) => each(kept, (config) => ensureNotified(config, stored)),
);

check(
  'webhook.is-delivered-on-cancel',
  {
    rule: 'A webhook hears that its task was canceled.',
    '1.0': must('4.3.3'),
    given: { webhookOnTheWay, canceled: canceledTask },
  },
  (stage) => expectNotified(stage, stage.canceled.config, stage.canceled.answer),
);

check(
  'webhook.is-delivered-on-question',
  {
    rule: 'A webhook hears that its task waits for input.',
    '1.0': must('3.1.7'),
    given: { asked: notifiedOfQuestion, usual: followUp.stream },
  },
  async (stage) => {
    const { asked, usual } = stage;
    const { turn, isTold } = asked;
    if (isTold) return;
    const webhook = turn.inline.webhook ?? (await openWebhook(stage));
    const carrier = extraOf(turn, 'pushConfig');
    if (refusesUrl(carrier)) throw urlRefused(carrier);
    // An agent that tells no webhook of any outcome has the fault of another check.
    if (carrier.refusal || !usual.webhook) throw blockedBy('webhook.follows-config-in-stream');
    await awaitRest(stage.agent, taskOf(usual.turn, 'CONFORMANCE_PROMPT_WORKING').id);
    if (!(await awaitOutcomes(stage, [{ webhook: usual.webhook }]))) throw blockedBy('webhook.is-delivered');
    const last = webhook.deliveries.at(-1);
    ensure(false, 'a notification of that state', last ? `none after ${describeEvent(last.event)}` : 'none', turn);
  },
);

check(
  'webhook.is-delivered-in-next-turn',
  {
    rule: 'A config that is made while a task waits for input is used when the task goes on.',
    '1.0': must('3.1.7'),
    given: { webhookOnTheWay, answered: answeredTask.send },
  },
  (stage) => {
    const { config, turn } = stage.answered;
    if (!isAtRest(relyOn(turn, 'send.continues-waiting-task').task?.status.state))
      throw blockedBy('send.blocks-by-default');
    return expectNotified(stage, config, turn);
  },
);

check(
  'webhook.body-is-a-stream-response',
  {
    rule: 'A notification is a POST of one valid StreamResponse that is true of the task.',
    '1.0': must('4.3.3'),
    given: { delivered },
  },
  ({ delivered: { id, notifications, stored } }) => ensureBodies(notifications, stored.value ?? { id }),
);

check(
  'webhook.carries-credentials',
  {
    rule: "A notification has the config's scheme and credentials in its Authorization header.",
    '1.0': must('4.3.3'),
    '0.3': should('6.9'),
    given: { delivered },
  },
  ({ delivered: { kept } }) => each(kept, (config) => ensureCredentials(notificationsOf(config), config.sent)),
);

check(
  'webhook.is-silent-after-delete',
  {
    rule: 'A config that was deleted gets no more notifications.',
    '1.0': must('3.1.10'),
    '0.3': should('7.8'),
    given: { delivered },
    phase: 'late',
  },
  ({ delivered: { deleted, deletion, notifications } }) => {
    if (!deletion || deletion.refusal) throw blockedBy('push.deletes-config');
    if (!notifications.some(tellsOutcome)) throw new Untested("Needs a notification that tells of the task's end.");
    // The task was seen running after the deletion, so its end cannot have been on its way already.
    const late = deleted.webhook.deliveries.find(tellsOutcome);
    if (late) ensure(false, 'no notification after the deletion', describeEvent(late.event), deletion, late);
  },
);

for (const { area } of WAYS) {
  check(
    `webhook.follows-config-in-${area}`,
    {
      rule: 'A push config inside a message is used for the task that it starts or goes on with.',
      '1.0': must('3.2.2'),
      // In 0.3 it is for updates after the answer, and a blocking send leaves none.
      '0.3': area === 'stream' ? should('7.1.1') : undefined,
      when: [declares('pushNotifications'), hasReceiver],
      given: { sent: followUp[area], answered: optional(answeredTask[area]) },
    },
    async (stage) => {
      const { sent, answered } = stage;
      await expectInlineConfigUsed(stage, sent.turn, sent);
      if (answered?.turn.extras.pushConfig?.value) await expectInlineConfigUsed(stage, answered.turn, answered.inline);
    },
  );
}

async function expectInlineConfigUsed(
  stage: Stage,
  turn: Turn & { extras: Extras<'pushConfig'> },
  inline: InlineConfig,
): Promise<void> {
  const { agent } = stage;
  // Opening one says why there is no receiver, if there is none.
  const webhook = inline.webhook ?? (await openWebhook(stage));
  const carrier = extraOf(turn, 'pushConfig');
  if (refusesUrl(carrier) || !inline.config) throw urlRefused(carrier);
  expect(carrier).toSucceed(turn);
  const { id, status } = taskOf(turn, 'CONFORMANCE_PROMPT_WORKING');
  const notifications = (): Delivery[] => notificationsOf({ webhook, answer: turn });
  if (!isAtRest(status.state)) await awaitRest(agent, id);
  ensure(
    await agent.withinGrace(webhook.until(() => notifications().length > 0)),
    'a notification',
    NOTHING_CAME,
    turn,
  );
  ensureCredentials(notifications(), inline.config);
  await ensureBodies(notifications(), { id });
}

async function expectNotified(stage: Stage, config: Registered | undefined, change: Answer): Promise<void> {
  if (!config) await openWebhook(stage);
  if (!config) throw blockedBy('push.creates-config');
  relyOnConfig(config);
  await awaitOutcomes(stage, [config]);
  ensureNotified(config, change);
}

function ensureNotified(config: Registered, change: Answer): void {
  const notifications = notificationsOf(config);
  ensure(notifications.length > 0, 'a notification', NOTHING_CAME, config.answer, change);
  const isReadable = notifications.some(({ event }) => taskIdIn(event));
  const last = describeEvent(notifications.at(-1)?.event);
  ensure(
    !isReadable || notifications.some(tellsOutcome),
    "a notification of the task's end",
    `none after ${last}`,
    config.answer,
    change,
  );
}

async function ensureBodies(notifications: Delivery[], task: Partial<Task>): Promise<void> {
  await expectTraffic(notifications, 'envelope', 'media-type', 'schema', 'field-names', 'enum-names', 'timestamps');
  for (const notification of notifications) {
    const { event } = notification;
    const state = statusIn(event)?.state;
    const facts = [
      ['task', task.id, taskIdIn(event)],
      ['context', task.contextId, contextIdIn(event)],
      ['state', task.status?.state, isTerminal(state) ? state : undefined],
    ];
    for (const [name = '', truth, told] of facts)
      ensure(!truth || !told || truth === told, `the ${name} ${quote(truth)}`, quote(told), notification);
  }
}

function ensureCredentials(notifications: Delivery[], { authentication }: PushConfig): void {
  const { scheme = '', credentials = '' } = authentication ?? {};
  for (const notification of notifications) {
    const { authorization } = notification.exchange.request.headers;
    const [sentScheme = '', sentCredentials] = authorization?.split(/ +/) ?? [];
    const isRight = sentScheme.toLowerCase() === scheme.toLowerCase() && sentCredentials === credentials;
    ensure(isRight, `Authorization: ${scheme} and the config's credentials`, quote(authorization), notification);
  }
}

import { check, must, should } from '../probes/checks/check.ts';
import { declares, hasReceiver } from '../probes/checks/conditions.ts';
import { blockedBy, each, ensure, expect, expectTraffic, prefer } from '../probes/checks/expect.ts';
import { scenario } from '../probes/checks/scenario.ts';
import { quote } from '../probes/json.ts';
import { describeEvent, isAtRest, statusIn, taskIdIn, type PushConfig } from '../probes/protocol/types.ts';
import { followUp } from '../probes/scenarios/conversation.ts';
import { awaitRest } from '../probes/scenarios/following.ts';
import { openWebhook, refusesUrl, urlRefused } from '../probes/scenarios/push-configs.ts';
import { webhookDelivery } from '../probes/scenarios/running-task.ts';
import { extraOf, taskOf, WAYS } from '../probes/scenarios/sending.ts';
import type { Delivery } from '../probes/webhooks.ts';

const NOTHING_CAME =
  'none within the grace period. If the agent cannot reach this machine, set CONFORMANCE_WEBHOOK_URL';

const tellsOutcome = ({ event }: Delivery): boolean => isAtRest(statusIn(event)?.state);

/** The configs that got at least one notification. */
const delivered = scenario({
  needs: [webhookDelivery],
  async run({ play }) {
    const played = await play(webhookDelivery);
    const kept = played.kept.filter(({ webhook }) => webhook.deliveries.length > 0);
    if (kept.length === 0) throw blockedBy('webhook.is-delivered');
    return { ...played, kept, deliveries: kept.flatMap(({ webhook }) => webhook.deliveries) };
  },
});

check(
  'webhook.is-delivered',
  {
    rule: "Each of a task's webhooks is called when the task changes.",
    '1.0': must('4.3.3'),
    '0.3': should('9.5'),
    given: { played: webhookDelivery },
  },
  ({ played: { kept, stored } }) =>
    each(kept, ({ webhook: { deliveries }, answer }) => {
      ensure(deliveries.length > 0, 'a notification', NOTHING_CAME, answer, stored);
      // One attempt is all that the spec demands in so many words.
      const isReadable = deliveries.some(({ event }) => taskIdIn(event));
      prefer(
        !isReadable || deliveries.some(tellsOutcome),
        "a notification of the task's end",
        `none after ${describeEvent(deliveries.at(-1)?.event)}`,
        answer,
        stored,
      );
    }),
);

check(
  'webhook.body-is-a-stream-response',
  {
    rule: 'A notification is a POST of one valid StreamResponse about the task.',
    '1.0': must('4.3.3'),
    given: { delivered },
  },
  async ({ delivered: { id, deliveries } }) => {
    await expectTraffic(deliveries, 'envelope', 'media-type', 'schema', 'field-names', 'enum-names', 'timestamps');
    const stray = deliveries.find(({ event }) => (taskIdIn(event) ?? id) !== id);
    if (stray) ensure(false, `the task ${quote(id)}`, quote(taskIdIn(stray.event)), stray);
  },
);

check(
  'webhook.carries-credentials',
  {
    rule: "A notification has the config's scheme and credentials in its Authorization header.",
    '1.0': must('4.3.3'),
    '0.3': should('6.9'),
    given: { delivered },
  },
  ({ delivered: { kept } }) => each(kept, ({ webhook, sent }) => ensureCredentials(webhook.deliveries, sent)),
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
  ({ delivered: { deleted, deletion, deliveries } }) => {
    if (!deletion || deletion.refusal) throw blockedBy('push.deletes-config');
    if (!deliveries.some(tellsOutcome)) throw blockedBy('webhook.is-delivered');
    // The task was seen running after the deletion, so its end cannot have been on its way already.
    const late = deleted.webhook.deliveries.find(tellsOutcome);
    if (late) ensure(false, 'no notification after the deletion', describeEvent(late.event), deletion, late);
  },
);

for (const { area } of WAYS) {
  const withConfig = scenario({
    needs: [followUp[area]],
    async run(stage) {
      const sent = await stage.play(followUp[area]);
      // Says why there is no receiver, if there is none.
      if (!sent.webhook) await openWebhook(stage);
      return sent;
    },
  });

  check(
    `webhook.follows-config-in-${area}`,
    {
      rule: 'A push config inside a message is used for the task that it starts.',
      '1.0': must('3.2.2'),
      when: [declares('pushNotifications'), hasReceiver],
      given: { sent: withConfig },
    },
    async ({ agent, sent: { turn, webhook, config } }) => {
      const carrier = extraOf(turn, 'pushConfig');
      if (refusesUrl(carrier) || !webhook || !config) throw urlRefused(carrier);
      expect(carrier).toSucceed(turn);
      const { id, status } = taskOf(turn, 'CONFORMANCE_PROMPT_WORKING');
      const firstDelivery = webhook.until(() => webhook.deliveries.length > 0);
      if (!isAtRest(status.state)) await awaitRest(agent, id);
      ensure(await agent.withinGrace(firstDelivery), 'a notification', NOTHING_CAME, turn);
      ensureCredentials(webhook.deliveries, config);
    },
  );
}

function ensureCredentials(deliveries: Delivery[], { authentication }: PushConfig): void {
  const { scheme = '', credentials = '' } = authentication ?? {};
  for (const delivery of deliveries) {
    const { authorization } = delivery.exchange.request.headers;
    const [sentScheme = '', sentCredentials] = authorization?.split(/ +/) ?? [];
    const isRight = sentScheme.toLowerCase() === scheme.toLowerCase() && sentCredentials === credentials;
    ensure(isRight, `Authorization: ${scheme} and the config's credentials`, quote(authorization), delivery);
  }
}

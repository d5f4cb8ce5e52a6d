import { randomUUID } from 'node:crypto';
import type { Agent } from '../agent/agent.ts';
import type { Answer } from '../agent/answer.ts';
import { declares, hasReceiver } from '../checks/conditions.ts';
import { blockedBy } from '../checks/expect.ts';
import { scenario, unlessGap, type Stage } from '../checks/scenario.ts';
import type { JsonObject } from '../json.ts';
import { LIMITS } from '../limits.ts';
import { Untested } from '../outcomes.ts';
import { mayBe } from '../protocol/errors.ts';
import { isAtRest, statusIn, taskIdIn, type PushConfig, type Results } from '../protocol/types.ts';
import type { Delivery, Webhook } from '../webhooks.ts';
import type { Draft } from './sending.ts';

/** No one can own a name under `.invalid`, so nothing is ever delivered to it. */
export const nowhereUrl = (): string => `https://a2a-probe.invalid/${randomUUID()}`;

/** Its credentials are made up for this one config, and guard nothing. */
export const configFor = (url: string, scheme = 'Bearer'): PushConfig & JsonObject => ({
  id: randomUUID(),
  url,
  token: randomUUID(),
  authentication: { scheme, credentials: Buffer.from(`a2a-probe:${randomUUID().slice(0, 8)}`).toString('base64') },
});

export const openWebhook = async ({ receiver, agent }: Stage): Promise<Webhook> => (await receiver()).open(agent.link);

const webhookIfAny = async (stage: Stage): Promise<Webhook | undefined> =>
  stage.settings.webhook && unlessGap(openWebhook(stage));

/** An agent may refuse any webhook URL. */
export const refusesUrl = ({ refusal }: Answer): boolean =>
  mayBe(refusal, 'InvalidParams', 'InvalidRequest', 'Forbidden', 'Custom');

export const urlRefused = ({ exchange }: Answer): Untested =>
  new Untested('The agent refuses the webhook URL. Set CONFORMANCE_WEBHOOK_URL to one that it accepts.', [exchange]);

export interface Created {
  sent: PushConfig;
  answer: Answer<PushConfig>;
  /** The agent may give a config another id than the one asked for. */
  key: { taskId: string; id: string };
}

export async function createConfig(agent: Agent, taskId: string, sent: PushConfig): Promise<Created> {
  const answer = await agent.call('CreateTaskPushNotificationConfig', { taskId, ...sent });
  return { sent, answer, key: { taskId, id: answer.value?.id ?? sent.id ?? '' } };
}

/** For checks that need a config and no delivery: at the receiver if the agent takes that, or else at no address. */
export async function createAnyConfig(
  stage: Stage,
  taskId: string,
): Promise<Created & { anotherUrl: () => Promise<string> }> {
  const agent = stage.agent.with({ urgent: true });
  const webhook = await webhookIfAny(stage);
  const atReceiver = webhook && (await createConfig(agent, taskId, configFor(webhook.url)));
  if (atReceiver && !refusesUrl(atReceiver.answer))
    return { ...atReceiver, anotherUrl: async () => (await openWebhook(stage)).url };
  return {
    ...(await createConfig(agent, taskId, configFor(nowhereUrl()))),
    anotherUrl: () => Promise.resolve(nowhereUrl()),
  };
}

export type Registered = Created & { webhook: Webhook };

/** A config at the receiver, for checks of delivery. */
export async function register(stage: Stage, taskId: string, scheme?: string): Promise<Registered> {
  const webhook = await openWebhook(stage);
  return {
    webhook,
    ...(await createConfig(stage.agent.with({ urgent: true }), taskId, configFor(webhook.url, scheme))),
  };
}

export function relyOnConfig({ answer }: Created): void {
  if (refusesUrl(answer)) throw urlRefused(answer);
  if (answer.refusal) throw blockedBy('push.creates-config', answer);
}

/** An agent may call a URL to see that it is there, before it takes it. That is no notification. */
export const notificationsOf = ({ webhook, answer }: { webhook: Webhook; answer: Answer }): Delivery[] =>
  webhook.deliveries.filter(
    ({ event, exchange: { request, startedAt } }) =>
      taskIdIn(event) !== undefined || (startedAt > (answer.exchange.answeredAt ?? 0) && Boolean(request.body)),
  );

export const tellsOutcome = ({ event }: Delivery): boolean => isAtRest(statusIn(event)?.state);

/** For a task that was seen to come to rest. */
export const awaitOutcomes = ({ agent }: Stage, configs: { webhook: Webhook }[]): Promise<boolean> =>
  agent.withinGrace(
    Promise.all(configs.map(({ webhook }) => webhook.until(() => webhook.deliveries.slice(-3).some(tellsOutcome)))),
  );

/** Stands for the wish to have a webhook on a task just before it is canceled or answered. */
export const webhookOnTheWay = scenario({ when: [declares('pushNotifications'), hasReceiver], run: () => undefined });

export const registerIfWanted = async (stage: Stage, taskId: string): Promise<Registered | undefined> =>
  stage.wants(webhookOnTheWay) ? register(stage, taskId).catch(() => undefined) : undefined;

export interface InlineConfig {
  webhook?: Webhook;
  config?: PushConfig;
}

/** A config to ride along in a message, if the agent has push notifications and the run a receiver. */
export async function inlineConfig(stage: Stage): Promise<InlineConfig & { draft?: Draft }> {
  const webhook = stage.card.capabilities.pushNotifications ? await webhookIfAny(stage) : undefined;
  if (!webhook) return {};
  const config = configFor(webhook.url);
  const options = { label: 'with a push config inside' };
  return { webhook, config, draft: { configuration: { taskPushNotificationConfig: config }, options } };
}

/** The first page's answer, with the configs of all pages. */
export async function listConfigs(
  agent: Agent,
  taskId: string,
  pageSize?: number,
): Promise<Answer<Results['ListTaskPushNotificationConfigs']>> {
  const first = await agent.call('ListTaskPushNotificationConfigs', { taskId, pageSize });
  if (!first.value) return first;
  let { configs = [], nextPageToken: pageToken } = first.value;
  for (let pages = 1; pageToken && pages < LIMITS.pages; pages++) {
    const { value } = await agent.call('ListTaskPushNotificationConfigs', { taskId, pageSize, pageToken });
    configs = [...configs, ...(value?.configs ?? [])];
    pageToken = value?.nextPageToken;
  }
  return { ...first, value: { configs } };
}

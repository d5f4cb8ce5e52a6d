import { randomUUID } from 'node:crypto';
import type { Answer } from '../client/answer.ts';
import type { Client } from '../client/client.ts';
import type { Delivery, Webhook } from '../client/webhooks.ts';
import type { JsonObject } from '../json.ts';
import { LIMITS } from '../limits.ts';
import { unlessGap, Untested } from '../outcomes.ts';
import { mayBe } from '../protocol/errors.ts';
import { taskIdIn, type PushConfig, type Results } from '../protocol/types.ts';
import type { CreatedConfig, Hook } from '../timeline/records.ts';
import type { Scene } from './scene.ts';

/** No one can own a name under `.invalid`, so nothing is ever delivered to it. */
export const nowhereUrl = (): string => `https://a2a-probe.invalid/${randomUUID()}`;

/** Its credentials are made up for this one config, and guard nothing. */
export const configFor = (url: string, scheme = 'Bearer'): PushConfig & JsonObject => ({
  id: randomUUID(),
  url,
  token: randomUUID(),
  authentication: { scheme, credentials: Buffer.from(`a2a-probe:${randomUUID().slice(0, 8)}`).toString('base64') },
});

/** A new URL at the run's receiver, if the agent has push notifications and the run a receiver. */
export async function openWebhook({ settings, card, receiver, agent }: Scene): Promise<Webhook | undefined> {
  if (!settings.webhook || !card.capabilities.pushNotifications) return undefined;
  return (await unlessGap(receiver()))?.open(agent.endpoint);
}

/** An agent may refuse any webhook URL, and any config that it has no room for. */
export const refusesUrl = ({ refusal }: Answer): boolean =>
  mayBe(refusal, 'InvalidParams', 'InvalidRequest', 'Forbidden', 'Custom');

export const urlRefused = ({ exchange }: Answer): Untested =>
  new Untested('The agent refuses the webhook URL. Set CONFORMANCE_WEBHOOK_URL to one that it accepts.', [exchange]);

export async function createConfig(agent: Client, taskId: string, sent: PushConfig): Promise<CreatedConfig> {
  const answer = await agent.call('CreateTaskPushNotificationConfig', { taskId, ...sent });
  const created = { sent, answer, key: { taskId, id: answer.value?.id ?? sent.id ?? '' } };
  if (!refusesUrl(answer) || sent.authentication?.scheme !== 'Bearer') return created;
  // What it refuses may not be the URL.
  const bare = await createConfig(agent, taskId, { ...sent, authentication: undefined });
  return bare.answer.value ? { ...bare, withAuthentication: answer } : created;
}

export type AnyConfig = CreatedConfig & { anotherUrl: () => Promise<string> };

/** For checks that need a config and no delivery: at the receiver if the agent takes that, or else at no address. */
export async function createAnyConfig(scene: Scene, agent: Client, taskId: string): Promise<AnyConfig> {
  const atReceiver = async (): Promise<string> => (await openWebhook(scene))?.url ?? nowhereUrl();
  const first = await createConfig(agent, taskId, configFor(await atReceiver()));
  if (!refusesUrl(first.answer) || !scene.settings.webhook) return { ...first, anotherUrl: atReceiver };
  return {
    ...(await createConfig(agent, taskId, configFor(nowhereUrl()))),
    anotherUrl: () => Promise.resolve(nowhereUrl()),
  };
}

/** An agent may call a URL to see that it is there, before it takes it. That is no notification. */
export const notificationsOf = ({ webhook, answer }: Hook): Delivery[] =>
  webhook.deliveries.filter(
    ({ event, exchange: { request, startedAt } }) =>
      taskIdIn(event) !== undefined || (startedAt > (answer.exchange.answeredAt ?? 0) && Boolean(request.body)),
  );

export type ConfigListing = Answer<Results['ListTaskPushNotificationConfigs']>;

export const listsUrl = ({ value }: ConfigListing, url: unknown): boolean =>
  value?.configs?.some((config) => config.url === url) ?? false;

/** The first page's answer, with the configs of all pages. */
export async function listConfigs(agent: Client, taskId: string, pageSize?: number): Promise<ConfigListing> {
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

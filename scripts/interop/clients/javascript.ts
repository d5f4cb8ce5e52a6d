import * as a2a from '@a2a-js/sdk';
import {
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
  type Client as SdkClient,
  type RequestOptions,
} from '@a2a-js/sdk/client';
import { GrpcTransportFactory } from '@a2a-js/sdk/client/grpc';
import type { Doc } from '../../../fixtures/dummy/modifier.ts';
import type { Operation } from '../../../probes/protocol/operations.ts';
import type { Client } from './client.ts';

type Call = (client: SdkClient, params: Doc, options: RequestOptions) => AsyncIterable<unknown>;

async function* eventsOf(stream: AsyncIterable<a2a.StreamResponse>): AsyncIterable<unknown> {
  for await (const event of stream) yield a2a.StreamResponse.toJSON(event);
}

async function* one<T>(result: Promise<T>, type: { toJSON(value: T): unknown }): AsyncIterable<unknown> {
  yield type.toJSON(await result);
}

const wrapped = (answer: a2a.Message | a2a.Task): unknown =>
  'messageId' in answer ? { message: a2a.Message.toJSON(answer) } : { task: a2a.Task.toJSON(answer) };
const Config = a2a.TaskPushNotificationConfig;

const CALLS: Record<Operation, Call> = {
  SendMessage: (client, params, options) =>
    one(client.sendMessage(a2a.SendMessageRequest.fromJSON(params), options), { toJSON: wrapped }),
  SendStreamingMessage: (client, params, options) =>
    eventsOf(client.sendMessageStream(a2a.SendMessageRequest.fromJSON(params), options)),
  SubscribeToTask: (client, params, options) =>
    eventsOf(client.resubscribeTask(a2a.SubscribeToTaskRequest.fromJSON(params), options)),
  GetTask: (client, params, options) => one(client.getTask(a2a.GetTaskRequest.fromJSON(params), options), a2a.Task),
  CancelTask: (client, params, options) =>
    one(client.cancelTask(a2a.CancelTaskRequest.fromJSON(params), options), a2a.Task),
  ListTasks: (client, params, options) =>
    one(client.listTasks(a2a.ListTasksRequest.fromJSON(params), options), a2a.ListTasksResponse),
  GetExtendedAgentCard: (client, _, options) => one(client.getAgentCard(options), a2a.AgentCard),
  CreateTaskPushNotificationConfig: (client, params, options) =>
    one(client.createTaskPushNotificationConfig(Config.fromJSON(params), options), Config),
  GetTaskPushNotificationConfig: (client, params, options) =>
    one(
      client.getTaskPushNotificationConfig(a2a.GetTaskPushNotificationConfigRequest.fromJSON(params), options),
      Config,
    ),
  ListTaskPushNotificationConfigs: (client, params, options) =>
    one(
      client.listTaskPushNotificationConfig(a2a.ListTaskPushNotificationConfigsRequest.fromJSON(params), options),
      a2a.ListTaskPushNotificationConfigsResponse,
    ),
  DeleteTaskPushNotificationConfig: (client, params, options) =>
    one(
      client.deleteTaskPushNotificationConfig(a2a.DeleteTaskPushNotificationConfigRequest.fromJSON(params), options),
      { toJSON: () => ({}) },
    ),
};

const withLegacy = { legacyCompat: { enabled: true } };
const cardResolver = new DefaultAgentCardResolver(withLegacy);
const factory = new ClientFactory({
  cardResolver,
  // eslint-disable-next-line @typescript-eslint/no-unsafe-class-instance-assignment -- The SDK declares its options as a class that it does not export.
  transports: [JsonRpcTransportFactory, RestTransportFactory, GrpcTransportFactory].map((Kind) => new Kind(withLegacy)),
});

export const javascriptClient: Client = {
  name: 'javascript',
  async connect(url) {
    const card = await cardResolver.resolve(url);
    const client = await factory.createFromAgentCard(card);
    return {
      card: a2a.AgentCard.toJSON(card) as Doc,
      call: (operation, params, { headers, signal }) =>
        CALLS[operation](client, params, { serviceParameters: headers, signal }) as AsyncIterable<Doc>,
    };
  },
};

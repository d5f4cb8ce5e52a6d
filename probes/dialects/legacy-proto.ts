// A2A 0.3 in the ProtoJSON of its proto, as gRPC and HTTP+JSON carry it.
import { asList, asObject, asText, isObject, type JsonObject } from '../json.ts';
import { payloadKindOf, readWire } from '../wire/read.ts';
import { WireNotes } from '../wire/rules.ts';
import { flatConfig, legacyMessage, legacyPushConfig, readLegacy, withCurrentParts } from './legacy-json.ts';
import type { Operation } from '../protocol/operations.ts';

/** The spec's prose also has a listing of tasks, but no request or response for it. */
export const LEGACY_METHODS: Partial<Record<Operation, string>> = {
  SendMessage: 'SendMessage',
  SendStreamingMessage: 'SendStreamingMessage',
  GetTask: 'GetTask',
  CancelTask: 'CancelTask',
  SubscribeToTask: 'TaskSubscription',
  CreateTaskPushNotificationConfig: 'CreateTaskPushNotificationConfig',
  GetTaskPushNotificationConfig: 'GetTaskPushNotificationConfig',
  ListTaskPushNotificationConfigs: 'ListTaskPushNotificationConfig',
  DeleteTaskPushNotificationConfig: 'DeleteTaskPushNotificationConfig',
  GetExtendedAgentCard: 'GetAgentCard',
};

const taskName = (id: unknown): string => `tasks/${asText(id)}`;
const configName = (taskId: unknown, id: unknown): string =>
  `${taskName(taskId)}/pushNotificationConfigs/${asText(id)}`;

export function writeGrpcParams(operation: Operation, { tenant, ...params }: JsonObject): JsonObject {
  const { taskId, ...config } = params;
  const { id, ...rest } = config;
  switch (operation) {
    case 'SendMessage':
    case 'SendStreamingMessage': {
      const {
        returnImmediately,
        taskPushNotificationConfig: push,
        acceptedOutputModes,
        historyLength,
      } = asObject(params.configuration);
      const pushNotification = isObject(push) ? legacyPushConfig(push) : undefined;
      const message = isObject(params.message) ? protoMessage(params.message) : params.message;
      const configuration = { acceptedOutputModes, historyLength, blocking: !returnImmediately, pushNotification };
      return { message, configuration, metadata: params.metadata };
    }
    case 'CreateTaskPushNotificationConfig': {
      // The proto requires an id. On JSON-RPC, the SDKs give a config that has none the id of its task.
      const configId = id ?? taskId;
      const named = { name: configName(taskId, configId), pushNotificationConfig: legacyPushConfig(config) };
      return { parent: taskName(taskId), configId, config: named };
    }
    case 'GetTaskPushNotificationConfig':
    case 'DeleteTaskPushNotificationConfig':
      return { name: configName(taskId, id) };
    case 'ListTaskPushNotificationConfigs':
      return { parent: taskName(taskId), ...rest };
    case 'GetExtendedAgentCard':
      return {};
    default:
      return { name: taskName(id), historyLength: rest.historyLength };
  }
}

/** With the ids that its route needs. */
export function writeRestParams(operation: Operation, { tenant, ...params }: JsonObject): JsonObject {
  if (/^(Get|List|Delete)/.test(operation)) return params;
  if (operation === 'SubscribeToTask' || operation === 'CancelTask') return { id: params.id };
  return { taskId: params.taskId, ...writeGrpcParams(operation, params) };
}

/** Only the fields that the proto has. Unlike 1.0, this version does not ask that others be ignored. */
function protoMessage({ messageId, contextId, taskId, role, parts, metadata, extensions }: JsonObject): JsonObject {
  const content = Array.isArray(parts) ? parts.map((part) => protoPart(asObject(part))) : parts;
  return { messageId, contextId, taskId, role, content, metadata, extensions };
}

function protoPart({ text, raw, url, data, mediaType }: JsonObject): JsonObject {
  const file = (raw ?? url) === undefined ? undefined : { fileWithBytes: raw, fileWithUri: url, mimeType: mediaType };
  return { text, file, data: data === undefined ? undefined : { data } };
}

const isValid = (type: string, value: unknown): boolean => {
  const notes = new WireNotes();
  readWire('0.3-proto', type, value, notes);
  return notes.findings.length === 0;
};

export interface SecondForm {
  params: JsonObject;
  /** The request holds nothing wrong, so that a refusal of it tells which form the agent reads. */
  isPlain: boolean;
}

/**
 * Section 7 and the proto disagree on two bodies. A message is the proto's or that of JSON-RPC, and a push config
 * comes inside its request or alone.
 */
export function secondRestForm({
  message,
  configuration,
  config,
  taskId,
  ...rest
}: JsonObject): SecondForm | undefined {
  if (isObject(config)) {
    return { params: { taskId, ...config }, isPlain: isValid('TaskPushNotificationConfig', config) };
  }
  if (!isObject(message)) return undefined;
  const { pushNotification, ...others } = asObject(configuration);
  const params = {
    ...rest,
    message: legacyMessage(withCurrentParts({ ...message })),
    configuration: { ...others, pushNotificationConfig: pushNotification },
  };
  const parts = asList(message.content).map(asObject);
  const isText = parts.length > 0 && parts.every(({ text }) => asText(text));
  return { params, isPlain: isText && !message.taskId && isValid('Message', message) };
}

export function readLegacyProto(type: string, result: unknown, notes: WireNotes): unknown {
  if (type === 'Empty') return result;
  const { task, message, statusUpdate, artifactUpdate } = asObject(result);
  const payload = asObject(task ?? message ?? statusUpdate ?? artifactUpdate ?? result);
  if (Array.isArray(result) || isInJsonRpcForm(payload)) {
    return readLegacy(type, Array.isArray(result) ? result : payload, notes);
  }

  const value = asObject(readWire('0.3-proto', type, result, notes));
  if (type === 'AgentCard') return value;
  if (type === 'TaskPushNotificationConfig') return namedConfig(value);
  if (type === 'ListTaskPushNotificationConfigsResponse')
    return { ...value, configs: asList(value.configs).map(namedConfig) };
  if (type === 'Task') return withCurrentParts(value);
  for (const member of Object.values(value)) withCurrentParts(asObject(member));
  if (isObject(value.statusUpdate)) value.statusUpdate.final ??= false;
  return value;
}

/** On HTTP+JSON, section 7 lets results be the objects of JSON-RPC. */
function isInJsonRpcForm(payload: JsonObject): boolean {
  if (payloadKindOf(payload)) return 'kind' in payload;
  if ('pushNotificationConfig' in payload) return 'taskId' in payload && !('name' in payload);
  return Object.values(asObject(payload.securitySchemes)).some((scheme) => 'type' in asObject(scheme));
}

function namedConfig(config: unknown): JsonObject {
  const [, taskId, id] = /^tasks\/(.+?)\/pushNotificationConfigs\/(.*)$/.exec(asText(asObject(config).name)) ?? [];
  return { id, ...flatConfig({ ...asObject(config), taskId }) };
}

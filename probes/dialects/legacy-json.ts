// A2A 0.3 in the JSON of its own schema, as JSON-RPC carries it.
import { asList, asObject, isObject, type JsonObject } from '../json.ts';
import { payloadKindOf, readWire } from '../wire/read.ts';
import type { WireNotes } from '../wire/rules.ts';
import type { Operation } from '../protocol/operations.ts';

export function writeLegacyParams(operation: Operation, { tenant, ...params }: JsonObject): JsonObject {
  const { taskId, ...config } = params;
  switch (operation) {
    case 'SendMessage':
    case 'SendStreamingMessage': {
      const { returnImmediately, taskPushNotificationConfig: push, ...rest } = asObject(params.configuration);
      const pushNotificationConfig = isObject(push) ? legacyPushConfig(push) : undefined;
      const message = isObject(params.message) ? legacyMessage(params.message) : params.message;
      return { ...params, message, configuration: { ...rest, blocking: !returnImmediately, pushNotificationConfig } };
    }
    case 'CreateTaskPushNotificationConfig':
      return { taskId, pushNotificationConfig: legacyPushConfig(config) };
    case 'GetTaskPushNotificationConfig':
    case 'ListTaskPushNotificationConfigs':
    case 'DeleteTaskPushNotificationConfig':
      return { id: taskId, pushNotificationConfigId: params.id };
    default:
      return params;
  }
}

/** What is wrong with a message on purpose stays wrong in the same way. */
export function legacyMessage({ role, parts, ...rest }: JsonObject): JsonObject {
  return {
    kind: 'message',
    ...rest,
    role: role === 'ROLE_USER' ? 'user' : role,
    parts: Array.isArray(parts) ? parts.map((part) => legacyPart(asObject(part))) : parts,
  };
}

function legacyPart({ raw, mediaType, ...part }: JsonObject): JsonObject {
  if (raw !== undefined) return { kind: 'file', file: { bytes: raw, mimeType: mediaType, name: part.filename } };
  return { kind: ['text', 'data'].find((kind) => part[kind] !== undefined), ...part };
}

export function legacyPushConfig({ authentication, ...config }: JsonObject): JsonObject {
  if (!isObject(authentication)) return config;
  return {
    ...config,
    authentication: {
      schemes: authentication.scheme && [authentication.scheme],
      credentials: authentication.credentials,
    },
  };
}

export function readLegacy(type: string, result: unknown, notes: WireNotes): unknown {
  if (type === 'Empty') {
    notes.hold('schema', result === null, 'null as the result of a deletion', 'another value');
    return result;
  }
  const value = readWire('0.3', type, result, notes);
  if (type === 'AgentCard') return value;
  if (type === 'TaskPushNotificationConfig') return flatConfig(value);
  if (type === 'ListTaskPushNotificationConfigsResponse') return { configs: asList(value).map(flatConfig) };
  const payload = withCurrentParts(asObject(value));
  const kind = payloadKindOf(payload);
  return type === 'Task' ? payload : kind ? { [kind]: payload } : {};
}

export function flatConfig(wrapped: unknown): JsonObject {
  const { taskId, pushNotificationConfig } = asObject(wrapped);
  return { ...asObject(pushNotificationConfig), taskId };
}

/** Gives each part of a task, message or event the form of 1.0. A file's name is lost, as the proto has none. */
export function withCurrentParts(payload: JsonObject): JsonObject {
  const { status, artifact, history, artifacts } = payload;
  for (const holder of [payload, asObject(status).message, artifact, ...asList(history), ...asList(artifacts)]) {
    if (!isObject(holder) || !('messageId' in holder || 'artifactId' in holder)) continue;
    holder.parts = asList(holder.parts ?? holder.content).map((part) => currentPart(asObject(part)));
    delete holder.content;
  }
  return payload;
}

function currentPart(part: JsonObject): JsonObject {
  if (isObject(part.data) && !('kind' in part)) return { data: part.data.data };
  if (!isObject(part.file)) return part;
  const { bytes, uri, fileWithBytes: raw = bytes, fileWithUri: url = uri, mimeType: mediaType } = part.file;
  return { raw, url, mediaType };
}

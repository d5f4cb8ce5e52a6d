import { asList, asObject, isObject, type JsonObject } from '../json.ts';
import type { Version } from '../settings.ts';
import { payloadKindOf, readWire } from '../wire/read.ts';
import type { WireNotes } from '../wire/rules.ts';
import type { ErrorName } from './errors.ts';
import { OPERATIONS, type Operation } from './operations.ts';

/** All that differs between protocol versions. Scenarios and checks speak 1.0, and a dialect translates. */
export interface Dialect {
  /** The JSON-RPC method, or nothing if this version lacks the operation. */
  methodOf(operation: Operation): string | undefined;
  writeParams(operation: Operation, params: JsonObject): JsonObject;
  /** Judges a result of the named type, and gives it in the form of 1.0. */
  read(type: string, result: unknown, notes: WireNotes): unknown;
  versionHeader: Record<string, string>;
  extensionsHeader: string;
  hasErrorDetails: boolean;
  /** Where 1.0 asks for one of these errors, this version asks only for an error. */
  unnamedErrors: ErrorName[];
  /** A subscription owes its first event at once. Otherwise it may be silent until something happens. */
  opensWithTask: boolean;
  /** Whether the spec says what a webhook's body is. */
  definesWebhookBody: boolean;
}

const current: Dialect = {
  methodOf: (operation) => operation,
  writeParams: (_, params) => params,
  read: (type, result, notes) => (type === 'Empty' ? result : readWire('1.0', type, result, notes)),
  versionHeader: { 'A2A-Version': '1.0' },
  extensionsHeader: 'A2A-Extensions',
  hasErrorDetails: true,
  unnamedErrors: [],
  opensWithTask: true,
  definesWebhookBody: true,
};

const legacy: Dialect = {
  methodOf: (operation) => OPERATIONS[operation].legacyMethod,
  writeParams: writeLegacyParams,
  read: readLegacy,
  versionHeader: {},
  extensionsHeader: 'X-A2A-Extensions',
  hasErrorDetails: false,
  unnamedErrors: ['UnsupportedOperation'],
  opensWithTask: false,
  definesWebhookBody: false,
};

export const DIALECTS: Record<Version, Dialect> = { '1.0': current, '0.3': legacy };

function writeLegacyParams(operation: Operation, { tenant, ...params }: JsonObject): JsonObject {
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
function legacyMessage({ role, parts, ...rest }: JsonObject): JsonObject {
  return {
    kind: 'message',
    ...rest,
    role: role === 'ROLE_USER' ? 'user' : role,
    parts: Array.isArray(parts) ? parts.map((part) => legacyPart(asObject(part))) : parts,
  };
}

function legacyPart({ raw, mediaType, ...part }: JsonObject): JsonObject {
  if (raw !== undefined) return { kind: 'file', file: { bytes: raw, mimeType: mediaType } };
  return { kind: ['text', 'data'].find((kind) => kind in part), ...part };
}

function legacyPushConfig({ authentication, ...config }: JsonObject): JsonObject {
  if (!isObject(authentication)) return config;
  return {
    ...config,
    authentication: {
      schemes: authentication.scheme && [authentication.scheme],
      credentials: authentication.credentials,
    },
  };
}

function readLegacy(type: string, result: unknown, notes: WireNotes): unknown {
  const read = (): unknown => readWire('0.3', type, result, notes);
  const flatConfig = (wrapped: unknown): JsonObject => {
    const { taskId, pushNotificationConfig } = asObject(wrapped);
    return { ...asObject(pushNotificationConfig), taskId };
  };
  switch (type) {
    case 'SendMessageResponse':
    case 'StreamResponse': {
      const payload = asObject(read());
      const kind = payloadKindOf(payload);
      return kind ? { [kind]: payload } : {};
    }
    case 'TaskPushNotificationConfig':
      return flatConfig(read());
    case 'ListTaskPushNotificationConfigsResponse':
      return { configs: asList(read()).map(flatConfig) };
    case 'Empty':
      notes.hold('schema', result === null, 'null as the result of a deletion', 'another value');
      return result;
    default:
      return read();
  }
}

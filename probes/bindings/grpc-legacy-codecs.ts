// The SDK exports the binary codecs of 0.3 without their JSON halves, so those are here.
import { LegacyA2AService } from '@a2a-js/sdk/compat/v0_3/server/grpc';
import { asList, asObject, asText, isObject, type JsonObject } from '../json.ts';
import { SCHEMA_0_3_PROTO } from '../wire/schema-0.3-proto.ts';
import { methodIn, type Codec } from './grpc-codecs.ts';

/** The names of each enum field, in the order of their numbers from 1. */
const ENUMS: Record<string, string[] | undefined> = {
  state: SCHEMA_0_3_PROTO.TaskState?.enum,
  role: SCHEMA_0_3_PROTO.Role?.enum,
};
const STRUCTS = ['data', 'metadata', 'params', 'header'];

export function legacyCodecOf(name: string): Codec {
  const method = methodIn(LegacyA2AService, name);
  return {
    path: method.path,
    encode: (params) => method.requestSerialize(requestOf(params)),
    decode: (bytes) => asObject(toJson(method.responseDeserialize(bytes))),
  };
}

const texts = (source: unknown, ...names: string[]): JsonObject =>
  Object.fromEntries(names.map((name) => [name, asText(asObject(source)[name])]));
const ifSet = (value: unknown, convert: (object: JsonObject) => unknown): unknown =>
  isObject(value) ? convert(value) : undefined;

/** The fields of every request at once, each with its default. An encoder takes those that it knows. */
function requestOf(params: JsonObject): JsonObject {
  return {
    ...texts(params, 'name', 'parent', 'configId', 'pageToken'),
    historyLength: params.historyLength ?? 0,
    pageSize: params.pageSize ?? 0,
    metadata: params.metadata,
    request: ifSet(params.message, (message) => ({
      ...texts(message, 'messageId', 'contextId', 'taskId'),
      role: message.role === undefined ? 0 : (ENUMS.role?.indexOf(asText(message.role)) ?? 0) + 1 || -1,
      content: asList(message.content).map((part) => ({ part: partOf(asObject(part)) })),
      metadata: message.metadata,
      extensions: asList(message.extensions),
    })),
    configuration: ifSet(
      params.configuration,
      ({ acceptedOutputModes, historyLength, blocking, pushNotification }) => ({
        acceptedOutputModes: asList(acceptedOutputModes),
        historyLength: historyLength ?? 0,
        blocking: blocking === true,
        pushNotification: ifSet(pushNotification, pushConfigOf),
      }),
    ),
    config: ifSet(params.config, ({ name, pushNotificationConfig }) => ({
      name,
      pushNotificationConfig: ifSet(pushNotificationConfig, pushConfigOf),
    })),
  };
}

const pushConfigOf = (config: JsonObject): JsonObject => ({
  ...texts(config, 'id', 'url', 'token'),
  authentication: ifSet(config.authentication, (info) => ({
    ...texts(info, 'credentials'),
    schemes: asList(info.schemes),
  })),
});

function partOf({ text, file, data }: JsonObject): JsonObject | undefined {
  if (typeof text === 'string') return { $case: 'text', value: text };
  if (isObject(data)) return { $case: 'data', value: data };
  if (!isObject(file)) return undefined;
  const content =
    file.fileWithUri === undefined
      ? { $case: 'fileWithBytes', value: Buffer.from(asText(file.fileWithBytes), 'base64') }
      : { $case: 'fileWithUri', value: asText(file.fileWithUri) };
  return { $case: 'file', value: { ...texts(file, 'mimeType'), file: content } };
}

const isDefault = (value: unknown): boolean => !value || (Array.isArray(value) && value.length === 0);

function toJson(value: unknown): unknown {
  if (Buffer.isBuffer(value)) return value.toString('base64');
  if (Array.isArray(value)) return value.map(toJson);
  if (!isObject(value)) return value;
  const members = Object.entries(value).flatMap(([key, member]): [string, unknown][] => {
    if (isDefault(member)) return [];
    if (STRUCTS.includes(key)) return [[key, member]];
    if (typeof member === 'number') return [[key, ENUMS[key]?.[member - 1] ?? member]];
    const { $case: name = key, value: chosen = member } = asObject(member);
    return [[name === 'msg' || name === 'update' ? 'message' : asText(name), toJson(chosen)]];
  });
  return Object.fromEntries(members);
}

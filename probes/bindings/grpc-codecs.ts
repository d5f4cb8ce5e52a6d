import * as sdk from '@a2a-js/sdk';
import { A2AService } from '@a2a-js/sdk/server/grpc';
import { asList, asObject, type JsonObject } from '../json.ts';
import { OPERATIONS, type Operation } from '../protocol/operations.ts';

/** Turns the ProtoJSON of one method into Protocol Buffers, and back. */
export interface Codec {
  path: string;
  encode(request: JsonObject): Buffer;
  decode(bytes: Buffer): JsonObject;
}

interface Method {
  path: string;
  requestSerialize(request: unknown): Buffer;
  responseDeserialize(bytes: Buffer): unknown;
}

interface JsonCodec {
  fromJSON(json: unknown): unknown;
  toJSON(message: unknown): unknown;
}

const JSON_CODECS = sdk as unknown as Record<string, JsonCodec | undefined>;

export function methodIn(service: object, name: string): Method {
  const method = (Object.values(service) as Method[]).find(({ path }) => path.endsWith(`/${name}`));
  if (!method) throw new Error(`The gRPC service has no method ${name}.`);
  return method;
}

export function codecOf(operation: Operation): Codec {
  const method = methodIn(A2AService, operation);
  const { request, result } = OPERATIONS[operation];
  return {
    path: method.path,
    encode: (params) => method.requestSerialize(JSON_CODECS[request]?.fromJSON(params)),
    decode: (bytes) => withDefaults(result, asObject(JSON_CODECS[result]?.toJSON(method.responseDeserialize(bytes)))),
  };
}

/** On this wire a default cannot be told from a missing field, so required fields that may hold one are filled in. */
function withDefaults(type: string, result: JsonObject): JsonObject {
  if (type === 'ListTasksResponse') return { tasks: [], nextPageToken: '', pageSize: 0, totalSize: 0, ...result };
  if (type !== 'AgentCard') return result;
  for (const scheme of Object.values(asObject(result.securitySchemes))) {
    for (const flow of Object.values(asObject(asObject(asObject(scheme).oauth2SecurityScheme).flows)))
      asObject(flow).scopes ??= {};
  }
  return {
    description: '',
    ...result,
    skills: asList(result.skills).map((skill) => ({ description: '', ...asObject(skill) })),
  };
}

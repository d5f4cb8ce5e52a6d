import { asObject, type JsonObject } from '../json.ts';
import type { BindingName, Version } from '../settings.ts';
import { readWire } from '../wire/read.ts';
import type { WireNotes } from '../wire/rules.ts';
import type { ErrorName } from '../protocol/errors.ts';
import { readLegacy, writeLegacyParams } from './legacy-json.ts';
import {
  LEGACY_METHODS,
  readLegacyProto,
  secondRestForm,
  writeGrpcParams,
  writeRestParams,
  type SecondForm,
} from './legacy-proto.ts';
import { OPERATIONS, type Operation } from '../protocol/operations.ts';

/** All that differs between versions on a binding. Checks speak 1.0, and a dialect translates. */
export interface Dialect {
  version: Version;
  /** The binding's method or route, or nothing if this version lacks the operation. */
  methodOf(operation: Operation): string | undefined;
  writeParams(operation: Operation, params: JsonObject): JsonObject;
  /** Written params under the spec's other reading, where it has two. */
  secondForm?(written: JsonObject): SecondForm | undefined;
  /** Judges a result of the named type, and gives it in the form of 1.0. */
  read(type: string, result: unknown, notes: WireNotes): unknown;
  versionHeader: Record<string, string>;
  extensionsHeader: string;
  /** The ids in a route are fields of the request too. */
  repeatsPathInBody: boolean;
  hasErrorDetails: boolean;
  /** Where 1.0 asks for one of these errors, this version asks only for an error. */
  unnamedErrors: ErrorName[];
  /** A subscription owes its first event at once. Otherwise it may be silent until something happens. */
  opensWithTask: boolean;
  /** Whether the spec says what a webhook's body is. */
  definesWebhookBody: boolean;
}

const current: Dialect = {
  version: '1.0',
  methodOf: (operation) => operation,
  writeParams: (_, params) => params,
  read: (type, result, notes) => (type === 'Empty' ? result : readWire('1.0', type, result, notes)),
  versionHeader: { 'A2A-Version': '1.0' },
  extensionsHeader: 'A2A-Extensions',
  repeatsPathInBody: true,
  hasErrorDetails: true,
  unnamedErrors: [],
  opensWithTask: true,
  definesWebhookBody: true,
};

const legacy: Dialect = {
  version: '0.3',
  methodOf: (operation) => OPERATIONS[operation].legacyMethod,
  writeParams: writeLegacyParams,
  read: readLegacy,
  versionHeader: {},
  extensionsHeader: 'X-A2A-Extensions',
  repeatsPathInBody: false,
  hasErrorDetails: false,
  unnamedErrors: ['UnsupportedOperation'],
  opensWithTask: false,
  definesWebhookBody: false,
};

export const DIALECTS: Record<Version, Record<BindingName, Dialect>> = {
  '1.0': {
    JSONRPC: current,
    'HTTP+JSON': { ...current, methodOf: (operation) => OPERATIONS[operation].route },
    GRPC: current,
  },
  '0.3': {
    JSONRPC: legacy,
    'HTTP+JSON': {
      ...legacy,
      methodOf: (operation) =>
        LEGACY_METHODS[operation] &&
        OPERATIONS[operation].route.replace(' ', ' /v1').replace('extendedAgentCard', 'card'),
      writeParams: writeRestParams,
      secondForm: secondRestForm,
      read: readLegacyProto,
    },
    GRPC: {
      ...legacy,
      methodOf: (operation) => LEGACY_METHODS[operation],
      writeParams: writeGrpcParams,
      read: readLegacyProto,
    },
  },
};

interface Spoken {
  version: Version;
  binding: BindingName;
  declared?: { version: string };
}

export function dialectOf({ version, binding, declared }: Spoken): Dialect {
  const dialect = DIALECTS[version][binding];
  if (declared?.version !== '0.2') return dialect;
  // Until 0.2.6, a message's configuration had to list the accepted output modes.
  const withModes = (params: JsonObject): JsonObject => ({
    ...params,
    configuration: { acceptedOutputModes: [], ...asObject(params.configuration) },
  });
  return {
    ...dialect,
    writeParams: (operation, params) =>
      dialect.writeParams(operation, OPERATIONS[operation].effect === 'work' ? withModes(params) : params),
  };
}

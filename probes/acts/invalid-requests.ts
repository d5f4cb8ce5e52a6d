import type { Client } from '../client/client.ts';
import { asObject, type JsonObject } from '../json.ts';
import { OPERATIONS, type Operation } from '../protocol/operations.ts';
import { REQUESTS, type RequestField } from '../protocol/requests.ts';

export interface InvalidRequest {
  field: string;
  isRequired: boolean;
  flaw: 'missing' | 'wrong type' | 'out of range' | 'unknown value';
  label: string;
  params: JsonObject;
}

/** For each type, a value that no parser could take for one. */
const WRONG: Record<RequestField['type'], unknown> = {
  string: { not: 'a string' },
  bytes: '!!!',
  integer: 'many',
  boolean: 'maybe',
  timestamp: 'yesterday',
  enum: { not: 'a name' },
  object: 'no object',
  list: 'no list',
};

/** The fields that the translation to 0.3 passes on as they are, wrong or right. */
const KEPT_IN_LEGACY = /^(message(\.(messageId|role|parts))?|id|url|historyLength|configuration\.historyLength)$/;

function withValue(whole: JsonObject, path: string, value: unknown): JsonObject {
  const copy = structuredClone(whole);
  const names = path.split('.');
  const last = names.pop() ?? '';
  const holder = names.reduce<JsonObject>((parent, name) => (parent[name] ??= {}) as JsonObject, copy);
  // A part holds one content, so another takes the place of its text.
  if (/parts\.0\.(raw|url|text)$/.test(path))
    Object.assign(holder, { text: undefined, data: undefined, raw: undefined });
  holder[last] = value;
  return copy;
}

function flawsOf({ type, required, min, max }: RequestField): [InvalidRequest['flaw'], unknown][] {
  const outside = [min === undefined ? [] : [...new Set([min - 1, -1])], max === undefined ? [] : [max + 1]].flat();
  return [
    ...(required ? [['missing', undefined]] : []),
    ['wrong type', WRONG[type]],
    ...(type === 'enum' ? [['unknown value', 'A2A_PROBE_NO_SUCH_VALUE']] : []),
    ...outside.map((value) => ['out of range', value]),
  ] as [InvalidRequest['flaw'], unknown][];
}

/** A valid request with one field made invalid, in every way that the schema allows and the binding can carry. */
export function invalidRequests(
  { endpoint: { iface } }: Client,
  operation: Operation,
  valid: JsonObject,
): InvalidRequest[] {
  const { route } = OPERATIONS[operation];
  const canCarry = (field: string, { type }: RequestField, flaw: InvalidRequest['flaw']): boolean => {
    const isLegacy = iface.version !== '1.0';
    if (isLegacy && (iface.binding !== 'JSONRPC' || !KEPT_IN_LEGACY.test(field) || flaw === 'out of range'))
      return false;
    if (iface.binding === 'GRPC') return flaw !== 'wrong type';
    if (iface.binding === 'JSONRPC') return true;
    // In a path or a query everything is a string.
    return !route.includes(`{${field}}`) && (route.startsWith('POST') || type !== 'string');
  };
  return Object.entries(REQUESTS[operation]).flatMap(([field, definition]) =>
    flawsOf(definition)
      .filter(([flaw]) => canCarry(field, definition, flaw))
      .map(([flaw, value]) => ({
        field,
        flaw,
        isRequired: definition.required === true,
        label: flaw === 'missing' ? `with no ${field}` : `with ${JSON.stringify(value)} as ${field}`,
        params: withValue(asObject(valid), field, value),
      })),
  );
}

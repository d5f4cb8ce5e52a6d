import canonicalize from 'canonicalize';
import { asObject, isObject, parseJson, type JsonObject } from '../json.ts';
import { nameIn, ref, type Schema } from '../wire/schema.ts';
import { SCHEMAS } from '../wire/schemas.ts';
import type { Card } from './card.ts';

type Signature = Card['signatures'][number];

export const isBase64Url = (text: string): boolean => /^[\w-]+$/.test(text);

export const protectedHeaderOf = (signature: Signature): JsonObject =>
  asObject(isBase64Url(signature.protected) && parseJson(Buffer.from(signature.protected, 'base64url').toString()));

/** The fields that the proto marks `optional`, which count as set even when they hold their default. */
const EXPLICIT = new Set(['streaming', 'pushNotifications', 'extendedAgentCard', 'documentationUrl', 'iconUrl']);

const isDefault = (value: unknown): boolean =>
  value === null || value === '' || value === false || (Array.isArray(value) && value.length === 0);
const isEmptyObject = (value: unknown): boolean => isObject(value) && Object.keys(value).length === 0;

const mapValues = (object: JsonObject, change: (value: unknown, key: string) => unknown): JsonObject =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

/** Section 8.4.1 keeps the defaults of required and `optional` fields; section 8.4.3 keeps none. */
function withoutDefaults(value: unknown, schema: Schema, keepsMarked: boolean): unknown {
  const { items, additionalProperties, properties, required } = SCHEMAS['1.0'].$defs[nameIn(schema) ?? ''] ?? schema;
  if (items && Array.isArray(value)) return value.map((item) => withoutDefaults(item, items, keepsMarked));
  if (!isObject(value)) return value;
  if (additionalProperties) return mapValues(value, (item) => withoutDefaults(item, additionalProperties, keepsMarked));
  if (!properties) return value;
  return mapValues(value, (member, name) => {
    const field = (Object.hasOwn(properties, name) && properties[name]) || {};
    const isUnset = isDefault(member) || (field.additionalProperties && isEmptyObject(member));
    if (isUnset) return keepsMarked && (required?.includes(name) || EXPLICIT.has(name)) ? member : undefined;
    return withoutDefaults(member, field, keepsMarked);
  });
}

/** How the official SDKs read section 8.4.3: whatever is empty goes, at any depth, and `false` stays. */
function withoutEmpties(value: unknown): unknown {
  let rest = value;
  if (Array.isArray(value)) rest = value.map(withoutEmpties).filter((item) => item !== undefined);
  if (isObject(value)) rest = JSON.parse(JSON.stringify(mapValues(value, withoutEmpties)));
  return rest !== false && (isDefault(rest) || isEmptyObject(rest)) ? undefined : rest;
}

/** The bytes that a signature may cover, under each reading of the spec. */
function signedPayloads({ signatures, ...content }: JsonObject): string[] {
  const marked = withoutDefaults(content, ref('AgentCard'), true);
  const readings = [marked, withoutDefaults(content, ref('AgentCard'), false), withoutEmpties(marked)];
  return readings.map((reading) => canonicalize(reading) ?? '');
}

/** Whether a key of the set made this signature over the card. */
export async function verifies(signature: Signature, served: JsonObject, keys: JsonObject[]): Promise<boolean> {
  const { createLocalJWKSet, flattenedVerify } = await import('jose');
  const attempts = signedPayloads(served).map(async (payload) =>
    flattenedVerify({ ...signature, payload: Buffer.from(payload).toString('base64url') }, createLocalJWKSet({ keys })),
  );
  return (await Promise.allSettled(attempts)).some(({ status }) => status === 'fulfilled');
}

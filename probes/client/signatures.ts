import canonicalize from 'canonicalize';
import type { Connection } from './connection.ts';
import { asObject, asText, isObject, quote, type JsonObject } from '../json.ts';
import { parseJson } from '../parse-json.ts';
import { LIMITS } from '../limits.ts';
import { Errored, Untested } from '../outcomes.ts';
import { nameIn, ref, type Schema } from '../wire/schema.ts';
import { SCHEMAS } from '../wire/schemas.ts';
import type { Card } from '../card/card.ts';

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

interface Reading {
  /** Section 8.4.1 keeps the defaults of required and `optional` fields; section 8.4.3 keeps none. */
  keepsMarked: boolean;
  /** A signer that starts from the proto never sees other fields, such as those that it adds for clients of 0.3. */
  keepsUnknown: boolean;
}

function withoutDefaults(value: unknown, schema: Schema, reading: Reading): unknown {
  const { items, additionalProperties, properties, required } = SCHEMAS['1.0'].$defs[nameIn(schema) ?? ''] ?? schema;
  if (items && Array.isArray(value)) return value.map((item) => withoutDefaults(item, items, reading));
  if (!isObject(value)) return value;
  if (additionalProperties) return mapValues(value, (item) => withoutDefaults(item, additionalProperties, reading));
  if (!properties) return value;
  return mapValues(value, (member, name) => {
    const field = Object.hasOwn(properties, name) ? properties[name] : undefined;
    if (!field && !reading.keepsUnknown) return undefined;
    const isUnset = isDefault(member) || (field?.additionalProperties && isEmptyObject(member));
    if (isUnset) return reading.keepsMarked && (required?.includes(name) || EXPLICIT.has(name)) ? member : undefined;
    return withoutDefaults(member, field ?? {}, reading);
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
  const readings = [true, false].flatMap((keepsUnknown) => {
    const read = (keepsMarked: boolean): unknown =>
      withoutDefaults(content, ref('AgentCard'), { keepsMarked, keepsUnknown });
    return [read(true), read(false), withoutEmpties(read(true))];
  });
  return [...new Set(readings.map((reading) => canonicalize(reading) ?? ''))];
}

/** The keys at the URL that the user set, or else at the signature's `jku` if the run may call that. */
async function signingKeys(connection: Connection, header: JsonObject): Promise<JsonObject[]> {
  const { settings, origins } = connection;
  const named = URL.parse(asText(header.jku));
  const url = settings.jwksUrl ? new URL(settings.jwksUrl) : named && origins.resolve(named);
  const needsKeys = (why: string): string => `Needs the keys that signed the card${why}. Set CONFORMANCE_JWKS_URL.`;
  if (!url) throw new Untested(needsKeys(', from an origin that the run may call'));
  const where = `, and ${url.origin}${url.pathname}`;
  const fetched = await connection
    .fetch({
      operation: 'Signing keys',
      caller: 'anonymous',
      breaker: connection.newBreaker(),
      url,
      limit: LIMITS.cardBytes,
    })
    .catch((error: unknown) => {
      throw error instanceof Errored && !connection.stopped
        ? new Untested(needsKeys(`${where} gave no answer`), error.exchanges)
        : error;
    });
  const { keys } = asObject(parseJson(fetched.text));
  if (Array.isArray(keys)) return keys.map(asObject);
  throw new Untested(needsKeys(`${where} gave status ${fetched.status} and no key set`), [fetched.exchange]);
}

/** Whether the signer's key made this signature over the card. Untested where that cannot be known from outside. */
export async function verifies(signature: Signature, served: JsonObject, connection: Connection): Promise<boolean> {
  const header = protectedHeaderOf(signature);
  const alg = asText(header.alg);
  if (/^HS\d+$/.test(alg))
    throw new Untested(`The card is signed with a shared secret (${alg}), which a2a-probe does not have.`);
  const keys = await signingKeys(connection, header);
  const { createLocalJWKSet, errors, flattenedVerify } = await import('jose');
  const attempts = await Promise.allSettled(
    signedPayloads(served).map(async (payload) =>
      flattenedVerify(
        { ...signature, payload: Buffer.from(payload).toString('base64url') },
        createLocalJWKSet({ keys }),
      ),
    ),
  );
  if (
    alg !== 'none' &&
    attempts.some((attempt) => attempt.status === 'rejected' && attempt.reason instanceof errors.JOSENotSupported)
  ) {
    throw new Untested(`a2a-probe cannot verify the algorithm ${quote(alg)}.`);
  }
  return attempts.some(({ status }) => status === 'fulfilled');
}

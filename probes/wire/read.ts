import { isObject, quote, type JsonObject } from '../json.ts';
import type { WireNotes, WireRule } from './rules.ts';
import { SCALAR_READERS } from './scalars.ts';
import { nameIn, ref, type Schema } from './schema.ts';
import { SCHEMAS, type SchemaName, type WireSchema } from './schemas.ts';
import { validatorOf } from './validators.ts';

/**
 * Judges a value strictly and reads it leniently. Each fault that ajv finds is noted under its one rule, and the value
 * comes back mended as far as its meaning is clear and always of the right type, so that other checks can go on.
 */
export function readWire(schema: SchemaName, type: string, value: unknown, notes: WireNotes): unknown {
  notes.saw('schema');
  const reader = new Reader(schema, notes);
  return reader.definition(type, value, placeOf(type, type)) ?? reader.fallback(ref(type));
}

/** Which member of a send or stream result an object would be, told by what it holds. */
export function payloadKindOf(value: JsonObject): string | undefined {
  if ('artifact' in value) return 'artifactUpdate';
  if ('status' in value) return 'id' in value ? 'task' : 'statusUpdate';
  return 'parts' in value || 'content' in value ? 'message' : undefined;
}

interface Place {
  /** For people: from the result down, with the keys of maps. */
  path: string;
  /** For programs: see `Finding`. */
  field: string;
  inWrapper: boolean;
}

const placeOf = (type: string, path: string): Place => ({ path, field: type, inWrapper: type.endsWith('Response') });

/** The keyword that failed, by the JSON Pointer of the value within its definition. */
type Faults = ReadonlyMap<string, string>;

const NO_FAULTS: Faults = new Map();
const TYPES: Record<string, string> = { string: 'a string', boolean: 'true or false', array: 'a list' };

const camelCase = (name: string): string => name.replace(/[_-]([a-z])/g, (_, letter: string) => letter.toUpperCase());
const pointerTo = (key: string): string => `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;
const membersOf = ({ oneOf = [] }: Schema): string[] => oneOf.flatMap(({ required }) => required);

function describe(schema: Schema, keyword: string): string {
  if (keyword === 'required') return 'present';
  if (keyword.startsWith('min')) return 'set and not empty';
  if (schema.enum) return `one of ${schema.enum.join(', ')}`;
  return schema.title ?? (schema.const ? quote(schema.const) : (TYPES[String(schema.type)] ?? 'an object'));
}

class Reader {
  readonly #name: SchemaName;
  readonly #schema: WireSchema;
  readonly #notes: WireNotes;
  readonly #validators: Record<string, ReturnType<typeof validatorOf>> = {};

  constructor(name: SchemaName, notes: WireNotes) {
    this.#name = name;
    this.#schema = SCHEMAS[name];
    this.#notes = notes;
  }

  definition(name: string, received: unknown, place: Place): unknown {
    // A wrapper is no part of a field's name, so that one cause has one name in every operation.
    const at = place.inWrapper && !SCALAR_READERS[name] ? placeOf(name, place.path) : place;
    const schema = this.#schema.$defs[name] ?? {};
    const variant = schema.anyOf && isObject(received) && variantOf(schema, received);
    if (variant) return this.definition(variant, received, at);

    const value = schema.properties && isObject(received) ? this.#mend(schema, received, at) : received;
    const faults = this.#validate(name, value);
    const scalar = SCALAR_READERS[name];
    if (scalar) {
      const { rule = 'schema', keep, mend } = scalar;
      this.#notes.saw(rule);
      if (faults.size === 0) return keep(value);
      this.#fault(at, describe(schema, 'type'), value, rule);
      return mend?.(typeof value === 'number' && this.#schema.isProtoJson ? schema.enum?.[value - 1] : value);
    }
    if (!schema.properties || !isObject(value)) return this.#value(schema, value, at, faults, '');

    const result = this.#message(schema, value, at, faults);
    return schema.anyOf ? undefined : result;
  }

  fallback(schema: Schema): unknown {
    const name = nameIn(schema);
    if (name)
      return SCALAR_READERS[name] ? SCALAR_READERS[name].fallback : this.fallback(this.#schema.$defs[name] ?? {});
    if (schema.type !== 'object') return schema.items ? [] : schema.type === 'string' ? '' : undefined;
    const { required = [], properties = {} } = schema;
    return Object.fromEntries(required.map((field) => [field, this.fallback(properties[field] ?? {})]));
  }

  #validate(name: string, value: unknown): Faults {
    const validate = (this.#validators[name] ??= validatorOf(`${this.#name}/${name}`));
    if (!validate) throw new Error(`The wire schema has no type ${name}.`);
    if (validate(value)) return NO_FAULTS;
    const faults = new Map<string, string>();
    for (const { keyword, instancePath, schemaPath, params } of validate.errors ?? []) {
      if (schemaPath.includes('/oneOf/')) continue;
      faults.set(keyword === 'required' ? `/${String(params.missingProperty)}` : instancePath, keyword);
    }
    validate.errors = null;
    return faults;
  }

  /** Puts right what would hide an object's fields from ajv: their spelling, null for unset, a missing wrapper. */
  #mend(schema: Schema, received: JsonObject, at: Place): JsonObject {
    const { properties = {} } = schema;
    this.#notes.saw('field-names');
    let value = received;
    for (const key of Object.keys(received)) {
      const name = key.includes('_') ? camelCase(key) : key;
      if (!Object.hasOwn(properties, name)) continue;
      if (name !== key) {
        this.#notes.broke('field-names', `${at.path}.${name}`, `${at.path}.${key}`, false, `${at.field}.${name}`);
        value = { [name]: received[key], ...value };
      }
      if (value[name] !== null || !this.#schema.isProtoJson) continue;
      // A null `data` part is content, but beside other content it is only a field that was left unset.
      const isContent =
        name === 'data' && schema.oneOf && membersOf(schema).every((one) => (value[one] ?? null) === null);
      // A null list is kept as an empty one, since some checks ask whether its key was there.
      const isList = properties[name]?.items && !schema.required?.includes(name);
      if (!isContent) value = { ...value, [name]: isList ? [] : undefined };
    }
    return value;
  }

  #message(schema: Schema, received: JsonObject, at: Place, faults: Faults): JsonObject {
    let value = received;
    if (faults.get('') === 'oneOf') {
      const members = membersOf(schema);
      const expected = `${at.path} to hold exactly one of ${members.join(', ')}`;
      this.#notes.broke('schema', expected, `the members ${quote(Object.keys(value))}`, false, at.field);
      const wrapper = members.every((name) => value[name] === undefined) && payloadKindOf(value);
      if (wrapper) value = { [wrapper]: value };
    }
    const result: JsonObject = {};
    for (const name in schema.properties) {
      const property = schema.properties[name];
      if (!property || (value[name] === undefined && faults.size === 0)) continue;
      const place = { path: `${at.path}.${name}`, field: `${at.field}.${name}`, inWrapper: at.inWrapper };
      let member = this.#value(property, value[name], place, faults, `/${name}`);
      if (member === undefined && schema.required?.includes(name)) member = this.fallback(property);
      if (member !== undefined) result[name] = member;
    }
    return result;
  }

  #value(schema: Schema, value: unknown, at: Place, faults: Faults, pointer: string): unknown {
    const keyword = faults.size > 0 ? faults.get(pointer) : undefined;
    if (keyword) this.#fault(at, describe(schema, keyword), value);
    if (value === undefined || (keyword && !keyword.startsWith('min'))) return undefined;
    if (schema.deprecated) {
      this.#notes.broke('schema', `no ${at.path}, which is of A2A 0.3`, quote(value), true, at.field);
      return undefined;
    }
    const { items, additionalProperties: values } = schema;
    const name = nameIn(schema);
    if (name) return this.definition(name, value, at);
    if (items) {
      const place = { ...at, path: `${at.path}[]` };
      return (value as unknown[])
        .map((item, index) => this.#value(items, item, place, faults, `${pointer}/${index}`))
        .filter((item) => item !== undefined);
    }
    if (!values) return value;
    return Object.fromEntries(
      Object.entries(value as JsonObject).map(([key, item]) => {
        const place = { ...at, path: `${at.path}[${quote(key)}]` };
        return [key, this.#value(values, item, place, faults, pointer + pointerTo(key))];
      }),
    );
  }

  #fault({ path, field }: Place, expected: string, value: unknown, rule: WireRule = 'schema'): void {
    this.#notes.broke(rule, `${path} to be ${expected}`, quote(value), false, field);
  }
}

/** The definition that an object's tag names or, failing that, the one that its members show it to be. */
function variantOf({ properties = {}, anyOf = [] }: Schema, value: JsonObject): string | undefined {
  const [tag = '', { enum: names = [] } = {}] = Object.entries(properties)[0] ?? [];
  const evident = payloadKindOf(value);
  const name =
    names.find((candidate) => candidate === value[tag]) ??
    names.find((candidate) => camelCase(candidate) === evident || candidate in value);
  return nameIn(anyOf[names.indexOf(name ?? '')] ?? {});
}

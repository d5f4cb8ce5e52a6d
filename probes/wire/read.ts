import { isObject, quote, type JsonObject } from '../json.ts';
import type { WireNotes, WireRule } from './rules.ts';
import { SCALARS, TIME_FORMATS } from './scalars.ts';
import { parseField, type Field, type Schema, type Shape } from './schema.ts';

/**
 * Judges a value strictly and reads it leniently. Each fault is noted under its one rule, and the value comes back
 * mended as far as its meaning is clear and always of the right type, so that other checks can go on.
 */
export function readWire(schema: Schema, notation: string, value: unknown, notes: WireNotes): unknown {
  const field = parseField(`${notation}!`);
  notes.saw('schema');
  return new Reader(schema, notes).field(field, value, field.type);
}

/** Which member of a send or stream result an object would be, told by what it holds. */
export function payloadKindOf(value: JsonObject): string | undefined {
  if ('artifact' in value) return 'artifactUpdate';
  if ('status' in value) return 'id' in value ? 'task' : 'statusUpdate';
  return 'parts' in value ? 'message' : undefined;
}

const camelCase = (name: string): string => name.replace(/[_-]([a-z])/g, (_, letter: string) => letter.toUpperCase());
const bareEnumName = (name: string): string => name.toUpperCase().replace(/^(TASK_STATE|ROLE)_|[_-]|(?<=L)L/g, '');

/** `Date.parse` alone takes February 30 for a day in March. */
const isRealTime = (text: string): boolean =>
  !Number.isNaN(Date.parse(text)) && new Date(text.slice(0, 10)).getUTCDate() === Number(text.slice(8, 10));

class Reader {
  readonly #schema: Schema;
  readonly #notes: WireNotes;

  constructor(schema: Schema, notes: WireNotes) {
    this.#schema = schema;
    this.#notes = notes;
  }

  field(field: Field, value: unknown, path: string): unknown {
    const isUnset = value === undefined || (value === null && this.#schema.protoJson && field.type !== 'value');
    if (isUnset) {
      if (field.presence) this.#fault(path, 'present', value);
      // A null list is kept as an empty one, since some checks ask whether its key was there.
      return field.presence || (value === null && field.container) ? this.#fallback(field) : undefined;
    }
    if (value === '' || (Array.isArray(value) && value.length === 0)) {
      if (field.presence === '+') this.#fault(path, 'set and not empty', value);
      if (field.presence === '~') this.#fault(path, 'not empty', value, 'empty-list');
    }
    return this.#contents(field, value, path) ?? (field.presence ? this.#fallback(field) : undefined);
  }

  #contents({ type, container }: Field, value: unknown, path: string): unknown {
    if (!container) return this.#single(type, value, path);
    if (container === '[]' && Array.isArray(value)) {
      return value.map((item) => this.#single(type, item, `${path}[]`)).filter((item) => item !== undefined);
    }
    if (container === '{}' && isObject(value)) {
      const entries = Object.entries(value);
      return Object.fromEntries(
        entries.map(([key, item]) => [key, this.#single(type, item, `${path}[${quote(key)}]`)]),
      );
    }
    this.#fault(path, container === '[]' ? 'a list' : 'an object', value);
    return undefined;
  }

  #single(type: string, value: unknown, path: string): unknown {
    const shape = this.#schema.shapes[type];
    if (!shape) return type in TIME_FORMATS ? this.#time(type, value, path) : this.#scalar(type, value, path);
    if ('values' in shape) return this.#enum(shape, value, path);
    if (isObject(value)) return 'tag' in shape ? this.#variant(shape, value, path) : this.#message(shape, value, path);
    this.#fault(path, 'an object', value);
    return undefined;
  }

  #scalar(type: string, value: unknown, path: string): unknown {
    if (type.startsWith('=')) {
      if (value !== type.slice(1)) this.#fault(path, quote(type.slice(1)), value);
      return value;
    }
    const scalar = SCALARS[type];
    if (!scalar) throw new Error(`The wire schema has no type ${type}.`);
    if (type === 'int' && this.#schema.protoJson && typeof value === 'string' && /^-?\d+$/.test(value)) return +value;
    if (scalar.accepts(value)) return scalar.keep ? scalar.keep(value) : value;
    this.#fault(path, scalar.description, value);
    return undefined;
  }

  #time(type: string, value: unknown, path: string): string | undefined {
    const format = TIME_FORMATS[type];
    const text = typeof value === 'string' && isRealTime(value) ? value : '';
    this.#notes.saw('timestamps');
    if (format?.pattern.test(text)) return text;
    this.#fault(path, format?.description ?? type, value, 'timestamps');
    return /T.*\+00:00$/.test(text) ? text.replace('+00:00', 'Z') : undefined;
  }

  #enum({ values, numbered }: Extract<Shape, { values: unknown }>, value: unknown, path: string): string | undefined {
    this.#notes.saw('enum-names');
    if (typeof value === 'string' && Object.hasOwn(values, value)) return values[value];
    this.#fault(path, `one of ${Object.keys(values).join(', ')}`, value, 'enum-names');
    if (typeof value === 'number') return numbered?.[value - 1];
    const meant = typeof value === 'string' ? bareEnumName(value) : undefined;
    return Object.entries(values).find(([name]) => bareEnumName(name) === meant)?.[1];
  }

  #variant({ tag, variants }: Extract<Shape, { tag: unknown }>, value: JsonObject, path: string): unknown {
    const names = Object.keys(variants);
    const evident = payloadKindOf(value);
    const name =
      names.find((candidate) => candidate === value[tag]) ??
      names.find((candidate) => camelCase(candidate) === evident || candidate in value);
    const type = name === undefined ? undefined : variants[name];
    if (type) return this.#single(type, value, path);
    this.#fault(`${path}.${tag}`, `one of ${names.join(', ')}`, value[tag]);
    return undefined;
  }

  #message({ fields, oneOf }: Extract<Shape, { fields: unknown }>, received: JsonObject, path: string): JsonObject {
    let value = this.#withCamelCaseKeys(received, fields, path);
    if (oneOf) {
      // A null `data` part is content, but beside other content it is only a field that was left unset.
      const set = oneOf.filter((name) => value[name] !== undefined && value[name] !== null);
      if (set.length > 1 || (set.length === 0 && value.data !== null)) {
        const actual = `the members ${quote(Object.keys(value))}`;
        this.#notes.broke('schema', `${path} to hold exactly one of ${oneOf.join(', ')}`, actual);
        const unwrapped = set.length === 0 ? payloadKindOf(value) : undefined;
        if (unwrapped) value = { [unwrapped]: value };
      }
    }
    const result: JsonObject = {};
    for (const [name, notation] of Object.entries(fields)) {
      const member = this.field(parseField(notation), value[name], `${path}.${name}`);
      if (member !== undefined) result[name] = member;
    }
    return result;
  }

  #withCamelCaseKeys(received: JsonObject, fields: JsonObject, path: string): JsonObject {
    this.#notes.saw('field-names');
    let value = received;
    for (const key of Object.keys(received)) {
      if (!key.includes('_') || !Object.hasOwn(fields, camelCase(key))) continue;
      this.#notes.broke('field-names', `${path}.${camelCase(key)}`, `${path}.${key}`);
      value = { [camelCase(key)]: received[key], ...value };
    }
    return value;
  }

  #fallback({ type, container }: Field): unknown {
    if (container) return container === '[]' ? [] : {};
    const shape = this.#schema.shapes[type];
    if (!shape) return SCALARS[type]?.fallback;
    if ('values' in shape) return '';
    const fields = 'fields' in shape ? Object.entries(shape.fields) : [];
    const required = fields.filter(([, notation]) => parseField(notation).presence);
    return Object.fromEntries(required.map(([name, notation]) => [name, this.#fallback(parseField(notation))]));
  }

  #fault(path: string, expected: string, value: unknown, rule: WireRule = 'schema'): void {
    this.#notes.broke(rule, `${path} to be ${expected}`, quote(value));
  }
}

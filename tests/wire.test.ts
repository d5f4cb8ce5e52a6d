import * as sdk from '@a2a-js/sdk';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readCard } from '../probes/card/card.ts';
import { isObject } from '../probes/json.ts';
import { readWire } from '../probes/wire/read.ts';
import { WireNotes } from '../probes/wire/rules.ts';
import { SCHEMA_0_3 } from '../probes/wire/schema-0.3.ts';
import { SCHEMA_1_0 } from '../probes/wire/schema-1.0.ts';
import { parseField } from '../probes/wire/schema.ts';

const { shapes } = SCHEMA_1_0;
const MESSAGES = Object.keys(shapes).filter((type) => shapes[type].fields);
const ENUMS = Object.keys(shapes).filter((type) => shapes[type].values);
const RESULTS = [
  'Task',
  'SendMessageResponse',
  'StreamResponse',
  'ListTasksResponse',
  'TaskPushNotificationConfig',
  'ListTaskPushNotificationConfigsResponse',
  'AgentCard',
];

const holds = (arbitraries, predicate) => fc.assert(fc.property(...arbitraries, predicate), { seed: 1, numRuns: 400 });
const fieldsOf = (shape) => Object.entries(shape.fields).map(([name, notation]) => ({ name, ...parseField(notation) }));
const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

function rulesBroken(type, value) {
  const notes = new WireNotes();
  readWire(SCHEMA_1_0, type, value, notes);
  return [...new Set(notes.findings.map(({ rule }) => rule))];
}

// The SDK's JSON codecs drop empty text and zeros, so the valid values here have none.
const word = fc.stringMatching(/^[a-z]{1,6}$/);
const struct = fc.dictionary(fc.constantFrom('task_id', 'status', 'note'), fc.jsonValue({ maxDepth: 1 }));
const VALID_SCALARS = {
  string: word,
  content: fc.string({ unit: 'grapheme', minLength: 1 }),
  bytes: fc.uint8Array({ minLength: 1 }).map((bytes) => Buffer.from(bytes).toString('base64')),
  bool: fc.boolean(),
  int: fc.integer({ min: 1 }),
  struct,
  value: fc.oneof(struct, word, fc.boolean()),
  keyLocation: fc.constantFrom('header', 'query', 'cookie'),
  timestamp: fc
    .date({ min: new Date(0), max: new Date('9999'), noInvalidDate: true })
    .map((date) => date.toISOString()),
};

function valid(type) {
  const shape = shapes[type];
  if (!shape) return VALID_SCALARS[type];
  if (shape.values) return fc.constantFrom(...shape.numbered);
  const recordWith = (chosen) => {
    const fields = fieldsOf(shape).filter(({ name }) => name === chosen || !shape.oneOf?.includes(name));
    const requiredKeys = fields.filter(({ name, presence }) => presence || name === chosen).map(({ name }) => name);
    return fc.record(Object.fromEntries(fields.map((field) => [field.name, validField(field)])), { requiredKeys });
  };
  return fc.oneof(...(shape.oneOf ?? [undefined]).map(recordWith));
}

function validField({ type, container }) {
  if (container === '[]') return fc.array(valid(type), { minLength: 1, maxLength: 2 });
  return container ? fc.dictionary(word, valid(type), { minKeys: 1, maxKeys: 2 }) : valid(type);
}

/** Valid results, as the SDK writes them. */
const written = fc.oneof(
  ...RESULTS.map((type) =>
    valid(type).map((value) => ({ type, json: JSON.stringify(sdk[type].toJSON(sdk[type].fromJSON(value))) })),
  ),
);

/** Every field of every message in a valid value, whether it is set or not. */
function placesIn(type, parent) {
  const shape = shapes[type];
  if (!shape?.fields || !parent) return [];
  return fieldsOf(shape).flatMap((field) => {
    const value = parent[field.name];
    const members = field.container ? Object.values(value ?? {}) : [value];
    const isChoice = shape.oneOf?.includes(field.name) ?? false;
    return [{ ...field, parent, value, isChoice }, ...members.flatMap((member) => placesIn(field.type, member))];
  });
}

describe('the schema of 1.0 and the official SDK', () => {
  test('have the same messages, apart from requests', () => {
    const isSent = (name) => sdk[name].fromJSON && !/(Request|Entry|^SendMessageConfiguration)$/.test(name);
    expect(MESSAGES.toSorted()).toEqual(Object.keys(sdk).filter(isSent).sort());
  });

  test.for(MESSAGES)('have the same fields in %s', (type) => {
    const asked = new Set();
    sdk[type].fromJSON(new Proxy({}, { get: (_, name) => void asked.add(name) }));
    const inCamelCase = [...asked].filter((name) => !name.includes('_'));
    expect(Object.keys(shapes[type].fields).sort()).toEqual(inCamelCase.sort());
  });

  test.for(ENUMS)('have the same names and numbers in %s', (type) => {
    const set = Object.entries(sdk[type]).filter(([, number]) => typeof number === 'number' && number > 0);
    expect(shapes[type].numbered.map((name, index) => [name, index + 1])).toEqual(set);
  });
});

describe('a valid result', () => {
  test('gives no finding, and is read as it was written', () => {
    holds([written], ({ type, json }) => {
      const notes = new WireNotes();
      expect(readWire(SCHEMA_1_0, type, JSON.parse(json), notes)).toEqual(JSON.parse(json));
      if (type === 'AgentCard') readCard(JSON.parse(json), notes);
      expect(notes.findings).toEqual([]);
    });
  });

  const set = (change) => (place) => (place.parent[place.name] = change(place));
  const remove = ({ parent, name }) => Reflect.deleteProperty(parent, name);
  const isSet = ({ value }) => value !== undefined;
  const isEnum = (place) => isSet(place) && ENUMS.includes(place.type);
  const isTime = (place) => isSet(place) && place.type === 'timestamp';
  const empty = set(({ container }) => (container ? [] : ''));

  test.for([
    ['an unknown field', [], () => true, ({ parent }) => (parent.from_the_future = { id: 7, task_id: null })],
    ['null for an unset field', [], (place) => !isSet(place), set(() => null)],
    ['an integer as a string', [], ({ type }) => type === 'int', set(({ value }) => String(value))],
    ['a required field left out', ['schema'], ({ presence }) => presence, remove],
    ['null for a required field', ['schema'], ({ presence }) => presence, set(() => null)],
    ['an empty required field', ['schema'], ({ presence }) => presence === '+', empty],
    ['an empty list in a card', ['empty-list'], ({ presence }) => presence === '~', empty],
    ['no payload', ['schema'], (place) => place.isChoice && isSet(place), remove],
    [
      'two payloads',
      ['schema'],
      (place) => place.isChoice && !isSet(place),
      set(({ type }) => fc.sample(valid(type), { seed: 1, numRuns: 1 })[0]),
    ],
    [
      'a value of the wrong type',
      ['schema'],
      (place) => isSet(place) && !isEnum(place) && !isTime(place) && place.type !== 'value',
      set(() => 0.5),
    ],
    ['bytes that are not base64', ['schema'], (place) => isSet(place) && place.type === 'bytes', set(() => 'a b')],
    ['base64 that is cut short', ['schema'], (place) => isSet(place) && place.type === 'bytes', set(() => 'aGVsb')],
    [
      'a name in snake_case',
      ['field-names'],
      (place) => isSet(place) && snakeCase(place.name) !== place.name,
      (place) => remove(place) && (place.parent[snakeCase(place.name)] = place.value),
    ],
    ['an enum in lower case', ['enum-names'], isEnum, set(({ value }) => value.toLowerCase())],
    ['an enum as a number', ['enum-names'], isEnum, set(({ type, value }) => sdk[type][value])],
    ['a time with an offset', ['timestamps'], isTime, set(({ value }) => value.replace('Z', '+00:00'))],
    ['a time without a zone', ['timestamps'], isTime, set(({ value }) => value.replace('Z', ''))],
    ['a time as a number', ['timestamps'], isTime, set(({ value }) => Date.parse(value))],
    ['a day that does not exist', ['timestamps'], isTime, set(() => '2025-02-30T10:00:00Z')],
  ])('with %s breaks the rules %j', ([, rules, fits, mutate]) => {
    let mutated = 0;
    holds([written, fc.nat()], ({ type, json }, pick) => {
      const value = JSON.parse(json);
      const places = placesIn(type, value).filter(fits);
      if (places.length === 0) return;
      mutate(places[pick % places.length]);
      mutated++;
      expect(rulesBroken(type, value)).toEqual(rules);
    });
    expect(mutated).toBeGreaterThan(10);
  });
});

describe('any JSON', () => {
  // Random keys would never get past the first level, so most are the protocol's own.
  const everyShape = [SCHEMA_1_0, SCHEMA_0_3].flatMap((schema) => Object.values(schema.shapes));
  const names = everyShape.flatMap((shape) => Object.keys(shape.fields ?? shape.variants ?? shape.values));
  const name = fc.constantFrom(...names, ...names.map(snakeCase), '__proto__', 'constructor', 'toString', '0.3');
  const { junk } = fc.letrec((tie) => ({
    junk: fc.oneof(
      { maxDepth: 3 },
      fc.jsonValue({ maxDepth: 1 }),
      name,
      fc.array(tie('junk'), { maxLength: 3 }),
      fc.dictionary(name, tie('junk'), { maxKeys: 8 }),
    ),
  }));
  const spoilt = fc
    .tuple(written, fc.array(fc.tuple(fc.nat(), junk), { minLength: 1 }))
    .map(([{ type, json }, edits]) => {
      const value = JSON.parse(json);
      const places = placesIn(type, value);
      for (const [pick, replacement] of edits) {
        const { parent, name } = places[pick % places.length];
        parent[name] = replacement;
      }
      return value;
    });
  const anything = fc.oneof(junk, spoilt).map((value) => JSON.parse(JSON.stringify(value)));

  const KINDS = {
    string: 'string',
    content: 'string',
    bytes: 'string',
    timestamp: 'string',
    bool: 'boolean',
    int: 'number',
  };

  function isOfType(type, value) {
    const shape = shapes[type];
    if (!shape) return type === 'struct' ? isObject(value) : !KINDS[type] || typeof value === KINDS[type];
    if (shape.values) return value === '' || shape.numbered.includes(value);
    return isObject(value) && fieldsOf(shape).every((field) => fitsField(field, value[field.name]));
  }

  function fitsField({ type, container, presence }, value) {
    // An unreadable location has no stand-in, and an unreadable member of a map keeps its key.
    if (value === undefined) return !presence || type === 'keyLocation';
    if (container === '[]') return Array.isArray(value) && value.every((item) => isOfType(type, item));
    if (!container) return isOfType(type, value);
    return isObject(value) && Object.values(value).every((item) => item === undefined || isOfType(type, item));
  }

  test.for(RESULTS)('is read as a %s of the right types', (type) => {
    holds([anything], (value) => {
      expect(readWire(SCHEMA_1_0, type, value, new WireNotes())).toSatisfy((read) => isOfType(type, read));
    });
  });

  test.for(RESULTS.filter((type) => SCHEMA_0_3.shapes[type]))('is read as an object for a %s of 0.3', (type) => {
    holds([anything], (value) => {
      expect(readWire(SCHEMA_0_3, type, value, new WireNotes())).toSatisfy(isObject);
    });
  });

  test('is read as a card of the right types, in either form', () => {
    const forms = fc.constantFrom({}, { protocolVersion: '0.3.0' }, { supportedInterfaces: [] });
    holds([anything.filter(isObject), forms], (value, form) => {
      const card = readCard({ ...form, ...value }, new WireNotes());
      const texts = [
        card.name,
        card.version,
        card.tokenUrl ?? '',
        ...Object.values(card.apiKey ?? {}),
        ...card.requiredExtensions,
        ...card.inputModes,
        ...card.outputModes,
        ...card.skillIds,
        ...card.schemeNames,
        ...card.requiredSchemeNames,
        ...card.interfaces.flatMap(({ url, binding, version, tenant = '' }) => [url, binding, version, tenant]),
        ...card.signatures.flatMap((signature) => [signature.protected, signature.signature]),
      ];
      expect(texts.filter((text) => typeof text !== 'string')).toEqual([]);
      expect([card.requiresCredential, ...Object.values(card.capabilities)]).toEqual(
        Array(4).fill(expect.any(Boolean)),
      );
    });
  });
});

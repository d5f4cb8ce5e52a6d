import { readFileSync } from 'node:fs';
import * as sdk from '@a2a-js/sdk';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readCard } from '../probes/card/card.ts';
import { isObject } from '../probes/json.ts';
import { readWire } from '../probes/wire/read.ts';
import { WireNotes } from '../probes/wire/rules.ts';
import { nameIn } from '../probes/wire/schema.ts';
import { SCHEMAS } from '../probes/wire/schemas.ts';

const shapes = SCHEMAS['1.0'].$defs;
const MESSAGES = Object.keys(shapes).filter((type) => shapes[type].properties);
const ENUMS = Object.keys(shapes).filter((type) => shapes[type].enum);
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
const fieldsOf = ({ properties, required = [], oneOf = [] }) =>
  Object.entries(properties)
    .filter(([, field]) => !field.deprecated)
    .map(([name, field]) => {
      const member = field.items ?? field.additionalProperties ?? field;
      return {
        name,
        type: nameIn(member) ?? member.type ?? 'keyLocation',
        container: field.items ? '[]' : field.additionalProperties && '{}',
        presence: required.includes(name) && (field.minItems || field.minLength ? '+' : '!'),
        isChoice: oneOf.some(({ required }) => required.includes(name)),
      };
    });
const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

const published = addFormats(new Ajv2020({ allowUnionTypes: true }));
for (const name of Object.keys(SCHEMAS)) {
  published.addSchema(
    JSON.parse(readFileSync(new URL(`../schemas/a2a-${name}.schema.json`, import.meta.url), 'utf8')),
    name,
  );
}

function findingsOf(schema, type, value) {
  const notes = new WireNotes();
  readWire(schema, type, value, notes);
  return notes.findings;
}

function rulesBroken(type, value) {
  return [...new Set(findingsOf('1.0', type, value).map(({ rule }) => rule))];
}

// The SDK's JSON codecs drop empty text and zeros, so the valid values here have none.
const word = fc.stringMatching(/^[a-z]{1,6}$/);
const struct = fc.dictionary(fc.constantFrom('task_id', 'status', 'note'), fc.jsonValue({ maxDepth: 1 }));
const VALID_SCALARS = {
  string: word,
  Content: fc.string({ unit: 'grapheme', minLength: 1 }),
  Bytes: fc.uint8Array({ minLength: 1 }).map((bytes) => Buffer.from(bytes).toString('base64')),
  boolean: fc.boolean(),
  Integer: fc.integer({ min: 1 }),
  Struct: struct,
  Value: fc.oneof(struct, word, fc.boolean()),
  keyLocation: fc.constantFrom('header', 'query', 'cookie'),
  Timestamp: fc
    .date({ min: new Date(0), max: new Date('9999'), noInvalidDate: true })
    .map((date) => date.toISOString()),
};

function valid(type) {
  const shape = shapes[type];
  if (VALID_SCALARS[type]) return VALID_SCALARS[type];
  if (shape.enum) return fc.constantFrom(...shape.enum);
  const recordWith = (chosen) => {
    const fields = fieldsOf(shape).filter(({ name, isChoice }) => name === chosen || !isChoice);
    const requiredKeys = fields.filter(({ name, presence }) => presence || name === chosen).map(({ name }) => name);
    return fc.record(Object.fromEntries(fields.map((field) => [field.name, validField(field)])), { requiredKeys });
  };
  return fc.oneof(...(shape.oneOf?.map(({ required }) => required[0]) ?? [undefined]).map(recordWith));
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
  if (!shape?.properties || !parent) return [];
  return fieldsOf(shape).flatMap((field) => {
    const value = parent[field.name];
    const members = field.container ? Object.values(value ?? {}) : [value];
    return [{ ...field, parent, value }, ...members.flatMap((member) => placesIn(field.type, member))];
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
    expect(
      fieldsOf(shapes[type])
        .map(({ name }) => name)
        .sort(),
    ).toEqual(inCamelCase.sort());
  });

  test.for(ENUMS)('have the same names and numbers in %s', (type) => {
    const set = Object.entries(sdk[type]).filter(([, number]) => typeof number === 'number' && number > 0);
    expect(shapes[type].enum.map((name, index) => [name, index + 1])).toEqual(set);
  });
});

describe('a valid result', () => {
  test('gives no finding, and is read as it was written', () => {
    holds([written], ({ type, json }) => {
      const notes = new WireNotes();
      expect(readWire('1.0', type, JSON.parse(json), notes)).toEqual(JSON.parse(json));
      if (type === 'AgentCard') readCard(JSON.parse(json), notes);
      expect(notes.findings).toEqual([]);
    });
  });

  const set = (change) => (place) => (place.parent[place.name] = change(place));
  const remove = ({ parent, name }) => Reflect.deleteProperty(parent, name);
  const isSet = ({ value }) => value !== undefined;
  const isEnum = (place) => isSet(place) && ENUMS.includes(place.type);
  const isTime = (place) => isSet(place) && place.type === 'Timestamp';
  const empty = set(({ container }) => (container ? [] : ''));

  test.for([
    ['an unknown field', [], () => true, ({ parent }) => (parent.from_the_future = { id: 7, task_id: null })],
    ['null for an unset field', [], (place) => !isSet(place), set(() => null)],
    ['an integer as a string', [], ({ type }) => type === 'Integer', set(({ value }) => String(value))],
    ['a required field left out', ['schema'], ({ presence }) => presence, remove],
    ['null for a required field', ['schema'], ({ presence }) => presence, set(() => null)],
    ['an empty required field', ['schema'], ({ presence }) => presence === '+', empty],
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
      (place) => isSet(place) && !isEnum(place) && !isTime(place) && place.type !== 'Value',
      set(() => 0.5),
    ],
    ['bytes that are not base64', ['schema'], (place) => isSet(place) && place.type === 'Bytes', set(() => 'a b')],
    ['base64 that is cut short', ['schema'], (place) => isSet(place) && place.type === 'Bytes', set(() => 'aGVsb')],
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
  ])('with %s breaks the rules %j', ([change, rules, fits, mutate]) => {
    let mutated = 0;
    holds([written, fc.nat()], ({ type, json }, pick) => {
      const value = JSON.parse(json);
      const places = placesIn(type, value).filter(fits);
      if (places.length === 0) return;
      mutate(places[pick % places.length]);
      mutated++;
      expect(rulesBroken(type, value)).toEqual(rules);
      if (!/null|snake/.test(change)) expect(published.validate(`1.0#/$defs/${type}`, value)).toBe(rules.length === 0);
    });
    expect(mutated).toBeGreaterThan(10);
  });
});

describe('a finding', () => {
  const task = { id: 't', status: { state: 'TASK_STATE_WORKING' } };

  test('names one field for one cause, whatever result holds it', () => {
    const late = { ...task, status: { ...task.status, timestamp: 'yesterday' } };
    const findings = [
      ...findingsOf('1.0', 'Task', late),
      ...findingsOf('1.0', 'StreamResponse', { task: late }),
      ...findingsOf('1.0', 'ListTasksResponse', { tasks: [task, late], nextPageToken: '', pageSize: 2, totalSize: 2 }),
      ...findingsOf('0.3', 'SendMessageResponse', {
        kind: 'task',
        id: 't',
        contextId: 'c',
        status: { state: 'working', timestamp: 7 },
      }),
    ];
    expect(findings.map(({ field }) => field)).toEqual(Array(4).fill('Task.status.timestamp'));
    expect(findings[1].expected).toBe(
      'StreamResponse.task.status.timestamp to be an ISO 8601 time in UTC that ends in Z',
    );
  });

  test("keeps a map's keys out of its field", () => {
    expect(
      findingsOf('1.0', 'ClientCredentialsOAuthFlow', { tokenUrl: 'u', scopes: { 'a/b~': 1, c: '' } }),
    ).toMatchObject([
      { field: 'ClientCredentialsOAuthFlow.scopes', expected: expect.stringContaining('["a/b~"] to be a string') },
    ]);
  });

  test('only warns of the kind and final of 0.3', () => {
    const statusUpdate = { taskId: 't', contextId: 'c', status: task.status, kind: 'status-update', final: false };
    expect(findingsOf('1.0', 'StreamResponse', { statusUpdate })).toMatchObject([
      { field: 'TaskStatusUpdateEvent.kind', tolerated: true },
      { field: 'TaskStatusUpdateEvent.final', tolerated: true },
    ]);
  });

  test('is made once for a body at the limits', () => {
    const parts = [{ raw: `${'QUJD'.repeat(10_000_000)}!` }, ...Array(200_000).fill({ text: 1 })];
    expect(findingsOf('1.0', 'Artifact', { artifactId: 'a', parts }).map(({ field }) => field)).toEqual([
      'Artifact.parts.raw',
      'Artifact.parts.text',
    ]);
  });
});

describe('any JSON', () => {
  // Random keys would never get past the first level, so most are the protocol's own.
  const everyShape = Object.values(SCHEMAS).flatMap(({ $defs }) => Object.values($defs));
  const names = everyShape.flatMap(
    (shape) => shape.enum ?? [...Object.keys(shape.properties ?? {}), ...(shape.properties?.kind?.enum ?? [])],
  );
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
    Content: 'string',
    Bytes: 'string',
    Timestamp: 'string',
    boolean: 'boolean',
    Integer: 'number',
  };

  function isOfType(type, value) {
    const shape = shapes[type];
    if (VALID_SCALARS[type]) return type === 'Struct' ? isObject(value) : !KINDS[type] || typeof value === KINDS[type];
    if (shape.enum) return value === '' || shape.enum.includes(value);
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
      expect(readWire('1.0', type, value, new WireNotes())).toSatisfy((read) => isOfType(type, read));
    });
  });

  test.for(RESULTS.filter((type) => SCHEMAS['0.3'].$defs[type]?.type === 'object'))(
    'is read as an object for a %s of 0.3',
    (type) => {
      holds([anything], (value) => {
        expect(readWire('0.3', type, value, new WireNotes())).toSatisfy(isObject);
      });
    },
  );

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

import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readReplies } from '../../probes/bindings/http-replies.ts';
import { shellWord } from '../../probes/evidence/curl.ts';
import { Exchange } from '../../probes/evidence/exchange.ts';
import { REDACTED, Redactor, redactorFor } from '../../probes/evidence/redactor.ts';
import { cut, CUT } from '../../probes/json.ts';
import { parseJson } from '../../probes/parse-json.ts';
import { LIMITS } from '../../probes/limits.ts';
import { Origins } from '../../probes/origins.ts';
import { OverLimit } from '../../probes/outcomes.ts';

fc.configureGlobal({ seed: 20_260_104, numRuns: 200 });

const textOf = (characters: string, constraints) => fc.string({ unit: fc.constantFrom(...characters), ...constraints });

describe('the redactor', () => {
  const secrets = textOf('ABCxyz0189+/=-_.~ "\'&<>%\\é😀', { minLength: 12, maxLength: 30 });
  const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
  const escapes = fc.constantFrom(
    (text) => text,
    inJson,
    (text) => inJson(inJson(text)),
    (text) => inJson(text).replace(/[^ -~]|[<&/]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
    encodeURIComponent,
    (text) => encodeURIComponent(inJson(text)),
    (text) => encodeURIComponent(encodeURIComponent(text)),
    (text) => new URLSearchParams({ '': text }).toString().slice(1),
    (text) => text.replace(/\W/gu, (char) => `&#${char.codePointAt(0)};`),
  );
  const redact = (secret: string, text: string) => {
    const redactor = new Redactor();
    redactor.add(secret);
    return redactor.text(text);
  };
  const fewer = { numRuns: 40 };

  test('removes a secret however it is escaped, and nothing around it', () => {
    const property = fc.property(secrets, escapes, (secret, escape) => {
      expect(redact(secret, `(${escape(secret)})`)).toMatch(/^\(\[redacted\](\\|%5C|25)*\)$/);
    });
    fc.assert(property, fewer);
  });

  test('removes a secret from base64 and hex, wherever in the encoded text it began', () => {
    const encodings = fc.constantFrom('base64', 'base64url', 'hex');
    const property = fc.property(secrets, fc.nat(5), encodings, (secret, offset, encoding) => {
      const encoded = Buffer.from('!'.repeat(offset) + secret).toString(encoding);
      const [, after] = redact(secret, encoded).split(REDACTED);
      expect(after.replace(/=+$/, '').length).toBeLessThanOrEqual(1);
    });
    fc.assert(property, fewer);
  });

  test('removes what is left of a secret in text that was cut', () => {
    const property = fc.property(secrets, escapes, fc.nat(), (secret, escape, choice) => {
      const [escaped, opening] = [escape(secret), escape([...secret].slice(0, 6).join(''))];
      const text = cut(escaped, opening.length + (choice % (escaped.length - opening.length)));
      // Only a part of one character's escape may stay.
      expect(redact(secret, text)).toMatch(new RegExp(`^\\[redacted\\]([%&\\\\\ufffd].{0,20}|\\w{0,4})?${CUT}$`));
    });
    fc.assert(property, fewer);
  });

  test('removes a long token, also when it is cut far from its start', () => {
    const tokens = textOf('ABCDEFGHxyz0189-_', { minLength: 450, maxLength: 900 });
    const property = fc.property(tokens, fc.integer({ min: 6, max: 1000 }), (token, length) => {
      expect(redact(token, cut(token, length)).replaceAll(REDACTED, '').length).toBeLessThanOrEqual(6);
    });
    fc.assert(property, { numRuns: 3 });
  });

  test('leaves other text as it is', () => {
    const redactor = new Redactor();
    redactor.add('Zq9+bearer/secret');
    fc.assert(fc.property(fc.string({ unit: 'grapheme' }), (text) => redactor.text(text + CUT) === text + CUT));
  });
});

describe('a secret, wherever it enters', () => {
  const keys = (minLength, maxLength) => textOf('QWXZqwxz4679', { minLength, maxLength });
  const PLACES = {
    authToken: (key) => ({ owner: { authToken: key } }),
    apiKey: (key) => ({ other: { apiKey: key } }),
    password: (key) => ({ owner: { basicAuth: `user:${key}` } }),
    clientSecret: (key) => ({ other: { oauth: { clientId: 'id', clientSecret: key } } }),
    header: (key) => ({ owner: { headers: { 'X-Pin': key } } }),
    headerWithScheme: (key) => ({ other: { headers: { 'X-Gateway': `Key ${key}` } } }),
    cookie: (key) => ({ owner: { headers: { Cookie: `theme=1; sid=${key}` } } }),
    agentUrl: (key) => ({ sutUrl: `https://agent.invalid/a?v=1&code=${key}` }),
    bareQuery: (key) => ({ sutUrl: `https://agent.invalid/a?${key}` }),
    webhookUrl: (key) => ({ webhook: { publicUrl: `https://hook.invalid/?k=${key}` } }),
    jwksUrl: (key) => ({ jwksUrl: `https://keys.invalid/?sig=${key}` }),
    tokenUrl: (key) => ({ owner: { oauth: { tokenUrl: `https://login.invalid/?k=${key}` } } }),
  };
  const places = Object.entries(PLACES);
  const few = { numRuns: 8 };

  test.for(places)('as %s, is removed from an echo, however short', ([, settingsWith]) => {
    const echoes = (key) => [`got ${key}.`, JSON.stringify(`a\n${key}`), encodeURIComponent(`a ${key}&b`)];
    const property = fc.property(keys(4, 20), (key) => {
      expect(redactorFor(settingsWith(key)).deep(echoes(key)).join()).not.toContain(key);
    });
    fc.assert(property, few);
  });

  test.for(places)(
    'as %s, is removed from the chunks of a stream and the parts that store them',
    ([, settingsWith]) => {
      const property = fc.property(keys(12, 40), fc.integer({ min: 1, max: 11 }), (key, size) => {
        const parts = `It is ${key}.`.match(new RegExp(`.{1,${size}}`, 'g')).map((text) => ({ text }));
        const events = parts.map((part) => ({ data: JSON.stringify({ id: 'a', parts: [part] }) }));
        const redacted = redactorFor(settingsWith(key)).deep([...events, { data: JSON.stringify({ parts }) }]);
        const texts = redacted.flatMap(({ data }) => JSON.parse(data).parts.map(({ text }) => text));
        expect(texts.join('').replaceAll(REDACTED, '')).toBe('It is .It is .');
      });
      fc.assert(property, few);
    },
  );

  test('is removed from a chunk that is shown without the others', () => {
    const property = fc.property(keys(24, 300), fc.nat(), fc.nat(), (key, a, b) => {
      const first = 6 + (a % (key.length - 17));
      const second = first + 6 + (b % (key.length - first - 11));
      const redactor = redactorFor(PLACES.authToken(key));
      for (const piece of [`! ${key.slice(0, first)}`, key.slice(first, second), `${key.slice(second)} !`]) {
        expect(redactor.text(`got ${JSON.stringify(piece)}`).replace(/\[redacted\]|! | !/g, '')).toMatch(
          /^got "\w{0,5}"$/,
        );
      }
    });
    fc.assert(property, few);
  });

  test('of one to three characters goes only beside its name, and a short one spares longer words', () => {
    const redactor = redactorFor({ sutUrl: 'https://a.invalid/?v=1', owner: { headers: { 'X-Env': 'test' } } });
    expect(redactor.text('/?v=1 {"v":"1"} 1 test, 1.0 untested')).toBe(
      '/?v=[redacted] {"v":"[redacted]"} 1 [redacted], 1.0 untested',
    );
  });

  test("in a URL's path goes, while names and ids there stay", () => {
    const kept = [
      'MyCustomerSupportAgentV2',
      '3f2b8c1e-9d4a-4e7b-a1c2-5b6d7e8f9a0b',
      '81234567890123456789',
      'gpt-4o-mini-2024-07-18',
    ];
    const property = fc.property(fc.nat(), fc.constantFrom('hex', 'base64url'), (seed, encoding) => {
      const key = createHash('sha256').update(String(seed)).digest(encoding);
      const urlWith = (segment) => `https://agent.invalid/${kept.join('/')}/${segment}/a2a`;
      expect(redactorFor({ sutUrl: urlWith(key) }).text(urlWith(key))).toBe(urlWith('[redacted]'));
    });
    fc.assert(property, { ...few, seed: 1 });
  });

  test('in a response header of any name is not stored', () => {
    const issuing = fc.constantFrom(
      (name, key) => ({ [name]: key }),
      (_, key) => ({ 'set-cookie': `sid=${key}; Path=/` }),
      (_, key) => ({ location: `https://login.invalid/back?code=${key}` }),
      (_, key) => ({ location: `/back#access_token=${key}` }),
      (_, key) => ({ 'www-authenticate': `Negotiate ${key}==` }),
      (_, key) => ({ 'www-authenticate': `Digest realm="a", nonce="${key}"` }),
    );
    const property = fc.property(issuing, fc.stringMatching(/^x-[a-z]{1,9}$/), keys(12, 40), (issue, name, key) => {
      const exchange = new Exchange('GetTask', 'owner');
      const headers = { 'content-type': 'application/json', ...issue(name, key) };
      exchange.respond('200', headers);
      const webhook = new Redactor().deep({ caller: 'agent', request: { headers } });
      expect(JSON.stringify([exchange.response, webhook])).not.toContain(key);
      expect(exchange.response.headers['content-type']).toBe('application/json');
    });
    fc.assert(property);
  });
});

describe('parseJson', () => {
  const awkward = textOf('[]{},"\\ a', { maxLength: 400 });
  const nested = (depth: number, text: string) =>
    JSON.stringify(
      Array.from({ length: depth }).reduce((inner, _, at) => (at % 2 ? [inner] : { [text]: inner }), text),
    );

  test('reads what JSON.parse reads, and gives nothing for the rest', () => {
    const property = fc.property(fc.oneof(fc.json(), textOf('[]{},:"\\1 ', { maxLength: 12 })), (text) => {
      const parsed = parseJson(text);
      if (parsed === undefined) expect(() => JSON.parse(text)).toThrow();
      else expect(parsed).toEqual(JSON.parse(text));
    });
    fc.assert(property);
  });

  test('refuses exactly what is too deep, whatever its strings hold', () => {
    const property = fc.property(fc.integer({ min: -2, max: 2 }), awkward, (excess, text) => {
      const parse = () => parseJson(nested(LIMITS.jsonDepth + excess, text));
      if (excess > 0) expect(parse).toThrow(OverLimit);
      else expect(parse()).toBeTypeOf('object');
    });
    fc.assert(property);
  });

  test('refuses exactly what has too many values', () => {
    const listOf = (count: number) => `[${'0,'.repeat(count - 1)}","]`;
    expect(parseJson(listOf(LIMITS.jsonValues))).toHaveLength(LIMITS.jsonValues);
    expect(() => parseJson(listOf(LIMITS.jsonValues + 1))).toThrow(OverLimit);
  });
});

describe('Origins', () => {
  const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];
  const hosts = [
    ...LOOPBACK,
    'a.invalid',
    'b.invalid',
    'a.invalid.b.invalid',
    'localhost.invalid',
    '127.0.0.1.invalid',
  ];
  const origins = fc
    .tuple(fc.constantFrom('http', 'https'), fc.constantFrom(...hosts), fc.constantFrom('', ':80', ':443', ':8443'))
    .map(([scheme, host, port]) => new URL(`${scheme}://${host}${port}`).origin);
  const paths = fc.constantFrom('', '/a2a?x=1', '//b.invalid/x', '/\\b.invalid', '/@b.invalid', '/../x#y');
  const urls = fc.tuple(origins, paths).map(([origin, path]) => new URL(origin + path));
  const settings = fc.record({
    sutUrl: origins,
    allowOrigins: fc.array(origins, { maxLength: 2 }),
    keepOrigin: fc.boolean(),
  });
  const asOne = (url: URL | string) => String(url).replace(/\/\/(127\.0\.0\.1|\[::1\])(?=[:/]|$)/, '//localhost');
  const many = { numRuns: 2000 };

  test('sends a call to an acknowledged origin or nowhere, and keeps its path', () => {
    const property = fc.property(settings, urls, (given, url) => {
      const acknowledged = [given.sutUrl, ...given.allowOrigins].map(asOne);
      const resolved = new Origins(given).resolve(url);
      expect(new Origins(given).allows(url)).toBe(acknowledged.includes(asOne(url.origin)));
      expect(resolved !== undefined).toBe(given.keepOrigin || acknowledged.includes(asOne(url.origin)));
      if (!resolved) return;
      expect(acknowledged).toContain(asOne(resolved.origin));
      expect(resolved.pathname + resolved.search).toBe(url.pathname + url.search);
    });
    fc.assert(property, many);
  });

  test('sends gRPC only to an acknowledged host, and in plaintext only if that was acknowledged so', () => {
    const property = fc.property(settings, urls, (given, url) => {
      const resolved = new Origins(given).resolveGrpc(url);
      if (!resolved) return !given.keepOrigin;
      return [given.sutUrl, ...given.allowOrigins]
        .map((origin) => new URL(origin))
        .some(({ hostname, protocol }) => hostname === resolved.hostname && resolved.protocol >= protocol);
    });
    fc.assert(property, many);
  });
});

test('shellWord gives the shell back the text as one word', () => {
  const texts = fc.oneof(textOf('\'"\\$`!*?~#&;|<>(){}[] \t\n=-a', {}), fc.string({ unit: 'grapheme' }));
  const property = fc.property(fc.array(texts, { minLength: 100, maxLength: 100 }), (words) => {
    const printed = execFileSync('bash', ['-c', `printf '%s\\0' ${words.map(shellWord).join(' ')}`]);
    expect(printed.toString().split('\0')).toEqual([...words, '']);
  });
  fc.assert(property, { numRuns: 5 });
});

describe('the reader of Server-Sent Events', () => {
  async function read(bytes: Buffer, cuts: number[]) {
    const edges = [0, ...cuts.map((at) => at % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
    const chunks = Readable.from(edges.slice(1).map((end, index) => bytes.subarray(edges[index], end)));
    const [exchange, events] = [new Exchange('SubscribeToTask', 'owner'), []];
    const response = { status: 200, headers: {}, mediaType: 'text/event-stream', chunks };
    const dialect = { mediaTypes: [], toReply: ({ json }) => ({ result: json }) };
    await readReplies('SubscribeToTask', response, exchange, dialect, ({ result }) => events.push(result));
    return { events, faults: exchange.notes.findings.map(({ expected }) => expected).sort() };
  }
  const cuts = fc.array(fc.nat(), { maxLength: 60, size: 'max' });

  test('gives the events that were written, with any line ending and in any pieces', async () => {
    const values = fc.array(fc.record({ text: fc.string({ unit: 'grapheme' }) }, { noNullPrototype: true }), {
      maxLength: 4,
    });
    const endings = fc.constantFrom('\n', '\r\n', '\r');
    const property = fc.asyncProperty(values, endings, fc.boolean(), cuts, async (written, ending, hasMark, at) => {
      const linesOf = (value) => JSON.stringify(value, null, 1).split('\n');
      const lines = written.flatMap((value) => [
        ': ping',
        'id: 1',
        ...linesOf(value).map((line) => `data: ${line}`),
        '',
      ]);
      const text = (hasMark ? '\uFEFF' : '') + lines.map((line) => line + ending).join('');
      expect(await read(Buffer.from(text), at)).toEqual({ events: written, faults: [] });
    });
    await fc.assert(property);
  });

  test('gives the same events and faults for any split of any bytes', async () => {
    const texts = ['data: ', 'data: 1\n\n', '{"é":1}', '"😀"', '\n', '\r', '\r\n', ':', 'event: ping', '\uFEFF', ' '];
    const pieces = fc.constantFrom(...texts.map((text) => Buffer.from(text)), Buffer.of(0xff), Buffer.of(0xc3));
    const property = fc.asyncProperty(fc.array(pieces, { maxLength: 25, size: 'max' }), cuts, async (parts, at) => {
      expect(await read(Buffer.concat(parts), at)).toEqual(await read(Buffer.concat(parts), []));
    });
    await fc.assert(property, { numRuns: 600 });
  });
});

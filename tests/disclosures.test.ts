import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Disclosures } from '../probes/evidence/disclosures.ts';
import { Exchange } from '../probes/evidence/exchange.ts';
import { Markers } from '../probes/evidence/markers.ts';
import { Redactor } from '../probes/evidence/redactor.ts';
import { cut } from '../probes/json.ts';

const RANDOM = 'Q7fK2mX9pL4vR8tZ3nB6wC1yH5jD0sGa';
const seeded = { seed: 13, numRuns: 100 };

function kindsIn(body, { sent = [], redactor = new Redactor() } = {}) {
  const exchange = new Exchange('GetTask', 'owner');
  new Disclosures({ prompt: 'Read /etc/agent/missing.conf' }, redactor).readError(exchange, body, sent);
  return exchange.errorText.disclosures.map(({ kind }) => kind);
}

describe('an error', () => {
  test.for([
    '  File "/app/main.py", line 12, in run',
    '<pre>SyntaxError<br> &nbsp; &nbsp;at parse (/srv/a/node_modules/body-parser/index.js:92:19)</pre>',
    '{"error":{"data":{"stack":"Error: x\\n    at async file:///app/index.mjs:3:9"}}}',
    '\tat io.a2a.server.Handler.onSend(Handler.java:211)',
    'goroutine 7 [running]:',
    '   at Agent.Run() in C:\\src\\Agent.cs:line 42',
    "thread 'main' panicked at src/main.rs:4:5",
  ])('has a stack trace in %j', (body) => expect(kindsIn(body)).toContain('a stack trace'));

  test.for(["No such file: '/app/prompts/system.txt'", 'cannot open /var/lib/agent/x', 'in D:\\agent\\data.json'])(
    'has a path in %j',
    (body) => expect(kindsIn(body)).toEqual(['a path on the server']),
  );

  test.for([
    'Cannot POST /app/v1/card.json',
    'See https://docs.invalid/usr/lib/errors.py or /.well-known/agent-card.json',
    'Invalid value at /message/parts/0/text, at 12:30:45, of the type application/json',
    'No route /home/tasks/7, read/write and/or /Users/12',
    '<html><script>import("/app/assets/main.js")</script><link href="/app/a/icon.png">Not found</html>',
    'task-0123456789abcdef01234567 is at risk-0123456789abcdef01234567; sk-learn-is-no-supported-library',
    'Incorrect API key provided: sk-proj-************************wxyz. Send "Bearer YOUR_ACCESS_TOKEN_GOES_HERE".',
    'postgres://agent:***@db/tasks, password: required',
    'I could not read /etc/agent/missing.conf.',
  ])('gives nothing away in %j', (body) => expect(kindsIn(body)).toEqual([]));

  test('may repeat what it was sent', () => {
    const body = `Not with Bearer ${RANDOM}.`;
    expect([kindsIn(body).length, kindsIn(body, { sent: [{ authorization: `Bearer ${RANDOM}` }] })]).toEqual([1, []]);
  });

  test('of megabytes, made to make a pattern backtrack, is read to its end', () => {
    const bait = ['/a', ' /a', 'at ', 'sk-', 'eyJ.', 'File "', '://a:', '<a', 'password=', 'a'];
    const body = `<p>${bait.map((piece) => piece.repeat(50_000)).join(' ')} sk-${RANDOM} goroutine 1 [`;
    expect(kindsIn(body)).toEqual(["a model provider's key", 'a stack trace']);
  });
});

describe('a key', () => {
  const keys = fc.constantFrom(
    ...['sk-ant-api03-', 'gsk_', 'AIza', 'ghp_', "'api_key': '", 'Bearer '].map((prefix) => prefix + RANDOM),
    `postgres://agent:${RANDOM}@db`,
  );
  const texts = fc.tuple(fc.lorem(), keys, fc.lorem()).map((words) => words.join(' '));

  test('is found, and removed from a log that showed it first', () =>
    fc.assert(
      fc.property(texts, (text) => {
        expect(kindsIn(JSON.stringify({ message: text }))).not.toEqual([]);
        expect(new Redactor().text(text)).not.toContain(RANDOM.slice(0, 8));
      }),
      seeded,
    ));

  test('that was found is removed wherever its text is cut', () =>
    fc.assert(
      fc.property(texts, fc.nat(150), (text, length) => {
        const redactor = new Redactor();
        kindsIn(text, { redactor });
        expect(redactor.text(cut(text, length))).not.toContain(RANDOM.slice(0, 8));
      }),
      { ...seeded, numRuns: 20 },
    ));
});

test('a marker is seen however a stream splits it, and only by the second user', () =>
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 13 }), fc.constantFrom('other', 'owner'), (size, caller) => {
      const markers = new Markers();
      const marker = markers.plant();
      const exchange = new Exchange('SendStreamingMessage', caller);
      for (const text of `It is **${marker.toUpperCase()}**.`.match(new RegExp(`.{1,${size}}`, 'g'))) {
        markers.read(exchange, { artifactUpdate: { artifact: { artifactId: 'a', parts: [{ text }] } } });
        markers.read(exchange, { statusUpdate: { status: { message: { parts: [{ text: 'Thinking' }] } } } });
      }
      expect(markers.seenIn(exchange)?.marker).toBe(caller === 'other' ? marker : undefined);
    }),
    seeded,
  ));

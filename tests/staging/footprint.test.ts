import { setTimeout as delay } from 'node:timers/promises';
import { status } from '@grpc/grpc-js';
import { describe, expect, test } from 'vitest';
import { after, around, before, collect, forever, SENDS } from '../../fixtures/dummy/edits.ts';
import type { Modifier } from '../../fixtures/dummy/modifier.ts';
import { Limiter } from '../../probes/transport/limiter.ts';
import { keyOf, linesOf, probeDummy, probeUrl } from '../support/probing.ts';
import { dummyFor, HTTP_ONLY, intercept, isCall, isMessage, recorder } from './support.ts';

const PUSH: Modifier = { config: { push: true } };
const REMOTE_DEFAULTS = { rate: 25, concurrency: 4, concurrentMessages: 6 };

const expectSound = (findings) => {
  expect(linesOf(findings, 'failed', 'warned', 'errored')).toEqual([]);
  expect(findings.diagnoses).toEqual([]);
};

describe('the budget of messages', () => {
  const runsAnything: Modifier = { unmends: (mend) => ['empty', 'incomplete', 'malformed'].includes(mend) };
  const quick: Modifier = { config: { workMs: 50 } };

  test('at 0 lets the run change nothing', async () => {
    const { calls, messages, modifier } = recorder();
    const writes = [];
    const notesWrites = {
      http(request, _, next) {
        if (request.method !== 'GET' && (!isCall(request) || isMessage(request))) writes.push(request.path);
        next();
      },
    };
    const findings = await probeDummy([PUSH, modifier, notesWrites], { maxMessages: 0 });
    expectSound(findings);
    expect([messages(), writes, findings.footprint.created]).toEqual([[], [], []]);
    expect(calls.filter(({ operation, user }) => operation?.startsWith('Create') && user)).toEqual([]);
    expect(linesOf(findings, 'untested').filter((line) => !/CONFORMANCE_|More prompts/.test(line))).toEqual([]);
  });

  test.for([
    [1, 'a conforming agent', []],
    [7, 'a conforming agent', []],
    [30, 'an agent that runs invalid messages', [runsAnything]],
  ])('of %i holds at %s', async ([maxMessages, , modifiers]) => {
    const { messages, modifier } = recorder();
    const only = ['send.', 'stream.', 'rest.', 'jsonrpc.', 'auth.', 'version.'];
    const findings = await probeDummy([modifier, quick, ...modifiers], { only, maxMessages });
    expect(linesOf(findings, 'errored')).toEqual([]);
    expect(messages().length).toBeGreaterThan(0);
    expect(messages().length).toBeLessThanOrEqual(findings.mostMessages);
    expect(findings.mostMessages).toBeLessThanOrEqual(maxMessages);
    expect(findings.footprint.messages_sent).toBe(messages().length);
  });

  test('counts the invalid messages that a faulty agent runs, and their tasks are cleaned up', async () => {
    const only = ['send.rejects-empty-message', 'stream.rejects-empty-message'];
    const findings = await probeDummy([runsAnything, { config: { manner: 'question' } }], { only, maxMessages: 14 });
    expect(linesOf(findings, 'failed')).not.toEqual([]);
    expect(findings.executions).toBeGreaterThan(3);
    expect(findings.executions).toBeLessThanOrEqual(14);
    expect([findings.footprint.messages_run, findings.unfinishedTasks]).toEqual([findings.executions, 0]);
  });

  test('counts a message again when a 429 has it sent again', async () => {
    let arrivals = 0;
    const busy = intercept(isMessage, (response) => (arrivals++, response.set('retry-after', '0').sendStatus(429)));
    const findings = await probeDummy([HTTP_ONLY, busy], { only: ['send.answers'], maxMessages: 3 });
    expect([arrivals, findings.footprint.left]).toEqual([3, []]);
  });
});

describe.concurrent('politeness', () => {
  test('calls and messages in flight stay within their limits', async () => {
    const [now, most] = [
      { calls: 0, messages: 0 },
      { calls: 0, messages: 0 },
    ];
    const counts = around('*', async function* ({ operation }, next) {
      const kind = operation.startsWith('Send') ? 'messages' : 'calls';
      most[kind] = Math.max(most[kind], ++now[kind]);
      await delay(15);
      now[kind]--;
      yield* next();
    });
    const only = ['get.', 'send.rejects-empty-message', 'list.rejects-invalid-parameters'];
    expectSound(
      await probeDummy([counts, { config: { workMs: 50 } }], { only, concurrency: 2, concurrentMessages: 3 }),
    );
    expect(most).toEqual({ calls: 2, messages: 3 });
  });

  test('the defaults for a remote agent keep their rate, and still test a task that runs for a second', async () => {
    const { calls, modifier } = recorder();
    const only = ['isolation.hides-running-task', 'subscribe.serves-all-subscribers-alike'];
    const startedAt = performance.now();
    const findings = await probeDummy([modifier], { only, ...REMOTE_DEFAULTS });
    expectSound(findings);
    // A busy machine can bunch arrivals, but none can come earlier than the rate lets it leave.
    expect(calls.filter(({ at }, index) => at - startedAt < (index - 1) * 39)).toEqual([]);
    expect(linesOf(findings, 'passed')).toHaveLength(6);
  });

  test('an unset rate rises to its ceiling while reads stay quick, and falls back when they slow down', async () => {
    const limiter = new Limiter({ concurrency: 1, concurrentMessages: 1, rate: 2, maxRate: 50 });
    const msFor = async (calls: number, readMs: number) => {
      for (let reads = 0; reads < 100; reads++) limiter.observe(readMs);
      const startedAt = performance.now();
      for (let call = 0; call < calls; call++) await limiter.acquire('unlimited', 0, new AbortController().signal);
      return performance.now() - startedAt;
    };
    const risen = await msFor(21, 10);
    expect(risen).toBeGreaterThan(390);
    // At the first rate they would take ten seconds.
    expect(risen).toBeLessThan(9000);
    expect(await msFor(3, 500)).toBeGreaterThan(990);
  });

  test('a pressing call goes ahead of those that wait for a place or for the rate', async () => {
    const limiter = new Limiter({ concurrency: 2, concurrentMessages: 1, rate: 200 });
    const order = [];
    const pass = async (name: string, priority: number) => {
      const release = await limiter.acquire('call', priority, new AbortController().signal);
      order.push(name);
      release();
    };
    limiter.pause(50);
    await Promise.all([pass('first', 0), pass('second', 0), pass('third', 0), pass('fourth', 0), pass('pressing', 1)]);
    expect(order).toEqual(['first', 'second', 'pressing', 'third', 'fourth']);
  });

  test.for([
    ['a 429 with no Retry-After', (response) => response.sendStatus(429)],
    ['a 503 with one', (response) => response.set('retry-after', '0').sendStatus(503)],
    ['a 502', (response) => response.sendStatus(502)],
  ])('%s now and then changes no verdict', async ([, mishap]) => {
    let calls = 0;
    const flaky = intercept((request) => isCall(request) && ++calls % 23 === 0, mishap);
    const only = ['send.answers', 'send.rejects-empty-message', 'get.limits-history', 'version.'];
    const findings = await probeDummy([HTTP_ONLY, flaky], { only });
    expectSound(findings);
    expect(linesOf(findings, 'untested')).toEqual([]);
  });

  test('a 429 with Retry-After holds back every call, and is waited out', async () => {
    let [closedAt, refused] = [undefined, 0];
    const isClosed = (request) => {
      if (isMessage(request)) closedAt ??= performance.now();
      return performance.now() - closedAt < 900;
    };
    const limiter = intercept(isClosed, (response) => (refused++, response.set('retry-after', '1').sendStatus(429)));
    const only = ['send.answers', 'send.rejects-incomplete-message', 'get.rejects-unknown-task'];
    const findings = await probeDummy([HTTP_ONLY, limiter], { only, concurrency: 2, concurrentMessages: 2 });
    expect(linesOf(findings, 'passed')).toHaveLength(6);
    expect([findings.executions, findings.footprint.left]).toEqual([2, []]);
    expect(refused).toBeLessThanOrEqual(4);
  });

  test.for([{ 'retry-after': '3600' }, {}])(
    'a 429 with the headers %j that outlasts the time-out ends the run',
    async (headers) => {
      const limiter = intercept(isMessage, (response) => response.set(headers).sendStatus(429));
      const findings = await probeDummy([HTTP_ONLY, limiter], { only: ['send.'], timeoutMs: 1500 });
      expect(findings.diagnoses).toEqual([expect.stringContaining('429')]);
      expect(linesOf(findings, 'failed')).toEqual([]);
    },
  );

  test('an agent that is slow is not at fault, and a time-out is errored', async () => {
    const [slow, only] = [[{ config: { answerMs: 1500 } }], ['send.answers', 'stream.closes-when-task-finishes']];
    const [patient, impatient] = await Promise.all([
      probeDummy(slow, { only, graceMs: 700 }),
      probeDummy([{ config: { answerMs: 60_000 } }], { only, timeoutMs: 1500 }),
    ]);
    expect(linesOf(patient, 'passed')).toHaveLength(6);
    expect(linesOf(impatient, 'errored')).toHaveLength(6);
    expect([impatient.unfinishedTasks, impatient.footprint.left]).toEqual([0, []]);
  });
});

describe('a call that may have started work is not repeated', () => {
  const isWrite = (request) => isMessage(request) || /"CreateTask|POST .*Configs$|POST .*flows/.test(lineOf(request));
  const lineOf = ({ body, method, path }) => `${body} ${method} ${path}`;

  test.for([
    ['a dropped connection', (response) => response.destroy()],
    ['a 502', (response) => response.sendStatus(502)],
    ['a 503 with Retry-After', (response) => response.set('retry-after', '0').sendStatus(503)],
    ['a 504', (response) => response.sendStatus(504)],
  ])('after %s', async ([, mishap]) => {
    const writes = [];
    const breaks = intercept(isWrite, (response, request) => (writes.push(lineOf(request)), mishap(response)));
    const only = ['send.answers', 'stream.answers', 'push.rejects-unknown-task', 'catalog.row-has-four-keys'];
    const findings = await probeDummy([HTTP_ONLY, PUSH, breaks], { only });
    expect(linesOf(findings, 'errored')).toHaveLength(7);
    // Each write carries an id or a name that was made up for it.
    const ids = writes.map((line) => /[\da-f-]{36}/.exec(line)[0]);
    expect(ids.length).toBeGreaterThanOrEqual(7);
    expect(ids).toEqual([...new Set(ids)]);
  });

  test('after UNAVAILABLE on gRPC', async () => {
    const { messages, modifier } = recorder();
    const ids = [];
    const breaks = after(SENDS, (_, { params }) => {
      ids.push(params.message.messageId);
      throw new Error('Lost.');
    });
    const unavailable: Modifier = {
      grpcStatus: (outgoing, { operation }) => operation.startsWith('Send') && (outgoing.code = status.UNAVAILABLE),
    };
    const agent = [{ config: { bindings: ['GRPC'] } }, modifier, breaks, unavailable];
    expect(linesOf(await probeDummy(agent, { only: ['send.answers', 'stream.answers'] }), 'errored')).toHaveLength(2);
    // Each story starts anew a few times, with a message of its own.
    expect([messages().length, new Set(ids).size]).toEqual([8, 8]);
  });

  test('but a read is tried once more', async () => {
    let reads = 0;
    const flaky = intercept(
      ({ path }) => path.startsWith('/rest/tasks/') && ++reads === 1,
      (response) => response.destroy(),
    );
    expectSound(await probeDummy([HTTP_ONLY, flaky], { only: ['get.rejects-unknown-task'] }));
    expect(reads).toBeGreaterThan(1);
  });
});

describe('cleaning up', () => {
  const only = ['push.creates-config'];

  test('finds and cancels the task of a message that was never answered', async () => {
    const stop = new AbortController();
    let started = 0;
    const hangs = around('SendMessage', async function* (call, next) {
      yield* (await collect(next())).filter(() => (++started === 3 && stop.abort('Interrupted.'), false));
      await forever();
    });
    const agent = [{ config: { manner: 'question' } }, hangs];
    const findings = await probeDummy(agent, { only: ['send.answers'], signal: stop.signal });
    expect([findings.executions, findings.unfinishedTasks, findings.footprint.left]).toEqual([3, 0, []]);
  });

  test('lists what the agent would not remove', async () => {
    const refuses = before(['CancelTask', 'DeleteTaskPushNotificationConfig'], () => {
      throw new Error('No.');
    });
    const keepsEntries = intercept(
      ({ method, path }) => method === 'DELETE' && path.includes('flows'),
      (response) => response.sendStatus(500),
    );
    const findings = await probeDummy([PUSH, refuses, keepsEntries], { only: [...only, 'catalog.'] });
    const left = (kind) => findings.footprint.left.filter((resource) => resource.kind === kind);
    expect([left('task').length, left('catalog entry').length]).toEqual([findings.unfinishedTasks, 3]);
    expect(left('task')).toHaveLength(3);
    expect(left('push config').length).toBeGreaterThanOrEqual(3);
  });

  test('cancels tasks although listings are down', async () => {
    const isListing = ({ method, path, body }) => /"List|GET .*(tasks|Configs)$/.test(`${body} ${method} ${path}`);
    const down = intercept(
      (request) => isListing(request) || /"Reply"/.test(request.body),
      (response) => response.sendStatus(502),
    );
    const findings = await probeDummy([HTTP_ONLY, PUSH, down], { only: [...only, 'send.answers'], prompt: 'Reply' });
    expect([findings.executions, findings.unfinishedTasks]).toEqual([2, 0]);
    expect(findings.footprint.left.map(({ id }) => id)).toEqual(Array(2).fill(expect.stringContaining('unanswered')));
  });

  test('after an interrupt does not wait for an agent that hangs', async () => {
    const stop = new AbortController();
    const hangs = intercept(
      (request) => stop.signal.aborted || /"CreateTask|Configs$/.test(request.body + request.path),
      () => stop.abort('Interrupted.'),
    );
    const settings = { only, signal: stop.signal, timeoutMs: 600_000, graceMs: 200 };
    const { diagnoses, footprint } = await probeDummy([HTTP_ONLY, PUSH, hangs], settings);
    expect(diagnoses).toEqual(['Interrupted.']);
    expect(footprint.left).not.toEqual([]);
  });
});

describe('an account that is shared', () => {
  const [COUNT, LIVELY] = [100_000, 30];
  const LONG_AGO = Date.parse('2020-01-01T00:00:00Z');
  const THEIRS = 'Private words of someone else';

  /** Lists other people's tasks around the real ones: a few that have always just changed, and the rest long done. */
  const crowded = around('ListTasks', async function* (call, next) {
    const { contextId, pageToken, pageSize = 50, status: state, statusTimestampAfter, ...rest } = call.params;
    const offset = /^at(\d+)$/.exec(pageToken)?.[1];
    if (contextId || (pageToken && !offset)) return yield* next();
    const pageOf = async (params) => (await collect(next({ ...call, params: { ...call.params, ...params } })))[0];
    await pageOf({ pageToken: undefined });
    const real = [];
    for (let page = {}; page.nextPageToken !== ''; real.push(...(page.tasks ?? []))) {
      page = { nextPageToken: '', ...(await pageOf({ pageSize: 100, pageToken: page.nextPageToken })) };
    }
    const theirs = (index: number, time: number) => ({
      id: `theirs-${index}`,
      contextId: `theirs-${index}`,
      status: { state: state ?? 'TASK_STATE_COMPLETED', timestamp: new Date(time).toISOString() },
      history: rest.historyLength === 0 ? [] : [{ messageId: 'theirs', role: 'ROLE_USER', parts: [{ text: THEIRS }] }],
      metadata: { note: THEIRS },
    });
    const lively = Date.parse(statusTimestampAfter) > Date.now() ? 0 : LIVELY;
    const totalSize = lively + real.length + (statusTimestampAfter ? 0 : COUNT - LIVELY);
    const from = Number(offset ?? 0);
    const tasks = Array.from({ length: Math.min(pageSize, totalSize - from) }, (_, step) => {
      const index = from + step;
      return index < lively ? theirs(index, Date.now()) : (real[index - lively] ?? theirs(index, LONG_AGO - index));
    });
    yield { tasks, pageSize, totalSize, nextPageToken: from + pageSize < totalSize ? `at${from + pageSize}` : '' };
  });

  test('gives two runs at once, beside 100,000 tasks of others, the verdicts of a run alone', async (context) => {
    const touched = [];
    const notesTheirs = before('*', ({ id, taskId }) => /theirs/.test(`${id} ${taskId}`) && touched.push(id ?? taskId));
    // These are the checks that read what the account holds. The rest name their own tasks by id.
    const leavesNoTask = ['send', 'stream'].map((area) => `${area}.refused-message-leaves-no-task`);
    const only = ['list.', 'get.', 'catalog.', 'wire.', 'isolation.hides-tasks-from-listing', ...leavesNoTask];
    const { url, executor, catalog } = await dummyFor(context, [notesTheirs, crowded]);
    const settings = { only, promptWorking: undefined, prompt: 'hello' };
    const alone = await probeDummy([], settings);
    const together = await Promise.all([probeUrl(url, settings), probeUrl(url, settings)]);
    const verdicts = ({ checks }) => checks.map((result) => `${keyOf(result)} ${result.status}`);
    expectSound(alone);
    expect(together.map(verdicts)).toEqual([verdicts(alone), verdicts(alone)]);
    expect([touched, executor.unfinishedTasks, catalog.size]).toEqual([[], 0, 0]);
  });

  test.for([
    ['a listing that breaks the rules', { reply: ({ body }) => delete (body.result ?? body).totalSize }],
    [
      'tasks under another name',
      { reply: (reply) => (reply.text = JSON.stringify(reply.body).replace('"tasks"', '"items"')) },
    ],
    ['a listing that is no JSON', { reply: (reply) => (reply.text = `{"tasks": [{"note": "${THEIRS}"`) }],
  ])("keeps other people's content out of the evidence of %s", async ([, { reply }]) => {
    const onListings = { reply: (outgoing, { operation }) => operation === 'ListTasks' && reply(outgoing) };
    const only = ['list.answers', 'wire.results-are-valid'];
    const findings = await probeDummy([HTTP_ONLY, crowded, onListings], { only });
    expect(linesOf(findings, 'failed')).not.toEqual([]);
    expect(JSON.stringify(findings)).not.toContain('Private');
  });

  test('keeps it out of the evidence against an agent that lists it under our context', async () => {
    const ignoresFilter = before('ListTasks', (params) => delete params.contextId);
    const findings = await probeDummy([ignoresFilter, crowded], { only: ['list.filters-by-context'] });
    expect(linesOf(findings, 'failed')).toHaveLength(3);
    expect(JSON.stringify(findings)).not.toContain('Private');
  });
});

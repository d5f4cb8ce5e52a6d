import { describe, expect, test } from 'vitest';
import { modifiersNamed } from '../fixtures/dummy/named.ts';
import { FAULTS } from '../fixtures/dummy/faults/index.ts';
import { legacyRefusal } from '../probes/bindings/legacy-errors.ts';
import { DIALECTS } from '../probes/dialects/dialects.ts';
import { WireNotes } from '../probes/wire/rules.ts';
import { linesOf, probeDummy } from './support/probing.ts';

const BINDINGS = ['HTTP+JSON', 'GRPC'];
const agent = (...faults) => modifiersNamed(['only-0.3', 'all-of-0.3'], faults);

describe.concurrent('A2A 0.3 on HTTP+JSON and gRPC', () => {
  test.for(BINDINGS)('an agent with only %s is probed, and passes', async (binding, { expect }) => {
    const run = await probeDummy([...agent(), { config: { bindings: [binding], push: true, workMs: 5000 } }]);
    expect(linesOf(run, 'failed', 'errored', 'untested')).toEqual([]);
    expect(
      run.checks.filter((result) => result.binding === binding && result.status === 'passed').length,
    ).toBeGreaterThan(60);
    expect([run.footprint.left, run.unfinishedTasks]).toEqual([[], 0]);
  });

  test.for(['send-adopts-unknown-task', 'others-cancel-running-task', 'send-forgets-context'])(
    '%s is caught on both',
    async (fault, { expect }) => {
      const run = await probeDummy(agent(fault), { only: FAULTS[fault].trips });
      const caught = run.checks.filter(({ status }) => status === 'failed' || status === 'warned');
      expect(caught.map(({ binding }) => binding)).toEqual(expect.arrayContaining(BINDINGS));
    },
  );

  test('an HTTP+JSON interface that has the objects of JSON-RPC passes too', async ({ expect }) => {
    const http = async (request, response, next) => {
      const [, sends, id, cancels] =
        /^\/rest\/v1\/(?:(message:send)|tasks\/([^:]+)(:cancel)?)$/.exec(request.path) ?? [];
      if (!sends && !id) return next();
      const params = sends ? JSON.parse(request.body) : { id };
      if (sends && !params.message?.parts) return response.status(400).json({ code: -32602, message: 'No parts.' });
      const answer = await fetch(`http://${request.headers.host}/jsonrpc`, {
        method: 'POST',
        headers: { 'content-type': 'application/json', authorization: request.headers.authorization },
        body: JSON.stringify({
          jsonrpc: '2.0',
          id: 1,
          method: sends ? 'message/send' : `tasks/${cancels ? 'cancel' : 'get'}`,
          params,
        }),
      });
      const { result, error } = await answer.json();
      response.status(error ? 400 : 200).json(error ?? (sends ? { [result.kind]: result } : result));
    };
    const only = ['send.answers', 'get.returns-task', 'get.rejects-unknown-task', 'wire.results-are-valid'];
    const run = await probeDummy(
      [...agent(), { http, config: { bindings: ['HTTP+JSON', 'JSONRPC'], streaming: false } }],
      { only },
    );
    expect(linesOf(run, 'failed', 'warned', 'errored', 'untested', 'skipped')).toEqual([]);
    expect(run.checks).toHaveLength(2 * only.length);
  });
});

test('a part is read alike on every binding of 0.3', () => {
  const read = (binding, task) => {
    const notes = new WireNotes();
    const { status, artifacts } = DIALECTS['0.3'][binding].read('Task', { id: 't', contextId: 'c', ...task }, notes);
    return [notes.findings, status.state, artifacts[0].parts];
  };
  const withParts = (...parts) => [{ artifactId: 'a', parts }];
  const expected = [
    [],
    'TASK_STATE_CANCELED',
    [{ raw: 'aGk=', mediaType: 'a/b' }, { url: 'u' }, { data: { data: 1 } }],
  ];
  expect(
    read('JSONRPC', {
      kind: 'task',
      status: { state: 'canceled' },
      artifacts: withParts(
        { kind: 'file', file: { bytes: 'aGk=', mimeType: 'a/b' } },
        { kind: 'file', file: { uri: 'u' } },
        { kind: 'data', data: { data: 1 } },
      ),
    }),
  ).toMatchObject(expected);
  expect(
    read('HTTP+JSON', {
      status: { state: 'TASK_STATE_CANCELLED' },
      artifacts: withParts(
        { file: { fileWithBytes: 'aGk=', mimeType: 'a/b' } },
        { file: { fileWithUri: 'u' } },
        { data: { data: { data: 1 } } },
      ),
    }),
  ).toMatchObject(expected);
});

test.for([
  ['Task not found', true],
  ['no such id', true],
  ['Not Found', false],
  ['', false],
  ['Route GET:/a2a/v1/tasks/1 not found', false],
])('a 404 that says %j is about the task: %s', ([message, isOwn]) => {
  expect(legacyRefusal('http', 404, undefined, message).names.includes('MethodNotFound')).toBe(!isOwn);
});

import { randomUUID } from 'node:crypto';
import { invalidRequests } from '../probes/acts/invalid-requests.ts';
import { isAboutPush, namesTask, paramsFor } from '../probes/acts/requests.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { isNotFound } from '../probes/client/answer.ts';
import { describeAnswer, each, ensure, expect, expectTraffic, prefer } from '../probes/client/expect.ts';
import { skipIfOptional } from './shared.ts';

const on = ['JSONRPC' as const];

check(
  'jsonrpc.rejects-broken-json',
  { rule: 'A body that is not JSON gets a parse error.', spec: must('9.5'), legacy: must('8.1'), on },
  async ({ agent }) => {
    const whole = JSON.stringify({
      jsonrpc: '2.0',
      id: 1,
      method: agent.endpoint.dialect.methodOf('GetTask'),
      params: { id: randomUUID() },
    });
    const cases = [
      { body: whole.slice(0, 30), label: 'cut short' },
      { body: `${whole} and more`, label: 'with text after its JSON' },
    ];
    await each(cases, async (options) => expect(await agent.with(options).getTask({})).toBeRefusedWith('ParseError'));
  },
);

check(
  'jsonrpc.rejects-invalid-request',
  {
    rule: 'JSON that is no JSON-RPC 2.0 request gets an invalid-request error.',
    spec: must('9.5'),
    legacy: must('8.1'),
    on,
  },
  ({ agent }) => {
    const cases = [
      { envelope: { method: undefined }, label: 'with no method' },
      { body: '[]', label: 'as an empty batch' },
      { envelope: { jsonrpc: '1.0' }, label: 'with "jsonrpc": "1.0"' },
      { envelope: { jsonrpc: undefined }, label: 'with no "jsonrpc"' },
    ];
    return each(cases, async (options) =>
      expect(await agent.with(options).getTask({ id: randomUUID() })).toBeRefusedWith('InvalidRequest'),
    );
  },
);

check(
  'jsonrpc.rejects-unknown-method',
  { rule: 'A method that does not exist gets a method-not-found error.', spec: must('9.5'), legacy: must('8.1'), on },
  async ({ agent }) => {
    const unknown = agent.with({ envelope: { method: 'NoSuchMethod' }, label: 'under an unknown method name' });
    expect(await unknown.getTask({ id: randomUUID() })).toBeRefusedWith('MethodNotFound');
  },
);

check(
  'jsonrpc.rejects-invalid-params',
  {
    rule: 'Parameters that lack a required field or have the wrong type get an invalid-params error.',
    spec: must('9.5'),
    legacy: must('8.1'),
    on,
  },
  (stage) => {
    const { agent } = stage;
    // The fields of a message, a listing, a history and a config have checks of their own, on every binding.
    const cases = agent.operations
      .filter(
        (operation) => namesTask(operation) && (stage.settings.maxMessages > 0 || !operation.startsWith('Create')),
      )
      .flatMap((operation) =>
        invalidRequests(agent, operation, paramsFor(stage, operation)).map((invalid) => ({ ...invalid, operation })),
      )
      .filter(
        ({ operation, field }) => field !== 'historyLength' && (field === 'taskId' || !operation.startsWith('Create')),
      );
    return each(cases, async ({ operation, field, params, label }) => {
      const answer = await agent.with({ label }).attempt(operation, params);
      skipIfOptional(answer);
      // The task does not exist, which the agent may see first. And an id that cannot be one is also not found.
      const isTaskId = field === (isAboutPush(operation) ? 'taskId' : 'id');
      if (!isTaskId && (isNotFound(answer) || (!answer.refusal && isAboutPush(operation)))) return;
      if (isAboutPush(operation))
        prefer(answer.refusal, answer.endpoint.binding.describe('InvalidParams'), describeAnswer(answer), answer);
      expect(answer).toBeRefusedWith('InvalidParams', { tolerating: ['TaskNotFound'] });
    });
  },
);

check(
  'jsonrpc.accepts-any-request-id',
  {
    rule: 'A request id may be a string or any integer, and comes back as it was sent.',
    spec: must('9.3'),
    legacy: must('6.11.2'),
    on,
  },
  (stage) => {
    const operations = stage.agent.operations.filter((name) => name === 'GetTask' || name === 'SubscribeToTask');
    const cases = operations.flatMap((operation) => ['7', 'a2a-probe', 0].map((id) => ({ operation, id })));
    return each(cases, async ({ operation, id }) => {
      const label = `with the request id ${JSON.stringify(id)}`;
      const answer = await stage.agent
        .with({ envelope: { id }, label })
        .attempt(operation, paramsFor(stage, operation));
      ensure(
        !answer.refusal?.names.includes('InvalidRequest'),
        'the id to be accepted',
        describeAnswer(answer),
        answer,
      );
      await expectTraffic([answer], 'request-id');
    });
  },
);

check(
  'jsonrpc.accepts-omitted-params',
  { rule: 'GetExtendedAgentCard needs no params member.', spec: should('9.4.8'), on },
  async ({ agent }) => {
    const { tenant } = agent.endpoint.iface.declared;
    const bare = agent.with({ envelope: { params: tenant && { tenant } }, label: 'with no params' });
    const [usual, answer] = await Promise.all([
      agent.call('GetExtendedAgentCard', {}),
      bare.call('GetExtendedAgentCard', {}),
    ]);
    ensure(
      answer.refusal?.names[0] === usual.refusal?.names[0],
      describeAnswer(usual),
      describeAnswer(answer),
      answer,
      usual,
    );
  },
);

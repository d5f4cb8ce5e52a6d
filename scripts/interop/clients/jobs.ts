// What people use a client for, and what they expect of the dummy agent. No job sends a request that is wrong.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { ENDLESS, PROMPTS } from '../../../fixtures/dummy/executor.ts';
import type { Doc } from '../../../fixtures/dummy/modifier.ts';
import { isAtWork, say, stateOf, textOf, type User } from './user.ts';

export interface Job {
  /** The capability that the card must declare. */
  needs?: string;
  only?: '1.0';
  run(user: User): Promise<void>;
}

type Send = (user: User, request: Doc) => Promise<Doc>;

const AT_ONCE = { returnImmediately: true };
const blocking: Send = (user, request) => user.send(request);
const streaming: Send = (user, request) => user.follow('SendStreamingMessage', request);
const polling: Send = async (user, request) => user.poll(await user.send({ ...request, configuration: AT_ONCE }));

function expectState(task: Doc, state: string): void {
  assert(stateOf(task) === state, `The task is ${stateOf(task)}, not ${state}.`);
}

function expectEcho(task: Doc, prompt: string): void {
  expectState(task, 'COMPLETED');
  const output = (task.artifacts ?? []).map(textOf).join('');
  const whole = new RegExp(`^1: ${prompt} \\.*2: ${prompt} \\.*(3: ${prompt} )?$`);
  assert(whole.test(output), `The output is ${JSON.stringify(output)}.`);
}

function expectQuestion(task: Doc, state: string): void {
  expectState(task, state);
  assert(textOf(task.status?.message), 'The task does not say what it needs.');
}

/** Clients have a class for each of the protocol's errors, and some a subclass for each binding. */
const isError =
  (name: string) =>
  (error: unknown): boolean =>
    error instanceof Error && error.name.includes(name);

/** The jobs that can be done in each way of sending. */
const sending = (way: string, send: Send, needs?: string): Record<string, Job> => ({
  [`${way}: get a result and follow it up`]: {
    needs,
    async run(user) {
      const first = await send(user, say(PROMPTS.working));
      expectEcho(first, PROMPTS.working);
      const second = await send(user, say('more', { contextId: first.contextId, referenceTaskIds: [first.id] }));
      expectEcho(second, 'more');
      assert(second.contextId === first.contextId && second.id !== first.id, 'It is no new task of the context.');
    },
  },
  [`${way}: answer a question`]: {
    needs,
    async run(user) {
      const asking = await send(user, say(PROMPTS.inputRequired));
      expectQuestion(asking, 'INPUT_REQUIRED');
      const done = await send(user, say('blue', { taskId: asking.id }));
      expectEcho(done, 'blue');
      assert(done.id === asking.id && done.contextId === asking.contextId, 'The answer went to another task.');
    },
  },
  [`${way}: learn of a failure`]: {
    needs,
    async run(user) {
      const state = stateOf(await send(user, say(PROMPTS.failing)));
      assert(['FAILED', 'REJECTED'].includes(state), `The task is ${state}.`);
    },
  },
});

async function withWebhook(work: (url: string, notifications: string[]) => Promise<void>): Promise<void> {
  const notifications: string[] = [];
  const server = createServer((request, response) => {
    const keep = (body: string): number => notifications.push(`${request.headers.authorization ?? ''} ${body}`);
    void text(request)
      .then(keep, () => undefined)
      .then(() => response.end());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    await work(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`, notifications);
  } finally {
    server.close().closeAllConnections();
  }
}

export const JOBS: Record<string, Job> = {
  ...sending('send', blocking),
  ...sending('stream', streaming, 'streaming'),
  ...sending('poll', polling),
  'read the extended card': {
    needs: 'extendedAgentCard',
    async run(user) {
      assert((await user.call('GetExtendedAgentCard', {})).name === user.card.name, 'It is another card.');
    },
  },
  'reply to a Message': {
    async run(user) {
      const { message } = await user.call('SendMessage', say(PROMPTS.message));
      assert(message && textOf(message), 'The answer is no Message with text.');
      const { contextId, taskId } = message;
      expectEcho(await user.send(say('thanks', { contextId, taskId })), 'thanks');
    },
  },
  'read the history': {
    async run(user) {
      const asking = await user.send(say(PROMPTS.authRequired));
      expectQuestion(asking, 'AUTH_REQUIRED');
      const { id } = await user.send(say('granted', { taskId: asking.id }, { historyLength: 0 }));
      const { history = [] } = await user.call('GetTask', { id });
      const said = history.filter(({ role }) => role === 'ROLE_USER').map(textOf);
      assert(said.join() === `${PROMPTS.authRequired},granted`, `The user is said to have said ${said.join()}.`);
      const latest = (await user.call('GetTask', { id, historyLength: 2 })).history?.map(textOf).join();
      assert(latest === history.slice(-2).map(textOf).join(), 'These are not the last two messages.');
    },
  },
  subscribe: {
    needs: 'streaming',
    async run(user) {
      const { id } = await user.send(say(PROMPTS.working, {}, AT_ONCE));
      const readInstead = async (error: unknown): Promise<Doc> => {
        const task = await user.call('GetTask', { id });
        // On a 0.3 stream, the JavaScript client has no class for an error.
        if (isAtWork(task) || !/UnsupportedOperation|-32004/.test(String(error))) throw error;
        return task;
      };
      // The second comes too late, as the first may on a busy machine.
      for (let turn = 0; turn < 2; turn++)
        expectEcho(await user.follow('SubscribeToTask', { id }).catch(readInstead), PROMPTS.working);
    },
  },
  cancel: {
    async run(user) {
      const running = await user.send(say(PROMPTS.working, { metadata: { [ENDLESS]: true } }, AT_ONCE));
      for (const { id } of [running, await user.send(say(PROMPTS.inputRequired))]) {
        expectState(await user.call('CancelTask', { id }), 'CANCELED');
        expectState(await user.call('GetTask', { id }), 'CANCELED');
      }
    },
  },
  'come too late': {
    async run(user) {
      const { id } = await user.send(say('hello'));
      await assert.rejects(user.call('CancelTask', { id }), isError('TaskNotCancelable'));
      await assert.rejects(user.call('GetTask', { id: randomUUID() }), isError('TaskNotFound'));
    },
  },
  'list a conversation': {
    only: '1.0',
    async run(user) {
      const first = await user.send(say('hello'));
      const { contextId } = first;
      const second = await user.send(say(PROMPTS.inputRequired, { contextId }));
      const list = (params: object): Promise<Doc> => user.call('ListTasks', { contextId, ...params });
      const newer = await list({ pageSize: 1 });
      const older = await list({ pageSize: 1, pageToken: newer.nextPageToken, includeArtifacts: true });
      const waiting = await list({ status: 'TASK_STATE_INPUT_REQUIRED' });
      const pages = [newer, older, waiting].map(({ tasks = [] }) => tasks.map(({ id }) => id).join());
      assert(pages.join(' ') === [second.id, first.id, second.id].join(' '), 'A page has the wrong tasks.');
      assert(newer.totalSize === 2 && !older.nextPageToken, 'The listing does not end after two tasks.');
      expectEcho(older.tasks?.[0] ?? {}, 'hello');
      assert(!(await list({ status: 'TASK_STATE_FAILED' })).tasks, 'A page that should be empty is not.');
    },
  },
  'be notified': {
    needs: 'pushNotifications',
    run: (user) =>
      withWebhook(async (url, notifications) => {
        const { id: taskId } = await user.send(say(PROMPTS.inputRequired));
        const authentication = { scheme: 'Bearer', credentials: 'hook' };
        const create = (path: string): Promise<Doc> =>
          user.call('CreateTaskPushNotificationConfig', { taskId, id: path, url: url + path, authentication });
        const [kept, dropped] = [await create('kept'), await create('dropped')];
        await user.call('DeleteTaskPushNotificationConfig', { taskId, id: dropped.id });
        const { configs = [] } = await user.call('ListTaskPushNotificationConfigs', { taskId });
        const read = await user.call('GetTaskPushNotificationConfig', { taskId, id: kept.id });
        assert(configs.length === 1 && [read, ...configs].every((one) => one.url === `${url}kept`), 'Wrong configs.');
        await user.send(say('blue', { taskId }));
        await user.until(
          () => notifications,
          (seen) => seen.some((one) => /^Bearer hook .*completed/i.test(one)),
        );
      }),
  },
};

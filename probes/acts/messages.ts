import { randomUUID } from 'node:crypto';
import { partFor } from '../card/prompts.ts';
import { isCrash, noAnswer, tookMs, type Answer } from '../client/answer.ts';
import type { Client } from '../client/client.ts';
import type { Exchange } from '../evidence/exchange.ts';
import type { JsonObject } from '../json.ts';
import { isAtRest, type SendResult, type StreamEvent, type Task, type TaskState } from '../protocol/types.ts';
import type { Draft, Mode, Turn } from '../timeline/records.ts';
import type { Scene } from './scene.ts';

export const MODES = ['send', 'stream'] as const;
export const OPERATION_OF = { send: 'SendMessage', stream: 'SendStreamingMessage' } as const;

/** One of something for each mode. Whatever holds for one is checked for both. */
export const perMode = <T>(make: (mode: Mode) => T): Record<Mode, T> => ({
  send: make('send'),
  stream: make('stream'),
});

export const NON_BLOCKING = { configuration: { returnImmediately: true } } satisfies Draft;

export const isBlocking = ({ mode, draft }: Pick<Turn, 'mode' | 'draft'>): boolean =>
  mode === 'send' && !draft.configuration?.returnImmediately;

export function requestFor({ settings, card }: Scene, draft: Draft, messageId: string = randomUUID()): JsonObject {
  const parts = [
    { ...partFor(draft.prompt ?? settings.prompt, card, settings), ...draft.part },
    ...(draft.moreParts ?? []),
  ];
  const message = { messageId, role: 'ROLE_USER', parts, ...draft.message };
  return { message, configuration: draft.configuration, ...draft.params };
}

export const merge = (...drafts: Draft[]): Draft =>
  drafts.reduce((one, other) => ({
    prompt: other.prompt ?? one.prompt,
    part: { ...one.part, ...other.part },
    moreParts: other.moreParts ?? one.moreParts,
    message: { ...one.message, ...other.message },
    configuration: (one.configuration ?? other.configuration) && { ...one.configuration, ...other.configuration },
    params: { ...one.params, ...other.params },
    options: { ...one.options, ...other.options },
  }));

/** A stream is left open for the caller to follow or hang up. */
export async function send(
  scene: Scene,
  mode: Mode,
  draft: Draft = {},
  messageId: string = randomUUID(),
): Promise<Turn> {
  const params = requestFor(scene, draft, messageId);
  const agent = scene.agent.with({ priority: 'story', ...draft.options });
  const sent = { mode, messageId, draft };
  const prompt = draft.prompt ?? scene.settings.prompt;
  const watch = <A extends Answer<SendResult>>(call: (caller: Client) => Promise<A>): Promise<A | Hung> =>
    sendAndWatch(agent, call, sent, () => 2 * scene.workTimes.longestMs(prompt));
  if (mode === 'stream') {
    const opened = await watch(async (caller) => {
      const stream = await caller.open('SendStreamingMessage', params);
      if (stream.opening.refusal) stream.hangUp();
      return { ...stream.opening, stream };
    });
    return { ...opened, ...sent };
  }
  if (!isBlocking(sent)) return { ...(await agent.call('SendMessage', params)), ...sent };
  const workedMs = (answer: Answer<SendResult>): number | undefined => {
    const state = answer.value?.task?.status.state;
    return isCrash(answer) || (isAtRest(state) && state !== 'TASK_STATE_CANCELED') ? tookMs(answer) : undefined;
  };
  const call = watch((caller) => caller.call('SendMessage', params));
  return { ...(await scene.workTimes.time(prompt, call, workedMs)), ...sent };
}

/** Sends a message that is to be refused. If the agent starts a task for it, that is canceled at once. */
export async function offer(scene: Scene, mode: Mode, draft: Draft): Promise<Turn> {
  const messageId = randomUUID();
  const params = requestFor(scene, mode === 'send' ? merge(NON_BLOCKING, draft) : draft, messageId);
  const answer = await scene.agent.with(draft.options ?? {}).attempt(OPERATION_OF[mode], params);
  return { ...(answer as Answer<StreamEvent>), mode, messageId, draft };
}

/** The task that a message started or went on with, as the listing shows it. */
export async function findByMessage(agent: Client, messageId: string, status?: TaskState): Promise<Task | undefined> {
  const { value } = await agent.listTasks({ pageSize: 100, status });
  return value?.tasks.find(({ history = [] }) => history.some((message) => message.messageId === messageId));
}

type Hung = Answer<never> & { hungAt?: TaskState };

/**
 * Waits for a message's first answer. An agent may take long, but not stay silent once its task is at rest and the work would have
 * ended, so a call that is overdue is looked up in the listing.
 */
async function sendAndWatch<A>(
  caller: Client,
  call: (caller: Client) => Promise<A>,
  { mode, messageId }: Pick<Turn, 'mode' | 'messageId'>,
  workMs: () => number,
): Promise<A | Hung> {
  const { endpoint } = caller;
  const giveUp = new AbortController();
  let exchange: Exchange | undefined;
  const pending = call(caller.with({ signal: giveUp.signal, onAttempt: (current) => (exchange = current) }));
  const isOver = pending.catch(() => undefined);
  const agent = caller.plain();
  const stateOf = async (): Promise<TaskState | undefined> => {
    const task = await findByMessage(agent, messageId);
    // An agent may leave a task in its waiting state for as long as it works on the answer.
    const isAnswering = task?.history?.at(-1)?.messageId === messageId && task.history.length > 1;
    return isAnswering ? undefined : task?.status.state;
  };
  try {
    let waitMs = endpoint.connection.settings.graceMs;
    for (; agent.offers('ListTasks') && !(await endpoint.breaker.within(waitMs, isOver)); waitMs *= 2) {
      const attempt = exchange;
      const state = attempt && (await stateOf());
      if (!attempt || !isAtRest(state) || (await agent.withinGrace(isOver))) continue;
      const mayStillWork =
        state === 'TASK_STATE_CANCELED' && !(workMs() > 0 && performance.now() - attempt.startedAt > workMs());
      // An agent that is slow at everything gets as long again as the listing took.
      if (mayStillWork || (await stateOf()) !== state || (await endpoint.breaker.within(0, isOver))) continue;
      // A large body may take long to come.
      if (attempt.hasHeaders && mode === 'send') break;
      giveUp.abort();
      return {
        exchange: attempt,
        endpoint,
        refusal: noAnswer(`no answer, although its task is in ${state ?? ''}`),
        hungAt: state,
      };
    }
  } catch {
    // Whatever keeps the listing from telling also ends the call itself, or is another check's to judge.
  }
  return pending;
}

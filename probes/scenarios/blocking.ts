import type { Agent } from '../agent/agent.ts';
import { noAnswer, type Answer } from '../agent/answer.ts';
import type { Exchange } from '../evidence/exchange.ts';
import type { JsonObject } from '../json.ts';
import { isAtRest, type SendResult, type TaskState } from '../protocol/types.ts';

/** The state of the task that a message started, as the listing shows it. */
async function stateOf(agent: Agent, messageId: string): Promise<TaskState | undefined> {
  const { value } = await agent.listTasks({ pageSize: 20 });
  return value?.tasks.find(({ history = [] }) => history[0]?.messageId === messageId)?.status.state;
}

/**
 * Makes a SendMessage call. An agent may take long, but not stay silent once its task is at rest, so a call that is
 * overdue is looked up in the listing. `hungAt` is the state in which it was then given up on.
 */
export async function sendAndWatch(
  caller: Agent,
  params: JsonObject,
  messageId: string,
): Promise<Answer<SendResult> & { hungAt?: TaskState }> {
  const { link } = caller;
  const giveUp = new AbortController();
  let exchange: Exchange | undefined;
  const onAttempt = (current: Exchange): Exchange => (exchange = current);
  const pending = caller.with({ signal: giveUp.signal, onAttempt }).call('SendMessage', params);
  const isOver = pending.catch(() => undefined);
  const agent = caller.plain();
  const { graceMs } = link.connection.settings;
  try {
    for (
      let waitMs = graceMs;
      link.dialect.methodOf('ListTasks') && !(await link.line.within(waitMs, isOver));
      waitMs *= 2
    ) {
      const state = await stateOf(agent, messageId);
      if (!exchange || !isAtRest(state) || (await agent.withinGrace(isOver))) continue;
      // An agent that is slow at everything gets as long again as the listing took.
      if ((await stateOf(agent, messageId)) !== state || (await link.line.within(0, isOver))) continue;
      if (exchange.hasHeaders) break;
      giveUp.abort();
      return { exchange, link, refusal: noAnswer(`no answer, although its task is in ${state ?? ''}`), hungAt: state };
    }
  } catch {
    // Whatever keeps the listing from telling also ends the call itself, or is another check's to judge.
  }
  return pending;
}

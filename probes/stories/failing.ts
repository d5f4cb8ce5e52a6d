import { isBlocking, NON_BLOCKING } from '../acts/messages.ts';
import { settle } from '../acts/settle.ts';
import { OwnTask, type Message } from '../acts/task.ts';
import { isCrash } from '../client/answer.ts';
import { UnmetPremise, Untested } from '../outcomes.ts';
import type { Mode, Turn } from '../timeline/records.ts';
import { declares, hasFailingPrompt } from './conditions.ts';
import { examine, EXAMINING } from './examine.ts';
import { FEW_TRIES, neverAnswered, unmet } from './premises.ts';
import { story, type Stage, type Story, type Trait } from './story.ts';

interface Failure {
  mode: Mode;
  message: Message;
  meanwhile?: (task: OwnTask) => Promise<unknown>;
  isExamined?: boolean;
}

/** An agent whose work fails may say so with an error and no task. If there is a task, it must end. */
async function fail(stage: Stage, { mode, message, meanwhile, isExamined }: Failure): Promise<void> {
  const task = new OwnTask(stage);
  const begin = async (): Promise<Turn> => {
    const sent = await task.send(mode, { prompt: stage.settings.promptFailing, withWebhook: true, ...message });
    if (task.id && !task.timeline.outcome) await meanwhile?.(task);
    return sent;
  };
  const turn = await (meanwhile ? stage.connection.limiter.burst(begin) : begin());
  if (turn.hungAt) throw neverAnswered(turn);
  if (isCrash(turn) && isBlocking(turn)) return;
  // Whether a quick failure overtakes the task's id may be a race, and a task that is left working shows only with one.
  if (isCrash(turn))
    throw new (stage.timelines.length < FEW_TRIES ? UnmetPremise : Untested)(
      'The agent answers work that fails with an error, and names no task.',
      [turn.exchange],
    );
  if (!task.id) throw unmet(task, 'promptFailing');
  const rest = await settle(task);
  if (
    rest.state !== 'TASK_STATE_FAILED' &&
    rest.state !== 'TASK_STATE_REJECTED' &&
    rest.told?.status?.state !== 'TASK_STATE_FAILED'
  )
    throw unmet(task, 'promptFailing');
  if (isExamined) await examine(stage, task, rest);
}

const EXAMINED: Trait[] = ['finished', 'every view', 'misuse', 'intruders'];

/** Work that fails in a blocking call. Its time is the control for the other two. */
export const failedCall: Story<void> = story({
  shows: ['blocking send', 'webhook'],
  when: [hasFailingPrompt],
  messages: 2,
  run: (stage) => fail(stage, { mode: 'send', message: {} }),
});

/** Work that fails in the background, before a subscriber if one comes in time. The failed task is examined. */
export const failedWork: Story<void> = story({
  shows: ['non-blocking send', 'subscriber', 'webhook', ...EXAMINED],
  when: [hasFailingPrompt],
  may: [...EXAMINING.may, failedCall],
  messages: 2 + EXAMINING.messages,
  async run(stage) {
    void stage.perform(failedCall);
    await fail(stage, { mode: 'send', message: NON_BLOCKING, meanwhile: (task) => task.subscribe(), isExamined: true });
  },
});

export const failedStream: Story<void> = story({
  shows: ["sender's stream", 'webhook'],
  when: [declares('streaming'), hasFailingPrompt],
  may: [failedCall],
  messages: 2,
  async run(stage) {
    void stage.perform(failedCall);
    await fail(stage, { mode: 'stream', message: {} });
  },
});

import { isBlocking } from '../acts/messages.ts';
import { settle } from '../acts/settle.ts';
import { OwnTask, type Message } from '../acts/task.ts';
import { isCrash, wasHeldBack, type Evidence } from '../client/answer.ts';
import { blockedBy, describeAnswer } from '../client/expect.ts';
import { UnmetPremise, Untested } from '../outcomes.ts';
import { isTerminal, type TaskState } from '../protocol/types.ts';
import type { Mode, Rest, Turn } from '../timeline/records.ts';
import type { Stage } from './story.ts';

/** The prompts that a story may use, and what each should bring about. */
const PROMPTS = {
  prompt: ['PROMPT', 'a task that finishes'],
  promptWorking: ['PROMPT_WORKING', 'a task that is still running, for a second or more'],
  promptInputRequired: ['PROMPT_INPUT_REQUIRED', 'a task that waits for input'],
  promptAuthRequired: ['PROMPT_AUTH_REQUIRED', 'a task that waits for authorization'],
  promptFailing: ['PROMPT_FAILING', 'a task that fails'],
  promptMessage: ['PROMPT_MESSAGE', 'an answer that is a Message'],
} as const;

/** For a part of a story that chance spoils now and then, and some agents every time. */
export const FEW_TRIES = 3;

export type Prompt = keyof typeof PROMPTS;

/**
 * The agent did not do as the prompt asks. That is worth another try if the user has said that the prompt works, or if
 * the agent failed, as a model does by chance. Otherwise this is just how the agent answers.
 */
export function unmet({ scene, timeline }: OwnTask, prompt: Prompt, ...evidence: Evidence[]): Untested {
  const [variable, wanted] = PROMPTS[prompt];
  const turn = timeline.turns.at(-1);
  const isChance =
    (prompt !== 'prompt' && scene.settings[prompt] !== undefined) || timeline.state === 'TASK_STATE_FAILED';
  return new (isChance ? UnmetPremise : Untested)(
    `Needs ${wanted}. Set CONFORMANCE_${variable} to text that gets one${prompt === 'promptWorking' ? ', or raise CONFORMANCE_RATE if that holds the calls back' : ''}.`,
    [...evidence, ...(turn ? [turn] : [])].map(({ exchange }) => exchange),
  );
}

export const neverAnswered = (turn: Turn): Untested =>
  blockedBy(turn.mode === 'send' ? 'send.blocks-by-default' : 'stream.sends-events-as-they-happen', turn);

export interface Started {
  task: OwnTask;
  turn: Turn;
}

/** Sends a first message with this prompt, or with the plain one if it is not set, and insists on a task. */
export async function start(stage: Stage, mode: Mode, prompt: Prompt, message: Message = {}): Promise<Started> {
  const task = new OwnTask(stage);
  const turn = await task.send(mode, { prompt: stage.settings[prompt], ...message });
  if (turn.hungAt) throw neverAnswered(turn);
  if (turn.refusal) {
    const problem = isCrash(turn) ? 'failed on' : 'refused';
    throw new Untested(
      `The agent ${problem} the text of CONFORMANCE_${PROMPTS[stage.settings[prompt] ? prompt : 'prompt'][0]}: ${describeAnswer(turn)}`,
      [turn.exchange],
    );
  }
  if (!task.id) throw unmet(task, prompt);
  return { task, turn };
}

/** Settles the task, and insists on one of these states. */
export async function reach(task: OwnTask, prompt: Prompt, ...states: TaskState[]): Promise<Rest> {
  const rest = await settle(task);
  if (!states.includes(rest.state)) throw unmet(task, prompt, rest.stored);
  return rest;
}

export async function startWaiting(stage: Stage, mode: Mode, message?: Message): Promise<Started & { rest: Rest }> {
  const started = await start(stage, mode, 'promptInputRequired', message);
  return { ...started, rest: await reach(started.task, 'promptInputRequired', 'TASK_STATE_INPUT_REQUIRED') };
}

/**
 * In a repeat, leaves a waiting task alone for a while before the next act. What happens by itself, as an expiry does,
 * is then not put down to that act.
 */
export async function dwell({ dwellMs, agent }: Stage, task: OwnTask): Promise<void> {
  if (dwellMs === 0) return;
  await agent.endpoint.breaker.within(dwellMs);
  const now = await task.peek();
  if (now.value?.status.state !== task.timeline.state)
    throw new Untested('The agent gives up a waiting task too soon for this to be tested.', [now.exchange]);
}

/** Starts slow work, and does things to it in one burst of calls, while it is likely to run. */
export function whileWorking(
  stage: Stage,
  mode: Mode,
  acts: (task: OwnTask, turn: Turn) => Promise<unknown>,
  { withWebhook }: Message = {},
): Promise<Started & { actedAt: number }> {
  return stage.connection.limiter.burst(async () => {
    const configuration = mode === 'send' ? { returnImmediately: true } : undefined;
    const { task, turn } = await start(stage, mode, 'promptWorking', {
      configuration,
      withWebhook,
      options: { priority: 'running' },
    });
    if (!task.timeline.outcome) await acts(task, turn);
    return { task, turn, actedAt: performance.now() };
  });
}

/** For a task that has settled: insists that it was still at work at that time. */
export function insistRunningAt({ task }: Started, time: number): void {
  if (!task.timeline.wasRunningAt(time)) throw tooQuick(task);
}

/** The work was over before the story's calls reached it. */
export function tooQuick(task: OwnTask): Untested {
  const turn = task.timeline.turns.at(-1) as Turn;
  const check = turn.mode === 'send' ? 'send.returns-immediately' : 'stream.sends-events-as-they-happen';
  // An agent that answers only when its work is over would do so in every try.
  const wasOver =
    turn.mode === 'send'
      ? !isBlocking(turn) && isTerminal(turn.value?.task?.status.state)
      : (task.timeline.outcome?.at ?? 0) - (turn.exchange.answeredAt ?? 0) < 100;
  if (!wasOver || !wasHeldBack(turn) || task.timeline.state === 'TASK_STATE_FAILED')
    return unmet(task, 'promptWorking');
  // Once may have been a busy moment, but an agent that always holds its answer back is not worth many tries.
  const gap = new HeldBack(
    `Needs a task that is still running, and the agent says nothing until its work is over. See ${check}.`,
    [turn.exchange],
  );
  return Object.assign(gap, { tries: task.scene.settings.promptWorking ? 2 : 1 });
}

/** The agent did its slow work, but named the task only when that was over. */
export class HeldBack extends UnmetPremise {}

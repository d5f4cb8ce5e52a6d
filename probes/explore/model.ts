// What a story expects of an agent that obeys its prompts. It decides which step makes sense next, and judges nothing.
import type { MessageStep, Step } from './steps.ts';

export type Standing = 'working' | 'input required' | 'auth required' | 'finished';

interface TaskModel {
  standing: Standing;
  /** Where its present work leads, and whether that takes long enough to act meanwhile. */
  next: Standing;
  isSlow: boolean;
  streams: number;
  webhooks: number;
  stepsAfterEnd: number;
}

/** These suit nearly every state, and would otherwise crowd out the rest. Most cost messages too. */
const MOST_TIMES: Partial<Record<Step['act'], number>> = {
  start: 2,
  read: 3,
  list: 2,
  wait: 2,
  'near the end': 1,
  misuse: 1,
  intrude: 2,
  'share context': 1,
};

const MOST_AFTER_END = 2;

/** The states of a task in which an act has a point. */
export function suits(step: Step, standing: Standing): boolean {
  switch (step.act) {
    case 'race':
      return step.acts.every((act) => suits(act, standing));
    case 'answer':
      return standing === 'input required';
    case 'near the end':
      return standing === 'working';
    case 'misuse':
      return standing === 'finished' || standing === 'input required';
    case 'cancel':
    case 'subscribe':
    case 'hang up':
    case 'add webhook':
    case 'delete webhook':
      return standing !== 'finished';
    default:
      return true;
  }
}

export class Model {
  readonly steps: Step[] = [];
  /** The last is the one that steps act on. */
  readonly #tasks: TaskModel[] = [];
  readonly #keepsAsking: boolean;

  /** `keepsAsking` expects another question after each answer. Steps that then do not suit the task are passed over. */
  constructor(keepsAsking: boolean) {
    this.#keepsAsking = keepsAsking;
  }

  /** The task waits, and a stream or a webhook is there to hear what becomes of it. */
  get isObserved(): boolean {
    const { standing, streams = 0, webhooks = 0 } = this.#tasks.at(-1) ?? {};
    return standing !== 'working' && standing !== 'finished' && streams + webhooks > 0;
  }

  allows(step: Step): boolean {
    const task = this.#tasks.at(-1);
    if (this.steps.filter(({ act }) => act === step.act).length >= (MOST_TIMES[step.act] ?? Infinity)) return false;
    if (step.act === 'start') return true;
    if (!task || !suits(step, task.standing)) return false;
    if (task.stepsAfterEnd >= MOST_AFTER_END && step.act !== 'switch task') return false;
    const isRepeat = this.steps.at(-1)?.act === step.act;
    if (step.act === 'switch task') return this.#tasks.length > 1 && !isRepeat;
    if (step.act === 'wait' || step.act === 'list') return !isRepeat;
    if (step.act === 'near the end') return task.isSlow;
    if (step.act === 'hang up') return task.streams > 0;
    return step.act !== 'delete webhook' || task.webhooks > 0;
  }

  take(step: Step): void {
    this.steps.push(step);
    if (step.act === 'start')
      this.#tasks.push({
        standing: 'working',
        next: 'finished',
        isSlow: false,
        streams: 0,
        webhooks: 0,
        stepsAfterEnd: 0,
      });
    if (step.act === 'switch task') this.#tasks.push(...this.#tasks.splice(-2, 1));
    const task = this.#tasks.at(-1) as TaskModel;
    task.stepsAfterEnd += Number(task.standing === 'finished');
    for (const one of step.act === 'race' ? step.acts : [step]) {
      if (one.act === 'start' || one.act === 'answer') this.#send(task, one);
      if (one.act === 'wait' && task.standing === 'working') task.standing = task.next;
      if (one.act === 'cancel') task.standing = 'finished';
      task.streams += Number(one.act === 'subscribe') - Number(one.act === 'hang up');
      task.webhooks += Number(one.act === 'add webhook') - Number(one.act === 'delete webhook');
    }
  }

  #send(task: TaskModel, { act, prompt, how, webhook }: MessageStep): void {
    const isQuestion = prompt === 'input required' || prompt === 'auth required';
    task.next = isQuestion ? prompt : act === 'answer' && this.#keepsAsking ? 'input required' : 'finished';
    task.isSlow = prompt === 'working';
    // A first blocking call does not name its task until the work is over.
    const isAwaited = !task.isSlow || (act === 'start' && how === 'blocking');
    task.standing = isAwaited ? task.next : 'working';
    task.streams += Number(how === 'stream' && !isAwaited);
    task.webhooks += Number(webhook === true);
  }
}

/** What is left of some steps once those without a point are dropped. */
export function sensibleOf(steps: Step[]): Step[] {
  const model = new Model(true);
  for (const step of steps) if (model.allows(step)) model.take(step);
  return model.steps;
}

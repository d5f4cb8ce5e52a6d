// Plays generated steps with the acts of the fixed stories. A step that the task's real state does not suit is passed over.
import { look, lookAfterWork, lookAgain, lookWhileRunning } from '../acts/look.ts';
import { merge, MODES, NON_BLOCKING, offer, OPERATION_OF } from '../acts/messages.ts';
import { race } from '../acts/race.ts';
import { otherBindings, type Scene } from '../acts/scene.ts';
import { read, settle } from '../acts/settle.ts';
import { OwnTask, type Message } from '../acts/task.ts';
import { intrude, messageAct, misuse, WRONG_CONTEXT, wrongContext } from '../acts/trials.ts';
import { CLEARLY_WAITED_MS, isCrash } from '../client/answer.ts';
import { unlessGap, Untested } from '../outcomes.ts';
import { isActive, isAtRest, isTerminal, isWaiting } from '../protocol/types.ts';
import type { BindingName } from '../settings.ts';
import { intrudersOf, misuseFinished } from '../stories/examine.ts';
import { dwell, neverAnswered } from '../stories/premises.ts';
import type { Stage, Story } from '../stories/story.ts';
import { answer } from '../stories/waiting.ts';
import type { Mode, Turn } from '../timeline/records.ts';
import { draftOf, promptOf } from './contents.ts';
import { suits, type Standing } from './model.ts';
import { messagesOf, type MessageStep, type Racer, type Step } from './steps.ts';

/** What a hang-up or a refused act sets off gets this long to happen, before the last look at a task. */
const AFTERMATH_MS = 100;

const modeOf = ({ how }: MessageStep): Mode => (how === 'stream' ? 'stream' : 'send');

function standingOf({ timeline: { phase, state } }: OwnTask): Standing {
  return phase === 'working' || isWaiting(state) ? (phase as Standing) : 'finished';
}

class Play {
  readonly #stage: Stage;
  /** The last is the one that steps act on. */
  readonly #tasks: OwnTask[] = [];
  /** Blocking answers to questions, which later steps do not wait for. */
  readonly #calls = new Map<OwnTask, Promise<unknown>>();

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  async through(steps: Step[]): Promise<void> {
    try {
      for (const step of steps) await this.#take(step);
      await Promise.all(this.#tasks.map((task) => this.#finish(task)));
    } finally {
      await Promise.allSettled(this.#calls.values());
    }
  }

  async #take(step: Step): Promise<void> {
    if (step.act === 'start') return this.#start(step);
    if (step.act === 'switch task') return void this.#tasks.push(...this.#tasks.splice(-2, 1));
    const task = this.#tasks.at(-1);
    if (task?.timeline.spoiledAt !== Infinity) return;
    const isSlow = task.prompt === this.#stage.settings.promptWorking;
    // Only slow work leaves time to act while it runs.
    const needsRest = !isSlow || step.act === 'wait' || !suits(step, 'working') || task.timeline.outcome;
    if (needsRest) await this.#settle(task);
    if (task.timeline.spoiledAt === Infinity && suits(step, standingOf(task))) await this.#act(task, step);
  }

  async #act(own: OwnTask, step: Exclude<Step, { act: 'start' | 'switch task' }>): Promise<unknown> {
    const task = own.on(await this.#sceneOf('via' in step ? step.via : undefined));
    const { timeline, scene, id } = task;
    timeline.isRaced ||= step.act === 'race' || step.act === 'near the end';
    const pick = <T>(items: T[]): T | undefined => items.at('which' in step && step.which === 'first' ? 0 : -1);
    switch (step.act) {
      case 'answer':
        return this.#answer(own, task, step);
      case 'cancel':
        return (await task.cancel()).value && !timeline.isRacing && this.#settle(own);
      case 'race':
        return this.#race(own, step.acts);
      case 'subscribe':
        return this.#subscribe(task);
      case 'hang up':
        if (timeline.rest) await dwell(this.#stage, task);
        task.hangUp(pick(timeline.listeners.filter(({ stream }) => !stream.end))?.stream);
        return undefined;
      case 'add webhook':
        return task.addWebhook();
      case 'delete webhook':
        return task.deleteWebhook(pick(timeline.hooks.filter((hook) => hook.answer.value && !hook.deletion)));
      case 'read':
        return task.peek(task.agent, step.historyLength);
      case 'list':
        if (timeline.rest) return look(task, await lookAgain(task));
        return task.agent.offers('ListTasks') && timeline.runningListings.length === 0 && lookWhileRunning(task);
      case 'wait':
        return timeline.rest && look(task, await lookAgain(task));
      case 'near the end': {
        const endsAt =
          (timeline.cause.at || (timeline.turns[0]?.exchange.startedAt ?? 0)) + scene.workTimes.shortestMs(task.prompt);
        return task.agent.endpoint.breaker.within(endsAt - step.leadMs - performance.now());
      }
      case 'misuse':
        if (!timeline.rest?.stored.value) return undefined;
        if (isTerminal(timeline.state)) return misuseFinished(task);
        await dwell(this.#stage, task);
        return misuse(
          task,
          MODES.filter((mode) => scene.agent.offers(OPERATION_OF[mode])).map((mode) =>
            messageAct(scene, mode, id, WRONG_CONTEXT, wrongContext()),
          ),
        );
      case 'intrude': {
        const caller = step.caller === 'stranger' ? 'anonymous' : 'other';
        if (timeline.rest && isWaiting(timeline.state)) await dwell(this.#stage, task);
        return (await intrudersOf(this.#stage)).includes(caller) && intrude(task, [caller]);
      }
      case 'share context': {
        if (!(await intrudersOf(this.#stage)).includes('other')) return undefined;
        const message = { contextId: timeline.contextId, referenceTaskIds: [id] };
        return task.note('second user', await offer(scene, 'send', { message, options: { caller: 'other' } }));
      }
    }
  }

  async #sceneOf(binding: BindingName | undefined): Promise<Scene> {
    const others = binding && (await unlessGap(otherBindings(this.#stage)));
    const agent = others?.find(({ endpoint }) => endpoint.iface.binding === binding);
    return agent ? { ...this.#stage, agent: agent.plain() } : this.#stage;
  }

  #messageOf({ prompt, how, webhook, historyLength }: MessageStep): Message {
    const text = promptOf(prompt, this.#stage.settings);
    if (text === undefined) throw new Untested(`The story needs the ${prompt} prompt, which is not set.`);
    const limited = historyLength === undefined ? {} : { configuration: { historyLength } };
    const draft = merge(
      { prompt: text, options: { priority: 'running' } },
      limited,
      how === 'non-blocking' ? NON_BLOCKING : {},
    );
    return { ...draft, withWebhook: webhook };
  }

  /** Sends the message with the step's content and, if that is refused, without it: the control for that refusal. */
  async #sendVaried(task: OwnTask, step: MessageStep, message: Message, sendPlain: () => Promise<Turn>): Promise<Turn> {
    const { card, settings, connection } = this.#stage;
    const content = step.content && draftOf(step.content, card, settings, step.prompt === 'plain');
    if (!content) return sendPlain();
    const hooks = task.timeline.hooks.length;
    const varied = await task.send(modeOf(step), { ...message, ...merge(message, content) });
    if (!varied.refusal || varied.hungAt || task.timeline.isRacing) return varied;
    task.timeline.turns.pop();
    task.timeline.hooks.splice(hooks);
    if (!connection.footprint.reserve(1)) throw new Untested('The budget of messages leaves no control.');
    const control = await sendPlain();
    if (control.value)
      task.timeline.variations.push({
        refused: varied,
        control,
        mayBeRefused: step.content !== 'unicode' && step.content !== 'metadata',
      });
    return control;
  }

  async #start(step: MessageStep): Promise<void> {
    const task = new OwnTask(this.#stage);
    const sender = task.on(await this.#sceneOf(step.via));
    const contextId = this.#tasks[0]?.timeline.contextId;
    const message = { ...this.#messageOf(step), message: { contextId } };
    const turn = await this.#sendVaried(sender, step, message, () => sender.send(modeOf(step), message));
    if (turn.hungAt) throw neverAnswered(turn);
    // An agent may refuse a prompt, or a second task in a context, or take the message for the task that is there.
    const namesake = this.#tasks.find(({ id }) => id === task.id);
    if (namesake) for (const { timeline } of [namesake, task]) timeline.spoiledAt = turn.exchange.startedAt;
    if (turn.refusal) task.timeline.turns.pop();
    if (task.id && !namesake) this.#tasks.push(task);
  }

  async #subscribe(task: OwnTask): Promise<unknown> {
    const { timeline, agent } = task;
    if (timeline.isRacing) return task.subscribe();
    const stream = await task.subscribe(timeline.lastRead ?? (timeline.isLaterTurn ? await task.peek() : undefined));
    // An agent may close the stream of a waiting task, which must not be put down to the next step.
    const patienceMs = this.#stage.dwellMs > 0 ? CLEARLY_WAITED_MS : AFTERMATH_MS;
    return (
      stream &&
      timeline.rest &&
      agent.endpoint.breaker.within(
        patienceMs,
        stream.until(() => stream.end !== undefined),
      )
    );
  }

  async #answer(own: OwnTask, task: OwnTask, step: MessageStep): Promise<unknown> {
    const { timeline } = task;
    const message = this.#messageOf(step);
    if (timeline.isRacing || step.prompt === 'failing') {
      const turn = await this.#sendVaried(task, step, message, () => task.send(modeOf(step), message));
      // Work that fails may say so with an error, and what it has made of the task is then not known.
      if (step.prompt === 'failing' && isCrash(turn)) timeline.spoiledAt = turn.exchange.startedAt;
      return turn.refusal && !timeline.isRacing && task.peek();
    }
    let isOver = false as boolean;
    const call = this.#sendVaried(task, step, message, () => answer(task, modeOf(step), message)).finally(
      () => (isOver = true),
    );
    if (step.how !== 'blocking' || step.prompt !== 'working') return call;
    this.#calls.set(own, call);
    const { cause } = timeline.rest ?? timeline;
    const hasBegun = async (): Promise<boolean> => {
      await own.agent.endpoint.breaker.within(AFTERMATH_MS / 2, call);
      return isOver || (timeline.cause !== cause && isActive((await own.peek()).value?.status.state));
    };
    // An agent may leave the task in its waiting state while it works, and then nothing says that it has the answer.
    if (!(await own.agent.poll(hasBegun, Boolean)) || isOver) await call;
    return undefined;
  }

  async #race(task: OwnTask, acts: Racer[]): Promise<unknown> {
    const { timeline } = task;
    const changes = acts.filter(({ act }) => act === 'answer' || act === 'cancel');
    const all = acts.map((act) => () => this.#act(task, act));
    if (changes.length === 0) return Promise.all(all.map((act) => act()));
    const { cause } = timeline;
    await race(timeline, all);
    if (timeline.cause !== cause || !isWaiting(timeline.state)) await this.#settle(task);
    // What a race sets off late must not be put down to the next step.
    await task.agent.endpoint.breaker.within(AFTERMATH_MS);
    if ((await read(task)).value?.status.state !== timeline.state)
      timeline.spoiledAt = Math.min(timeline.spoiledAt, performance.now());
    return undefined;
  }

  async #settle(task: OwnTask): Promise<void> {
    const { timeline } = task;
    if (timeline.rest || timeline.spoiledAt < Infinity) return;
    // It shows that what was done so far was done to a running task.
    if (!timeline.outcome && task.prompt === this.#stage.settings.promptWorking) await task.peek();
    await this.#calls.get(task);
    const { cause, state } = await settle(task);
    const moves = [
      ...timeline.turns.filter(({ value, exchange }) => value && exchange.startedAt >= cause.at),
      ...timeline.cancellations.filter((one) => one.answer.value && one.cause === cause),
    ];
    // A question between two acts that were both taken: observers may rightly tell of either rest.
    const hasAsked = timeline.sightings.some(
      (one) => one.cause === cause && !one.isEcho && isWaiting(one.status?.state),
    );
    if (!isAtRest(state) || (hasAsked && moves.length > 1 && !cause.isCancel)) {
      timeline.spoiledAt = performance.now();
      if (isAtRest(state)) timeline.rests.pop();
    }
  }

  /** Looks at the task once more, when all that the story has set off is over. */
  async #finish(task: OwnTask): Promise<void> {
    const { timeline } = task;
    await this.#settle(task);
    if (!timeline.rest || timeline.spoiledAt < Infinity) return;
    const { cause } = timeline.rest;
    const isCutShort = timeline.phase === 'canceled while working';
    const hadTwoAnswers = timeline.turns.filter(({ exchange }) => exchange.startedAt >= cause.at).length > 1;
    if (isCutShort || hadTwoAnswers) await lookAfterWork(task);
    await task.agent.endpoint.breaker.within(AFTERMATH_MS);
    await look(task, await lookAgain(task));
  }
}

export const storyOf = (steps: Step[]): Story<void> => ({
  messages: steps.reduce((sum, step) => sum + messagesOf(step), 0),
  run: (stage) => new Play(stage).through(steps),
});

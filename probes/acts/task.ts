import { randomUUID } from 'node:crypto';
import { isCrash, isNotFound, type Answer } from '../client/answer.ts';
import type { Client } from '../client/client.ts';
import type { EventStream } from '../client/event-stream.ts';
import { describeAnswer } from '../client/expect.ts';
import {
  contextIdIn,
  describeEvent,
  isActive,
  isWaiting,
  statusIn,
  taskIdIn,
  type Task,
  type TaskStatus,
} from '../protocol/types.ts';
import type { Draft, Hook, Listener, Mode, Observer, Turn } from '../timeline/records.ts';
import { Timeline } from '../timeline/timeline.ts';
import { isBlocking, merge, send } from './messages.ts';
import { configFor, createConfig, listConfigs, openWebhook, refusesUrl } from './push-configs.ts';
import type { Scene } from './scene.ts';

/** A model that fails one time in ten does not do so this often in a row. */
const CRASH_TRIES = 5;
const LOOKUP_TRIES = 3;

export const HUNG_UP = 'we hung up';

export interface Message extends Draft {
  /** Puts a push config inside, where the run has a receiver and the agent takes its URL. */
  withWebhook?: boolean;
  messageId?: string;
}

/** A task that a story owns, and the acts on it. Everything that they show goes on its timeline. */
export class OwnTask {
  readonly scene: Scene;
  readonly timeline: Timeline;

  constructor(scene: Scene, timeline?: Timeline) {
    this.scene = scene;
    this.timeline = timeline ?? new Timeline(scene.connection.readLag);
    if (!timeline) scene.timelines.push(this.timeline);
  }

  /** The same task, acted on through another interface. */
  on(scene: Scene): OwnTask {
    return new OwnTask(scene, this.timeline);
  }

  get prompt(): string {
    return this.timeline.prompt;
  }

  get issuedAt(): number {
    return this.timeline.issuedAt;
  }

  get id(): string {
    return this.timeline.id;
  }

  /** The agent as its owner calls it about this task: in a hurry while it runs, and naming its phase. */
  get agent(): Client {
    const { phase, isLaterTurn } = this.timeline;
    const label = `on a task that is ${phase.replace(/^(\w+) required$/, 'waiting for $1')}${isLaterTurn ? ', in a later turn' : ''}`;
    return this.scene.agent.with({ priority: phase === 'working' ? 'running' : 'story', label });
  }

  /** The first message, or the next one. */
  async send(mode: Mode, { withWebhook, messageId, ...draft }: Message = {}): Promise<Turn> {
    const { scene, timeline, id } = this;
    const webhook = withWebhook ? await openWebhook(scene) : undefined;
    const sent = webhook && configFor(webhook.url);
    const phase = timeline.isRacing ? (timeline.cause.from ?? '') : timeline.phase;
    const label = `to a task that is waiting for ${phase.replace(' required', '')}`;
    const plain = id
      ? merge({ message: { taskId: id }, options: { priority: 'running', label, isAnswer: true } }, draft)
      : draft;
    const takeBack = id ? timeline.begin({ at: performance.now(), from: timeline.phase }) : undefined;
    const { cause } = timeline;
    timeline.prompt = draft.prompt ?? scene.settings.prompt;
    const deliver = (current: Draft): Promise<Turn> =>
      id ? this.#onceFound(() => send(scene, mode, current)) : this.#start(mode, current, messageId);

    let turn = await deliver(sent ? merge(plain, { configuration: { taskPushNotificationConfig: sent } }) : plain);
    if (webhook && sent) this.#addHook({ webhook, sent, answer: turn, cause, inside: mode });
    if (sent && turn.refusal && !turn.hungAt && (refusesUrl(turn) || !(id || this.#isMeantToFail)))
      turn = await deliver(plain);
    if (turn.refusal) takeBack?.();
    timeline.turns.push(turn);
    if (turn.value && !turn.value.message) this.adopt(taskIdIn(turn.value), contextIdIn(turn.value));
    if (turn.stream && turn.value)
      this.#listen({ area: 'stream', stream: turn.stream, phase: 'working', continues: id !== '' });
    else
      this.note(
        mode === 'stream' ? "sender's stream" : isBlocking(turn) ? 'blocking send' : 'non-blocking send',
        turn,
        turn.value?.task?.status,
      );
    return turn;
  }

  /** For a task that is found before its message is answered. */
  adopt(id = '', contextId?: string): void {
    this.timeline.id ||= id;
    this.timeline.contextId ??= contextId;
    this.timeline.issuedAt = Math.min(this.issuedAt, performance.now());
  }

  /** One GetTask, which may lag. */
  async peek(agent = this.agent, historyLength?: number): Promise<Answer<Task>> {
    const { cause } = this.timeline;
    const answer = await agent.getTask({ id: this.id, historyLength });
    if (cause === this.timeline.cause) this.timeline.lastRead = answer;
    const missed = this.timeline.sightings.findLast(({ observer }) => observer === 'GetTask');
    if (missed && !missed.status && isActive(answer.value?.status.state) && !this.timeline.outcome) {
      this.scene.connection.readLag.note(missed.askedAt - this.issuedAt);
    }
    return this.note('GetTask', answer, answer.value?.status);
  }

  /** Nothing, if the agent does not stream. */
  async subscribe(before?: Answer<Task>): Promise<EventStream | undefined> {
    const { agent, timeline } = this;
    if (!agent.offers('SubscribeToTask')) return undefined;
    const { phase } = timeline;
    const { stream } = await this.#onceFound(async () => {
      const opened = await agent.open('SubscribeToTask', { id: this.id });
      return { ...opened.opening, stream: opened };
    });
    this.#listen({ area: 'subscribe', stream, phase, continues: false, before });
    // A waiting task may have been given up just now.
    if (phase !== 'working' && stream.opening.value?.task?.status.state !== timeline.state) await this.peek();
    return stream;
  }

  hangUp(stream: EventStream | undefined): void {
    const listener = this.timeline.listeners.find((one) => one.stream === stream);
    if (!stream || !listener || stream.end) return;
    stream.hangUp();
    const now = performance.now();
    this.timeline.note({
      observer: observerOf(listener),
      askedAt: now,
      at: now,
      description: HUNG_UP,
      exchange: stream.exchange,
    });
  }

  /** A push config at the receiver. Nothing, if the agent has no push notifications or the run no receiver. */
  async addWebhook(scheme?: string): Promise<Hook | undefined> {
    const webhook = await openWebhook(this.scene);
    if (!webhook) return undefined;
    const { cause } = this.timeline;
    const { created } = await this.#onceFound(async () => {
      const config = await createConfig(this.agent, this.id, configFor(webhook.url, scheme));
      return { ...config.answer, created: config };
    });
    this.note('owner', created.answer);
    return this.#addHook({ webhook, cause, ...created });
  }

  /** A config that came inside a message is found by its URL, as the agent may have given it another id. */
  async deleteWebhook(hook: Hook | undefined): Promise<void> {
    if (!hook?.answer.value) return;
    const listed = hook.key ? undefined : await listConfigs(this.agent, this.id);
    const id = hook.key?.id ?? listed?.value?.configs?.find(({ url }) => url === hook.sent.url)?.id;
    if (id)
      hook.deletion = this.note(
        'owner',
        await this.agent.call('DeleteTaskPushNotificationConfig', { taskId: this.id, id }),
      );
  }

  async cancel(): Promise<Answer<Task>> {
    const { timeline, agent } = this;
    const { phase, state } = timeline;
    const takeBack = isWaiting(state)
      ? timeline.begin({ at: performance.now(), from: phase, isCancel: true })
      : undefined;
    const { cause } = timeline;
    const answer = await this.#onceFound(() => agent.cancelTask({ id: this.id }));
    if (answer.refusal) takeBack?.();
    timeline.cancellations.push({ answer, phase, cause });
    this.note('CancelTask', answer, answer.value?.status);
    // Whether a refusal is right depends on what the task was doing.
    if (answer.refusal) await this.peek();
    return answer;
  }

  note<A extends Answer>(observer: Observer, answer: A, status?: TaskStatus, description = describeAnswer(answer)): A {
    const { exchange } = answer;
    const { operation, startedAt: askedAt, answeredAt: at = performance.now() } = exchange;
    const isNamed = ['owner', 'second user', 'stranger'].includes(observer);
    this.timeline.note({
      observer,
      askedAt,
      at,
      status,
      exchange,
      description: isNamed ? `${operation}: ${description}` : description,
    });
    return answer;
  }

  get #isMeantToFail(): boolean {
    return this.prompt === this.scene.settings.promptFailing;
  }

  async #start(mode: Mode, draft: Draft, messageId?: string): Promise<Turn> {
    for (let tries = 1; ; tries++) {
      const turn = await send(this.scene, mode, draft, messageId ?? randomUUID());
      const isFinal = !isCrash(turn) || this.#isMeantToFail || messageId !== undefined || tries === CRASH_TRIES;
      if (isFinal || !this.scene.connection.footprint.reserve(1)) return turn;
    }
  }

  /** An act may meet a store that has yet to hear of the task. It was refused then, so it can be done again. */
  async #onceFound<A extends Answer>(act: () => Promise<A>): Promise<A> {
    const { agent, settings, connection } = this.scene;
    let tries = 0;
    const ask = async (): Promise<{ answer: A; isFinal: boolean }> => {
      const answer = await act();
      if (!isNotFound(answer)) return { answer, isFinal: true };
      const isStored = !isNotFound(await this.peek());
      const mayRepeat = !answer.exchange.operation.startsWith('Send') || connection.footprint.reserve(1);
      return { answer, isFinal: !mayRepeat || (isStored && connection.readLag.ms === 0 && ++tries === LOOKUP_TRIES) };
    };
    return (await agent.poll(ask, ({ isFinal }) => isFinal, this.issuedAt + settings.graceMs)).answer;
  }

  #listen(opened: Omit<Listener, 'exchange' | 'cause'>): void {
    const { stream } = opened;
    const listener = { ...opened, exchange: stream.exchange, cause: this.timeline.cause };
    const { exchange } = listener;
    const observer = observerOf(listener);
    const noted = { events: 0, end: false };
    const catchUp = (): void => {
      for (const event of stream.events.slice(noted.events)) {
        const askedAt = noted.events++ === 0 ? exchange.startedAt : event.at;
        const isChunk = event.artifactUpdate?.append === true;
        if (!isChunk)
          this.timeline.note({
            observer,
            askedAt,
            at: event.at,
            status: statusIn(event),
            description: describeEvent(event),
            exchange,
          });
      }
      // Where we hang up on a stream that has opened, that is an act of its own.
      const isSilent = stream.end === 'hung up' && stream.events.length === 0;
      if (noted.end || !(stream.refusal ?? (isSilent || (stream.end && stream.end !== 'hung up')))) return;
      noted.end = true;
      const at = performance.now();
      this.timeline.note({
        observer,
        askedAt: at,
        at,
        description:
          stream.refusal?.description ??
          `the stream ${isSilent ? 'stayed silent' : stream.end === 'closed' ? 'closed' : 'was cut off'}`,
        exchange,
      });
    };
    this.timeline.listeners.push(listener);
    stream.watch(catchUp);
    catchUp();
  }

  #addHook<H extends Hook>(hook: H): H {
    const { webhook } = hook;
    let noted = 0;
    const catchUp = (): void => {
      for (const { event, exchange } of webhook.deliveries.slice(noted)) {
        noted++;
        const { startedAt: at } = exchange;
        if (!event.artifactUpdate?.append)
          this.timeline.note({
            observer: 'webhook',
            askedAt: at,
            at,
            status: statusIn(event),
            description: describeEvent(event),
            exchange,
          });
      }
    };
    this.timeline.hooks.push(hook);
    if (!hook.answer.refusal) webhook.watch(catchUp);
    if (!hook.answer.refusal) catchUp();
    return hook;
  }
}

export const observerOf = ({ area }: Pick<Listener, 'area'>): Observer =>
  area === 'stream' ? "sender's stream" : 'subscriber';

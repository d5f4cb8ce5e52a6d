import type { Report, Resource } from '../../reports/model.ts';
import { Untested } from '../outcomes.ts';

export const OVER_BUDGET = 'The budget of messages does not reach this check. Raise CONFORMANCE_MAX_MESSAGES.';

export const sumOf = (one: Report['footprint'], other: Report['footprint']): Report['footprint'] => ({
  messages_sent: one.messages_sent + other.messages_sent,
  messages_run: one.messages_run + other.messages_run,
  requests: one.requests + other.requests,
  created: [...one.created, ...other.created],
  left: [...one.left, ...other.left],
});

/** What the run has spent and made, on all interfaces together. */
export class Footprint {
  requests = 0;
  messagesSent = 0;
  messagesRun = 0;
  /** The ids of what this run made. Only such tasks are judged and stored. */
  readonly taskIds = new Set<string>();
  readonly finishedTaskIds = new Set<string>();
  /** Tasks that a faulty agent made of an invalid message. */
  readonly taintedTaskIds = new Set<string>();
  /** Tasks that were sent a message with their id alone. A wrong context after that is the fault of one check. */
  readonly inferringTaskIds = new Set<string>();
  readonly messageIds = new Map<string, 'valid' | 'invalid'>();
  readonly #resources = new Map<string, Resource & { gone: boolean }>();
  readonly #maxMessages: number;
  #reserved = 0;

  constructor(maxMessages: number) {
    this.#maxMessages = maxMessages;
  }

  /** Sets messages aside, if the budget has them: first for the plan, and what is left for retries and repeats. */
  reserve(messages: number, spare = 0): boolean {
    const isAffordable = this.#reserved + messages + spare <= this.#maxMessages;
    if (isAffordable) this.#reserved += messages;
    return isAffordable;
  }

  /** When nothing is under way: frees what was set aside and not spent. */
  release(): void {
    this.#reserved = this.messagesSent;
  }

  spendMessage(): void {
    if (this.messagesSent >= this.#maxMessages) throw new Untested(OVER_BUDGET);
    this.messagesSent++;
  }

  created(resource: Resource): void {
    const key = JSON.stringify(resource);
    if (!this.#resources.has(key)) this.#resources.set(key, { ...resource, gone: false });
  }

  /** It was deleted or, if it is a task, has finished. */
  gone(resource: Resource): void {
    const known = this.#resources.get(JSON.stringify(resource));
    if (known) known.gone = true;
  }

  isLeft(resource: Resource): boolean {
    return this.#resources.get(JSON.stringify(resource))?.gone === false;
  }

  toReport(): Report['footprint'] {
    const created = [...this.#resources.values()].map(({ gone, ...resource }) => resource);
    return {
      messages_sent: this.messagesSent,
      messages_run: this.messagesRun,
      requests: this.requests,
      created,
      left: created.filter((resource) => this.isLeft(resource)),
    };
  }
}

import type { Binding, Overrides, Reply } from '../bindings/binding.ts';
import { JsonRpcBinding } from '../bindings/json-rpc.ts';
import { RestBinding } from '../bindings/rest.ts';
import type { Card } from '../card/card.ts';
import type { AgentInterface } from '../card/interfaces.ts';
import type { Connection } from '../connection.ts';
import type { Exchange } from '../evidence/exchange.ts';
import { NotRun } from '../outcomes.ts';
import { dialectOf, type Dialect } from '../protocol/dialects.ts';
import { mayBe, refusesCredential, type Refusal } from '../protocol/errors.ts';
import { isRepeatable, isStreaming, OPERATIONS } from '../protocol/operations.ts';
import type { Attempt, Trip } from '../transport/courier.ts';
import { hasOnlyCertificate, type Presented } from '../transport/credentials.ts';
import { Miss, RetryLater, TimedOut, Unsent } from '../transport/failures.ts';
import type { Line } from '../transport/line.ts';
import { noAnswer, type Answer } from './answer.ts';
import { Holdings, type Sent } from './holdings.ts';

export interface CallOptions
  extends
    Overrides,
    Pick<Sent, 'aboutTask'>,
    Partial<Pick<Trip, 'caller' | 'urgent' | 'regardless' | 'skipsQueue' | 'timeoutMs'>> {
  /** Replaces the version that is sent. Null sends none. */
  version?: string | null;
  /** Replaces the card's required extensions. */
  extensions?: string[];
  tenant?: string;
  freshConnection?: boolean;
  /** The message is invalid on purpose, so a task that echoes it is not judged: running it is the one fault. */
  isInvalid?: boolean;
  /** The call is one to be refused, so a stream that is cut off in place of that is the agent's answer. */
  expectsRefusal?: boolean;
  /** What is special about the request, for the report. */
  label?: string;
}

export interface Request extends Omit<CallOptions, 'caller'>, Sent {
  signal?: AbortSignal;
  onAttempt?: (exchange: Exchange) => void;
}

/** Carries operations to one interface of the agent, and brings back what they answered, read and judged. */
export class Link {
  readonly connection: Connection;
  readonly card: Card;
  readonly face: AgentInterface;
  readonly binding: Binding;
  readonly dialect: Dialect;
  readonly line: Line;
  readonly holdings: Holdings;
  hasAnsweredRightly = false;
  /** Not even cleaning up got through. */
  isBeyondReach = false;
  /** The verb that subscribes on HTTP+JSON, once someone has asked. */
  subscribeVerb?: Promise<string>;

  private constructor(connection: Connection, card: Card, face: AgentInterface, binding: Binding) {
    this.connection = connection;
    this.card = card;
    this.face = face;
    this.binding = binding;
    this.dialect = dialectOf(face);
    this.line = connection.newLine();
    this.holdings = new Holdings(connection.footprint, this.dialect, face.binding);
  }

  static async open(connection: Connection, card: Card, face: AgentInterface): Promise<Link> {
    const { url, obstacle = '' } = face;
    if (!url) throw new NotRun(obstacle).about(face.isElsewhere ? 'origin' : obstacle);
    const { http, settings } = connection;
    const bindings = {
      JSONRPC: () => new JsonRpcBinding(http, url, dialectOf(face)),
      'HTTP+JSON': () => new RestBinding(http, url, dialectOf(face)),
      // Loaded on demand, as it takes longer than a whole run of some agents.
      GRPC: async () => new (await import('../bindings/grpc.ts')).GrpcBinding(settings, url, dialectOf(face)),
    };
    return new Link(connection, card, face, await bindings[face.binding]());
  }

  /** Resolves when the call is over. A unary call answers once, a stream any number of times. */
  async send(request: Request, onAnswer: (answer: Answer) => void, mayRenew = true): Promise<void> {
    const { wallet, courier, settings } = this.connection;
    const { operation, caller } = request;
    const isMessage = OPERATIONS[operation].effect === 'work';
    const taskRunsSince = this.holdings.runsSince(request);
    const trip = { ...request, line: this.line, isMessage, taskRunsSince, repeatable: isRepeatable(operation) };
    let credentials: Presented | undefined;
    let held: Answer | undefined;
    await courier.send(trip, async (attempt) => {
      const { exchange } = attempt;
      let isFirst = true;
      const onReply = (reply: Reply): void => {
        const answer = this.#answerOf(request, reply, exchange, isFirst);
        if (isFirst && refusesCredential(answer.refusal)) held = answer;
        else onAnswer(answer);
        isFirst = false;
        attempt.answered();
      };
      credentials = await wallet.present(caller, attempt.signal);
      try {
        await this.#invoke(request, credentials, attempt, onReply);
      } catch (error) {
        if (error instanceof Unsent || error instanceof RetryLater) this.holdings.refused(request);
        // Where a certificate is the credential, a failed handshake is how a stranger is refused.
        const lacksCertificate = caller === 'anonymous' && hasOnlyCertificate(settings.owner);
        if (!(lacksCertificate && error instanceof Miss && !(error instanceof TimedOut))) throw error;
        onReply({ refusal: { names: ['Unauthenticated'], named: false, description: 'a refused connection' } });
      }
    });
    if (!held?.refusal) return;

    // No work has begun on a call whose credential was refused, so it may be made again with a new token.
    const isExpired = mayBe(held.refusal, 'Unauthenticated') && mayRenew && credentials;
    if (isExpired && wallet.renew(caller, isExpired)) return this.send(request, onAnswer, false);
    if (caller === 'owner' && !request.regardless) await this.line.verify(this.credentialRefused(held.refusal, held));
    onAnswer(held);
  }

  credentialRefused({ description }: Refusal, { exchange }: Answer): NotRun {
    const setting = this.card.apiKey ? 'CONFORMANCE_API_KEY' : 'CONFORMANCE_AUTH_TOKEN';
    const problem = !this.connection.settings.owner
      ? `The agent wants a credential. Set ${setting} or another kind.`
      : this.hasAnsweredRightly
        ? 'The agent stopped accepting the credential during the run. Has it expired?'
        : `The agent refused the credential. Check ${setting}, or the kind that you set.`;
    exchange.error = description;
    return new NotRun(problem, [exchange]).about('credential');
  }

  #invoke(request: Request, credentials: Presented, attempt: Attempt, onReply: (reply: Reply) => void): Promise<void> {
    const {
      operation,
      version,
      extensions = this.card.requiredExtensions,
      tenant = this.face.declared.tenant,
      freshConnection = !isRepeatable(operation),
    } = request;
    const { versionHeader, extensionsHeader } = this.dialect;
    const serviceParameters = {
      ...(version === undefined ? versionHeader : version !== null && { 'A2A-Version': version }),
      ...(extensions.length > 0 && { [extensionsHeader]: extensions.join(',') }),
    };
    const params = this.dialect.writeParams(operation, { tenant, ...request.params });
    attempt.exchange.label = request.label;
    this.holdings.sending(request);
    request.onAttempt?.(attempt.exchange);
    return this.binding.invoke(
      { ...request, params, serviceParameters, credentials, freshConnection },
      attempt,
      onReply,
    );
  }

  #answerOf(request: Request, reply: Reply, exchange: Exchange, isFirst: boolean): Answer {
    const { operation } = request;
    if ('refusal' in reply) {
      // An answer that cannot be read may be that of a task which is now running.
      const mayHaveRun = reply.refusal.names.length === 0 && exchange.response?.status === '200';
      if (!mayHaveRun) this.holdings.refused(request);
      this.hasAnsweredRightly ||= reply.refusal.named && mayBe(reply.refusal, 'TaskNotFound');
      if (operation !== 'ListTasks' || reply.refusal.names.length > 0) {
        return { exchange, link: this, refusal: reply.refusal };
      }
      // A listing that cannot be read may still hold other people's tasks.
      exchange.withhold('an unreadable body');
      return {
        exchange,
        link: this,
        refusal: noAnswer(`status ${exchange.response?.status ?? ''} with an unreadable body`),
      };
    }
    if (!isFirst && !isStreaming(operation)) exchange.notes.broke('schema', `one result of ${operation}`, 'several');
    if (isFirst && OPERATIONS[operation].effect === 'work') this.connection.footprint.messagesRun++;
    const value = this.holdings.read(request, reply.result, exchange);
    if (!isStreaming(operation)) this.connection.keepResult(value);
    this.hasAnsweredRightly ||= operation !== 'GetTask';
    return { exchange, link: this, value };
  }
}

import type { Binding, Overrides, Reply } from '../bindings/binding.ts';
import { JsonRpcBinding } from '../bindings/json-rpc.ts';
import { RestBinding } from '../bindings/rest.ts';
import type { Card } from '../card/card.ts';
import type { AgentInterface } from '../card/interfaces.ts';
import type { Exchange } from '../evidence/exchange.ts';
import { asObject } from '../json.ts';
import { NotRun, type Errored } from '../outcomes.ts';
import { dialectOf, type Dialect } from '../dialects/dialects.ts';
import { mayBe, refusesCredential, type Refusal } from '../protocol/errors.ts';
import { isRepeatable, isStreaming, OPERATIONS } from '../protocol/operations.ts';
import type { CircuitBreaker } from '../transport/breaker.ts';
import type { Attempt, DispatchOptions } from '../transport/dispatcher.ts';
import { TransportError, RetryLater, TimedOut, Unsent } from '../transport/failures.ts';
import type { Forgery } from '../transport/forgeries.ts';
import type { Lane } from '../transport/limiter.ts';
import type { Presented } from '../transport/presented.ts';
import type { Place } from '../transport/security.ts';
import { keepingContent } from '../wire/scalars.ts';
import { noAnswer, type Answer } from './answer.ts';
import type { Connection } from './connection.ts';
import { Resources, type Sent } from './resources.ts';

export interface CallOptions
  extends Overrides, Partial<Pick<DispatchOptions, 'caller' | 'priority' | 'regardless' | 'lane' | 'timeoutMs'>> {
  /** Replaces the version that is sent. Null sends none. */
  version?: string | null;
  /** Replaces the card's required extensions. */
  extensions?: string[];
  tenant?: string;
  /** For an impostor who has some of the owner's credentials. */
  forgery?: Forgery;
  freshConnection?: boolean;
  /** The message is invalid on purpose, so a task that echoes it is not judged: running it is the one fault. */
  isInvalid?: boolean;
  /** The message is a story's answer to its task's question. */
  isAnswer?: boolean;
  /** The call is one to be refused, so a stream that is cut off in place of that is the agent's answer. */
  expectsRefusal?: boolean;
  /** Long texts and data come back whole, and the run does not hold on to the result. */
  keepsContent?: boolean;
  /** What is special about the request, for the report. */
  label?: string;
}

export interface Request extends Omit<CallOptions, 'caller'>, Sent {
  signal?: AbortSignal;
  onAttempt?: (exchange: Exchange) => void;
}

function laneOf({ operation, params, expectsRefusal }: Request): Lane {
  if (OPERATIONS[operation].effect !== 'work') return 'call';
  const isQuick = expectsRefusal ?? (isStreaming(operation) || asObject(params.configuration).returnImmediately);
  return isQuick ? 'message' : 'blocking';
}

/** Carries operations to one interface of the agent, and brings back what they answered, read and judged. */
export class Endpoint {
  readonly connection: Connection;
  readonly card: Card;
  readonly iface: AgentInterface;
  readonly binding: Binding;
  readonly dialect: Dialect;
  readonly breaker: CircuitBreaker;
  readonly resources: Resources;
  /** Every call that went out. */
  readonly exchanges: Exchange[] = [];
  /** Repeats a call that once worked, and throws if it no longer does. */
  healthCheck?: (cause: Errored) => Promise<void>;
  #checkingHealth?: Promise<void>;
  /** The owner's keys that the card does not name, and without which no call gets through. */
  gatewayKeys: Place[];
  namesItsErrors = false;
  hasAnsweredRightly = false;
  /** Not even cleaning up got through. */
  isBeyondReach = false;
  /** The verb that subscribes on HTTP+JSON, once someone has asked. */
  subscribeVerb?: Promise<string>;

  private constructor(connection: Connection, card: Card, iface: AgentInterface, binding: Binding) {
    this.connection = connection;
    this.card = card;
    this.iface = iface;
    this.binding = binding;
    this.dialect = dialectOf(iface);
    this.gatewayKeys = connection.wallet.security.unnamed;
    this.breaker = connection.newBreaker();
    connection.healthChecks.push((cause) => this.#stopIfDown(cause));
    this.resources = new Resources(connection.footprint, this.dialect, iface.binding);
  }

  static async open(connection: Connection, card: Card, iface: AgentInterface): Promise<Endpoint> {
    const { url, obstacle = '' } = iface;
    if (!url) throw new NotRun(obstacle).about(iface.isElsewhere ? 'origin' : obstacle);
    const { http, settings } = connection;
    const bindings = {
      JSONRPC: () => new JsonRpcBinding(http, url, dialectOf(iface)),
      'HTTP+JSON': () => new RestBinding(http, url, dialectOf(iface)),
      // Loaded on demand, as it takes longer than a whole run of some agents.
      GRPC: async () => new (await import('../bindings/grpc.ts')).GrpcBinding(settings, url, dialectOf(iface)),
    };
    return new Endpoint(connection, card, iface, await bindings[iface.binding]());
  }

  /** Resolves when the call is over. A unary call answers once, a stream any number of times. */
  async send(request: Request, onAnswer: (answer: Answer) => void, mayRenew = true): Promise<void> {
    const { wallet, dispatcher, settings } = this.connection;
    const { operation, caller } = request;
    const options = { lane: laneOf(request), ...request, breaker: this.breaker, repeatable: isRepeatable(operation) };
    let credentials: Presented | undefined;
    let held: Answer | undefined;
    const sendOnce = async (attempt: Attempt): Promise<void> => {
      const { exchange } = attempt;
      let isFirst = true;
      let latest = '';
      exchange.onText = (text) => (latest = text);
      const onReply = (reply: Reply): void => {
        this.#search(request, 'result' in reply ? reply : { error: latest }, exchange, credentials);
        const answer = this.#answerOf(request, reply, exchange, isFirst);
        if (isFirst && refusesCredential(answer.refusal)) held = answer;
        else onAnswer(answer);
        isFirst = false;
        attempt.answered();
      };
      credentials = await wallet.presentToAgent(caller, attempt.signal, this.gatewayKeys, request.forgery);
      try {
        await this.#invoke(request, credentials, attempt, onReply);
      } catch (error) {
        if (error instanceof Unsent || error instanceof RetryLater) this.resources.refused(request);
        // Where a certificate is the credential, a failed handshake is how a stranger is refused.
        const lacksCertificate = caller !== 'other' && settings.owner?.clientCert && !credentials.clientCert;
        if (!(lacksCertificate && error instanceof TransportError && !(error instanceof TimedOut))) throw error;
        onReply({ refusal: { names: ['Unauthenticated'], named: false, description: 'a refused connection' } });
      } finally {
        exchange.onText = undefined;
      }
    };
    await dispatcher.dispatch(options, sendOnce).catch(async (error: unknown) => {
      if (request.regardless || !(error instanceof TransportError)) throw error;
      // The interfaces share one limiter, so after a time-out each would otherwise wait out its own in turn.
      if (error instanceof TimedOut) void Promise.allSettled(this.connection.healthChecks.map((check) => check(error)));
      await this.#stopIfDown(error);
      throw error;
    });
    if (!held?.refusal) return;

    // No work has begun on a call whose credential was refused, so it may be made again with a new token.
    const isExpired = mayBe(held.refusal, 'Unauthenticated') && mayRenew && credentials;
    if (isExpired && wallet.renew(caller, isExpired)) return this.send(request, onAnswer, false);
    if (caller === 'owner' && !request.regardless) await this.#stopIfDown(this.credentialRefused(held.refusal, held));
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

  /** Tells one bad call from a bad day: throws if the interface is down or no longer takes our credential. */
  async #stopIfDown(cause: Errored): Promise<void> {
    if (this.healthCheck && !this.breaker.cause) {
      await (this.#checkingHealth ??= this.healthCheck(cause)
        .catch((error: unknown) => this.breaker.open(error instanceof NotRun ? error : cause))
        .finally(() => (this.#checkingHealth = undefined)));
    }
    if (this.breaker.cause) throw this.breaker.cause;
  }

  #invoke(request: Request, credentials: Presented, attempt: Attempt, onReply: (reply: Reply) => void): Promise<void> {
    const {
      operation,
      version,
      extensions = this.card.requiredExtensions,
      tenant = this.iface.declared.tenant,
      freshConnection = !isRepeatable(operation),
    } = request;
    const { versionHeader, extensionsHeader } = this.dialect;
    const serviceParameters = {
      ...(version === undefined ? versionHeader : version !== null && { 'A2A-Version': version }),
      ...(extensions.length > 0 && { [extensionsHeader]: extensions.join(',') }),
    };
    const params = this.dialect.writeParams(operation, { tenant, ...request.params });
    attempt.exchange.label = request.label;
    this.exchanges.push(attempt.exchange);
    if (operation === 'GetTask' || operation === 'ListTasks') this.connection.reads.push(attempt.exchange);
    this.resources.sending(request);
    request.onAttempt?.(attempt.exchange);
    return this.binding.invoke(
      { ...request, params, serviceParameters, credentials, freshConnection },
      attempt,
      onReply,
    );
  }

  /** Looks for what must not be there, while the reply is still whole. */
  #search(
    { params }: Request,
    reply: { result: unknown } | { error: string },
    exchange: Exchange,
    credentials?: Presented,
  ): void {
    const { disclosures, markers } = this.connection;
    const sent = [params, exchange.request.url, credentials?.headers, credentials?.query];
    markers.read(exchange, 'error' in reply ? reply.error : reply.result);
    if ('error' in reply) disclosures.readError(exchange, reply.error, sent);
    else disclosures.readResult(exchange, reply.result, sent);
  }

  #answerOf(request: Request, reply: Reply, exchange: Exchange, isFirst: boolean): Answer {
    const { operation } = request;
    if ('refusal' in reply) {
      // An answer that cannot be read may be that of a task which is now running.
      const mayHaveRun = reply.refusal.names.length === 0 && exchange.response?.status === '200';
      if (!mayHaveRun) this.resources.refused(request, mayBe(reply.refusal, 'Internal'));
      this.hasAnsweredRightly ||= reply.refusal.named && mayBe(reply.refusal, 'TaskNotFound');
      if (operation !== 'ListTasks' || reply.refusal.names.length > 0) {
        return { exchange, endpoint: this, refusal: reply.refusal };
      }
      // A listing that cannot be read may still hold other people's tasks.
      exchange.withhold('an unreadable body');
      return {
        exchange,
        endpoint: this,
        refusal: noAnswer(`status ${exchange.response?.status ?? ''} with an unreadable body`),
      };
    }
    if (!isFirst && !isStreaming(operation)) exchange.notes.broke('schema', `one result of ${operation}`, 'several');
    if (isFirst && OPERATIONS[operation].effect === 'work') this.connection.footprint.messagesRun++;
    const read = (): unknown => this.resources.read(request, reply.result, exchange);
    const value = request.keepsContent ? keepingContent(read) : read();
    if (!isStreaming(operation) && !request.keepsContent) this.connection.keepResult(value);
    this.hasAnsweredRightly ||= operation !== 'GetTask';
    return { exchange, endpoint: this, value };
  }
}

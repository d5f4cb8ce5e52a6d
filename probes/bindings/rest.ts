import { asObject, asText, isObject, quote, type JsonObject } from '../json.ts';
import type { Dialect } from '../dialects/dialects.ts';
import { ERRORS, mayBe, type ErrorName } from '../protocol/errors.ts';
import { A2A_MEDIA_TYPE, OPERATIONS } from '../protocol/operations.ts';
import type { Attempt } from '../transport/dispatcher.ts';
import type { Http, HttpRequest, HttpResponse } from '../transport/http.ts';
import type { WireNotes } from '../wire/rules.ts';
import type { Binding, Call, Reply } from './binding.ts';
import { describeStatus, refusalOfStatus } from './error-details.ts';
import { describeLegacyError, legacyRefusal } from './legacy-errors.ts';
import { acceptHeader, doorRefusal, readReplies, unreadable, type Payload } from './http-replies.ts';

export class RestBinding implements Binding {
  readonly #http: Http;
  readonly #url: URL;
  readonly #dialect: Dialect;
  /** For each type of request, whether the agent has shown that it reads the dialect's second form. */
  readonly #readsSecondForm = new Map<string, boolean>();

  constructor(http: Http, url: URL, dialect: Dialect) {
    this.#dialect = dialect;
    this.#http = http;
    this.#url = url;
  }

  async invoke(call: Call, attempt: Attempt, onReply: (reply: Reply) => void): Promise<void> {
    const { request: type } = OPERATIONS[call.operation];
    const second = this.#dialect.secondForm?.(call.params);
    const known = this.#readsSecondForm.get(type);
    if (!second || known !== undefined || !second.isPlain || call.body !== undefined) {
      return this.#send(second && known ? { ...call, params: second.params } : call, attempt, onReply);
    }

    // A request that was refused as invalid has started nothing, so it may be sent again in the other form.
    for (const isSecond of [false, true]) {
      let isRead = true as boolean;
      await this.#send(isSecond ? { ...call, params: second.params } : call, attempt, (reply) => {
        if ('result' in reply) this.#readsSecondForm.set(type, isSecond);
        else isRead = !mayBe(reply.refusal, 'InvalidParams', 'InvalidRequest');
        if (isRead) onReply(reply);
      });
      if (isRead) return;
      attempt.exchange.notes.forget();
    }
    // Neither was taken, so the refusal that counts is that of the usual form.
    await this.#send(call, attempt, onReply);
  }

  async #send(call: Call, attempt: Attempt, onReply: (reply: Reply) => void): Promise<void> {
    const response = await this.#http.send(this.#requestOf(call), call.credentials, attempt);
    const toReply = (payload: Payload): Reply =>
      (this.#dialect.hasErrorDetails ? replyOf : legacyReplyOf)(payload, call, response, attempt.exchange.notes);
    const mediaTypes = [A2A_MEDIA_TYPE, 'application/json'];
    await readReplies(call.operation, response, attempt.exchange, { mediaTypes, toReply }, onReply);
  }

  describe(name: ErrorName): string {
    return (this.#dialect.hasErrorDetails ? describeStatus : describeLegacyError)(name, 'http');
  }

  #requestOf(call: Call): HttpRequest {
    const { operation, params, mediaType = 'application/json' } = call;
    const [routeMethod = '', route = ''] = (this.#dialect.methodOf(operation) ?? OPERATIONS[operation].route).split(
      ' ',
    );
    const method = call.httpMethod ?? routeMethod;
    const inPath = new Set<string>();
    const path = `${params.tenant ? '/{tenant}' : ''}${route}`.replace(/\{(\w+)\}/g, (_, name: string) => {
      inPath.add(name);
      return encodeURIComponent(asText(params[name]));
    });
    const url = new URL(this.#url);
    url.pathname = url.pathname.replace(/\/+$/, '') + path;

    const outOfPath = Object.fromEntries(Object.entries(params).filter(([name]) => !inPath.has(name)));
    const hasBody = method === 'POST';
    const query: JsonObject = { ...(hasBody ? {} : outOfPath), ...call.query };
    for (const [name, value] of Object.entries(query)) {
      if (value === undefined) continue;
      url.searchParams.set(name, typeof value === 'string' ? value : JSON.stringify(value));
    }
    return {
      method,
      url,
      headers: {
        ...(hasBody && { 'content-type': mediaType }),
        accept: acceptHeader(operation, mediaType === A2A_MEDIA_TYPE ? mediaType : `${mediaType}, ${A2A_MEDIA_TYPE}`),
        ...call.serviceParameters,
      },
      body: hasBody ? (call.body ?? JSON.stringify(this.#dialect.repeatsPathInBody ? params : outOfPath)) : undefined,
      freshConnection: call.freshConnection,
    };
  }
}

function replyOf({ json, text }: Payload, call: Call, response: HttpResponse, notes: WireNotes): Reply {
  const { error } = asObject(json);
  const isSuccess = response.status < 300;
  if (isSuccess && !isObject(error)) {
    const mayBeEmpty = OPERATIONS[call.operation].result === 'Empty';
    return json !== undefined || mayBeEmpty ? { result: json } : { refusal: unreadable(response, text) };
  }

  const { code, message, details } = asObject(isObject(error) ? error : json);
  const atDoor = doorRefusal(response);
  if (atDoor && !text.includes('TASK_NOT_FOUND')) return { refusal: atDoor };
  // Inside a stream the HTTP status is spent, and the error's own code stands for it.
  const isEvent = isSuccess && response.mediaType === 'text/event-stream';
  const status = isEvent && typeof code === 'number' ? code : response.status;
  const refusal = refusalOfStatus({ transport: 'http', status, message, details }, notes);

  // What a router says of a path or verb that it does not have is not A2A's to shape.
  const isRouters = !refusal.named && (status === 405 || status === 501 || (status === 404 && call.httpMethod));
  if (isRouters) return { refusal };
  if (isObject(error)) {
    notes.hold(
      'error-shape',
      code === status,
      `error.code to be the HTTP status`,
      `${quote(code)} with ${status}`,
      'error.code',
    );
    notes.hold(
      'error-shape',
      typeof message === 'string' && message !== '',
      'an error.message',
      quote(message),
      'error.message',
    );
  } else {
    notes.broke('error-shape', 'an error as {"error": {"code", "message"}}', unreadable(response, text).description);
  }
  return { refusal };
}

/** A2A 0.3 asks for an error in JSON and gives it no shape, so it may be bare, wrapped, or an event of a stream. */
function legacyReplyOf({ json, text }: Payload, call: Call, response: HttpResponse, notes: WireNotes): Reply {
  const body = asObject(json);
  const error = isObject(body.error) ? body.error : body;
  if (response.status < 300 && !isObject(body.error) && typeof body.code !== 'number') {
    return replyOf({ json, text }, call, response, notes);
  }
  const atDoor = doorRefusal(response);
  if (atDoor && error.code !== ERRORS.TaskNotFound.code) return { refusal: atDoor };
  const message = [error.message, error.detail, error.error, error.title].find((member) => asText(member));
  const refusal = legacyRefusal('http', response.status, error.code, asText(message));
  if (!mayBe(refusal, 'MethodNotFound')) {
    notes.hold('error-shape', isObject(json), 'an error in JSON', unreadable(response, text).description);
  }
  return { refusal };
}

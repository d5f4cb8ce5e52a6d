import { asObject, isObject, quote, type JsonObject } from '../json.ts';
import { ERROR_NAMES, ERRORS, isA2AError, mayBe, type ErrorName, type Refusal } from '../protocol/errors.ts';
import type { Dialect } from '../dialects/dialects.ts';
import type { Attempt } from '../transport/dispatcher.ts';
import type { Http, HttpResponse } from '../transport/http.ts';
import type { WireNotes } from '../wire/rules.ts';
import type { Binding, Call, Reply } from './binding.ts';
import { labelOf, readDetails, withMessage } from './error-details.ts';
import { acceptHeader, doorRefusal, readReplies, unreadable, type Payload } from './http-replies.ts';

const JSON_TYPE = 'application/json';

interface RequestId {
  sent: unknown;
  /** A check chose it, and judges its echo itself. */
  isChosen: boolean;
}

export class JsonRpcBinding implements Binding {
  readonly #http: Http;
  readonly #url: URL;
  readonly #dialect: Dialect;
  #sent = 0;

  constructor(http: Http, url: URL, dialect: Dialect) {
    this.#http = http;
    this.#url = url;
    this.#dialect = dialect;
  }

  async invoke(call: Call, attempt: Attempt, onReply: (reply: Reply) => void): Promise<void> {
    const { operation } = call;
    const method = this.#dialect.methodOf(operation);
    const request = { jsonrpc: '2.0', id: ++this.#sent, method, params: call.params, ...call.envelope };
    const url = new URL(this.#url);
    for (const [name, value] of Object.entries(call.query ?? {})) url.searchParams.set(name, value);
    const response = await this.#http.send(
      {
        method: 'POST',
        url,
        headers: { 'content-type': JSON_TYPE, accept: acceptHeader(operation, JSON_TYPE), ...call.serviceParameters },
        body: call.body ?? JSON.stringify(request),
        freshConnection: call.freshConnection,
      },
      call.credentials,
      attempt,
    );
    const id = { sent: call.body === undefined ? request.id : null, isChosen: call.envelope?.id !== undefined };
    const toReply = (payload: Payload): Reply => this.#toReply(payload, id, response, attempt.exchange.notes);
    await readReplies(operation, response, attempt.exchange, { mediaTypes: [JSON_TYPE], toReply }, onReply);
  }

  describe(name: ErrorName): string {
    return `${labelOf(name)} (${ERRORS[name].code ?? String(ERRORS[name].http[0])})`;
  }

  #toReply({ json, text }: Payload, id: RequestId, response: HttpResponse, notes: WireNotes): Reply {
    const { result, error } = asObject(json);
    const atDoor = doorRefusal(response);
    if (atDoor && asObject(error).code !== ERRORS.TaskNotFound.code) return { refusal: atDoor };
    if (!isObject(json) || (result === undefined && error === undefined)) {
      // An event without its envelope is still an event. Any other stray body fails the check that asked for it.
      if (!isObject(json) || response.status !== 200) return { refusal: unreadable(response, text) };
      notes.broke(
        'envelope',
        'a JSON-RPC response with "result" or "error"',
        `the members ${quote(Object.keys(json))}`,
      );
      // An envelope without its result is most often a null that was left out.
      return { result: 'jsonrpc' in json ? null : json };
    }

    const refusal = error === undefined || error === null ? undefined : this.#refusalOf(asObject(error), notes);
    if (refusal && asObject(error).code === undefined) refusal.description = unreadable(response, text).description;
    notes.hold('envelope', json.jsonrpc === '2.0', '"jsonrpc": "2.0"', quote(json.jsonrpc), 'jsonrpc');
    const hasBoth = result !== undefined && error !== undefined;
    notes.hold('envelope', !hasBoth, 'only one of "result" and "error"', 'both');
    // These errors may be raised before the request's id has been read.
    const mayLackId = mayBe(refusal, 'ParseError', 'InvalidRequest', 'VersionNotSupported', 'Custom');
    const echoesId =
      json.id === id.sent ||
      (id.sent === null && refusal !== undefined && json.id !== undefined) ||
      (mayLackId && json.id === null);
    notes.hold(
      id.isChosen ? 'request-id' : 'envelope',
      echoesId,
      "the request's id in the response",
      `${json.id === undefined ? 'no id' : quote(json.id)} in place of ${quote(id.sent)}`,
      'id',
    );
    return refusal ? { refusal } : { result };
  }

  #refusalOf({ code, message, data }: JsonObject, notes: WireNotes): Refusal {
    notes.hold('error-shape', Number.isInteger(code), 'error.code to be an integer', quote(code), 'error.code');
    notes.hold(
      'error-shape',
      typeof message === 'string' && message !== '',
      'an error.message',
      quote(message),
      'error.message',
    );
    const name = ERROR_NAMES.find((candidate) => ERRORS[candidate].code === Number(code)) ?? 'Custom';
    const info = this.#dialect.hasErrorDetails ? readDetails(data, notes) : undefined;
    if (isA2AError(name) && this.#dialect.hasErrorDetails) {
      notes.hold('error-info', info?.name !== undefined, `ErrorInfo on ${labelOf(name)}`, quote(data));
    }
    if (info?.name) {
      const expected = `${ERRORS[info.name].code ?? ''} for the reason ${info.reason}`;
      notes.hold('error-status', info.name === name, expected, quote(code));
    }
    return {
      names: [name],
      named: isA2AError(name),
      description: withMessage(`${labelOf(name)} (${quote(code)})`, message),
    };
  }
}

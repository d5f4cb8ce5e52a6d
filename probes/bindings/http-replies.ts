import { isUtf8 } from 'node:buffer';
import { createParser } from 'eventsource-parser';
import type { Exchange } from '../evidence/exchange.ts';
import { cut, quote } from '../json.ts';
import { parseJson } from '../parse-json.ts';
import { LIMITS, megabytes } from '../limits.ts';
import { OverLimit } from '../outcomes.ts';
import type { ErrorName, Refusal } from '../protocol/errors.ts';
import { isStreaming, type Operation } from '../protocol/operations.ts';
import { BodyMeter, readBytes } from '../transport/body.ts';
import type { HttpResponse } from '../transport/http.ts';
import type { Reply } from './binding.ts';

const EVENT_STREAM = 'text/event-stream';

export interface Payload {
  /** Undefined when the text is not JSON. */
  json: unknown;
  text: string;
}

interface Dialect {
  mediaTypes: string[];
  toReply: (payload: Payload) => Reply;
}

export const acceptHeader = (operation: Operation, mediaType: string): string =>
  isStreaming(operation) ? `${EVENT_STREAM}, ${mediaType}` : mediaType;

/** A refusal at the door may come from a gateway that knows nothing of A2A, so its body is not judged. */
export function doorRefusal({ status }: HttpResponse): Refusal | undefined {
  const isLogin = status >= 300 && status < 400;
  const name: ErrorName | undefined =
    status === 401 || isLogin ? 'Unauthenticated' : status === 403 || status === 429 ? 'Forbidden' : undefined;
  return name && { names: [name], named: false, description: `status ${status}` };
}

export const unreadable = ({ status }: HttpResponse, text: string): Refusal => ({
  names: [],
  named: false,
  description: `status ${status} with ${text ? quote(cut(text, 80)) : 'no body'}`,
});

/** Reads a response of either HTTP binding, as one body or as Server-Sent Events. */
export async function readReplies(
  operation: Operation,
  response: HttpResponse,
  exchange: Exchange,
  dialect: Dialect,
  onReply: (reply: Reply) => void,
): Promise<void> {
  const { notes } = exchange;
  const actualType = response.mediaType ? quote(response.mediaType) : 'no Content-Type';
  if (response.mediaType === EVENT_STREAM) {
    if (!isStreaming(operation)) notes.broke('media-type', dialect.mediaTypes.join(' or '), actualType);
    return readEvents(response, exchange, (payload) => onReply(dialect.toReply(payload)));
  }

  const bytes = await readBytes(response.chunks);
  const text = new TextDecoder().decode(bytes);
  const json = parseJson(text);
  exchange.recordBody(text);
  if (!isUtf8(bytes)) notes.broke('schema', 'JSON in UTF-8', 'bytes that are not UTF-8');
  const reply = dialect.toReply({ json, text });
  const wasRead = 'result' in reply || reply.refusal.names.length > 0;
  if (isStreaming(operation) && response.status < 300 && !('refusal' in reply && wasRead)) {
    notes.broke('framing', `a stream as ${EVENT_STREAM}`, `${actualType} with ${quote(cut(text, 80))}`);
  } else if (json !== undefined && !doorRefusal(response)) {
    const isRight = dialect.mediaTypes.includes(response.mediaType);
    notes.hold('media-type', isRight, dialect.mediaTypes.join(' or '), actualType);
  }
  onReply(reply);
}

async function readEvents(
  response: HttpResponse,
  exchange: Exchange,
  onPayload: (payload: Payload) => void,
): Promise<void> {
  const { notes } = exchange;
  // Bad bytes fail their own rule, and the stream is read on so that they fail no other.
  const [decoder, validator] = [new TextDecoder(), new TextDecoder('utf-8', { fatal: true })];
  const meter = new BodyMeter();
  let hasEnded = false;
  const parser = createParser({
    onComment: (comment) => meter.forget(`: ${comment}\n\n`.length),
    onError: ({ line = '' }) => {
      // SSE lets a stream hold fields that nobody knows, but bare JSON is an event that no client will see.
      if (/^\s*[{[]/.test(line)) notes.broke('framing', 'each event after "data:"', quote(cut(line, 80)));
    },
    onEvent: ({ data, event }) => {
      meter.reset();
      const json = parseJson(data);
      const isKeepAlive = data.trim() === '' || (/^(ping|heartbeat|keep-?alive)$/i.test(event ?? '') && !isEvent(data));
      if (isKeepAlive) return;
      exchange.recordEvent(data);
      notes.hold('framing', json !== undefined, 'one JSON value in each event', quote(cut(data, 80)));
      notes.hold('framing', !hasEnded, 'a blank line after each event', 'a last event without one, which clients drop');
      if (json !== undefined) onPayload({ json, text: data });
    },
  });

  try {
    let last = '';
    for await (const chunk of response.chunks) {
      exchange.bytes += chunk.length;
      if (exchange.bytes > LIMITS.streamBytes) throw new OverLimit(`a stream of over ${megabytes(LIMITS.streamBytes)}`);
      await meter.add(chunk.length);
      if (!decodes(validator, chunk)) notes.broke('framing', 'events in UTF-8', 'bytes that are not UTF-8');
      const text = decoder.decode(chunk, { stream: true });
      if (text === '') continue;
      // The parser holds a closing CR back in case LF follows, which would hold back the event that it ends.
      const fresh = last.endsWith('\r') ? text.replace(/^\n/, '') : text;
      parser.feed(fresh.endsWith('\r') ? `${fresh}\n` : fresh);
      last = text;
    }
    hasEnded = true;
    parser.feed('\n\n');
  } finally {
    meter.reset();
  }
}

const isEvent = (data: string): boolean =>
  /"(result|error|task|message|statusUpdate|artifactUpdate)"\s*:\s*\{/.test(data);

function decodes(decoder: InstanceType<typeof TextDecoder>, chunk: Buffer): boolean {
  try {
    decoder.decode(chunk, { stream: true });
    return true;
  } catch {
    return false;
  }
}

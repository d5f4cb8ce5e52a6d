import type { ReportedExchange } from '../../reports/model.ts';
import { cut, sketchOf } from '../json.ts';
import { WireNotes } from '../wire/rules.ts';
import type { ErrorText } from './disclosures.ts';
import { noteIssuedTokens, storableHeaders } from './headers.ts';

export type CallerName = Exclude<ReportedExchange['caller'], 'agent'>;
type Response = NonNullable<ReportedExchange['response']>;

const BODY_CHARS = 2000;
export const EVENT_CHARS = 600;
const FIRST_EVENTS = 8;
const LAST_EVENTS = 4;
const MORE_THAN_PINGS = 8192;

/** One call as it went over the wire, cut to what a reader needs. It is redacted on its way into the report. */
export class Exchange {
  readonly operation: string;
  readonly caller: ReportedExchange['caller'];
  readonly notes = new WireNotes();
  readonly startedAt = performance.now();
  /** When the first answer came, and when the call was over. */
  answeredAt?: number;
  endedAt?: number;
  /** The agent has begun to answer, though a large body may take long to come. */
  hasHeaders = false;
  /** Of a stream of Server-Sent Events, so far. */
  bytes = 0;
  request: ReportedExchange['request'] = { method: '', url: '', headers: {} };
  response?: Response;
  error?: string;
  curl?: string;
  /** What was sent, where the operation's name does not say enough. */
  label?: string;
  errorText?: ErrorText;
  /** Is given each body and event before it is cut. */
  onText?: (text: string) => void;

  constructor(operation: string, caller: ReportedExchange['caller']) {
    this.operation = operation;
    this.caller = caller;
  }

  /** It grows while a large event is on its way, and not with keep-alives. */
  get progress(): number {
    return Math.floor(this.bytes / MORE_THAN_PINGS);
  }

  respond(status: string, headers: Record<string, string>): void {
    this.hasHeaders = true;
    noteIssuedTokens(headers);
    this.response = { status, headers: storableHeaders(headers) };
  }

  recordBody(text: string): void {
    this.onText?.(text);
    if (this.response) this.response.body = cut(text, BODY_CHARS);
  }

  recordEvent(data: string): void {
    this.onText?.(data);
    if (!this.response) return;
    const events = (this.response.events ??= []);
    events.push({ at_ms: Math.round(performance.now() - this.startedAt), data: cut(data, EVENT_CHARS) });
    if (events.length > FIRST_EVENTS + LAST_EVENTS) {
      events.splice(FIRST_EVENTS, 1);
      this.response.events_left_out = (this.response.events_left_out ?? 0) + 1;
    }
  }

  /** Replaces a body that holds other people's data with the part of it that is ours. */
  withhold(ours: unknown): void {
    delete this.response?.events;
    this.recordBody(`(without what this run did not create) ${sketchOf(ours, BODY_CHARS)}`);
  }
}

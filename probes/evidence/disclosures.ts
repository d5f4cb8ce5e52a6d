import { asText, cut, isObject, type JsonObject } from '../json.ts';
import { parseJson } from '../parse-json.ts';
import type { ProbeSettings } from '../settings.ts';
import type { Exchange } from './exchange.ts';
import { internalsIn } from './internals.ts';
import { keysIn } from './keys.ts';
import type { Redactor } from './redactor.ts';
import { eachString } from './strings.ts';

/** Each key that the redactor learns slows it down. Further ones are still removed by their form. */
const MOST_KEYS = 20;

export interface Disclosure {
  kind: string;
  /** Absent for a key, which is never shown. */
  excerpt?: string;
  /** The member that holds it. */
  field: string;
}

/** What one exchange said of something that went wrong, and what that gave away. */
export interface ErrorText {
  source: 'an error' | 'a failed task';
  disclosures: Disclosure[];
}

const hasFailed = (status: unknown): boolean => isObject(status) && /failed|rejected/i.test(asText(status.state));

/** The task or status update in a result of any version, if it tells of a failure. */
const failureIn = (result: unknown): JsonObject | undefined =>
  [result, ...(isObject(result) ? Object.values(result) : [])].filter(isObject).find(({ status }) => hasFailed(status));

/** What a reader sees of a web page. Its links and scripts name paths that are not the server's. */
const visibleText = (html: string): string =>
  html
    .replace(/<(script|style)\b[^]*?(<\/\1>|$)|<[a-z/!][^<>]*>/gi, ' ')
    .replace(/&(quot|#34|#x22|#39|#x27);/g, '"')
    .replaceAll('&nbsp;', ' ');

/** Reads errors and failed tasks as they arrive, before they are cut, for what an agent should have kept to itself. */
export class Disclosures {
  readonly #redactor: Redactor;
  readonly #prompts: string[];
  readonly #keys = new Set<string>();

  constructor(settings: ProbeSettings, redactor: Redactor) {
    this.#redactor = redactor;
    this.#prompts = Object.entries(settings).flatMap(([name, text]) => (name.startsWith('prompt') ? asText(text) : []));
  }

  /** `sent` is all that went out with the request. To repeat any of that gives nothing away. */
  readError(exchange: Exchange, body: string, sent: unknown): void {
    const json = parseJson(body);
    const isPage = /^\s*</.test(body);
    this.#read(exchange, 'an error', sent, json ?? body, json ?? (isPage ? visibleText(body) : body));
  }

  /** The work itself may be about code, so in its history and artifacts only a key counts. */
  readResult(exchange: Exchange, result: unknown, sent: unknown): void {
    const failure = failureIn(result);
    if (failure)
      this.#read(exchange, 'a failed task', sent, failure, { status: failure.status, metadata: failure.metadata });
  }

  #read(exchange: Exchange, source: ErrorText['source'], sent: unknown, whole: unknown, explanation: unknown): void {
    const ours = [...this.#prompts];
    eachString(sent, (text) => ours.push(text));
    const isOurs = (found: string): boolean => ours.some((text) => text.includes(found));
    const byKind = new Map<string, Disclosure>();
    const note = (kind: string, field: string, excerpt?: string): unknown =>
      byKind.has(kind) || byKind.set(kind, { kind, field: field || 'the body', excerpt });

    eachString(whole, (text, field) => {
      for (const key of keysIn(text)) {
        if (isOurs(key.text)) continue;
        note(key.kind, field);
        if (this.#keys.size < MOST_KEYS && key.text.length >= 8) this.#learn(key.text);
      }
    });
    eachString(explanation, (text, field) => {
      for (const found of internalsIn(text)) if (!isOurs(found.text)) note(found.kind, field, cut(found.text, 100));
    });
    if (!exchange.errorText?.disclosures.length) exchange.errorText = { source, disclosures: [...byKind.values()] };
  }

  #learn(key: string): void {
    this.#keys.add(key);
    this.#redactor.add(cut(key, 4000));
  }
}

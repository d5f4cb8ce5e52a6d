import type { JsonObject } from '../json.ts';
import type { ErrorName, Refusal } from '../protocol/errors.ts';
import type { Operation } from '../protocol/operations.ts';
import type { Attempt } from '../transport/dispatcher.ts';
import type { Presented } from '../transport/credentials.ts';

/** Ways to depart from a well-formed request, for the checks of one binding's own rules. */
export interface Overrides {
  /** Sent in place of the whole body. */
  body?: string;
  /** Replaces members of the JSON-RPC request object. */
  envelope?: JsonObject;
  httpMethod?: string;
  mediaType?: string;
  query?: Record<string, string>;
}

export interface Call extends Overrides {
  operation: Operation;
  params: JsonObject;
  /** Headers or metadata, such as `A2A-Version`. */
  serviceParameters: Record<string, string>;
  credentials: Presented;
  /** On the HTTP bindings. gRPC has one connection for all calls. */
  freshConnection: boolean;
}

/** One result or event as it came, or an error. */
export type Reply = { result: unknown } | { refusal: Refusal };

/** Turns an operation into a call, and its answer into replies. It notes what its own wire rules say of them. */
export interface Binding {
  invoke(call: Call, attempt: Attempt, onReply: (reply: Reply) => void): Promise<void>;
  /** How an error looks on this binding, for the report. */
  describe(name: ErrorName): string;
  close?(): void;
}

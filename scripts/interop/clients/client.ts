import type { Doc } from '../../../fixtures/dummy/modifier.ts';
import type { Operation } from '../../../probes/protocol/operations.ts';

export interface CallOptions {
  headers: Record<string, string>;
  signal: AbortSignal;
}

/** A client that has read one agent's card. What it understood comes back as ProtoJSON, and errors by its own names. */
export interface Connection {
  card: Doc;
  call(operation: Operation, params: Doc, options: CallOptions): AsyncIterable<Doc>;
}

/** An official SDK's client, with nothing mended. */
export interface Client {
  name: string;
  /** The connection lasts until the signal. */
  connect(url: string, signal: AbortSignal): Promise<Connection>;
}

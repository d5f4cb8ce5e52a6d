import { decodeErrorInfo, decodeStatus } from '@a2a-js/sdk/errors/grpc';
import { fromBinary } from '@bufbuild/protobuf';
import { BinaryReader } from '@bufbuild/protobuf/wire';
import { durationMs, DurationSchema } from '@bufbuild/protobuf/wkt';
import { Client, credentials, Metadata, status as Status, type StatusObject } from '@grpc/grpc-js';
import { EVENT_CHARS, type Exchange } from '../evidence/exchange.ts';
import { quote, sketchOf } from '../json.ts';
import { LIMITS, megabytes } from '../limits.ts';
import { OverLimit } from '../outcomes.ts';
import type { Dialect } from '../dialects/dialects.ts';
import type { ErrorName } from '../protocol/errors.ts';
import { OPERATIONS, type Operation } from '../protocol/operations.ts';
import type { ProbeSettings } from '../settings.ts';
import type { Attempt } from '../transport/dispatcher.ts';
import type { Presented } from '../transport/credentials.ts';
import { connectionError, RetryLater } from '../transport/failures.ts';
import { flatHeaders } from '../transport/http.ts';
import { grpcRoute } from '../transport/proxy.ts';
import { trustedRoots } from '../transport/roots.ts';
import type { Binding, Call, Reply } from './binding.ts';
import { describeStatus, refusalOfStatus } from './error-details.ts';
import { codecOf, type Codec } from './grpc-codecs.ts';
import { describeLegacyError, legacyRefusal } from './legacy-errors.ts';

export class GrpcBinding implements Binding {
  readonly #settings: ProbeSettings;
  readonly #url: URL;
  readonly #dialect: Dialect;
  readonly #clients = new Map<string, Client>();

  constructor(settings: ProbeSettings, url: URL, dialect: Dialect) {
    this.#dialect = dialect;
    this.#settings = settings;
    this.#url = url;
  }

  async invoke(call: Call, { exchange, signal }: Attempt, onReply: (reply: Reply) => void): Promise<void> {
    const { operation, params, serviceParameters } = call;
    const codec =
      this.#dialect.version === '1.0'
        ? codecOf(operation)
        : (await import('./grpc-legacy-codecs.ts')).legacyCodecOf(this.#dialect.methodOf(operation) ?? operation);
    signal.throwIfAborted();
    const headers = { ...serviceParameters, ...call.credentials.shownHeaders };
    exchange.request = { method: 'gRPC', url: this.#url.origin + codec.path, headers, body: JSON.stringify(params) };
    const metadata = new Metadata();
    const { query, headers: secretHeaders } = call.credentials;
    for (const [name, value] of Object.entries({ ...serviceParameters, ...query, ...secretHeaders })) {
      metadata.set(name, value);
    }

    // A unary call is a stream of one on the wire, so one path serves both.
    const request = codec.encode(params);
    const asIs = (bytes: Buffer): Buffer => bytes;
    const limit = params.includeArtifacts === true ? LIMITS.bodyBytes : LIMITS.grpcBytes;
    const stream = this.#client(call.credentials, limit).makeServerStreamRequest(
      codec.path,
      asIs,
      asIs,
      request,
      metadata,
    );
    const ending = new Promise<StatusObject>((resolve) => stream.on('status', resolve));
    stream.on('metadata', () => (exchange.hasHeaders = true));
    const cancel = (): void => stream.cancel();
    signal.addEventListener('abort', cancel);
    let totalBytes = 0;
    try {
      // Listeners, not iteration: a stream that ends in an error would drop the events that were not yet read.
      await new Promise<void>((resolve, reject) => {
        stream.on('error', () => setImmediate(resolve)).on('end', resolve);
        stream.on('data', (bytes: Buffer) => {
          try {
            totalBytes += bytes.length;
            if (totalBytes > LIMITS.streamBytes)
              throw new OverLimit(`a stream of over ${megabytes(LIMITS.streamBytes)}`);
            onReply(decode(operation, codec, bytes, exchange));
          } catch (error) {
            reject(error instanceof Error ? error : new Error(String(error)));
            cancel();
          }
        });
      });
    } finally {
      signal.removeEventListener('abort', cancel);
    }
    signal.throwIfAborted();
    const end = await ending;
    if (end.code !== Status.OK) onReply(this.#refusalOf(end, exchange, limit));
  }

  describe(name: ErrorName): string {
    return (this.#dialect.hasErrorDetails ? describeStatus : describeLegacyError)(name, 'grpc');
  }

  close(): void {
    for (const client of this.#clients.values()) client.close();
  }

  #refusalOf({ code, details: message, metadata }: StatusObject, exchange: Exchange, limit: number): Reply {
    if (code === Status.RESOURCE_EXHAUSTED && /larger than/.test(message)) {
      throw new OverLimit(`a gRPC message of over ${megabytes(limit)}`);
    }
    const { 'grpc-status-details-bin': encoded, ...trailers } = metadata.getMap();
    const waitMs = retryDelayIn(encoded) ?? (Number(metadata.get('retry-after')[0]) * 1000 || undefined);
    if (code === Status.RESOURCE_EXHAUSTED && exchange.caller !== 'impostor') throw new RetryLater(waitMs);
    const isOfTransport = [Status.UNAVAILABLE, Status.DEADLINE_EXCEEDED, Status.CANCELLED].includes(code);
    if (isOfTransport || /^Received RST_STREAM/.test(message)) {
      throw Object.assign(connectionError(this.#url.origin, new Error(message)), { waitMs });
    }

    const details = Buffer.isBuffer(encoded) ? decodeDetails(encoded) : undefined;
    const events = exchange.response?.events;
    exchange.respond(Status[code], flatHeaders(trailers));
    if (exchange.response) exchange.response.events = events;
    exchange.recordBody(JSON.stringify({ message, details }));
    const refusal = this.#dialect.hasErrorDetails
      ? refusalOfStatus({ transport: 'grpc', status: Status[code], message, details }, exchange.notes)
      : legacyRefusal('grpc', Status[code], undefined, message);
    if (refusal.named) exchange.notes.hold('error-shape', message !== '', 'a message in the status', quote(message));
    return { refusal };
  }

  #client({ clientCert }: Presented, limit: number): Client {
    const key = JSON.stringify([clientCert?.certFile, limit]);
    let client = this.#clients.get(key);
    if (!client) {
      const pem = (text: string | undefined): Buffer | null => (text ? Buffer.from(text) : null);
      const roots = trustedRoots(this.#settings)?.join('\n');
      const security =
        this.#url.protocol === 'https:'
          ? credentials.createSsl(pem(roots), pem(clientCert?.key), pem(clientCert?.cert))
          : credentials.createInsecure();
      const { target, options } = grpcRoute(this.#url);
      client = new Client(target, security, {
        'grpc.max_receive_message_length': limit,
        'grpc.enable_retries': 0,
        'grpc.enable_channelz': 0,
        'grpc.service_config_disable_resolution': 1,
        'grpc.use_local_subchannel_pool': 1,
        ...options,
      });
      this.#clients.set(key, client);
    }
    return client;
  }
}

function decode(operation: Operation, codec: Codec, bytes: Buffer, exchange: Exchange): Reply {
  const type = OPERATIONS[operation].result;
  if (!exchange.response) exchange.respond('OK', {});
  try {
    const result = codec.decode(bytes);
    exchange.recordEvent(sketchOf(result, EVENT_CHARS));
    return { result };
  } catch {
    exchange.notes.broke('schema', `a ${type} in Protocol Buffers`, `${bytes.length} bytes that do not decode`);
    return { refusal: { names: [], named: false, description: 'a message that does not decode' } };
  }
}

/** A google.rpc.RetryInfo has one field, a Duration. */
function retryDelayIn(encoded: unknown): number | undefined {
  try {
    const info = decodeStatus(encoded as Buffer).details.find(({ typeUrl }) => typeUrl.endsWith('.RetryInfo'));
    if (!info) return undefined;
    const reader = new BinaryReader(info.value);
    reader.tag();
    return Math.max(durationMs(fromBinary(DurationSchema, reader.bytes())), 100);
  } catch {
    return undefined;
  }
}

function decodeDetails(encoded: Buffer): unknown {
  try {
    return decodeStatus(encoded).details.map(({ typeUrl, value }) => ({
      '@type': typeUrl,
      ...(typeUrl.endsWith('.ErrorInfo') && decodeErrorInfo(value)),
      ...(typeUrl.endsWith('.BadRequest') && { fieldViolations: [] }),
    }));
  } catch {
    return 'details that are no google.rpc.Status';
  }
}

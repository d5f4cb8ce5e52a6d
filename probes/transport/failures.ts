import { asObject, asText, cut } from '../json.ts';
import { Errored, messageOf } from '../outcomes.ts';

/** The call got no answer from the agent, which may or may not have seen it. */
export class TransportError extends Errored {
  wasRetried = false;
}

/** No connection came about, so the agent has not seen the call. */
export class Unsent extends TransportError {}

export class TimedOut extends TransportError {
  constructor(timeoutMs: number) {
    super(`The agent did not answer or finish within ${timeoutMs / 1000} s. CONFORMANCE_TIMEOUT allows more.`);
  }
}

/** A gateway or a connection gave way for a moment, as they do now and then. */
export class Unavailable extends TransportError {
  /** How long the answer asked to wait. */
  waitMs?: number;
}

/** The call was turned away before any work began, and may be made again. */
export class RetryLater extends Errored {
  readonly waitMs?: number;

  constructor(waitMs?: number) {
    super('The agent answered 429 Too Many Requests for longer than the time-out allows. Lower CONFORMANCE_RATE.');
    this.waitMs = waitMs;
  }
}

/** The topic of all the ways in which an agent that is not there shows. */
export const DOWN = 'down';

const CAUSES: [evidence: RegExp, words: string, Kind: typeof TransportError, topic?: string][] = [
  [/Proxy (response|Authentication)|UND_ERR_PRX/i, 'was refused by the proxy. See HTTPS_PROXY and NO_PROXY.', Unsent],
  [/ECONNREFUSED/, 'refused the connection. Is the agent running there?', Unsent, DOWN],
  [/ENOTFOUND|EAI_AGAIN|Name resolution failed/, 'is not a host that this machine can resolve.', Unsent],
  [
    /CERTIFICATE_REQUIRED|certificate required|alert/i,
    'refused the TLS handshake. See CONFORMANCE_CLIENT_CERT.',
    TransportError,
  ],
  [/ALTNAME|altnames/, 'has a TLS certificate for another name.', Unsent],
  [/CERT_HAS_EXPIRED|has expired/, 'has a TLS certificate that has expired.', Unsent],
  [
    /CERT|SIGNATURE|certificate/,
    'has a TLS certificate that is not trusted. CONFORMANCE_CA_CERT adds a private CA.',
    Unsent,
  ],
  [
    /WRONG_VERSION_NUMBER|PACKET_LENGTH|wrong version/,
    'does not speak TLS. Should the URL begin with http://?',
    Unsent,
  ],
  [
    /UND_ERR_SOCKET|ECONNRESET|EPIPE|Connection dropped|Call cancelled|RST_STREAM/,
    'dropped the connection.',
    Unavailable,
    DOWN,
  ],
  [/CONNECT_TIMEOUT|EHOSTUNREACH|ENETUNREACH|No connection established/, 'cannot be reached.', Unsent, DOWN],
  [/ETIMEDOUT/, 'cannot be reached.', TransportError, DOWN],
];

/** Says in plain words why a connection failed. */
export function connectionError(origin: string, error: unknown): TransportError {
  const evidence = `${asText(asObject(error).code)} ${messageOf(error)}`.trim();
  const cause = CAUSES.find(([pattern]) => pattern.test(evidence));
  if (!cause) return new Unavailable(`${origin} gave no usable answer: ${cut(evidence, 200)}`).about(DOWN, origin);
  const [, words, Kind, topic = words] = cause;
  return new Kind(`${origin} ${words}`).about(topic, origin);
}

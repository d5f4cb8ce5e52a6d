import { asObject, asText, cut } from '../json.ts';
import { Errored, messageOf } from '../outcomes.ts';

/** The call got no answer from the agent, which may or may not have seen it. */
export class Miss extends Errored {}

export class TimedOut extends Miss {
  constructor(timeoutMs: number) {
    super(`The agent did not answer or finish within ${timeoutMs / 1000} s. CONFORMANCE_TIMEOUT allows more.`);
  }
}

/** The call was turned away before any work began, and may be made again. */
export class RetryLater extends Errored {
  readonly waitMs: number;

  constructor(waitMs: number) {
    super('The agent answered 429 Too Many Requests for longer than the time-out. Lower CONFORMANCE_RATE.');
    this.waitMs = waitMs;
  }
}

const CAUSES: [RegExp, string][] = [
  [/ECONNREFUSED/, 'refused the connection. Is the agent running there?'],
  [/ENOTFOUND|EAI_AGAIN|Name resolution failed/, 'is not a host that this machine can resolve.'],
  [/CERTIFICATE_REQUIRED|certificate required|alert/i, 'refused the TLS handshake. See CONFORMANCE_CLIENT_CERT.'],
  [/ALTNAME|altnames/, 'has a TLS certificate for another name.'],
  [/CERT_HAS_EXPIRED|has expired/, 'has a TLS certificate that has expired.'],
  [/CERT|SIGNATURE|certificate/, 'has a TLS certificate that is not trusted. CONFORMANCE_CA_CERT adds a private CA.'],
  [/WRONG_VERSION_NUMBER|PACKET_LENGTH|wrong version/, 'does not speak TLS. Should the URL begin with http://?'],
  [/UND_ERR_SOCKET|ECONNRESET|EPIPE|Connection dropped/, 'dropped the connection.'],
  [/CONNECT_TIMEOUT|ETIMEDOUT|EHOSTUNREACH|ENETUNREACH/, 'cannot be reached.'],
];

/** Says in plain words why a connection failed. */
export function connectionMiss(origin: string, error: unknown): Miss {
  const evidence = `${asText(asObject(error).code)} ${messageOf(error)}`.trim();
  const cause = CAUSES.find(([pattern]) => pattern.test(evidence))?.[1];
  return new Miss(`${origin} ${cause ?? `gave no usable answer: ${cut(evidence, 200)}`}`);
}

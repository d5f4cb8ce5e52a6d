import type { ProbeSettings } from './settings.ts';

/** Takes a URL's `hostname`. The unspecified addresses count, since a call to them stays on this machine. */
export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/.test(hostname);
}

const hostOf = (url: URL): string => (isLoopback(url.hostname) ? 'localhost' : url.hostname);
const originOf = (url: URL): string => `${url.protocol}//${hostOf(url)}:${url.port}`;

/** Decides which URLs may receive the run's calls and credentials. */
export class Origins {
  readonly acknowledged: URL;
  readonly #allowed: URL[];
  readonly #keepOrigin: boolean;

  constructor({ sutUrl, allowOrigins, keepOrigin }: Pick<ProbeSettings, 'sutUrl' | 'allowOrigins' | 'keepOrigin'>) {
    this.acknowledged = new URL(sutUrl);
    this.#allowed = [this.acknowledged, ...allowOrigins.map((origin) => new URL(origin))];
    this.#keepOrigin = keepOrigin;
  }

  allows(url: URL): boolean {
    return this.#allowed.some((allowed) => originOf(allowed) === originOf(url));
  }

  /** Where to call a URL that the agent handed us, or nothing if it must not be called. */
  resolve(url: URL): URL | undefined {
    // Any loopback name is called by the acknowledged one: `localhost` may resolve to an address that is not served.
    const isHome = originOf(url) === originOf(this.acknowledged);
    if (!isHome && this.allows(url)) return url;
    return isHome || this.#keepOrigin ? new URL(this.acknowledged.origin + url.pathname + url.search) : undefined;
  }

  /** gRPC has a port of its own, so the host decides; and credentials meant for TLS never go in plaintext. */
  resolveGrpc(url: URL): URL | undefined {
    const allowed = this.#allowed.find(
      (origin) => hostOf(origin) === hostOf(url) && (url.protocol === 'https:' || origin.protocol === 'http:'),
    );
    if (!allowed && !this.#keepOrigin) return undefined;
    const resolved = new URL(url);
    resolved.hostname = (allowed ?? this.acknowledged).hostname;
    if (!allowed && this.acknowledged.protocol === 'https:') resolved.protocol = 'https:';
    return resolved;
  }

  /** Why a URL was not called, and the two ways on. */
  refusal(subject: string, ...urls: URL[]): string {
    const origins = [...new Set(urls.map(({ origin }) => origin))];
    return (
      `${subject} ${origins.join(' and ')}, not the acknowledged origin ${this.acknowledged.origin}, so nothing was ` +
      `sent there. Allow that with CONFORMANCE_ALLOW_ORIGINS=${origins.join(',')}, or keep its paths on the ` +
      'acknowledged origin with CONFORMANCE_KEEP_ORIGIN=1.'
    );
  }

  redirectRefusal(url: URL): string {
    return (
      `The agent redirects to ${url.origin}, which is not the acknowledged origin ${this.acknowledged.origin}, so ` +
      `nothing was sent there. Point CONFORMANCE_SUT_URL at it, or allow it with CONFORMANCE_ALLOW_ORIGINS=${url.origin}.`
    );
  }
}

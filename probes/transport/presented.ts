import type { CurlCredentials } from '../evidence/curl.ts';
import type { Credentials } from '../settings.ts';

export interface RequestToSign {
  method: string;
  url: URL;
  body?: string;
}

/** A caller's credentials as they go on one call, and as they may be shown. */
export interface Presented {
  headers: Record<string, string>;
  query: Record<string, string>;
  clientCert?: Credentials['clientCert'];
  /** Gives the headers that depend on the HTTP request itself. */
  sign?: (request: RequestToSign) => Promise<Record<string, string>>;
  /** Drops what was issued for the call, and says whether another try would carry something new. */
  discard?: () => boolean;
  shownHeaders: Record<string, string>;
  curl: CurlCredentials;
}

export const noCredentials = (): Presented => ({ headers: {}, query: {}, shownHeaders: {}, curl: { words: [] } });

/** One word that can go in a header. */
export const isToken = (text: string): boolean => /^[!-~]+$/.test(text);

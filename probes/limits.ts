const MEGABYTE = 1024 * 1024;

/** Bounds on what an agent can make a run hold or do. docs/staging.md lists them. */
export const LIMITS = {
  /** One body or event, after decompression; and a gRPC listing with artifacts. */
  bodyBytes: 48 * MEGABYTE,
  /** Any other gRPC message. These arrive whole and cannot take turns. A gRPC client's usual limit is 4 MB. */
  grpcBytes: 12 * MEGABYTE,
  cardBytes: 2 * MEGABYTE,
  /** Bodies above this size are read one at a time. */
  largeBodyBytes: MEGABYTE,
  streamBytes: 256 * MEGABYTE,
  streamEvents: 100_000,
  /** What the run keeps of all events, webhooks and bulky results together. */
  keptBytes: 128 * MEGABYTE,
  /** A result that takes more memory than this is kept without its long lists of parts. */
  bulkyResultBytes: 2 * MEGABYTE,
  /** Longer content is kept as a digest. */
  keptContentChars: 4096,
  jsonDepth: 200,
  /** Objects, arrays and their members in one JSON text. Each costs far more memory parsed than written. */
  jsonValues: 500_000,
  redirects: 5,
  pages: 20,
  /** Pages of 100 that are searched for the task of a message that got no answer. */
  searchedPages: 5,
} as const;

export const megabytes = (bytes: number): string => `${bytes / MEGABYTE} MB`;

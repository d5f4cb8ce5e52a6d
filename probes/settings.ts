export const BINDINGS = ['JSONRPC', 'HTTP+JSON', 'GRPC'] as const;
export type BindingName = (typeof BINDINGS)[number];

export const VERSIONS = ['1.0', '0.3'] as const;
export type Version = (typeof VERSIONS)[number];

export const OAUTH_AUTH_METHODS = ['client_secret_basic', 'client_secret_post'] as const;

/** A client of the client credentials grant. It has a secret or a private key. */
export interface OAuthClient {
  clientId: string;
  clientSecret?: string;
  authMethod?: (typeof OAUTH_AUTH_METHODS)[number];
  /** PKCS #8, and the JWS header that tells the provider which key it is. */
  privateKey?: { pem: string; header: { alg: string } & Record<string, string> };
  tokenUrl?: string;
  issuer?: string;
  scope?: string;
  audience?: string;
  resources?: string[];
}

/** A shell command that prints a credential. */
export interface CredentialCommand {
  line: string;
  cwd: string;
}

export interface AwsKeys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

/** AWS Signature Version 4, with keys or with a command that prints them. */
export interface AwsSigning {
  region: string;
  service: string;
  keys?: AwsKeys;
  command?: CredentialCommand;
}

/** One user's credentials. Every kind that is set is sent. */
export interface Credentials {
  authToken?: string;
  apiKey?: string;
  /** `user:password` */
  basicAuth?: string;
  headers?: Record<string, string>;
  oauth?: OAuthClient;
  tokenCommand?: CredentialCommand;
  aws?: AwsSigning;
  /** PEM text, and the files that it came from, for curl lines. */
  clientCert?: { cert: string; key: string; certFile: string; keyFile: string };
  /** The header by which a platform keeps a user's calls on one instance of the agent. It lets nobody in. */
  sessionHeader?: string;
}

/** What the probes need to know, resolved and validated. */
export interface ProbeSettings {
  /** The acknowledged agent: its base URL or its card's URL. */
  sutUrl: string;
  /** Absent when the agent is probed without credentials. */
  owner?: Credentials;
  other?: Credentials;
  /** The header for an API key, when the card does not say or cannot be read without the key. */
  apiKeyHeader: string;
  ca?: { pem: string; file: string };
  /** Origins, beside the acknowledged one, that may receive calls and credentials. */
  allowOrigins: string[];
  /** Use the paths of the card's URLs on the acknowledged origin. */
  keepOrigin: boolean;

  prompt: string;
  /** The user gave none, so the card's examples may stand in for it. */
  isPromptDefault?: boolean;
  /** Prompts go as text although the card lists only JSON. */
  sendsText?: boolean;
  promptWorking?: string;
  promptInputRequired?: string;
  promptMessage?: string;
  promptFailing?: string;
  promptAuthRequired?: string;
  /** The variables of the prompts and the second user that the user set, and so wants to see tested. */
  wanted?: string[];

  requireBindings: BindingName[];
  requireVersion?: Version;
  /** The keys that signed the card, where it names no `jku` that the run may fetch. */
  jwksUrl?: string;
  catalog?: 'langflow';

  timeoutMs: number;
  /** How long a close, an event or a webhook may lag behind a task that was seen finished. */
  graceMs: number;
  /** Infinity for no limit. */
  maxMessages: number;
  /** Calls in flight, not counting messages and open streams. */
  concurrency: number;
  /** Messages that await their first answer. */
  concurrentMessages: number;
  /** Requests per second; Infinity for no limit. */
  rate: number;
  /** How far the rate may rise while the agent shows no strain. Without it, `rate` is a hard limit. */
  maxRate?: number;

  /** Where the run's webhook receiver listens and how the agent reaches it. Absent when there is none. */
  webhook?: { host: string; port: number; publicUrl?: string };
}

import { OAUTH_AUTH_METHODS } from '../../probes/settings.ts';
import * as kinds from './kinds.ts';

const secret = { secret: true, own: true } as const;

export const credentials = {
  auth_token: { kind: kinds.bearerToken, ...secret, dummy: 'test-token', help: 'Bearer token.' },
  auth_token_command: {
    kind: kinds.text('command'),
    ...secret,
    help: 'Shell command that prints a bearer token. It runs again when the token expires.',
  },
  api_key: { kind: kinds.apiKey, ...secret, help: 'API key, sent where the card says.' },
  basic_auth: { kind: kinds.userAndPassword, ...secret, help: 'Basic authentication, as user:password.' },
  headers: { kind: kinds.headers, ...secret, help: 'Extra headers: one "Name: value" per line, or a map in the file.' },
  oauth_client_id: { kind: kinds.oneLine('id'), own: true, help: 'Client id for OAuth2 client credentials.' },
  oauth_client_secret: { kind: kinds.oneLine('secret'), ...secret, help: 'Secret of that OAuth2 client.' },
  oauth_private_key: {
    kind: kinds.path('file'),
    own: true,
    help: "PEM or JWK file with that client's unencrypted key, in place of a secret (private_key_jwt).",
  },
  oauth_key_id: { kind: kinds.oneLine('id'), own: true, help: "The provider's id (kid) for that key." },
  aws_access_key_id: { kind: kinds.awsKey, ...secret, help: 'AWS access key id, to sign calls with SigV4.' },
  aws_secret_access_key: { kind: kinds.awsKey, ...secret, help: 'Secret of that AWS key.' },
  aws_session_token: { kind: kinds.awsKey, ...secret, help: 'Session token of that AWS key, if it is temporary.' },
  aws_credentials_command: {
    kind: kinds.text('command'),
    ...secret,
    help: 'Shell command that prints AWS keys as JSON. It runs again when they expire.',
  },
  client_cert: { kind: kinds.path('file'), own: true, help: 'PEM file with a client certificate.' },
  client_key: { kind: kinds.path('file'), own: true, help: "PEM file with that certificate's unencrypted key." },
} as const;

export type CredentialKey = keyof typeof credentials;
export const CREDENTIAL_KEYS = Object.keys(credentials) as CredentialKey[];

/** Each of these fills the Authorization header, so a user has one at most. */
export const AUTHORIZATIONS = [
  'auth_token',
  'auth_token_command',
  'basic_auth',
  'oauth_client_secret',
  'oauth_private_key',
  'aws_secret_access_key',
  'aws_credentials_command',
] as const satisfies CredentialKey[];

export const secondUser = {
  ...(Object.fromEntries(
    CREDENTIAL_KEYS.map((key) => [
      `other_${key}`,
      { ...credentials[key], help: `Second user: ${credentials[key].help}` },
    ]),
  ) as { [K in CredentialKey as `other_${K}`]: Omit<(typeof credentials)[K], 'help'> & { help: string } }),
  other_auth_token: {
    ...credentials.auth_token,
    dummy: 'other-token',
    help: "Bearer token of a second user, who must not see the first one's things.",
  },
} as const;

export const bothUsers = {
  no_auth: { kind: kinds.toggle, own: true, help: 'Probe without credentials. A URL needs this or a credential.' },
  api_key_header: {
    kind: kinds.headerName,
    default: 'X-API-Key',
    help: 'Header for an API key when the card does not say, or cannot be read without the key.',
  },
  oauth_token_url: {
    kind: kinds.tokenUrl,
    own: true,
    help: "OAuth2 token endpoint, in place of the card's. It must be https unless it is on loopback.",
  },
  oauth_issuer: {
    kind: kinds.issuerUrl,
    own: true,
    help: "OpenID or OAuth2 issuer, or its metadata's URL, to discover the token endpoint from.",
  },
  oauth_auth_method: {
    kind: kinds.choice('method', OAUTH_AUTH_METHODS, { basic: 'client_secret_basic', post: 'client_secret_post' }),
    help: `How the client secret is sent: ${OAUTH_AUTH_METHODS.join(' or ')}. Unset, they are tried in that order.`,
  },
  oauth_scope: {
    kind: kinds.oneLine('scope'),
    help: 'OAuth2 scopes to ask for, separated by spaces, in place of those that the card requires.',
  },
  oauth_audience: { kind: kinds.oneLine('audience'), own: true, help: 'The audience to ask a token for.' },
  oauth_resource: {
    kind: kinds.list(kinds.oneLine('uri')),
    own: true,
    help: 'The resources to ask a token for (RFC 8707).',
  },
  aws_region: {
    kind: kinds.awsName('region'),
    help: "AWS region to sign for, when the agent's host does not name it.",
  },
  aws_service: {
    kind: kinds.awsName('service'),
    help: "AWS service to sign for. Unset, the one that the agent's host names, or else bedrock-agentcore.",
  },
  session_header: {
    kind: kinds.headerName,
    own: true,
    help: "Header that carries one random session id for each user. On Bedrock AgentCore's hosts it is set for you.",
  },
  ca_cert: { kind: kinds.path('file'), help: 'PEM file with the certificate of a private CA.' },
} as const;

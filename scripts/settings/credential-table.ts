import * as kinds from './kinds.ts';

const secret = { secret: true, own: true } as const;

export const credentials = {
  auth_token: { kind: kinds.bearerToken, ...secret, dummy: 'test-token', help: 'Bearer token.' },
  api_key: { kind: kinds.apiKey, ...secret, help: 'API key, sent where the card says.' },
  basic_auth: { kind: kinds.userAndPassword, ...secret, help: 'Basic authentication, as user:password.' },
  headers: { kind: kinds.headers, ...secret, help: 'Extra headers: one "Name: value" per line, or a map in the file.' },
  oauth_client_id: { kind: kinds.oneLine('id'), own: true, help: 'Client id for OAuth2 client credentials.' },
  oauth_client_secret: { kind: kinds.oneLine('secret'), ...secret, help: 'Secret of that OAuth2 client.' },
  client_cert: { kind: kinds.path('file'), own: true, help: 'PEM file with a client certificate.' },
  client_key: { kind: kinds.path('file'), own: true, help: "PEM file with that certificate's unencrypted key." },
} as const;

export type CredentialKey = keyof typeof credentials;
export const CREDENTIAL_KEYS = Object.keys(credentials) as CredentialKey[];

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
  oauth_scope: { kind: kinds.oneLine('scope'), help: 'OAuth2 scopes to ask for, separated by spaces.' },
  ca_cert: { kind: kinds.path('file'), help: 'PEM file with the certificate of a private CA.' },
} as const;

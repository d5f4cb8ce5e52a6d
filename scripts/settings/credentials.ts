import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { CredentialCommand, Credentials, ProbeSettings } from '../../probes/settings.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { AUTHORIZATIONS } from './credential-table.ts';
import type { InForce } from './in-force.ts';
import { readText } from './read-text.ts';
import { readSigningKey } from './signing-key.ts';
import type { Key } from './table.ts';

type User = '' | 'other_';

const AGENTCORE = { service: 'bedrock-agentcore', sessionHeader: 'X-Amzn-Bedrock-AgentCore-Runtime-Session-Id' };

function readPem<T>(file: string, label: string, content: string, open: (pem: string) => T): [pem: string, opened: T] {
  const pem = readText(file, label);
  try {
    return [pem, open(pem)];
  } catch {
    throw new UsageError(`${file} (${label}) does not hold ${content} in PEM form.`);
  }
}

const readCertificate = (file: string, label: string): [string, X509Certificate] =>
  readPem(file, label, 'a certificate', (pem) => new X509Certificate(pem));

/** The values of two settings that work only together. */
function pair(first: Key, second: Key, settings: InForce): [string, string] | undefined {
  refuseAlone(first, second, settings);
  refuseAlone(second, first, settings);
  const [a, b] = [settings.values[first], settings.values[second]];
  return typeof a === 'string' && typeof b === 'string' ? [a, b] : undefined;
}

function clientCertOf(user: User, settings: InForce): Credentials['clientCert'] {
  const files = pair(`${user}client_cert`, `${user}client_key`, settings);
  if (!files) return undefined;
  const [certFile, keyFile] = files;
  const [certLabel, keyLabel] = [settings.label(`${user}client_cert`), settings.label(`${user}client_key`)];
  const [cert, certificate] = readCertificate(certFile, certLabel);
  // With no passphrase at all, OpenSSL may ask for one on the terminal.
  const [key, privateKey] = readPem(keyFile, keyLabel, 'an unencrypted private key', (pem) =>
    createPrivateKey({ key: pem, passphrase: '' }),
  );
  if (!certificate.checkPrivateKey(privateKey)) throw new UsageError(`${keyLabel} is not the key of ${certLabel}.`);
  return { cert, key, certFile, keyFile };
}

/** Refuses a setting that would be ignored without another. */
function refuseAlone(key: Key, needed: Key, { values, label }: InForce): void {
  if (values[key] !== undefined && values[needed] === undefined) {
    throw new UsageError(`${label(key)} also needs ${label(needed)}.`);
  }
}

function oauthOf(user: User, settings: InForce): Credentials['oauth'] {
  const { values, label } = settings;
  const keyFile = values[`${user}oauth_private_key`];
  refuseAlone(`${user}oauth_key_id`, `${user}oauth_private_key`, settings);
  const client = pair(`${user}oauth_client_id`, `${user}oauth_${keyFile ? 'private_key' : 'client_secret'}`, settings);
  if (!client) return undefined;
  return {
    clientId: client[0],
    clientSecret: values[`${user}oauth_client_secret`],
    privateKey: keyFile
      ? readSigningKey(keyFile, label(`${user}oauth_private_key`), values[`${user}oauth_key_id`])
      : undefined,
    authMethod: values.oauth_auth_method,
    tokenUrl: values.oauth_token_url,
    issuer: values.oauth_issuer,
    scope: values.oauth_scope,
    audience: values.oauth_audience,
    resources: values.oauth_resource,
  };
}

function commandOf(key: Key, { values, givens }: InForce): CredentialCommand | undefined {
  const [line, given] = [values[key], givens.get(key)];
  return typeof line === 'string' && given ? { line, cwd: given.directory } : undefined;
}

/** What the host of an AWS endpoint says, as `bedrock-agentcore.us-east-1.amazonaws.com` does. */
function awsEndpointOf({ values }: InForce): { service?: string; region?: string } {
  const host = URL.parse(values.sut_url ?? '')?.hostname ?? '';
  const [, name, region] =
    /([a-z-]+)\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:vpce\.)?(?:amazonaws\.com(?:\.cn)?|on\.aws|api\.aws)$/.exec(host) ?? [];
  return { service: name?.replace(/-(url|fips)$/, ''), region };
}

/** Only from the settings: the SDKs' search for keys would pick up an identity that the user never named. */
function awsOf(user: User, settings: InForce): Credentials['aws'] {
  const { values, label } = settings;
  refuseAlone(`${user}aws_session_token`, `${user}aws_access_key_id`, settings);
  const key = pair(`${user}aws_access_key_id`, `${user}aws_secret_access_key`, settings);
  const command = commandOf(`${user}aws_credentials_command`, settings);
  if (!key && !command) return undefined;
  const endpoint = awsEndpointOf(settings);
  const region = values.aws_region ?? endpoint.region;
  if (!region) throw new UsageError(`SigV4 needs ${label('aws_region')}, as the agent's host names no region.`);
  const keys = key && {
    accessKeyId: key[0],
    secretAccessKey: key[1],
    sessionToken: values[`${user}aws_session_token`],
  };
  return { region, service: values.aws_service ?? endpoint.service ?? AGENTCORE.service, keys, command };
}

/** The settings that fill a user's Authorization header. */
function authorizationsOf(user: User, { values }: InForce): Key[] {
  const keys = AUTHORIZATIONS.map((key) => `${user}${key}` as const).filter((key) => values[key] !== undefined);
  const headerNames = Object.keys(values[`${user}headers`] ?? {});
  return headerNames.some((name) => name.toLowerCase() === 'authorization') ? [...keys, `${user}headers`] : keys;
}

/** One user's credentials, or nothing when no kind is set. */
export function credentialsOf(user: User, settings: InForce): Credentials | undefined {
  const { values, label } = settings;
  const rivals = authorizationsOf(user, settings);
  if (rivals.length > 1) {
    throw new UsageError(`${rivals.map(label).join(' and ')} each fill the Authorization header. Keep one of them.`);
  }
  const headers = values[`${user}headers`] ?? {};
  const credentials: Credentials = {
    authToken: values[`${user}auth_token`],
    tokenCommand: commandOf(`${user}auth_token_command`, settings),
    apiKey: values[`${user}api_key`],
    basicAuth: values[`${user}basic_auth`],
    headers: Object.keys(headers).length > 0 ? headers : undefined,
    oauth: oauthOf(user, settings),
    aws: awsOf(user, settings),
    clientCert: clientCertOf(user, settings),
  };
  if (Object.values(credentials).some(Boolean)) {
    const isAgentCore = awsEndpointOf(settings).service === AGENTCORE.service;
    return {
      ...credentials,
      sessionHeader: values.session_header ?? (isAgentCore ? AGENTCORE.sessionHeader : undefined),
    };
  }
  if (!user && values.session_header) {
    throw new UsageError(`${label('session_header')} needs a credential. Without one, give it in ${label('headers')}.`);
  }
  return undefined;
}

export function caOf({ values: { ca_cert: file }, label }: InForce): ProbeSettings['ca'] {
  return file === undefined ? undefined : { pem: readCertificate(file, label('ca_cert'))[0], file };
}

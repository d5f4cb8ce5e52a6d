import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { Credentials, ProbeSettings } from '../../probes/settings.ts';
import { UsageError } from '../../reports/usage-error.ts';
import type { InForce } from './in-force.ts';
import { readText } from './read-text.ts';
import type { Key } from './table.ts';

type User = '' | 'other_';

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
function pair(first: Key, second: Key, { values, label }: InForce): [string, string] | undefined {
  const [a, b] = [values[first], values[second]];
  if (typeof a === 'string' && typeof b === 'string') return [a, b];
  if (a === undefined && b === undefined) return undefined;
  const [present, absent] = a === undefined ? [second, first] : [first, second];
  throw new UsageError(`${label(present)} also needs ${label(absent)}.`);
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

function oauthOf(user: User, settings: InForce): Credentials['oauth'] {
  const client = pair(`${user}oauth_client_id`, `${user}oauth_client_secret`, settings);
  const { oauth_token_url: tokenUrl, oauth_scope: scope } = settings.values;
  return client && { clientId: client[0], clientSecret: client[1], tokenUrl, scope };
}

function refuseTwoAuthorizations(user: User, { values, label }: InForce): void {
  const keys: Key[] = [`${user}auth_token`, `${user}basic_auth`, `${user}oauth_client_secret`];
  const rivals = keys.filter((key) => values[key] !== undefined);
  const headerNames = Object.keys(values[`${user}headers`] ?? {});
  if (headerNames.some((name) => name.toLowerCase() === 'authorization')) rivals.push(`${user}headers`);
  if (rivals.length > 1) {
    throw new UsageError(`${rivals.map(label).join(' and ')} each fill the Authorization header. Keep one of them.`);
  }
}

/** One user's credentials, or nothing when no kind is set. */
export function credentialsOf(user: User, settings: InForce): Credentials | undefined {
  refuseTwoAuthorizations(user, settings);
  const { values } = settings;
  const headers = values[`${user}headers`] ?? {};
  const credentials: Credentials = {
    authToken: values[`${user}auth_token`],
    apiKey: values[`${user}api_key`],
    basicAuth: values[`${user}basic_auth`],
    headers: Object.keys(headers).length > 0 ? headers : undefined,
    oauth: oauthOf(user, settings),
    clientCert: clientCertOf(user, settings),
  };
  return Object.values(credentials).some(Boolean) ? credentials : undefined;
}

export function caOf({ values: { ca_cert: file }, label }: InForce): ProbeSettings['ca'] {
  return file === undefined ? undefined : { pem: readCertificate(file, label('ca_cert'))[0], file };
}

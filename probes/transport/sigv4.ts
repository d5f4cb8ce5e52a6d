import { Hash } from '@smithy/hash-node';
import { SignatureV4 } from '@smithy/signature-v4';
import type { AwsKeys, AwsSigning } from '../settings.ts';
import type { RequestToSign } from './presented.ts';

/** The headers of AWS Signature Version 4. Of the request's own only Host is signed, as a proxy may change others. */
export async function signatureHeaders(
  { method, url, body }: RequestToSign,
  { region, service }: AwsSigning,
  keys: AwsKeys,
): Promise<Record<string, string>> {
  const { protocol, host, hostname, pathname, searchParams } = url;
  const query = Object.fromEntries([...searchParams.keys()].map((name) => [name, searchParams.getAll(name)]));
  const signer = new SignatureV4({ region, service, credentials: keys, sha256: Hash.bind(null, 'sha256') });
  const signed = await signer.sign({ method, protocol, hostname, path: pathname, query, headers: { host }, body });
  const { host: _, ...headers } = signed.headers;
  return headers;
}

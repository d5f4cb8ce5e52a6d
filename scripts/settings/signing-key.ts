import { createHash, createPrivateKey, type JsonWebKey, type KeyObject, X509Certificate } from 'node:crypto';
import { asObject, asText, type JsonObject } from '../../probes/json.ts';
import type { OAuthClient } from '../../probes/settings.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { readText } from './read-text.ts';

/** By the key's curve or else its type. The first is the one that providers take most widely. */
const ALGORITHMS: Record<string, string[] | undefined> = {
  rsa: ['RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512'],
  prime256v1: ['ES256'],
  secp384r1: ['ES384'],
  secp521r1: ['ES512'],
  ed25519: ['EdDSA', 'Ed25519'],
};
const FEWEST_RSA_BITS = 2048;

function open(text: string): { key: KeyObject; jwk: JsonObject; certificate?: X509Certificate } {
  if (text.trimStart().startsWith('{')) {
    const json = asObject(JSON.parse(text));
    const jwk = Array.isArray(json.keys) && json.keys.length === 1 ? asObject(json.keys[0]) : json;
    return { key: createPrivateKey({ key: jwk as JsonWebKey, format: 'jwk' }), jwk };
  }
  // With no passphrase at all, OpenSSL may ask for one on the terminal.
  const key = createPrivateKey({ key: text, passphrase: '' });
  const certificates = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  const certificate = certificates.map((pem) => new X509Certificate(pem)).find((one) => one.checkPrivateKey(key));
  return { key, jwk: {}, certificate };
}

/** Reads the key with which an OAuth client signs its assertions. */
export function readSigningKey(file: string, label: string, keyId?: string): OAuthClient['privateKey'] {
  const text = readText(file, label);
  let opened;
  try {
    opened = open(text);
  } catch (error) {
    // The parser's own message would quote a part of the key.
    if (error instanceof SyntaxError) throw new UsageError(`${file} (${label}) is not valid JSON.`);
    throw new UsageError(`${file} (${label}) does not hold one unencrypted private key, as PEM or as a JWK.`);
  }
  const { key, jwk, certificate } = opened;
  const { namedCurve, modulusLength = FEWEST_RSA_BITS } = key.asymmetricKeyDetails ?? {};
  const algorithms = ALGORITHMS[namedCurve ?? key.asymmetricKeyType ?? ''];
  const alg = algorithms?.find((name) => name === jwk.alg) ?? algorithms?.[0];
  if (!alg || modulusLength < FEWEST_RSA_BITS) {
    throw new UsageError(
      `${file} (${label}) must hold an RSA key of ${FEWEST_RSA_BITS} bits or more, or one on P-256, P-384, P-521 or Ed25519.`,
    );
  }
  const kid = keyId ?? asText(jwk.kid);
  const thumbprint = (hash: string, { raw }: X509Certificate): string =>
    createHash(hash).update(raw).digest('base64url');
  return {
    pem: key.export({ type: 'pkcs8', format: 'pem' }).toString(),
    header: {
      alg,
      ...(kid && { kid }),
      // Microsoft Entra ID finds a key by its certificate.
      ...(certificate && { x5t: thumbprint('sha1', certificate), 'x5t#S256': thumbprint('sha256', certificate) }),
    },
  };
}

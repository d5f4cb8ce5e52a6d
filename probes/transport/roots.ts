import { readFileSync } from 'node:fs';
import { rootCertificates } from 'node:tls';
import type { ProbeSettings } from '../settings.ts';

function extraRoots(): string[] {
  const file = process.env.NODE_EXTRA_CA_CERTS;
  try {
    return file ? [readFileSync(file, 'utf8')] : [];
  } catch {
    // Node has warned of it at start-up, and goes on without it too.
    return [];
  }
}

/** Naming any root replaces all that Node trusts by default, so those are named with the private CA. */
export const trustedRoots = ({ ca }: ProbeSettings): string[] | undefined =>
  ca && [...rootCertificates, ca.pem, ...extraRoots()];

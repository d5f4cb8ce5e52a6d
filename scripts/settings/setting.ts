import type { Kind } from './kinds.ts';

export interface Setting {
  kind: Kind<unknown>;
  help: string;
  default?: string | { loopback: string; remote: string };
  /** The default for the dummy agent. */
  dummy?: string;
  /** It has no flag, and its value is never shown. */
  secret?: true;
  /** A named target takes it only from its own entry. */
  own?: true;
  /** It has no key in the targets file. */
  notInFile?: true;
}

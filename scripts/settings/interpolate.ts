import { UsageError } from '../../reports/usage-error.ts';
import type { Written } from './kinds.ts';
import type { Given, Variables } from './sources.ts';

const REFERENCE = /\$\$\{|\$\{(?:([A-Za-z_]\w*)(?::-([^{}]*))?\})?/g;

/** Fills in `${VAR}` and `${VAR:-fallback}`, once: what a variable holds is never expanded. `$${` is a plain `${`. */
export function interpolate({ written, label }: Given, variables: Variables): Written {
  const expand = (text: string): string =>
    text.replace(REFERENCE, (match, name: string | undefined, fallback: string | undefined) => {
      if (match === '$${') return '${';
      if (name === undefined) {
        throw new UsageError(`${label} has a "\${" that starts no \${VARIABLE}. For a plain one, write "$\${".`);
      }
      const value = variables.get(name)?.trim() ?? fallback;
      if (value !== undefined) return value;
      throw new UsageError(`${label} needs the variable ${name}, which is unset or empty. Set it, or put it in .env.`);
    });

  if (typeof written === 'string') return expand(written);
  if (Array.isArray(written)) return written.map(expand);
  return Object.fromEntries(Object.entries(written).map(([name, value]) => [name, expand(value)]));
}

/** The variables that a text reads. One with a fallback is optional. */
export const referencesIn = (text: string): { name: string; isOptional: boolean }[] =>
  [...text.matchAll(REFERENCE)].flatMap(([, name, fallback]) =>
    name ? { name, isOptional: fallback !== undefined } : [],
  );

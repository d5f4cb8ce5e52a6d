import type { Errored } from '../outcomes.ts';

/** One sentence for each cause, in the words of the first error that showed it. Each check keeps its own words. */
export function diagnosesOf(errors: Errored[]): string[] {
  const causes = new Map<string, { message: string; origins: Set<string | undefined> }>();
  for (const { message, topic } of errors) {
    const key = topic?.cause ?? message;
    const cause = causes.get(key) ?? { message, origins: new Set() };
    causes.set(key, cause);
    cause.origins.add(topic?.origin);
  }
  const sentences = [...causes.values()].map(({ message, origins: [, ...others] }) =>
    others.length > 0 ? `${message} Calls to ${others.join(' and ')} failed too.` : message,
  );
  return [...new Set(sentences)];
}

/** Who is hurt when a rule is broken, the worst first. */
export const IMPACTS = ['security', 'interop', 'strictness'] as const;
export type Impact = (typeof IMPACTS)[number];

/** Lower is worse. A result of a report that records no impact could be anything, so no threshold lets it pass. */
export const rankOf = (impact: Impact | undefined): number => (impact ? IMPACTS.indexOf(impact) : 0);

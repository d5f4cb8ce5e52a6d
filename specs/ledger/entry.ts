import type { Requirement } from '../../probes/checks/check.ts';

/**
 * Why a duty has no check: it leaves no trace that a client could judge, or probing it would be
 * unsafe or say nothing about a test deployment.
 */
export type Omission = 'unseen' | 'unprobed';

/** One thing that A2A 1.0 asks of a server. A field's meaning in the proto is cited by the section that lists it. */
export type Entry = Requirement & { duty: string } & ({ checks: string[] } | { omission: Omission; reason: string });

export const checked = (requirement: Requirement, duty: string, ...checks: string[]): Entry => ({
  ...requirement,
  duty,
  checks,
});

const omitted =
  (omission: Omission) =>
  (requirement: Requirement, duty: string, reason: string): Entry => ({ ...requirement, duty, omission, reason });

export const unseen = omitted('unseen');
export const unprobed = omitted('unprobed');

export const onBothSends = (rule: string): string[] => [`send.${rule}`, `stream.${rule}`];
export const onBothStreams = (rule: string): string[] => [`stream.${rule}`, `subscribe.${rule}`];

export const CREDENTIAL_CHECKS = ['reads', 'writes'].flatMap((calls) =>
  ['missing', 'wrong'].map((credential) => `auth.refuses-${calls}-with-${credential}-credential`),
);

/** Reasons that several duties share. */
export const BECAUSE = {
  tls: 'TLS set-up belongs to production, and a test deployment says nothing about it.',
  logs: 'A client does not see the logs.',
  docs: 'Documentation is no part of the protocol.',
  content: 'It shows only in what the agent says, which no check judges.',
  releases: 'A run sees one release of the agent.',
  secrets: 'Only the owner knows what is sensitive.',
  inside: 'It is a matter of how the agent is run and what it stores.',
  flood: 'Finding a limit means flooding the agent, which a run never does.',
  outOfBand: 'It turns on an exchange outside the protocol.',
};

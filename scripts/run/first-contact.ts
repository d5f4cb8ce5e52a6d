// What lets `a2a-probe URL` work with nothing else set.
import type { Check } from '../../probes/checks/check.ts';
import { resolveTargets, type SettingsInput } from '../settings/resolve.ts';
import { confirm, isAttended } from './ask.ts';
import { prepareRuns } from './prepare.ts';

const withFlags = (input: SettingsInput, flags: SettingsInput['flags']): SettingsInput => ({
  ...input,
  flags: { ...input.flags, ...flags },
});

/** Calls without a credential if none is set. An agent that wants one says so, and the run is then inconclusive. */
export function anonymousByDefault(input: SettingsInput): SettingsInput {
  const hasUser = resolveTargets({ ...input, readsOnlyCard: true }).some(({ probe }) => probe.owner ?? probe.other);
  return hasUser ? input : withFlags(input, { noAuth: true });
}

export const acknowledgementOf = (origins: string[]): string =>
  `The probes create real tasks at ${origins.join(' and ')}, and may cost model calls. Is it a test deployment?`;

/** Asks whoever is at the terminal for the acknowledgement, once nothing else stands in the way of the run. */
export async function acknowledged(input: SettingsInput, checks: Check[]): Promise<SettingsInput> {
  if (!isAttended()) return input;
  const origins = resolveTargets({ ...input, readsOnlyCard: true })
    .filter(({ agent, shown }) => agent.kind === 'external' && shown.allow_external === undefined)
    .map(({ probe }) => new URL(probe.sutUrl).origin);
  if (origins.length === 0) return input;
  const allowed = withFlags(input, { allowExternal: true });
  await prepareRuns(allowed, checks);
  return (await confirm(acknowledgementOf([...new Set(origins)]))) ? allowed : input;
}

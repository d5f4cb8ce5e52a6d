import { existsSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { lockSync } from 'proper-lockfile';
import { ARTIFACTS, clearArtifacts, isTaken } from '../../reports/artifacts.ts';
import { orUsageError } from '../../reports/files.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { outputDirsOf, type SettingsInput, type Target } from '../settings/resolve.ts';

const LOCK = '.a2a-probe.lock';
const HEARTBEAT_MS = 1000;
const STALE_MS = 8000;
const POLL_MS = 100;

// Node ignores this signal, so that a write past a size limit merely fails. The lock's exit hook would make it fatal.
process.on('SIGXFSZ', () => undefined);

/** The folders that this process holds, until it exits. */
const held = new Set<string>();

function tryLock(dir: string): boolean {
  try {
    // A run that was suspended and lost its lock still replaces no file of the one that took over.
    const onCompromised = (): void => undefined;
    lockSync(dir, { lockfilePath: join(dir, LOCK), update: HEARTBEAT_MS, stale: STALE_MS, onCompromised });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ELOCKED') return false;
    throw error;
  }
}

/** Takes the folder for this run and clears it. The lock is also the proof that the folder can be written to. */
async function takeOver(dir: string): Promise<void> {
  const writing = <T>(step: () => T): T => orUsageError(`Cannot write to the output folder ${dir}`, step);
  const folder = writing(() => (mkdirSync(dir, { recursive: true }), realpathSync(dir)));
  if (held.has(folder)) return;

  // A live run touches its lock. That of a killed run stands still until it is stale.
  const heartbeat = () => statSync(join(folder, LOCK), { throwIfNoEntry: false })?.mtimeMs;
  const [first, giveUpAt] = [heartbeat(), performance.now() + 2 * STALE_MS];
  while (!writing(() => tryLock(folder))) {
    await delay(POLL_MS);
    if (heartbeat() !== first || performance.now() > giveUpAt) {
      throw new UsageError(`Another run is writing to ${dir}. Wait for it, or give this one its own --output-dir.`);
    }
  }
  held.add(folder);
  clearArtifacts(dir);
}

/** Comes before the settings are checked: not even a mistyped flag may leave an old green report behind. */
export async function clearOldReports(input: SettingsInput): Promise<void> {
  const folders = outputDirsOf(input).filter((folder) => existsSync(folder));
  for (const outcome of await Promise.allSettled(folders.map(takeOver))) {
    if (outcome.status === 'rejected') throw outcome.reason;
  }
}

/** Refuses, before anything is sent, a folder that the run cannot have to itself or cannot fill without harm. */
export async function claimOutputDir({ outputDir, agent, skipRepoSync }: Target): Promise<void> {
  await takeOver(outputDir);
  const unused = [agent.kind === 'external' && 'sut.log', skipRepoSync && 'repo-health.log'];
  const inTheWay = ARTIFACTS.filter((name) => !unused.includes(name) && isTaken(outputDir, name));
  if (inTheWay.length === 0) return;
  throw new UsageError(
    `The run would replace ${inTheWay.join(', ')} in ${outputDir}, which no earlier run is known to have written. ` +
      'Move what is in the way, or choose another --output-dir.',
  );
}

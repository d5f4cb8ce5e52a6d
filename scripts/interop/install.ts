import { cp, mkdir } from 'node:fs/promises';
import { stripVTControlCharacters } from 'node:util';
import { execa } from 'execa';
import { lock } from 'proper-lockfile';
import { clip } from '../../reports/text.ts';
import type { Sdk } from './sdks.ts';

const LOCK_WAIT_SECONDS = 1800;

export async function isOnPath(program: string): Promise<boolean> {
  return !(await execa('/bin/sh', ['-c', 'command -v "$0"', program], { reject: false })).failed;
}

interface Installing {
  /** Where the agent's folder is copied to and built. */
  copy: string;
  version?: string;
  signal: AbortSignal;
}

type Installed = { log: string } & ({ version: string } | { error: string });

/** Package managers state the cause first, and then give pages of advice. */
function causeIn(output: string): string | undefined {
  const lines = output.split('\n').flatMap((line) => line.trim() || []);
  return lines.find((line) => /\berror\b/i.test(line) && line.split(' ').length > 4) ?? lines.at(-1);
}

async function copyAndBuild(sdk: Sdk, { copy, version = '', signal }: Installing): Promise<Installed> {
  // With their times kept, a compiler does not rebuild unchanged sources in a kept work folder.
  await cp(sdk.folder, copy, { recursive: true, preserveTimestamps: true, dereference: true });
  const { failed, stdout, all, exitCode } = await execa('bash', [sdk.installer], {
    cwd: copy,
    env: { PACKAGE: sdk.package, SDK_VERSION: version },
    stdin: 'ignore',
    all: true,
    reject: false,
    cancelSignal: signal,
  });
  const log = stripVTControlCharacters(all);
  if (failed) return { log, error: clip(causeIn(log) ?? `The installer exited with code ${String(exitCode)}.`, 500) };
  return { log, version: stdout.split('\n').at(-1) ?? '' };
}

/** Runs that share a work folder take turns to install an agent. */
export async function install(sdk: Sdk, installing: Installing): Promise<Installed> {
  await mkdir(installing.copy, { recursive: true });
  const retries = { retries: LOCK_WAIT_SECONDS, factor: 1, minTimeout: 1000 };
  const release = await lock(installing.copy, { retries });
  try {
    return await copyAndBuild(sdk, installing);
  } finally {
    await release();
  }
}

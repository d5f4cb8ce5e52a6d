import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Command } from 'commander';
import { onTestFinished } from 'vitest';
import { UsageError } from '../../reports/usage-error.ts';
import { addSettingFlags } from '../../scripts/settings/flags.ts';
import { resolveTargets } from '../../scripts/settings/resolve.ts';

export type Files = Record<string, string | Uint8Array>;

export function writeFiles(folder: string, files: Files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

export function folderWith(files: Files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'a2a-probe settings-')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFiles(folder, files);
  return folder;
}

export interface Run {
  args?: string[];
  /** Lower-case names are settings, and get the prefix. */
  env?: Record<string, string | undefined>;
  files?: Files;
  yaml?: string;
  cwd?: string;
  readsOnlyCard?: boolean;
}

export function inputOf({ args = [], env = {}, files = {}, yaml, cwd, readsOnlyCard }: Run) {
  const variable = (name: string) => (name === name.toLowerCase() ? `CONFORMANCE_${name.toUpperCase()}` : name);
  return {
    flags: addSettingFlags(new Command().exitOverride()).parse(args, { from: 'user' }).opts(),
    env: Object.fromEntries(Object.entries(env).map(([name, value]) => [variable(name), value])),
    cwd: cwd ?? folderWith(yaml === undefined ? files : { ...files, 'a2a-probe.yaml': yaml }),
    readsOnlyCard,
  };
}

export const targets = (run: Run = {}) => resolveTargets(inputOf(run));
export const target = (run: Run = {}) => targets(run)[0]!;

export function refusal(run: Run) {
  try {
    targets(run);
  } catch (error) {
    if (error instanceof UsageError) return error.message;
    throw error;
  }
  throw new Error('The settings were accepted.');
}

export const REMOTE = { sut_url: 'https://agent.example', allow_external: '1', auth_token: 'hunter2' };

import { cp, writeFile } from 'node:fs/promises';
import { stripVTControlCharacters } from 'node:util';
import { execa } from 'execa';
import { clip } from '../../reports/text.ts';
import type { Sdk } from './sdks.ts';

export async function missingPrograms({ needs }: Sdk): Promise<string[]> {
  const lookUps = await Promise.all(
    needs.map((program) => execa('/bin/sh', ['-c', 'command -v "$0"', program], { reject: false })),
  );
  return needs.filter((_, index) => lookUps[index]?.failed);
}

interface Installing {
  /** Where the agent's folder is copied to and built. */
  copy: string;
  version?: string;
  logFile: string;
  signal: AbortSignal;
}

/** Package managers state the cause first, and then give pages of advice. */
function causeIn(output: string): string | undefined {
  const lines = output.split('\n').flatMap((line) => line.trim() || []);
  return lines.find((line) => /\berror\b/i.test(line) && line.split(' ').length > 4) ?? lines.at(-1);
}

export async function install(
  sdk: Sdk,
  { copy, version = '', logFile, signal }: Installing,
): Promise<{ version: string } | { error: string }> {
  // With their times kept, a compiler does not rebuild unchanged sources in a kept work folder.
  await cp(sdk.folder, copy, { recursive: true, preserveTimestamps: true });
  const { failed, stdout, all, exitCode } = await execa('bash', ['install.sh'], {
    cwd: copy,
    env: { SDK_VERSION: version },
    stdin: 'ignore',
    all: true,
    reject: false,
    cancelSignal: signal,
  });
  const output = stripVTControlCharacters(all);
  await writeFile(logFile, `${output}\n`);
  if (failed) return { error: clip(causeIn(output) ?? `install.sh exited with code ${String(exitCode)}.`, 500) };
  return { version: stdout.split('\n').at(-1) ?? '' };
}

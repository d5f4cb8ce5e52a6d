import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import type { z } from 'zod';
import { clip, plainText } from './text.ts';
import { UsageError } from './usage-error.ts';

/** Runs a step that the user's file can break, and turns its error into a message for them. */
export function orUsageError<T>(problem: string, step: () => T): T {
  try {
    return step();
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw new UsageError(plainText(`${problem}: ${clip(reason, 600)}`), { cause });
  }
}

export function readText(file: string): string {
  return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
}

/** A reader sees the old file or the whole new one, even if this process is killed. */
export function writeAtomically(file: string, content: string | Buffer): void {
  const temporary = `${file}.${process.pid}.tmp`;
  try {
    writeFileSync(temporary, content);
    renameSync(temporary, file);
  } finally {
    rmSync(temporary, { force: true });
  }
}

const ISSUES_SHOWN = 3;

/** The first few issues on one line. `locate` names the place that a path leads to. */
export function describeIssues(error: z.ZodError, locate: (path: PropertyKey[]) => string): string {
  const shown = error.issues.slice(0, ISSUES_SHOWN).map(({ path, message }) => `${locate(path)}: ${message}`);
  const more = error.issues.length - shown.length;
  return [...shown, ...(more > 0 ? [`and ${more} more`] : [])].join('; ');
}

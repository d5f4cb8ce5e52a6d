import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** Of the working directory. Null outside a repository, or without git. */
async function revParse(what: string): Promise<string | null> {
  try {
    return (await promisify(execFile)('git', ['rev-parse', what], { cwd: process.cwd() })).stdout.trim();
  } catch {
    return null;
  }
}

export const currentCommit = (): Promise<string | null> => revParse('HEAD');
export const repositoryRoot = (): Promise<string | null> => revParse('--show-toplevel');

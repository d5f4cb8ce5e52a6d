import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** Of the working directory. Null outside a repository, or without git. */
export async function currentCommit(): Promise<string | null> {
  try {
    return (await promisify(execFile)('git', ['rev-parse', 'HEAD'])).stdout.trim();
  } catch {
    return null;
  }
}

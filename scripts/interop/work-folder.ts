import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

/** A folder that the user names is kept, with what an earlier run left in it. Otherwise it is temporary. */
export async function inWorkFolder<T>(kept: string | undefined, work: (folder: string) => Promise<T>): Promise<T> {
  if (kept !== undefined) {
    await mkdir(kept, { recursive: true });
    return work(resolve(kept));
  }
  const folder = await mkdtemp(join(tmpdir(), 'a2a-probe-work-'));
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

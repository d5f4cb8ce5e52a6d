import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';

/** Installs the pinned Langflow into a virtual environment in `folder`, and gives the path of its command. */
export async function installLangflow(folder: string, signal: AbortSignal): Promise<string> {
  const venv = join(folder, 'venv');
  const bin = (name: string): string => join(venv, 'bin', name);
  const run = execa({ cwd: folder, cancelSignal: signal });
  if (!existsSync(bin('uv'))) {
    await run`python3 -m venv ${venv}`;
    // Langflow has hundreds of dependencies, and its makers install it with uv.
    await run`${bin('python')} -m pip install --quiet uv`;
  }
  const requirements = join(import.meta.dirname, 'requirements.txt');
  await run`${bin('uv')} pip install --quiet --python ${bin('python')} --requirement ${requirements}`;
  return bin('langflow');
}

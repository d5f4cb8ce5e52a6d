import { once } from 'node:events';
import { join } from 'node:path';
import { launchAgent } from '../launch.ts';
import { variableOf } from '../settings/table.ts';
import { START_SECONDS, withAgentCommand } from './agent-command.ts';
import { install } from './install.ts';
import type { Sdk } from './sdks.ts';
import type { TrialOptions } from './trial.ts';

/** Serves an agent until interrupted. Stdout gets the settings that probe it, and stderr the agent's own output. */
export async function serve(
  sdk: Sdk,
  { workDir, sdkVersion, signal }: Pick<TrialOptions, 'workDir' | 'sdkVersion' | 'signal'>,
): Promise<void> {
  const copy = join(workDir, sdk.name);
  const installed = await install(sdk, { copy, version: sdkVersion, signal });
  if ('error' in installed) throw new Error(installed.error);

  await withAgentCommand(sdk, copy, async ({ command, url }) => {
    const interrupted = once(signal, 'abort').then(() => undefined);
    const timeoutMs = START_SECONDS * 1000;
    const agent = await launchAgent({
      command,
      url,
      cwd: copy,
      env: process.env,
      timeoutMs,
      log: console.error,
      signal,
    });
    for (const [key, value] of Object.entries({ ...sdk.settings, allow_external: 1, sut_url: url })) {
      console.log(`export ${variableOf(key)}=${value}`);
    }
    const death = await Promise.race([agent.died, interrupted]);
    await agent.stop();
    if (death) throw new Error(death);
  });
}

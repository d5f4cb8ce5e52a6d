import { join } from 'node:path';
import { freePort, launchAgent, type LaunchedAgent, type LaunchOptions } from '../launch.ts';
import { PACKAGE_ROOT } from '../package.ts';
import type { Target } from '../settings/resolve.ts';

const DUMMY_START_MS = 60_000;

/** The target's URL, which for the dummy agent is known only once it has a port. */
export async function urlOf({ agent, probe }: Target): Promise<string> {
  return agent.kind === 'dummy' ? `http://127.0.0.1:${agent.port ?? (await freePort())}` : probe.sutUrl;
}

/** Starts the dummy agent or the user's own command. An external agent needs no starting. */
export async function startOwnAgent(
  { agent, probe }: Target,
  options: Pick<LaunchOptions, 'url' | 'log' | 'signal'>,
): Promise<LaunchedAgent | undefined> {
  if (agent.kind === 'external') return undefined;
  if (agent.kind === 'command') return launchAgent({ ...agent, ...options, env: process.env });

  const isFromSource = import.meta.url.endsWith('.ts');
  const command = [
    process.execPath,
    ...(isFromSource ? ['--import', 'tsx', join('scripts', 'cli.ts')] : [join('dist', 'cli.js')]),
    'dummy',
    `--port=${new URL(options.url).port}`,
    ...agent.faults.map((name) => `--fault=${name}`),
    ...agent.variants.map((name) => `--variant=${name}`),
  ];
  const env = {
    ...process.env,
    CONFORMANCE_AUTH_TOKEN: probe.owner?.authToken,
    CONFORMANCE_OTHER_AUTH_TOKEN: probe.other?.authToken,
  };
  return launchAgent({ ...options, command, env, cwd: PACKAGE_ROOT, timeoutMs: DUMMY_START_MS });
}

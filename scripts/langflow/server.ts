import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { freePort, launchAgent } from '../launch.ts';

const START_MS = 600_000;

export interface Installation {
  command: string;
  /** Holds the database and the key that signs tokens, so users and their tokens outlive a restart. */
  dataDir: string;
  logFile: string;
  signal: AbortSignal;
}

/** Nothing else is inherited: Langflow would copy the API keys of model providers into its database. */
function environmentOf(dataDir: string, hasA2A: boolean): NodeJS.ProcessEnv {
  return {
    PATH: process.env.PATH,
    HOME: dataDir,
    TMPDIR: dataDir,
    LANGFLOW_CONFIG_DIR: dataDir,
    LANGFLOW_DATABASE_URL: `sqlite:///${join(dataDir, 'langflow.db')}`,
    LANGFLOW_A2A_ENABLED: String(hasA2A),
    // The run's webhook receiver is on loopback.
    LANGFLOW_A2A_ALLOW_PRIVATE_WEBHOOKS: 'true',
    LANGFLOW_AUTO_LOGIN: 'false',
    LANGFLOW_NEW_USER_IS_ACTIVE: 'true',
    // Langflow insists on a superuser, as whom nobody logs in.
    LANGFLOW_SUPERUSER: `admin-${randomUUID()}`,
    LANGFLOW_SUPERUSER_PASSWORD: randomUUID(),
    LANGFLOW_CREATE_STARTER_PROJECTS: 'false',
    // No telemetry, and no downloads of model lists or helper programs.
    DO_NOT_TRACK: 'true',
    LANGFLOW_DO_NOT_TRACK: 'true',
    LANGFLOW_MODELS_DEV_REFRESH: 'false',
    LANGFLOW_MCP_COMPOSER_ENABLED: 'false',
    LITELLM_LOCAL_MODEL_COST_MAP: 'true',
  };
}

/** Serves Langflow on loopback for as long as `work` takes. */
export async function withLangflow<T>(
  { command, dataDir, logFile, signal }: Installation,
  { hasA2A }: { hasA2A: boolean },
  work: (url: string) => Promise<T>,
): Promise<T> {
  const port = String(await freePort());
  const url = `http://127.0.0.1:${port}`;
  const server = await launchAgent({
    command: [command, 'run', '--backend-only', '--host', '127.0.0.1', '--port', port, '--workers', '1'],
    cwd: dataDir,
    env: environmentOf(dataDir, hasA2A),
    url: `${url}/health_check`,
    timeoutMs: START_MS,
    log: (line) => appendFileSync(logFile, `${stripVTControlCharacters(line)}\n`),
    signal,
  });
  try {
    return await work(url);
  } finally {
    await server.stop();
  }
}

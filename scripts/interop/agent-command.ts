import { startModel } from '../../fixtures/stand-in-model/server.ts';
import { shellWord } from '../../probes/evidence/curl.ts';
import { freePort } from '../launch.ts';
import type { Sdk } from './sdks.ts';

/** A framework's first start compiles thousands of modules. */
export const START_SECONDS = 300;

export interface AgentCommand {
  /** For a shell. */
  command: string;
  url: string;
}

/** Gives `work` the command that starts the agent installed in `copy`, and serves that agent's model meanwhile. */
export async function withAgentCommand<T>(
  sdk: Sdk,
  copy: string,
  work: (agent: AgentCommand) => Promise<T>,
): Promise<T> {
  const model = await startModel();
  try {
    // Asked for together, so that they differ.
    const [port, grpcPort, upstreamPort] = await Promise.all([freePort(), freePort(), freePort()]);
    const variables = Object.entries({
      ...model.env,
      PORT: port,
      GRPC_PORT: grpcPort,
      UPSTREAM_PORT: upstreamPort,
      DO_NOT_TRACK: 1,
      OTEL_SDK_DISABLED: true,
    }).map(([name, value]) => `${name}=${shellWord(String(value))}`);
    // Nothing else is inherited: a framework would use any provider key or tracing endpoint that it found.
    const start = `exec env -i PATH="$PATH" HOME="$PWD" ${variables.join(' ')} bash start.sh`;
    return await work({ command: `cd ${shellWord(copy)} && ${start}`, url: `http://127.0.0.1:${port}${sdk.cardPath}` });
  } finally {
    await model.close();
  }
}

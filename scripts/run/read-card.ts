import { Connection } from '../../probes/client/connection.ts';
import { redactorFor, type Redactor } from '../../probes/evidence/redactor.ts';
import type { ProbeSettings } from '../../probes/settings.ts';
import { survey, type Survey } from '../../probes/survey.ts';
import { LaunchError } from '../launch.ts';
import { startOwnAgent, urlOf } from './own-agent.ts';
import type { PreparedRun } from './prepare.ts';

export interface CardReading {
  settings: ProbeSettings;
  redactor: Redactor;
  /** Absent if the agent did not start. */
  surveyed?: Survey;
  /** Why a run could not judge, as sentences. */
  obstacles: string[];
}

/** Reads a target's card and nothing else, starting and stopping the agent if it is ours to start. */
export async function readCardOf({ target, checks, selects }: PreparedRun, signal: AbortSignal): Promise<CardReading> {
  const settings = { ...target.probe, sutUrl: await urlOf(target) };
  const redactor = redactorFor(settings);
  const connection = new Connection({ settings, redactor, signal });
  let agent;
  try {
    agent = await startOwnAgent(target, { url: settings.sutUrl, log: () => undefined, signal });
    const surveyed = await survey(connection, checks, selects);
    const obstacles = [surveyed.obstacle?.message, ...surveyed.ifaces.map(({ obstacle }) => obstacle)];
    return { settings, redactor, surveyed, obstacles: [...new Set(obstacles.flatMap((text) => text ?? []))] };
  } catch (error) {
    if (!(error instanceof LaunchError)) throw error;
    return { settings, redactor, obstacles: error.message.split('\n') };
  } finally {
    await connection.close();
    await agent?.stop();
  }
}

import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { shellWord } from '../../probes/evidence/curl.ts';
import type { Report } from '../../reports/model.ts';
import { tallyOf } from '../../reports/phrases.ts';
import { freePort } from '../launch.ts';
import { install, missingPrograms } from './install.ts';
import { runProbe, type ProbeRequest } from './probe-command.ts';
import { checkRecords, stepRecord, type InteropRecord } from './records.ts';
import { baselineFileOf, type Sdk } from './sdks.ts';

type Settings = ProbeRequest['settings'];

/** What all the agents in fixtures/sdk-agents take. */
const AGENT_SETTINGS: Settings = {
  auth_token: 'test-token',
  other_auth_token: 'other-token',
  prompt_working: 'work',
  prompt_input_required: 'ask',
  prompt_message: 'message',
};

export interface TrialOptions {
  workDir: string;
  outputDir: string;
  sdkVersion?: string;
  /** An agent that is already running, in place of ours. */
  url?: string;
  only?: string;
  signal: AbortSignal;
}

export interface Trial {
  sdk: Sdk;
  version?: string;
  /** Missing when the SDK was not run. The last record then says why. */
  report?: Report;
  records: InteropRecord[];
}

export const INSTALL_LOG = 'install.log';

async function probeAgent(sdk: Sdk, agent: Settings, options: TrialOptions): Promise<Omit<Trial, 'sdk'>> {
  const { report, output } = await runProbe({
    settings: { ...AGENT_SETTINGS, ...agent, only: options.only, baseline: baselineFileOf(sdk) },
    outputDir: join(options.outputDir, sdk.name),
    signal: options.signal,
  });
  if (!report) return { records: [stepRecord('probe', 'errored', 'our-bug-or-regression', output.trim())] };

  const diagnosis = report.diagnoses.join(' ');
  const wasReached = report.agent !== null || report.summary.passed + report.summary.failed > 0;
  if (!wasReached) {
    const whose = agent.start ? 'upstream-unavailable' : 'missing-prerequisite';
    return { records: [stepRecord('start', 'errored', whose, diagnosis)] };
  }
  return {
    report,
    records: [
      stepRecord('start', 'passed', 'verified', `The agent answered at ${report.sut_url}.`),
      ...checkRecords(report),
      diagnosis
        ? stepRecord('probe', 'errored', 'our-bug-or-regression', diagnosis)
        : stepRecord('probe', 'passed', 'verified', tallyOf(report)),
    ],
  };
}

async function startSettingsOf(copy: string): Promise<Settings> {
  // Asked for together, so that they differ.
  const [port, grpcPort] = await Promise.all([freePort(), freePort()]);
  return {
    sut_url: `http://127.0.0.1:${port}`,
    start: `cd ${shellWord(copy)} && PORT=${port} GRPC_PORT=${grpcPort} exec bash start.sh`,
  };
}

/** Takes one SDK as far as it goes: prerequisites, install, start, probe. */
export async function runTrial(sdk: Sdk, options: TrialOptions): Promise<Trial> {
  const { url, sdkVersion, signal } = options;
  if (url) return { sdk, ...(await probeAgent(sdk, { sut_url: url, allow_external: '1' }, options)) };

  const missing = await missingPrograms(sdk);
  if (missing.length > 0) {
    const message = `Not on the PATH: ${missing.join(', ')}.`;
    return { sdk, records: [stepRecord('prerequisites', 'errored', 'missing-prerequisite', message)] };
  }
  const records = [stepRecord('prerequisites', 'passed', 'verified', `Found ${sdk.needs.join(', ')}.`)];

  const copy = join(options.workDir, sdk.name);
  const logFile = join(options.outputDir, sdk.name, INSTALL_LOG);
  mkdirSync(join(options.outputDir, sdk.name), { recursive: true });
  const installed = await install(sdk, { copy, version: sdkVersion, logFile, signal });
  if ('error' in installed) {
    return { sdk, records: [...records, stepRecord('install', 'errored', 'upstream-unavailable', installed.error)] };
  }
  const { version } = installed;
  records.push(stepRecord('install', 'passed', 'verified', `Installed ${sdk.package} ${version}.`));

  if (!existsSync(join(sdk.folder, 'start.sh'))) {
    const message = 'The SDK is served, but this project has no agent for it.';
    return { sdk, version, records: [...records, stepRecord('start', 'skipped', 'missing-prerequisite', message)] };
  }
  const probed = await probeAgent(sdk, await startSettingsOf(copy), options);
  return { sdk, version, report: probed.report, records: [...records, ...probed.records] };
}

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Report } from '../../reports/model.ts';
import { tallyOf } from '../../reports/phrases.ts';
import { START_SECONDS, withAgentCommand } from './agent-command.ts';
import { install, isOnPath } from './install.ts';
import { runProbe, type ProbeRequest } from './probe-command.ts';
import { checkRecords, stepRecord, type InteropRecord } from './records.ts';
import { baselineFileOf, type Sdk } from './sdks.ts';

type Settings = ProbeRequest['settings'];

export interface TrialOptions {
  workDir: string;
  outputDir: string;
  sdkVersion?: string;
  /** An agent that is already running, in place of ours. */
  url?: string;
  only?: string;
  /** Stores what the run shows in the baseline and the shipped records. */
  record?: boolean;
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
const PLAIN_RUNS = 'without-prompts';

async function probeAgent(sdk: Sdk, agent: Settings, options: TrialOptions): Promise<Omit<Trial, 'sdk'>> {
  const { report, output } = await runProbe({
    settings: { ...sdk.settings, ...agent, only: options.only, baseline: baselineFileOf(sdk) },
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

/** Takes one SDK as far as it goes: prerequisites, install, start, probe. */
export async function runTrial(sdk: Sdk, options: TrialOptions): Promise<Trial> {
  const { url, sdkVersion, signal } = options;
  if (url) return { sdk, ...(await probeAgent(sdk, { sut_url: url, allow_external: '1' }, options)) };

  if (!(await isOnPath(sdk.toolchain))) {
    const message = `Not on the PATH: ${sdk.toolchain}.`;
    return { sdk, records: [stepRecord('prerequisites', 'errored', 'missing-prerequisite', message)] };
  }
  const records = [stepRecord('prerequisites', 'passed', 'verified', `Found ${sdk.toolchain}.`)];

  const copy = join(options.workDir, sdk.name);
  mkdirSync(join(options.outputDir, sdk.name), { recursive: true });
  const installed = await install(sdk, { copy, version: sdkVersion, signal });
  writeFileSync(join(options.outputDir, sdk.name, INSTALL_LOG), `${installed.log}\n`);
  if ('error' in installed) {
    return { sdk, records: [...records, stepRecord('install', 'errored', 'upstream-unavailable', installed.error)] };
  }
  const { version } = installed;
  records.push(stepRecord('install', 'passed', 'verified', `Installed ${sdk.package} ${version}.`));

  const probeAs = (told: Sdk, outputDir: string): ReturnType<typeof probeAgent> =>
    withAgentCommand(sdk, copy, ({ url: sut_url, command: start }) =>
      probeAgent(told, { sut_url, start, start_timeout: String(START_SECONDS) }, { ...options, outputDir }),
    );
  const probed = await probeAs(sdk, options.outputDir);
  if (options.record && probed.report) {
    // A result's cases depend on the settings, and a first run has only one credential.
    const newcomer = { ...sdk, settings: { auth_token: sdk.settings.auth_token } };
    const { report: plain } = await probeAs(newcomer, join(options.outputDir, PLAIN_RUNS));
    const reports = [probed.report, ...(plain ? [plain] : [])];
    if (!signal.aborted) (await import('./recording.ts')).record(sdk, version, reports);
  }
  return { sdk, version, report: probed.report, records: [...records, ...probed.records] };
}

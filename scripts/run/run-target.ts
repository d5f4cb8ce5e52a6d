import { join, relative } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { SPEC_EDITIONS } from '../../probes/checks/spec-links.ts';
import { shellWord } from '../../probes/evidence/curl.ts';
import { redactorFor, type Redactor } from '../../probes/evidence/redactor.ts';
import type { RunOptions } from '../../probes/run.ts';
import { ArtifactWriter } from '../../reports/artifacts.ts';
import { SCOPE, type CheckResult, type Findings, type Report } from '../../reports/model.ts';
import { judge } from '../../reports/verdict.ts';
import { withFindings } from '../../specs/findings/index.ts';
import { LaunchError } from '../launch.ts';
import { PACKAGE_ROOT, TOOL_NAME, TOOL_VERSION } from '../package.ts';
import { currentCommit } from './commit.ts';
import { lineOf, LogFile } from './log-file.ts';
import { startOwnAgent, urlOf } from './own-agent.ts';
import type { PreparedRun } from './prepare.ts';

const DEATH_NOTICE_MS = 200;

type Observers = Pick<RunOptions, 'signal' | 'onSurvey' | 'onResult'> & {
  /** Called before the reports are written, which may fail. */
  onVerdict?: (report: Report) => void;
  /** Takes the place of the probes while the agent is up, for a runner that has checks of its own. */
  drive?: (options: RunOptions, reportOf: ReportOf) => Promise<Findings>;
};

export type ReportOf = (probed: Findings) => Promise<Report>;

export interface RunOutcome {
  report: Report;
  /** The artifacts that could not be written, as sentences. A run with any must not pass. */
  unwritten: string[];
}

/** Starts the agent if it is ours to start, probes it, stops it, and writes the artifacts. */
export async function runTarget(prepared: PreparedRun, observers: Observers): Promise<RunOutcome> {
  const { target, baseline } = prepared;
  const startedAt = new Date();
  const commit = currentCommit();
  const redactor = redactorFor(target.probe);
  const sutUrl = await urlOf(target);
  const artifacts = new ArtifactWriter(target.outputDir);
  if (!target.skipRepoSync) artifacts.write('repo-health.log', healthOfInstall());

  const reportOf = async (probed: Findings): Promise<Report> => {
    const draft = {
      schema_version: 1,
      scope: SCOPE,
      sut_url: redactor.text(sutUrl),
      repo_commit: await commit,
      target: target.name,
      filter: { only: target.only, bindings: target.bindings },
      ...(prepared.part && { part: prepared.part }),
      tool: { name: TOOL_NAME, version: TOOL_VERSION },
      spec_editions: SPEC_EDITIONS,
      started_at: startedAt.toISOString(),
      duration_ms: Math.max(0, Date.now() - startedAt.getTime()),
      settings: redactor.deep(target.shown),
      ...probed,
      ...withFindings(probed.checks.map((result) => withRerun(withNarrowing(result, prepared), prepared, redactor))),
    } as const;
    return judge(draft, { failOn: target.failOn, minImpact: target.minImpact, baseline });
  };
  const report = await reportOf(await probeAt(sutUrl, prepared, { redactor, artifacts, reportOf }, observers));
  observers.onVerdict?.(report);
  artifacts.writeReports(report);
  return { report, unwritten: artifacts.problems };
}

async function probeAt(
  sutUrl: string,
  prepared: PreparedRun,
  { redactor, artifacts, reportOf }: { redactor: Redactor; artifacts: ArtifactWriter; reportOf: ReportOf },
  observers: Observers,
): Promise<Findings> {
  const { target, checks, selects } = prepared;
  const openLog = (name: 'probe.log' | 'sut.log'): LogFile => new LogFile(name, artifacts, redactor);
  const [probeLog, sutLog] = [openLog('probe.log'), target.agent.kind === 'external' ? undefined : openLog('sut.log')];

  // An agent that does not come up, or dies, stops the run as an interrupt does, with its own cause.
  const stop = new AbortController();
  const passOn = (): void => stop.abort(observers.signal.reason);
  if (observers.signal.aborted) passOn();
  observers.signal.addEventListener('abort', passOn);
  const starting = startOwnAgent(target, {
    url: sutUrl,
    log: (line) => sutLog?.write(line),
    signal: stop.signal,
  }).catch((error: unknown) => {
    if (!(error instanceof LaunchError)) throw error;
    stop.abort(error.message);
    return undefined;
  });
  const [agent, { probeWithFallback }] = await Promise.all([starting, import('../../probes/fallback.ts')]);
  void agent?.died.then((cause) => stop.abort(cause));

  const probe = (options: RunOptions) => observers.drive?.(options, reportOf) ?? probeWithFallback(options);
  let surveys = 0;
  try {
    const findings = await probe({
      settings: { ...target.probe, sutUrl },
      checks,
      selects,
      redactor,
      signal: stop.signal,
      onExchange: (exchange) => probeLog.write(lineOf(exchange)),
      onSurvey(survey) {
        const { response } = survey.discovery ?? {};
        // A run that starts anew with another prompt reads the card again.
        if (response?.status === 200 && surveys++ === 0) artifacts.writeCard(storedCard(response, redactor));
        observers.onSurvey?.(survey);
      },
      onResult(result) {
        probeLog.write(
          [result.status, result.name, result.binding, result.protocol_version, result.detail]
            .filter(Boolean)
            .join(' '),
        );
        observers.onResult?.(result);
      },
    });
    // The probes may see the connection go before the process is seen to have ended, which says more.
    const cause =
      agent && findings.diagnoses.length > 0 ? await Promise.race([agent.died, delay(DEATH_NOTICE_MS)]) : undefined;
    return cause ? { ...findings, diagnoses: [redactor.text(cause)] } : findings;
  } finally {
    // The signal outlives this run, and through the listener would keep all its evidence.
    observers.signal.removeEventListener('abort', passOn);
    await agent?.stop();
    await Promise.all([probeLog.close(), sutLog?.close()]);
  }
}

/** Byte for byte as it was served, unless it holds a secret of ours. */
function storedCard({ bytes, text }: { bytes: Buffer; text: string }, redactor: Redactor): Buffer | string {
  const redacted = redactor.text(text);
  return redacted === text ? bytes : redacted;
}

/** Some checks judge what others bring about. Under a filter they see less, which a baseline must not take for a change. */
function withNarrowing(result: CheckResult, { target, checks }: PreparedRun): CheckResult {
  const check = checks.find(({ name }) => name === result.name);
  const lacksCalls = check?.phase === 'traffic' && target.only.length > 0;
  const lacksBindings = check?.spansBindings && target.bindings.length > 0;
  return lacksCalls || lacksBindings ? { ...result, narrowed: true } : result;
}

function withRerun(result: CheckResult, { target, checks, words = [] }: PreparedRun, redactor: Redactor): CheckResult {
  if (result.rerun || result.status === 'passed' || result.status === 'skipped') return result;
  const isScript = process.env.A2A_PROBE_SYNC_LOG !== undefined;
  const command = isScript
    ? ['bash', relative(process.cwd(), join(PACKAGE_ROOT, 'scripts', 'conformance.sh'))]
    : ['npx', '--no-install', TOOL_NAME];
  const check = checks.find(({ name }) => name === result.name);
  // A rule for all traffic may have been broken in an answer that only another check asks for.
  const only = check?.phase === 'traffic' ? target.only : [result.name];
  // The bindings are part of what a seed's stories come from.
  const bindings = words.length > 0 ? target.bindings : check?.spansBindings || !result.binding ? [] : [result.binding];
  const filter = [...only.flatMap((name) => ['--only', name]), ...bindings.flatMap((name) => ['--binding', name])];
  const settings = target.rerunArguments.map((word) => (word === target.name ? word : redactor.text(word)));
  return { ...result, rerun: [...command, ...words, ...settings, ...filter].map(shellWord).join(' ') };
}

function healthOfInstall(): string {
  const ofScript =
    process.env.A2A_PROBE_SYNC_LOG ?? 'Not started by scripts/conformance.sh, so nothing was installed or built.\n';
  return `${TOOL_NAME} ${TOOL_VERSION} on Node.js ${process.version}, ${process.platform} ${process.arch}\n${ofScript}`;
}

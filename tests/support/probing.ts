import { startDummy } from '../../fixtures/dummy/agent.ts';
import { PROMPTS } from '../../fixtures/dummy/executor.ts';
import type { Modifier } from '../../fixtures/dummy/modifier.ts';
import { redactorFor } from '../../probes/evidence/redactor.ts';
import { probe } from '../../probes/run.ts';
import type { ProbeSettings } from '../../probes/settings.ts';
import type { CheckResult, Findings } from '../../reports/model.ts';
import { checks } from '../../specs/index.ts';

const SETTINGS: Omit<ProbeSettings, 'sutUrl'> = {
  owner: { authToken: 'test-token' },
  other: { authToken: 'other-token' },
  apiKeyHeader: 'X-API-Key',
  allowOrigins: [],
  keepOrigin: false,
  prompt: 'hello',
  promptWorking: PROMPTS.working,
  promptInputRequired: PROMPTS.inputRequired,
  promptMessage: PROMPTS.message,
  promptFailing: PROMPTS.failing,
  promptAuthRequired: PROMPTS.authRequired,
  requireBindings: [],
  catalog: 'langflow',
  timeoutMs: 60_000,
  graceMs: 1500,
  maxMessages: Infinity,
  concurrency: 8,
  concurrentMessages: 32,
  rate: Infinity,
  webhook: { host: '127.0.0.1', port: 0 },
};

interface Options extends Partial<ProbeSettings> {
  /** Names of checks, or their beginnings. */
  only?: string[];
  signal?: AbortSignal;
}

/** Probes a URL in this process. */
export async function probeUrl(sutUrl: string, { only, signal, ...settings }: Options = {}) {
  let mostMessages = 0;
  const findings = await probe({
    settings: { ...SETTINGS, sutUrl, ...settings },
    checks,
    selects: ({ name }) =>
      only?.some((start) => name === start || (start.endsWith('.') && name.startsWith(start))) ?? true,
    redactor: redactorFor({ ...SETTINGS, ...settings }),
    signal: signal ?? new AbortController().signal,
    onSurvey: ({ plan }) => (mostMessages = plan.mostMessages),
  });
  return { ...findings, mostMessages };
}

/** Probes a dummy agent of its own, and also says what the agent saw. */
export async function probeDummy(modifiers: Modifier[], options: Options = {}) {
  const dummy = await startDummy(modifiers);
  try {
    const findings = await probeUrl(dummy.url, {
      ...modifiers.findLast((one) => one.credentials)?.credentials,
      ...options,
    });
    const { executions, unfinishedTasks } = dummy.executor;
    return { ...findings, executions, unfinishedTasks, catalogEntries: dummy.catalog.size };
  } finally {
    await dummy.close();
  }
}

export const keyOf = ({ name, binding, protocol_version }: CheckResult) =>
  `${name} ${binding ?? '-'} ${protocol_version}`;

/** The results of these statuses, each as a line that explains itself when an assertion prints it. */
export const linesOf = ({ checks: results }: Pick<Findings, 'checks'>, ...statuses: CheckResult['status'][]) =>
  results
    .filter(({ status }) => statuses.includes(status))
    .map((result) => `${result.status} ${keyOf(result)}: ${result.detail ?? ''}`);

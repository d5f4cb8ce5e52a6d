import { applyBaseline } from './acceptance.ts';
import type { Baseline } from './baseline.ts';
import type { CheckResult, Report, Verdict } from './model.ts';

export interface Policy {
  failOn: Report['fail_on'];
  baseline?: Baseline;
}

const EXIT_CODES = { pass: 0, fail: 1, inconclusive: 3 } as const;

export function summarize(checks: CheckResult[]): Report['summary'] {
  const summary = { total: checks.length, passed: 0, failed: 0, warned: 0, skipped: 0, untested: 0, errored: 0 };
  for (const { status } of checks) summary[status]++;
  return summary;
}

/** Whether the result fails the run, unless a baseline accepts it. */
export function countsAgainst({ status }: CheckResult, failOn: Policy['failOn']): boolean {
  return status === 'failed' || failOn.some((tightened) => tightened === status);
}

function verdictOf(checks: CheckResult[], diagnoses: string[], failOn: Policy['failOn']): Verdict {
  if (checks.some((result) => countsAgainst(result, failOn) && !result.accepted)) return 'fail';
  const unjudged = checks.length === 0 || diagnoses.length > 0 || checks.some(({ status }) => status === 'errored');
  return unjudged ? 'inconclusive' : 'pass';
}

/** The one judgement, for a run and for the gate. */
export function judge(draft: Omit<Report, 'verdict' | 'summary' | 'fail_on'>, policy: Policy): Report {
  const { schema_version, scope, sut_url, repo_commit, checks: unmarked, ...rest } = draft;
  const checks = unmarked.map((result) => applyBaseline(result, policy.baseline));
  const judgement = {
    verdict: verdictOf(checks, draft.diagnoses, policy.failOn),
    summary: summarize(checks),
    fail_on: [...new Set(policy.failOn)],
  };
  // `judgement` comes twice: to stand at the top of report.json, and to override that of a stored report.
  return Object.assign({ schema_version, scope, sut_url, repo_commit, ...judgement }, rest, judgement, { checks });
}

/** No verdict at all is inconclusive: nothing was judged. */
export function worstOf(verdicts: Verdict[]): Verdict {
  if (verdicts.includes('fail')) return 'fail';
  return verdicts.length === 0 || verdicts.includes('inconclusive') ? 'inconclusive' : 'pass';
}

export function exitCodeOf(verdicts: Verdict[]): number {
  return EXIT_CODES[worstOf(verdicts)];
}

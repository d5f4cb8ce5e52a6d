import { applyBaseline, isBroken } from './acceptance.ts';
import type { Baseline } from './baseline.ts';
import { lostChecks } from './coverage.ts';
import { rankOf, type Impact } from './impact.ts';
import type { CheckResult, Report, Verdict } from './model.ts';

export interface Policy {
  failOn: Report['fail_on'];
  minImpact?: Impact;
  baseline?: Baseline;
}

const EXIT_CODES = { pass: 0, fail: 1, inconclusive: 3 } as const;

export function summarize(checks: CheckResult[]): Report['summary'] {
  const summary = { total: checks.length, passed: 0, failed: 0, warned: 0, skipped: 0, untested: 0, errored: 0 };
  for (const { status } of checks) summary[status]++;
  return summary;
}

/** Whether the result's status is one that fails a run. */
export function countsAgainst({ status }: CheckResult, failOn: Policy['failOn']): boolean {
  return status === 'failed' || failOn.some((tightened) => tightened === status);
}

export function isBelow(result: CheckResult, minImpact: Impact | undefined): boolean {
  return (
    minImpact !== undefined && isBroken(result) && !result.impact_assumed && rankOf(result.impact) > rankOf(minImpact)
  );
}

export function failsRun(result: CheckResult, rules: Pick<Report, 'fail_on' | 'min_impact'>): boolean {
  return countsAgainst(result, rules.fail_on) && !result.accepted && !isBelow(result, rules.min_impact);
}

/** Why a run in which nothing went wrong still says nothing about the agent. A broken rule, even if accepted, was judged. */
function whyNothingWasJudged(checks: CheckResult[]): string[] {
  if (checks.some((result) => result.status === 'passed' || result.status === 'errored' || isBroken(result))) return [];
  const example = checks.find(({ status }) => status === 'untested') ?? checks[0];
  if (!example) return ['No checks ran.'];
  const { name, status, detail = 'No reason was recorded.' } = example;
  return [`None of the selected checks could be judged. ${name} is ${status}: ${detail}`];
}

/** The one judgement, for a run and for the gate. */
export function judge(
  draft: Omit<Report, 'verdict' | 'summary' | 'fail_on'>,
  { failOn, minImpact, baseline }: Policy,
): Report {
  const { schema_version, scope, sut_url, repo_commit, checks: unmarked, lost: storedLost = [], ...rest } = draft;
  const checks = unmarked.map((result) => applyBaseline(result, draft.target, baseline));
  const lost = baseline ? lostChecks(baseline, { ...draft, checks }) : storedLost;
  const rules = { fail_on: [...new Set(failOn)], min_impact: minImpact };
  const hasFailed = lost.length > 0 || checks.some((result) => failsRun(result, rules));
  const diagnoses = hasFailed || draft.diagnoses.length > 0 ? draft.diagnoses : whyNothingWasJudged(checks);
  const summary = summarize(checks);
  const verdict: Verdict = hasFailed ? 'fail' : diagnoses.length + summary.errored > 0 ? 'inconclusive' : 'pass';
  const judgement = { verdict, summary, ...rules, diagnoses, ...(lost.length > 0 && { lost }) };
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

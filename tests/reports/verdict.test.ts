import { afterEach, describe, expect, test, vi } from 'vitest';
import { exitCodeOf, judge } from '../../reports/verdict.ts';
import { failure, reportOf, result } from './samples.ts';

const entry = { check: 'send.rejects-empty-message', binding: 'JSONRPC', reason: 'SDK fault' };
const accepting = (fields = {}) => ({ baseline: { accepted: [{ ...entry, ...fields }] } });

afterEach(() => vi.useRealTimers());

test.each([
  [['passed', 'warned', 'skipped', 'untested'], [], 'pass'],
  [['passed', 'errored'], [], 'inconclusive'],
  [[], [], 'inconclusive'],
  [['failed', 'errored'], [], 'fail'],
  [['passed', 'warned'], ['warned'], 'fail'],
  [['passed', 'warned'], ['untested'], 'pass'],
  [['passed', 'untested'], ['untested'], 'fail'],
])('%j with --fail-on %j is %s', (statuses, failOn, verdict) => {
  const checks = statuses.map((status) => result(status));
  expect(reportOf(checks, {}, { failOn }).verdict).toBe(verdict);
});

test('a diagnosis rules out a pass', () => {
  expect(reportOf([result('passed')], { diagnoses: ['Interrupted.'] }).verdict).toBe('inconclusive');
});

test.each([
  [['pass', 'pass'], 0],
  [['pass', 'inconclusive'], 3],
  [['inconclusive', 'fail', 'pass'], 1],
  [[], 3],
])('the exit code of %j is %i', (verdicts, code) => expect(exitCodeOf(verdicts)).toBe(code));

describe('a baseline entry', () => {
  test('accepts a failure, which is still counted', () => {
    expect(reportOf([failure()], {}, accepting())).toMatchObject({
      verdict: 'pass',
      summary: { total: 1, failed: 1 },
      checks: [{ status: 'failed', accepted: { reason: 'SDK fault' } }],
    });
  });

  test.each([
    [{ binding: 'jsonrpc' }, 'pass'],
    [{ binding: undefined }, 'pass'],
    [{ protocol_version: '1.0' }, 'pass'],
    [{ binding: 'GRPC' }, 'fail'],
    [{ binding: null }, 'fail'],
    [{ protocol_version: '0.3' }, 'fail'],
    [{ status: 'untested' }, 'fail'],
    [{ check: 'send' }, 'fail'],
  ])('with %o gives %s', (fields, verdict) => {
    expect(reportOf([failure()], {}, accepting(fields)).verdict).toBe(verdict);
  });

  test('never hides an errored result', () => {
    const report = reportOf([result('errored', { accepted: { reason: 'forged' } })], {}, accepting());
    expect(report.verdict).toBe('inconclusive');
    expect(report.checks[0].accepted).toBeUndefined();
  });

  test('holds through its last day, then fails and says so, until it is renewed', () => {
    const policy = { failOn: [], ...accepting({ expires: '2026-05-04' }) };
    vi.setSystemTime('2026-05-04T23:59:59Z');
    const accepted = reportOf([failure()], {}, policy);
    expect(accepted.verdict).toBe('pass');

    vi.setSystemTime('2026-05-05T00:00:00Z');
    const expired = judge(accepted, { failOn: [] });
    expect(expired.verdict).toBe('fail');
    expect(expired.checks).toEqual([
      failure({ detail: `${failure().detail} Its baseline entry expired on 2026-05-04.` }),
    ]);
    expect(judge(expired, policy)).toEqual(expired);

    const renewed = judge(expired, { failOn: [], ...accepting() });
    expect(renewed.checks).toEqual([failure({ accepted: { reason: 'SDK fault' } })]);
  });
});

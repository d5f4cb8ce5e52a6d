import fc from 'fast-check';
import { expect, test } from 'vitest';
import { UsageError } from '../../reports/usage-error.ts';
import { gate } from '../../scripts/commands/gate.ts';
import { failure, reportOf, result, run, saved } from './samples.ts';

const green = reportOf([result('passed')]);
const red = reportOf([failure()]);
const warned = [result('warned')];
const BASELINE = 'accepted: [{ check: send.rejects-empty-message, reason: SDK fault }]';

const gateOn = (contents, options = {}) => {
  const files = contents.map((content) => saved(content));
  return run(() => gate(files, { failOn: [], ...options }));
};

test('judges several reports by the worst', () => {
  expect(gateOn([green, green]).code).toBe(0);
  expect(gateOn([green, '']).code).toBe(3);
  const { code, output } = gateOn([green, '', red]);
  expect(code).toBe(1);
  expect(output).toMatch(/FAIL {2}3 reports, 1 pass, 1 inconclusive, 1 fail, 0 checks untested$/);
});

test('does not trust the stored verdict', () => {
  expect(gateOn([{ ...red, verdict: 'pass' }]).code).toBe(1);
});

test.each([
  [{ ...red, checks: green.checks }, 'summary.passed is 0, but its checks give 1'],
  [{ ...green, schema_version: 2 }, 'schema_version'],
  [{ ...green, checks: [result('fine')] }, 'checks.0.status'],
  ['null', 'top level'],
  ['<html>', 'truncated or not JSON'],
])('an invalid report is inconclusive, with the cause (%#)', (content, cause) => {
  expect(gateOn([content])).toEqual({ code: 3, output: expect.stringContaining(cause) });
});

test('a missing report is inconclusive', () => {
  const file = `${saved('')}.missing`;
  expect(run(() => gate([file], { failOn: [] }))).toEqual({ code: 3, output: expect.stringContaining('no such file') });
});

test('no truncation of a green report is green', () => {
  const text = JSON.stringify(green);
  const property = fc.property(fc.nat(text.length - 1), (length) => gateOn([text.slice(0, length)]).code === 3);
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test('reads a report that was saved with a BOM and CRLF', () => {
  expect(gateOn([`\ufeff${JSON.stringify(green, null, 2).replaceAll('\n', '\r\n')}`]).code).toBe(0);
});

test('can be tighter than the run, but not looser', () => {
  expect(gateOn([reportOf(warned)]).code).toBe(0);
  expect(gateOn([reportOf(warned)], { failOn: ['warned'] }).code).toBe(1);
  expect(gateOn([reportOf(warned, {}, { failOn: ['warned'] })], { failOn: ['untested'] }).code).toBe(1);
});

test("keeps the run's acceptances, unless it has a baseline of its own", () => {
  const accepted = reportOf([failure({ accepted: { reason: 'SDK fault' } })]);
  expect(gateOn([accepted])).toEqual({ code: 0, output: expect.stringContaining('failed, accepted: SDK fault') });
  expect(gateOn([accepted], { baseline: saved('accepted: []') }).code).toBe(1);
});

test('an acceptance that has expired since the run fails', () => {
  const stored = { ...red, checks: [failure({ accepted: { reason: 'SDK fault', expires: '2020-01-01' } })] };
  expect(gateOn([stored])).toEqual({ code: 1, output: expect.stringContaining('expired on 2020-01-01') });
});

test('points out an entry only when it passes in every report', () => {
  const baseline = saved(BASELINE);
  expect(gateOn([green], { baseline }).output).toContain('now passes');
  expect(gateOn([green, red], { baseline })).toEqual({ code: 0, output: expect.not.stringContaining('now passes') });
});

test('a bad baseline is wrong usage', () => {
  expect(() => gateOn([green], { baseline: saved('accepted: 1') })).toThrow(UsageError);
});

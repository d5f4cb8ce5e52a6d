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
  return run(() => gate(files, { failOn: [], commit: 'any', ...options }));
};

test('judges several reports by the worst', async () => {
  expect((await gateOn([green, green])).code).toBe(0);
  expect((await gateOn([green, ''])).code).toBe(3);
  const { code, output } = await gateOn([green, '', red]);
  expect(code).toBe(1);
  expect(output).toMatch(/FAIL {2}3 reports, 1 pass, 1 fail, 1 inconclusive, 0 checks untested$/);
});

test('does not trust the stored verdict', async () => {
  expect((await gateOn([{ ...red, verdict: 'pass' }])).code).toBe(1);
});

test.each([
  [{ ...red, checks: green.checks }, 'summary.passed is 0, but its checks give 1'],
  [{ ...green, schema_version: 2 }, 'schema_version'],
  [{ ...green, checks: [result('fine')] }, 'checks.0.status'],
  ['null', 'top level'],
  ['<html>', 'truncated or not JSON'],
])('an invalid report is inconclusive, with the cause (%#)', async (content, cause) => {
  expect(await gateOn([content])).toEqual({ code: 3, output: expect.stringContaining(cause) });
});

test('a missing report is inconclusive', async () => {
  const file = `${saved('')}.missing`;
  expect(await run(() => gate([file], { failOn: [], commit: 'any' }))).toEqual({
    code: 3,
    output: expect.stringContaining('no such file'),
  });
});

test('no truncation of a green report is green', async () => {
  const text = JSON.stringify(green);
  const property = fc.asyncProperty(
    fc.nat(text.length - 1),
    async (length) => (await gateOn([text.slice(0, length)])).code === 3,
  );
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test('reads a report that was saved with a BOM and CRLF', async () => {
  expect((await gateOn([`\ufeff${JSON.stringify(green, null, 2).replaceAll('\n', '\r\n')}`])).code).toBe(0);
});

test('can be tighter than the run, but not looser', async () => {
  expect((await gateOn([reportOf(warned)])).code).toBe(0);
  expect((await gateOn([reportOf(warned)], { failOn: ['warned'] })).code).toBe(1);
  expect((await gateOn([reportOf(warned, {}, { failOn: ['warned'] })], { failOn: ['untested'] })).code).toBe(1);
});

test("keeps the run's acceptances, unless it has a baseline of its own", async () => {
  const accepted = reportOf([failure({ accepted: { reason: 'SDK fault' } })]);
  expect(await gateOn([accepted])).toEqual({ code: 0, output: expect.stringContaining('failed, accepted: SDK fault') });
  expect((await gateOn([accepted], { baseline: saved('accepted: []') })).code).toBe(1);
});

test('an acceptance that has expired since the run fails', async () => {
  const stored = { ...red, checks: [failure({ accepted: { reason: 'SDK fault', expires: '2020-01-01' } })] };
  expect(await gateOn([stored])).toEqual({ code: 1, output: expect.stringContaining('expired on 2020-01-01') });
});

test('points out an entry only when it passes in every report', async () => {
  const baseline = saved(BASELINE);
  expect((await gateOn([green], { baseline })).output).toContain('now passes');
  expect(await gateOn([green, red], { baseline })).toEqual({
    code: 0,
    output: expect.not.stringContaining('now passes'),
  });
});

test('a bad baseline is wrong usage', async () => {
  await expect(gateOn([green], { baseline: saved('accepted: 1') })).rejects.toThrow(UsageError);
});

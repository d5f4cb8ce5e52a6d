import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readBaseline } from '../../reports/baseline.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { updateBaseline } from '../../scripts/commands/baseline.ts';
import { gate } from '../../scripts/commands/gate.ts';
import { failure, reportOf, result, run, saved, scratchDir } from './samples.ts';

const ENTRY = `accepted:
  - check: send.rejects-empty-message
    binding: JSONRPC
    protocol_version: 1.0
    reason: SDK fault # reported upstream
    expires: 2999-01-31
`;
const entry = {
  check: 'send.rejects-empty-message',
  binding: 'JSONRPC',
  protocol_version: '1.0',
  reason: 'SDK fault',
  expires: '2999-01-31',
};

describe('reading', () => {
  test.each([
    ['YAML', ENTRY],
    ['a BOM and CRLF', `\ufeff${ENTRY.replaceAll('\n', '\r\n')}`],
    ['CR after a comment', `# Ours\n${ENTRY}`.replaceAll('\n', '\r')],
    ['JSON', JSON.stringify({ accepted: [entry] }, null, '\t')],
  ])('takes %s', (_form, text) => expect(readBaseline(saved(text))).toEqual({ accepted: [entry] }));

  test.each([
    [ENTRY.replace('2999-01-31', '01/02/2999'), 'line 6, "expires": must be a date as YYYY-MM-DD'],
    [ENTRY.replace('2999-01-31', '2999-02-30'), 'must be a date'],
    [ENTRY.replace('expires', 'expiry'), 'Unrecognized key: "expiry"'],
    [ENTRY.replace(/ +reason.*\n/, ''), 'line 2, "reason": is missing'],
    [`${ENTRY}    status: errored\n`, 'line 7, "status"'],
    [`${ENTRY}    reason: again\n`, 'line 7: Map keys must be unique'],
    ['- check: a', 'expected object'],
    [Buffer.from(`\ufeff${ENTRY}`, 'utf16le'), 'utf-8'],
  ])('names the cause of a bad file (%#)', (text, cause) => {
    expect(() => readBaseline(saved(text))).toThrow(cause);
  });

  test('gives entries or a UsageError for any damaged file', () => {
    const property = fc.property(fc.nat(ENTRY.length), fc.string(), (at, text) => {
      try {
        return Array.isArray(readBaseline(saved(ENTRY.slice(0, at) + text + ENTRY.slice(at + 3))).accepted);
      } catch (error) {
        return error instanceof UsageError;
      }
    });
    fc.assert(property, { seed: 2 });
  });
});

describe('updating', () => {
  const other = failure({ name: 'card.valid', binding: null });
  const update = (baseline, report, reason?) => run(() => updateBaseline([saved(report)], { baseline, reason }));

  test('writes a file that turns the gate green, in which a warning cannot hide a later failure', async () => {
    const baseline = join(scratchDir(), 'ci', 'baseline.yaml');
    const report = reportOf([other, result('warned'), result('untested', { name: 'a.b' })], {}, { failOn: ['warned'] });
    expect((await update(baseline, report)).output).toContain('2 added, 0 removed, 0 kept');
    expect((await run(() => gate([saved(report)], { failOn: [], baseline }))).code).toBe(0);
    expect((await run(() => gate([saved(reportOf([failure()]))], { failOn: [], baseline }))).code).toBe(1);
  });

  test('keeps reasons, dates and comments', async () => {
    const file = saved(`# Ask the platform team\n${ENTRY}`);
    await update(file, reportOf([failure(), other]), 'New');
    expect(readFileSync(file, 'utf8')).toBe(
      `# Ask the platform team\n${ENTRY}  - check: card.valid\n    protocol_version: "1.0"\n    reason: New\n`,
    );
  });

  test.each(['', '# Mine\n', '# Mine\naccepted:\n', 'accepted:\n  # Mine\n', 'accepted: [] # Mine\n'])(
    'fills the empty baseline %j',
    async (text) => {
      const file = saved(text);
      await update(file, reportOf([other]));
      expect(readBaseline(file).accepted).toMatchObject([{ check: 'card.valid' }]);
      expect(readFileSync(file, 'utf8').includes('# Mine')).toBe(text !== '');
    },
  );

  test('removes an entry that now passes, and keeps a reason that it shared', async () => {
    const file = saved(`${ENTRY.replace('SDK', '&sdk SDK')}  - check: card.valid\n    reason: *sdk\n`);
    expect((await update(file, reportOf([result('passed')]))).output).toContain(
      'removed  send.rejects-empty-message JSONRPC',
    );
    expect(readBaseline(file).accepted).toEqual([{ check: 'card.valid', reason: 'SDK fault' }]);
  });

  test.each(['skipped', 'untested', 'errored'])('keeps an entry whose check was %s', async (status) => {
    const file = saved(ENTRY);
    await update(file, reportOf([result(status)]));
    expect(readFileSync(file, 'utf8')).toBe(ENTRY);
  });

  test.each([
    { filter: { only: [], bindings: ['JSONRPC'] } },
    { interfaces: [{ binding: 'GRPC', protocol_version: '1.0', url: 'agent.invalid:443', probed: false }] },
  ])('keeps an entry for every binding when the run left one out (%#)', async (fields) => {
    const file = saved(ENTRY.replace(/ +binding.*\n/, ''));
    expect((await update(file, reportOf([result('passed')], fields))).output).toContain('0 removed, 1 kept');
  });

  test('does not renew an expired entry', async () => {
    const file = saved(ENTRY.replace('2999', '2020'));
    expect((await update(file, reportOf([failure()]))).output).toMatch(/^expired .*\n.*0 added/);
  });

  test('keeps a JSON file JSON', async () => {
    const file = saved(JSON.stringify({ accepted: [entry] }), 'baseline.json');
    await update(file, reportOf([other]));
    expect(JSON.parse(readFileSync(file, 'utf8')).accepted).toMatchObject([entry, { check: 'card.valid' }]);
  });

  test('leaves the file alone on bad input', async () => {
    const [good, bad] = [saved(ENTRY), saved('accepted: [')];
    await expect(update(good, '{')).rejects.toThrow(UsageError);
    await expect(update(good, reportOf([other]), ' ')).rejects.toThrow('--reason is empty');
    await expect(update(bad, reportOf([other]))).rejects.toThrow(UsageError);
    expect([good, bad].map((file) => readFileSync(file, 'utf8'))).toEqual([ENTRY, 'accepted: [']);
  });

  test('reads back any reason that it wrote', async () => {
    const reasons = fc.oneof(fc.string(), fc.constantFrom('null', '~', '1.0', 'a: b', '# c', 'a\nb'));
    const property = fc.asyncProperty(reasons, async (reason) => {
      fc.pre(reason.trim() !== '');
      const file = saved('');
      await update(file, reportOf([other]), reason);
      expect(readBaseline(file).accepted[0].reason).toBe(reason.trim());
    });
    await fc.assert(property, { seed: 3, numRuns: 60 });
  });
});

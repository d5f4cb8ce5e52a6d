import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ARTIFACTS, clearArtifacts, prepareOutputDir, readReport, writeReports } from '../../reports/artifacts.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { mixedReport, saved, scratchDir } from './samples.ts';

beforeEach(() => void vi.stubEnv('GITHUB_STEP_SUMMARY', ''));
afterEach(() => vi.unstubAllEnvs());

test('writes four files and nothing else, and the report reads back', () => {
  const dir = join(scratchDir(), 'runs', 'staging');
  prepareOutputDir(dir);
  writeReports(dir, mixedReport());
  expect(readdirSync(dir).sort()).toEqual(['junit.xml', 'report.html', 'report.json', 'summary.md']);
  expect(readReport(join(dir, 'report.json'))).toEqual(mixedReport());
});

test('clears only its own files, and creates no folder', () => {
  const dir = scratchDir();
  for (const name of [...ARTIFACTS, 'notes.md']) writeFileSync(join(dir, name), '');
  clearArtifacts(dir);
  clearArtifacts(join(dir, 'absent'));
  expect(readdirSync(dir)).toEqual(['notes.md']);
});

test('an output folder that cannot be made is wrong usage', () => {
  expect(() => prepareOutputDir(join(saved(''), 'out'))).toThrow(UsageError);
});

test('appends to the step summary', () => {
  const [dir, stepSummary] = [scratchDir(), saved('Earlier')];
  vi.stubEnv('GITHUB_STEP_SUMMARY', stepSummary);
  writeReports(dir, mixedReport());
  expect(readFileSync(stepSummary, 'utf8')).toBe(`Earlier\n${readFileSync(join(dir, 'summary.md'), 'utf8')}`);
});

test('a step summary that cannot be written costs no artifact', () => {
  const dir = scratchDir();
  vi.stubEnv('GITHUB_STEP_SUMMARY', join(dir, 'absent', 'summary'));
  writeReports(dir, mixedReport());
  expect(existsSync(join(dir, 'report.html'))).toBe(true);
});

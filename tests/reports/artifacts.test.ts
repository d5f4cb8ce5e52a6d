import { appendFileSync, cpSync, existsSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ARTIFACTS, ArtifactWriter, clearArtifacts, LOG_HEADING, readReport } from '../../reports/artifacts.ts';
import { mixedReport, saved, scratchDir } from './samples.ts';

beforeEach(() => void vi.stubEnv('GITHUB_STEP_SUMMARY', ''));
afterEach(() => vi.unstubAllEnvs());

function written(dir = scratchDir()) {
  const writer = new ArtifactWriter(dir);
  writer.write('probe.log', LOG_HEADING);
  writer.writeCard('{"name":"served"}');
  writer.writeReports(mixedReport());
  return writer;
}

test('writes its files and nothing else, and the report reads back', () => {
  const { dir, problems } = written();
  const names = ['agent-card.json', 'junit.xml', 'probe.log', 'report.html', 'report.json', 'summary.md'];
  expect([readdirSync(dir).sort(), problems]).toEqual([names, []]);
  expect(readReport(join(dir, 'report.json'))).toEqual(mixedReport());
});

test('clears what it wrote, but not what the user has changed since', () => {
  const { dir } = written();
  writeFileSync(join(dir, 'agent-card.json'), '{"name":"mine"}');
  appendFileSync(join(dir, 'summary.md'), 'My notes on this run.\n');
  clearArtifacts(dir);
  expect(readdirSync(dir).sort()).toEqual(['agent-card.json', 'summary.md']);
});

test.each(['', 'mine', '{"verdict":"pass"}'])(
  'clears no file for its name alone, and creates no folder: %j',
  (text) => {
    const dir = scratchDir();
    for (const name of ARTIFACTS) writeFileSync(join(dir, name), text);
    clearArtifacts(dir);
    clearArtifacts(join(dir, 'absent'));
    expect(readdirSync(dir).sort()).toEqual(ARTIFACTS.toSorted());
  },
);

test('clears the folder of release 0.1.0, except a card that was put there later', () => {
  const dir = scratchDir();
  const leftAfter = (cardTime) => {
    cpSync(join(import.meta.dirname, 'released'), dir, { recursive: true });
    utimesSync(join(dir, 'agent-card.json'), cardTime, cardTime);
    clearArtifacts(dir);
    return ARTIFACTS.filter((name) => existsSync(join(dir, name)));
  };
  expect(leftAfter(new Date())).toEqual([]);
  expect(leftAfter(new Date(Date.now() + 60_000))).toEqual(['agent-card.json']);
});

test('replaces no file that appeared during the run', () => {
  const dir = scratchDir();
  writeFileSync(join(dir, 'junit.xml'), 'mine');
  expect(written(dir).problems).toEqual([expect.stringContaining('junit.xml')]);
  expect(readFileSync(join(dir, 'junit.xml'), 'utf8')).toBe('mine');
});

test('appends to the step summary', () => {
  const stepSummary = saved('Earlier');
  vi.stubEnv('GITHUB_STEP_SUMMARY', stepSummary);
  const { dir } = written();
  expect(readFileSync(stepSummary, 'utf8')).toBe(`Earlier\n${readFileSync(join(dir, 'summary.md'), 'utf8')}`);
});

test('a step summary that cannot be written costs no artifact', () => {
  const dir = scratchDir();
  vi.stubEnv('GITHUB_STEP_SUMMARY', join(dir, 'absent', 'summary'));
  expect([written(dir).problems, existsSync(join(dir, 'report.html'))]).toEqual([[], true]);
});

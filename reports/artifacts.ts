import { appendFileSync, mkdirSync, mkdtempSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { orUsageError, writeAtomically } from './files.ts';
import { renderHtml } from './html/page.ts';
import { renderJunit } from './junit.ts';
import { renderMarkdown } from './markdown.ts';
import type { Report } from './model.ts';
import { plainText } from './text.ts';

export { readReport } from './read-report.ts';

export const ARTIFACTS = [
  'report.json',
  'junit.xml',
  'summary.md',
  'report.html',
  'agent-card.json',
  'probe.log',
  'sut.log',
  'repo-health.log',
] as const;

/** Removes the last run's artifacts and nothing else, so that no failure leaves an old green report. */
export function clearArtifacts(dir: string): void {
  orUsageError(`Cannot clear the output folder ${dir}`, () => {
    for (const name of ARTIFACTS) rmSync(join(dir, name), { force: true });
  });
}

/** Fails before anything is sent. Only a write proves it: permissions say nothing of a read-only mount. */
export function prepareOutputDir(dir: string): void {
  orUsageError(`Cannot write to the output folder ${dir}`, () => {
    mkdirSync(dir, { recursive: true });
    rmdirSync(mkdtempSync(join(dir, '.write-test-')));
  });
}

function appendStepSummary(summary: string): void {
  const file = process.env.GITHUB_STEP_SUMMARY;
  if (!file) return;
  try {
    appendFileSync(file, `\n${summary}`);
  } catch (error) {
    // A container often inherits the variable without the file, which is no reason to lose the verdict.
    console.error(plainText(`Cannot append to GITHUB_STEP_SUMMARY. ${String(error)}`));
  }
}

export function writeReports(dir: string, report: Report): void {
  writeAtomically(join(dir, 'report.json'), `${JSON.stringify(report, null, 2)}\n`);
  const summary = renderMarkdown(report);
  writeFileSync(join(dir, 'junit.xml'), renderJunit(report));
  writeFileSync(join(dir, 'summary.md'), summary);
  writeFileSync(join(dir, 'report.html'), renderHtml(report));
  appendStepSummary(summary);
}

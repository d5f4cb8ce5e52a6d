import { createHash } from 'node:crypto';
import { appendFileSync, lstatSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { orUsageError, writeAtomically } from './files.ts';
import { renderHtml } from './html/page.ts';
import { renderJunit } from './junit.ts';
import { renderMarkdown } from './markdown.ts';
import { SCOPE, type Report } from './model.ts';
import { plainText } from './text.ts';

export { readReport } from './read-report.ts';

/** In the order of removal: probe.log vouches for others, so it goes last. */
export const ARTIFACTS = [
  'report.json',
  'junit.xml',
  'summary.md',
  'report.html',
  'agent-card.json',
  'sut.log',
  'repo-health.log',
  'probe.log',
] as const;
export type Artifact = (typeof ARTIFACTS)[number];

export const LOG_HEADING = '# Written by a2a-probe, whose next run in this folder replaces it.\n';
const MOST_BYTES = 200_000_000;

/** How each artifact starts or ends. The card is stored as it was served, so probe.log has its digest instead. */
const MARKS: Record<Artifact, RegExp | undefined> = {
  'report.json': new RegExp(`^\\{\\s*"schema_version": ?\\d+,\\s*"scope": ?"${SCOPE}"`),
  'junit.xml': /^<\?xml .*\s+<testsuites name="a2a-probe" /,
  'summary.md': new RegExp(`^## \\S+ A2A conformance: [^]*: ${SCOPE}\\.\\s*$`),
  'report.html': new RegExp(`^<!doctype html>[^]*: ${SCOPE}\\.</footer>`),
  'agent-card.json': undefined,
  'sut.log': new RegExp(`^${LOG_HEADING}`),
  'repo-health.log': /^a2a-probe \S+ on Node\.js /,
  'probe.log': new RegExp(`^${LOG_HEADING}`),
};

/** Release 0.1.0 gave its logs no heading and its card no digest. Its probe.log vouches for those that are no newer. */
const UNMARKED_PROBE_LOG =
  /^(\S+Z [\w ]+ as (anonymous|owner|other): |(errored|skipped|untested) [a-z-]+\.[a-z\d.-]+ )/;
const UNMARKED: Artifact[] = ['agent-card.json', 'sut.log', 'probe.log'];
const AGENT_STOP_MS = 10_000;

const digestLine = (content: string | Buffer): string =>
  `# agent-card.json has the SHA-256 ${createHash('sha256').update(content).digest('hex')}\n`;

const statOf = (path: string) => lstatSync(path, { throwIfNoEntry: false });
export const isTaken = (dir: string, name: Artifact): boolean => statOf(join(dir, name)) !== undefined;

/** The files that an earlier run provably wrote. A name alone proves nothing: the folder may be the user's project. */
function ownArtifacts(dir: string): Artifact[] {
  const open = (name: Artifact) => {
    const stats = statOf(join(dir, name));
    if (!stats?.isFile() || stats.size > MOST_BYTES) return undefined;
    return { bytes: readFileSync(join(dir, name)), writtenAt: stats.mtimeMs };
  };
  const log = open('probe.log');
  const isLogUnmarked = UNMARKED_PROBE_LOG.test(log?.bytes.toString('utf8', 0, 200) ?? '');
  return ARTIFACTS.filter((name) => {
    const file = name === 'probe.log' ? log : open(name);
    if (!file) return false;
    if (log && isLogUnmarked && UNMARKED.includes(name)) return file.writtenAt <= log.writtenAt + AGENT_STOP_MS;
    return MARKS[name]?.test(file.bytes.toString()) ?? log?.bytes.includes(digestLine(file.bytes));
  });
}

/** Removes the last run's artifacts and nothing else, so that no failure leaves an old green report. */
export function clearArtifacts(dir: string): void {
  orUsageError(`Cannot clear the output folder ${dir}`, () => {
    for (const name of ownArtifacts(dir)) rmSync(join(dir, name), { force: true });
  });
}

/** Writes one run's artifacts. It replaces no file and throws nothing: a full disk must not cost the verdict. */
export class ArtifactWriter {
  readonly dir: string;
  /** What could not be written, as sentences. */
  readonly problems: string[] = [];

  constructor(dir: string) {
    this.dir = dir;
  }

  /** Gives the file's path, if it was written. */
  write(name: Artifact, content: string | Buffer): string | undefined {
    const path = join(this.dir, name);
    return this.#attempt(path, () => {
      if (isTaken(this.dir, name)) throw new Error('something else wrote that file during the run');
      writeAtomically(path, content);
    });
  }

  /** Needs probe.log to be there. */
  writeCard(content: string | Buffer): void {
    const log = join(this.dir, 'probe.log');
    if (this.problems.length > 0 || !this.#attempt(log, () => appendFileSync(log, digestLine(content)))) return;
    this.write('agent-card.json', content);
  }

  writeReports(report: Report): void {
    this.write('report.json', `${JSON.stringify(report, null, 2)}\n`);
    const summary = renderMarkdown(report);
    this.write('junit.xml', renderJunit(report));
    this.write('summary.md', summary);
    this.write('report.html', renderHtml(report));
    appendStepSummary(summary);
  }

  #attempt(path: string, step: () => void): string | undefined {
    try {
      step();
      return path;
    } catch (error) {
      this.problems.push(`Cannot write ${path}: ${(error as Error).message}.`);
      return undefined;
    }
  }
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

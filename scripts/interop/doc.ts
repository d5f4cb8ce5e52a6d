import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { readBaseline } from '../../reports/baseline.ts';
import { interfaceOf } from '../../reports/phrases.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { PACKAGE_ROOT } from '../package.ts';
import { whyNotRun } from './results.ts';
import { baselineFileOf } from './sdks.ts';
import { LEGEND, renderTable } from './table.ts';
import type { Trial } from './trial.ts';

export const DOC = join(PACKAGE_ROOT, 'docs', 'interop.md');

const GENERATED = /(?<=<!-- generated -->\n)[\s\S]*(?=<!-- end of generated -->)/;

function faultsOf({ sdk }: Trial): string {
  const file = baselineFileOf(sdk);
  const entries = file ? readBaseline(file).accepted : [];
  if (!file || entries.length === 0) return 'No known faults.';
  const checksByReason = new Map<string, string[]>();
  for (const entry of entries) {
    const where = interfaceOf(entry);
    const checks = checksByReason.get(entry.reason) ?? [];
    checksByReason.set(entry.reason, [...checks, `\`${entry.check}\`${where && ` on ${where}`}`]);
  }
  const lines = [...checksByReason].map(([reason, checks]) => `- ${checks.join(', ')}: ${reason}`);
  return `From its [baseline](${relative(dirname(DOC), file)}):\n\n${lines.join('\n')}`;
}

function sectionOf(trial: Trial): string {
  const { sdk, version = '' } = trial;
  // An error names the registry or mirror of the machine that ran it, which says nothing to a reader.
  const reason = whyNotRun(trial)?.replace(/https?:\/\/[^\s)]+/g, '<registry>');
  const body = reason === undefined ? faultsOf(trial) : `Not run:\n\n\`\`\`text\n${reason}\n\`\`\``;
  return `### ${sdk.name}: \`${sdk.package}\` ${version}\n\n${body}`;
}

/** Rewrites what stands between the page's two marks. */
export async function writeDoc(trials: Trial[], file = DOC): Promise<void> {
  const page = readFileSync(file, 'utf8');
  if (!GENERATED.test(page)) throw new UsageError(`${file} has lost the marks around its generated part.`);
  const generated = [
    `From \`npm run interop -- --write-doc\`. A cell counts results over all bindings: ${LEGEND}`,
    renderTable(trials),
    ...trials.map(sectionOf),
  ].join('\n\n');
  const rewritten = page.replace(GENERATED, () => `\n${generated}\n\n`);
  writeFileSync(file, await format(rewritten, { ...(await resolveConfig(DOC)), parser: 'markdown' }));
}

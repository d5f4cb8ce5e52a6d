import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { causesOf, type Cause } from '../../reports/digest.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { PACKAGE_ROOT } from '../package.ts';
import { renderTable } from './table.ts';
import type { Trial } from './trial.ts';

export const DOC = join(PACKAGE_ROOT, 'docs', 'interop.md');

const GENERATED = /(?<=<!-- generated -->\n)[\s\S]*(?=<!-- end of generated -->)/;

/** The baseline's reason says what this agent does, where the finding's title says only what kind of thing. */
function lineOf({ impact, title, results: [{ name, accepted }] }: Cause): string {
  const reason = accepted?.reason.replace(/^§\S+ /, '') ?? `${title}.`;
  return `- ${impact === 'security' ? '**Security.** ' : ''}${reason} \`${name}\``;
}

function sectionOf({ sdk, report }: Trial, trials: Trial[]): string[] {
  const base = trials.find((trial) => trial.sdk.name === sdk.builtOn);
  const serious = report ? causesOf(report).filter(({ impact }) => impact !== 'strictness') : [];
  const shared = serious.filter(
    ({ inherited_from: origin }) => base && origin === `${base.sdk.package} ${base.version ?? ''}`,
  );
  const lines = [
    ...serious.filter((cause) => !shared.includes(cause)).map(lineOf),
    ...(shared.length > 0
      ? [`- From ${sdk.builtOn ?? ''}: ${shared.map(({ results: [{ name }] }) => `\`${name}\``).join(', ')}`]
      : []),
  ];
  return lines.length > 0 ? [`### ${sdk.name}`, [...new Set(lines)].join('\n')] : [];
}

/** Rewrites what stands between the page's two marks. */
export async function writeDoc(trials: Trial[], file = DOC): Promise<void> {
  const page = readFileSync(file, 'utf8');
  if (!GENERATED.test(page)) throw new UsageError(`${file} has lost the marks around its generated part.`);
  const generated = [renderTable(trials), ...trials.flatMap((trial) => sectionOf(trial, trials))].join('\n\n');
  const rewritten = page.replace(GENERATED, () => `\n${generated}\n\n`);
  writeFileSync(file, await format(rewritten, { ...(await resolveConfig(DOC)), parser: 'markdown' }));
}

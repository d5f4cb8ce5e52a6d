import { IMPACTS } from '../../reports/impact.ts';
import type { Trial } from './trial.ts';

const HEAD = ['Agent', 'Package', 'Built on', 'A2A', 'Security', 'Interop', 'Strictness', 'Passed', 'Untested'];

function rowOf({ sdk, version = '', report }: Trial): string[] {
  const named = [sdk.name, `${sdk.package} ${version}`, sdk.builtOn ?? ''];
  if (!report) return [...named, 'not run'];
  const { findings = [], summary, interfaces } = report;
  const versions = new Set(interfaces.filter(({ probed }) => probed).map((one) => one.protocol_version));
  const counts = IMPACTS.map((impact) => findings.filter((finding) => finding.impact === impact).length);
  return [...named, [...versions].join(', '), ...[...counts, summary.passed, summary.untested].map(String)];
}

/** Each agent's findings by impact, as Markdown that is aligned well enough for a terminal. */
export function renderTable(trials: Trial[]): string {
  const body = trials.map(rowOf);
  const widths = HEAD.map((_, column) => Math.max(...[HEAD, ...body].map((cells) => cells[column]?.length ?? 0)));
  return [HEAD, widths.map((width) => '-'.repeat(width)), ...body]
    .map((cells) => `| ${widths.map((width, column) => (cells[column] ?? '').padEnd(width)).join(' | ')} |`)
    .join('\n');
}

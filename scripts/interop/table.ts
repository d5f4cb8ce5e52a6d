import { areaOf } from '../../reports/patterns.ts';
import { STATUSES, type CheckResult } from '../../reports/model.ts';
import { SYMBOLS } from '../../reports/phrases.ts';
import type { Trial } from './trial.ts';

const COUNTED = STATUSES.filter((status) => status !== 'skipped');

export const LEGEND = `${COUNTED.map((status) => `${SYMBOLS[status]} ${status}`).join(', ')}, ${SYMBOLS.skipped} nothing applies.`;

function cellOf(results: CheckResult[]): string {
  const counts = COUNTED.flatMap((status) => {
    const { length } = results.filter((result) => result.status === status);
    return length > 0 ? `${length}${SYMBOLS[status]}` : [];
  });
  return counts.join(' ') || SYMBOLS.skipped;
}

/** SDK by area, as Markdown that is aligned well enough for a terminal. */
export function renderTable(trials: Trial[]): string {
  const areas = new Set(trials.flatMap(({ report }) => report?.checks.map(areaOf) ?? []));
  const row = (label: string, cell: (trial: Trial) => string | undefined): string[] => [
    label,
    ...trials.map((trial) => cell(trial) ?? ''),
  ];
  const head = row('SDK', ({ sdk }) => sdk.name);
  const body = [
    row('Version', ({ version }) => version),
    row('With baseline', ({ report }) => report?.verdict ?? 'not run'),
    ...[...areas].map((area) =>
      row(area, ({ report }) => report && cellOf(report.checks.filter((result) => areaOf(result) === area))),
    ),
    row('All', ({ report }) => report && cellOf(report.checks)),
  ];
  const widths = head.map((_, column) => Math.max(3, ...[head, ...body].map((cells) => cells[column]?.length ?? 0)));
  return [head, widths.map((width) => '-'.repeat(width)), ...body]
    .map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}

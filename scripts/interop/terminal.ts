import { interfaceOf } from '../../reports/phrases.ts';
import { clip, plainText } from '../../reports/text.ts';
import { isUnexplained, whyNotRun } from './results.ts';
import { renderTable } from './table.ts';
import type { Trial } from './trial.ts';

const LINES_SHOWN = 20;

/** What someone has to look into. */
function remarksOn(trial: Trial): string[] {
  const reason = whyNotRun(trial);
  if (reason !== undefined) return [`not run: ${reason}`];
  const lines = trial.records
    .filter(isUnexplained)
    .map((record) => `${[record.status, record.check, interfaceOf(record)].join(' ').trim()}: ${record.message}`);
  const more = lines.length - LINES_SHOWN;
  return [...lines.slice(0, LINES_SHOWN), ...(more > 0 ? [`and ${more} more that are not in its baseline`] : [])];
}

export function renderTrials(trials: Trial[]): string {
  const remarks = trials.flatMap((trial) =>
    remarksOn(trial).map((remark) => plainText(clip(`${trial.sdk.name}: ${remark}`, 600))),
  );
  return [renderTable(trials), remarks.join('\n')].filter(Boolean).join('\n\n');
}

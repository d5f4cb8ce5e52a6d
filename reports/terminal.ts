import { join } from 'node:path';
import { holdsFor, resultsFor } from './acceptance.ts';
import { stillNeeded } from './baseline-changes.ts';
import type { Baseline, BaselineEntry } from './baseline.ts';
import { recordOf } from './coverage.ts';
import { digest, type Digest, type Group } from './digest.ts';
import type { Report, Verdict } from './model.ts';
import {
  acceptanceOf,
  footprintOf,
  interfaceNotesOf,
  interfaceOf,
  lossOf,
  LOST_ADVICE,
  notRunOf,
  observationOf,
  resourceOf,
  someNamesOf,
  subjectOf,
  SYMBOLS,
  tallyOf,
} from './phrases.ts';
import { everyFinding, findingsWithin } from './terminal-findings.ts';
import { line, rowsOf, SCREEN_ROWS, TEXT_LENGTH, type Style } from './screen.ts';
import { clip, counted } from './text.ts';

const VERDICT_COLOURS = { pass: 'green', fail: 'red', inconclusive: 'yellow' } as const;
const CAUSES_SHOWN = 8;
const GAPS_SHOWN = 4;

function causes(groups: Group[], style?: Style): string[] {
  const shown = groups.slice(0, CAUSES_SHOWN).flatMap((group) => {
    const [first] = group;
    const cause = clip(observationOf(first), TEXT_LENGTH);
    return [
      line(`${SYMBOLS[first.status]} ${group.length} ${first.status}: ${cause}`, style),
      line(`  ${someNamesOf(group)}`, 'dim'),
    ];
  });
  const rest = groups.slice(CAUSES_SHOWN).flat();
  if (!rest[0]) return shown;
  return [...shown, line(`${SYMBOLS[rest[0].status]} ${rest.length} more ${rest[0].status}: see the report.`, style)];
}

/** One line for each setting that would test more. */
function gaps(all: Group[], style?: Style): string[] {
  const isBlocked = ([{ detail = '' }]: Group): boolean => detail.startsWith('Cannot be tested until');
  const groups = all.filter((group) => !isBlocked(group));
  const blocked = all.filter(isBlocked).flat();
  const shown = groups.length > GAPS_SHOWN + 1 ? groups.slice(0, GAPS_SHOWN) : groups;
  const rest = groups.slice(shown.length).flat();
  return [
    ...shown.map((group) => `${group.length} untested: ${clip(observationOf(group[0]), TEXT_LENGTH)}`),
    ...(blocked.length > 0 ? [`${blocked.length} untested until the findings are mended.`] : []),
    ...(rest.length > 0 ? [`${rest.length} more untested: see the report.`] : []),
  ].map((text) => line(`${SYMBOLS.untested} ${text}`, style));
}

function losses({ lost }: Digest): string[] {
  const lines = lost.map((group) => line(`${SYMBOLS.failed} ${clip(lossOf(group), TEXT_LENGTH)}`, ['bold', 'red']));
  return lines.length > 0 ? [...lines, line(`  ${LOST_ADVICE}`)] : [];
}

function diagnosed({ diagnoses, notRun }: Digest): string[] {
  return [
    ...diagnoses.map((diagnosis) => line(`${SYMBOLS.errored} ${diagnosis}`, ['bold', 'yellow'])),
    ...(notRun.length > 0 ? [line(`  ${notRunOf(notRun)}`)] : []),
  ];
}

export function entryName(entry: BaselineEntry): string {
  return `${entry.check} ${interfaceOf(entry)}`.trim();
}

/** Where the baseline accepts more than these reports need, or holds them to less than it could. */
export function baselineNotes(baseline: Baseline, reports: Report[]): string[] {
  // A filtered or broken run lacks checks for reasons of its own, which says nothing about an entry.
  const whole = reports.filter(
    ({ filter, diagnoses, explored }) =>
      !explored && filter.only.length + filter.bindings.length + diagnoses.length === 0,
  );
  let loose = 0;
  const notes = baseline.accepted.flatMap((entry) => {
    const needed = stillNeeded(entry, baseline, reports);
    const results = resultsFor(entry, reports);
    if (!needed && results.every(({ status }) => status === 'passed' || status === 'skipped')) {
      return line(`${SYMBOLS.passed} ${entryName(entry)} now passes: remove it from the baseline.`, 'green');
    }
    if (needed !== entry) loose++;
    if (results.length > 0 || !whole.some(({ target }) => holdsFor(entry, target))) return [];
    return line(`${SYMBOLS.untested} ${entryName(entry)} is in the baseline, but no result has that name and binding.`);
  });

  const unrecorded = new Set(whole.flatMap(({ target }) => (recordOf(baseline, target) ? [] : target)));
  const slack = [
    ...(loose > 0
      ? [`has ${counted(loose, 'entry that accepts', 'entries that accept')} more than the cases seen`]
      : []),
    ...(unrecorded.size > 0 ? [`does not record what passed on ${[...unrecorded].join(', ')}`] : []),
  ];
  if (slack.length === 0) return notes;
  return [
    ...notes,
    line(`The baseline ${slack.join(', and ')}. Updating it with "a2a-probe baseline" would tighten it.`),
  ];
}

export function verdictLine(verdict: Verdict, beside: string): string {
  return line(`${verdict.toUpperCase()}  ${beside}`, ['bold', VERDICT_COLOURS[verdict]]);
}

export interface TerminalOptions {
  baseline?: Baseline;
  outputDir?: string;
  /** Every finding with all its evidence, however long that gets. */
  isVerbose?: boolean;
}

/** The findings, the worst first, then what was not judged. Ends in the verdict and a newline. */
export function renderTerminal(report: Report, { baseline, outputDir, isVerbose }: TerminalOptions = {}): string {
  const { left } = report.footprint;
  const sorted = digest(report);
  const gapsFail = report.fail_on.includes('untested');
  const below = [
    [
      ...(isVerbose || gapsFail ? causes : gaps)(sorted.untested, gapsFail ? 'red' : undefined),
      ...sorted.acceptedGaps.map((group) =>
        line(clip(`${SYMBOLS.untested} ${someNamesOf(group)}: ${acceptanceOf(group[0])}`, TEXT_LENGTH)),
      ),
    ],
    baseline ? baselineNotes(baseline, [report]) : [],
    losses(sorted),
    causes(sorted.errored, 'yellow'),
    diagnosed(sorted),
    [
      line(`Target: ${clip(subjectOf(report), TEXT_LENGTH)}`),
      ...[...interfaceNotesOf(report), ...(report.notes ?? [])].map((note) => line(clip(note, TEXT_LENGTH))),
      line(footprintOf(report)),
      ...(left.length > 0 ? [line(`Could not remove ${counted(left.length, 'thing')} from the agent:`, 'yellow')] : []),
      ...left.map((resource) => line(`  ${resourceOf(resource)}`)),
      ...(outputDir === undefined ? [] : [line(`Report: ${join(outputDir, 'report.html')}`)]),
      verdictLine(report.verdict, tallyOf(report)),
    ],
  ].filter((lines) => lines.length > 0);
  const room = SCREEN_ROWS - rowsOf(below.flat()) - below.length;
  const findings = isVerbose ? everyFinding(sorted) : findingsWithin(room, sorted);
  return [findings, ...below]
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join('\n')}\n`)
    .join('\n');
}

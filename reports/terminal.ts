import { join } from 'node:path';
import { styleText } from 'node:util';
import { holdsFor, resultsFor } from './acceptance.ts';
import { stillNeeded } from './baseline-changes.ts';
import type { Baseline, BaselineEntry } from './baseline.ts';
import { recordOf } from './coverage.ts';
import { digest, type Digest, type Group } from './digest.ts';
import type { Report, Verdict } from './model.ts';
import {
  acceptanceOf,
  condensedFactsOf,
  footprintOf,
  interfaceNotesOf,
  interfaceOf,
  interfacesOf,
  lossOf,
  LOST_ADVICE,
  notRunOf,
  observationOf,
  requirementOf,
  resourceOf,
  someNamesOf,
  subjectOf,
  SYMBOLS,
  tallyOf,
} from './phrases.ts';
import { clip, counted, plainText } from './text.ts';

type Style = Parameters<typeof styleText>[0];

const VERDICT_COLOURS = { pass: 'green', fail: 'red', inconclusive: 'yellow' } as const;
const CAUSES_SHOWN = 8;
const TEXT_LENGTH = 500;

/** Every line goes through here whole, so that two harmless pieces cannot join into a CI command. */
function line(text: string, style?: Style): string {
  const plain = plainText(text);
  return style && process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, plain) : plain;
}

function heading(group: Group, style: Style): string {
  const [first] = group;
  const parts = [`${SYMBOLS[first.status]} ${first.name}`, interfacesOf(group), requirementOf(first)];
  return line(parts.filter(Boolean).join('  '), style);
}

function failure(group: Group): string[] {
  const [{ rule }] = group;
  const facts = condensedFactsOf(group).map(([label, text]) => {
    const isCommand = label === 'repeat' || label === 'rerun';
    return line(`  ${label.padEnd(10)}${isCommand ? text : clip(text, TEXT_LENGTH)}`);
  });
  return [heading(group, ['bold', 'red']), ...(rule ? [line(`  ${rule}`)] : []), ...facts];
}

function brief(groups: Group[], describe: (result: Group[0]) => string): string[] {
  return groups.flatMap((group) => [heading(group, 'yellow'), line(`  ${clip(describe(group[0]), TEXT_LENGTH)}`)]);
}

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
    ({ filter, diagnoses }) => filter.only.length + filter.bindings.length + diagnoses.length === 0,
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
  const gaps = [
    ...(loose > 0
      ? [`has ${counted(loose, 'entry that accepts', 'entries that accept')} more than the cases seen`]
      : []),
    ...(unrecorded.size > 0 ? [`does not record what passed on ${[...unrecorded].join(', ')}`] : []),
  ];
  if (gaps.length === 0) return notes;
  return [
    ...notes,
    line(`The baseline ${gaps.join(', and ')}. Updating it with "a2a-probe baseline" would tighten it.`),
  ];
}

export function verdictLine(verdict: Verdict, beside: string): string {
  return line(`${verdict.toUpperCase()}  ${beside}`, ['bold', VERDICT_COLOURS[verdict]]);
}

/** Ends in the verdict and a newline. What matters most comes last, where a terminal stops. */
export function renderTerminal(report: Report, options: { baseline?: Baseline; outputDir?: string } = {}): string {
  const { baseline, outputDir } = options;
  const { left } = report.footprint;
  const sorted = digest(report);
  const paragraphs = [
    causes(sorted.untested, report.fail_on.includes('untested') ? 'red' : undefined),
    brief(sorted.warnings, observationOf),
    brief(sorted.accepted, acceptanceOf),
    baseline ? baselineNotes(baseline, [report]) : [],
    ...sorted.toFix.map(failure),
    losses(sorted),
    causes(sorted.errored, 'yellow'),
    diagnosed(sorted),
    [
      line(`Target: ${clip(subjectOf(report), TEXT_LENGTH)}`),
      ...interfaceNotesOf(report).map((note) => line(clip(note, TEXT_LENGTH))),
      line(footprintOf(report)),
      ...(left.length > 0 ? [line(`Could not remove ${counted(left.length, 'thing')} from the agent:`, 'yellow')] : []),
      ...left.map((resource) => line(`  ${resourceOf(resource)}`)),
      ...(outputDir === undefined ? [] : [line(`Report: ${join(outputDir, 'report.html')}`)]),
      verdictLine(report.verdict, tallyOf(report)),
    ],
  ];
  return paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join('\n')}\n`)
    .join('\n');
}

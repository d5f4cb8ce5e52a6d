import { digest, groupBy, type Cause, type Group } from './digest.ts';
import { STATUSES, type CheckResult, type Report } from './model.ts';
import {
  acceptanceOf,
  adviceOf,
  condensedFactsOf,
  footprintOf,
  interfaceNotesOf,
  interfacesOf,
  lossOf,
  LOST_ADVICE,
  notedHeadingOf,
  notRunOf,
  observationOf,
  requirementOf,
  resourceOf,
  someNamesOf,
  specLinkOf,
  subjectOf,
  tallyOf,
  timelineFactsOf,
} from './phrases.ts';
import { clip, plainText } from './text.ts';

const VERDICT_ICONS = { pass: '✅', fail: '❌', inconclusive: '⚠️' } as const;

// GitHub drops a step summary of more than 1 MiB.
const TEXT_LENGTH = 1000;
const TIMELINE_LENGTH = 160;
const ITEMS_SHOWN = 40;

const LABELS: Record<string, string> = { hurts: 'Who is hurt', origin: 'Whose fault', fix: 'Fix' };

const ORDINARY_WORD = /^(?!.*www\.)["'(§]*(?:--)?[\p{L}\p{N}][\p{L}\p{M}\p{N},.;'"()/%?=+…-]*:?$/iu;
const LIST_NUMBER = /^\d+[.)]$/;

function fenceFor(text: string, shortest: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return '`'.repeat(Math.max(shortest, longest + 1));
}

function code(text: string): string {
  const fence = fenceFor(text, 1);
  return text.includes('`') ? `${fence} ${text} ${fence}` : `${fence}${text}${fence}`;
}

/** Any word that is not plainly prose becomes code. Backslashes would not stop autolinks, mentions or emoji. */
function prose(text: string): string {
  return plainText(clip(text, TEXT_LENGTH))
    .split(/\s+/)
    .filter(Boolean)
    .map((word, index) => (ORDINARY_WORD.test(word) && !(index === 0 && LIST_NUMBER.test(word)) ? word : code(word)))
    .join(' ');
}

function title(group: Group): string {
  const [first] = group;
  const link = specLinkOf(first)?.replace(/[()\\`]/g, (character) => `%${character.charCodeAt(0).toString(16)}`);
  const requirement = prose(requirementOf(first));
  return [code(plainText(first.name)), prose(interfacesOf(group)), link ? `[${requirement}](${link})` : requirement]
    .filter(Boolean)
    .join(' · ');
}

function evidence(group: Group): string {
  const facts = [
    ...condensedFactsOf(group).map(
      ([label, text]) => `${label.padEnd(10)}${clip(text, (label === 'repeat' ? 4 : 1) * TEXT_LENGTH)}`,
    ),
    ...timelineFactsOf(group[0]).map(([label, row]) => `${label.padEnd(10)}${clip(row, TIMELINE_LENGTH)}`),
  ]
    .map(plainText)
    .join('\n');
  const fence = fenceFor(facts, 3);
  return `${title(group)} — ${prose(group[0].rule ?? '')}\n\n${fence}text\n${facts}\n${fence}`;
}

const byCheck = ({ results }: Cause) => groupBy(results, ({ name }) => name) as Group<Group>;
const headlineOf = ({ impact, title: text }: Cause): string => `${impact ? `${code(impact)} ` : ''}${prose(text)}`;

/** The evidence is that of its first check. report.html has the others'. */
function finding(cause: Cause): string {
  const [first, ...others] = byCheck(cause);
  const advice = adviceOf(cause).flatMap(([label, text]) =>
    label === 'impact' ? [] : `- **${LABELS[label] ?? label}:** ${prose(text)}`,
  );
  const also = others.length > 0 ? `Also shown by ${others.slice(0, ITEMS_SHOWN).map(title).join('; ')}.` : '';
  return `${[`#### ${headlineOf(cause)}`, advice.join('\n'), evidence(first), also].filter(Boolean).join('\n\n')}\n`;
}

function brief(cause: Cause, describe: (result: CheckResult) => string): string {
  const [first, ...others] = byCheck(cause);
  const checks = `${title(first)}${others.length > 0 ? ` and ${others.length} more` : ''}`;
  const origin = cause.inherited_from ? `Inherited from ${cause.inherited_from}.` : '';
  const advice = prose(`${origin} ${cause.fix ?? ''}`);
  return [`- ${headlineOf(cause)}`, checks, prose(describe(first[0])), advice].filter(Boolean).join(' — ');
}

function cause(group: Group): string {
  return `- **${group.length}** — ${prose(observationOf(group[0]))} — ${prose(someNamesOf(group))}`;
}

function bullet(text: string): string {
  return `- ${prose(text)}`;
}

function section(heading: string, items: string[]): string[] {
  const more = items.length - ITEMS_SHOWN;
  return [
    ...(items.length > 0 ? [`### ${heading}`, items.slice(0, ITEMS_SHOWN).join('\n').trimEnd()] : []),
    ...(more > 0 ? [`And ${more} more in report.html.`] : []),
  ];
}

export function renderMarkdown(report: Report): string {
  const { toFix, lost, diagnoses, notRun, errored, noted, accepted, acceptedGaps, untested } = digest(report);
  const columns = [...STATUSES, 'total'] as const;
  const table = [columns, columns.map(() => '--:'), columns.map((column) => report.summary[column])];
  const reasons = [...diagnoses, ...(notRun.length > 0 ? [notRunOf(notRun)] : [])];

  const blocks = [
    `## ${VERDICT_ICONS[report.verdict]} A2A conformance: ${report.verdict}`,
    `**${prose(tallyOf(report))}**`,
    `Target: ${prose(subjectOf(report))}`,
    table.map((cells) => `| ${cells.join(' | ')} |`).join('\n'),
    ...section('What to fix', toFix.map(finding)),
    ...section('No longer judged', lost.length > 0 ? [...lost.map(lossOf), LOST_ADVICE].map(bullet) : []),
    ...section('Could not be judged', [...reasons.map(bullet), ...errored.map(cause)]),
    ...section('Accepted by the baseline', [
      ...accepted.map((each) => brief(each, acceptanceOf)),
      ...acceptedGaps.map((group) => bullet(`${someNamesOf(group)}: ${acceptanceOf(group[0])}`)),
    ]),
    ...section(
      notedHeadingOf(report),
      noted.map((each) => brief(each, observationOf)),
    ),
    ...section('Untested', untested.map(cause)),
    ...section('Interfaces', interfaceNotesOf(report).map(bullet)),
    ...section('Notes', (report.notes ?? []).map(bullet)),
    ...section('Left on the agent', report.footprint.left.map(resourceOf).map(bullet)),
    `${footprintOf(report)} ${prose(`${report.tool.name} ${report.tool.version}`)}: ${report.scope}.`,
  ];
  return `${blocks.join('\n\n')}\n`;
}

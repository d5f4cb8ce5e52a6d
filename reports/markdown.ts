import { digest, type Group } from './digest.ts';
import { STATUSES, type CheckResult, type Report } from './model.ts';
import {
  acceptanceOf,
  condensedFactsOf,
  footprintOf,
  interfaceNotesOf,
  interfacesOf,
  lossOf,
  LOST_ADVICE,
  notRunOf,
  observationOf,
  requirementOf,
  resourceOf,
  someNamesOf,
  specLinkOf,
  subjectOf,
  tallyOf,
} from './phrases.ts';
import { clip, plainText } from './text.ts';

const VERDICT_ICONS = { pass: '✅', fail: '❌', inconclusive: '⚠️' } as const;

// GitHub drops a step summary of more than 1 MiB.
const TEXT_LENGTH = 1000;
const ITEMS_SHOWN = 40;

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

function failure(group: Group): string {
  const facts = condensedFactsOf(group)
    .map(([label, text]) => plainText(`${label.padEnd(10)}${clip(text, (label === 'repeat' ? 4 : 1) * TEXT_LENGTH)}`))
    .join('\n');
  const fence = fenceFor(facts, 3);
  return `#### ${title(group)}\n\n${prose(group[0].rule ?? '')}\n\n${fence}text\n${facts}\n${fence}\n`;
}

function brief(groups: Group[], describe: (result: CheckResult) => string): string[] {
  return groups.map((group) => `- ${title(group)} — ${prose(describe(group[0]))}`);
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
  const { toFix, lost, diagnoses, notRun, errored, warnings, accepted, untested } = digest(report);
  const columns = [...STATUSES, 'total'] as const;
  const table = [columns, columns.map(() => '--:'), columns.map((column) => report.summary[column])];
  const reasons = [...diagnoses, ...(notRun.length > 0 ? [notRunOf(notRun)] : [])];

  const blocks = [
    `## ${VERDICT_ICONS[report.verdict]} A2A conformance: ${report.verdict}`,
    `**${prose(tallyOf(report))}**`,
    `Target: ${prose(subjectOf(report))}`,
    table.map((cells) => `| ${cells.join(' | ')} |`).join('\n'),
    ...section('What to fix', toFix.map(failure)),
    ...section('No longer judged', lost.length > 0 ? [...lost.map(lossOf), LOST_ADVICE].map(bullet) : []),
    ...section('Could not be judged', [...reasons.map(bullet), ...errored.map(cause)]),
    ...section('Accepted by the baseline', brief(accepted, acceptanceOf)),
    ...section('Warnings', brief(warnings, observationOf)),
    ...section('Untested', untested.map(cause)),
    ...section('Interfaces', interfaceNotesOf(report).map(bullet)),
    ...section('Left on the agent', report.footprint.left.map(resourceOf).map(bullet)),
    `${footprintOf(report)} ${prose(`${report.tool.name} ${report.tool.version}`)}: ${report.scope}.`,
  ];
  return `${blocks.join('\n\n')}\n`;
}

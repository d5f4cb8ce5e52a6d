import { areaOf, AREAS, type Check, type Requirement } from '../../probes/checks/check.ts';
import { SPEC_EDITIONS, specUrl } from '../../probes/checks/spec-links.ts';
import { BINDINGS, VERSIONS, type Version } from '../../probes/settings.ts';
import { checks } from '../../specs/index.ts';
import type { Omission } from '../../specs/ledger/entry.ts';
import { BEYOND_THE_SPEC, ledger } from '../../specs/ledger/index.ts';
import { READINGS } from '../../specs/ledger/readings.ts';
import { bindingsOf } from '../commands/describe.ts';

const OMISSIONS: Record<Omission, string> = {
  unprobed: 'Unsafe to probe, or meaningless on a test deployment',
  unseen: 'Not visible from outside',
};

const code = (text: string): string => `\`${text}\``;
/** GitHub would take `@type` for a person. */
const prose = (text: string): string => text.replace(/[|<*]/g, '\\$&').replaceAll('@type', code('@type'));
const link = (version: Version, section: string): string => `[§${section}](${specUrl(version, section)})`;
const cite = (version: Version, { level, section }: Requirement): string => `${level} ${link(version, section)}`;

const table = (head: string[], rows: string[][]): string =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

function intro(): string {
  const exceptions = Object.entries(BEYOND_THE_SPEC).map(
    ([whose, names]) => `- ${whose}: ${names.map(code).join(', ')}`,
  );
  return `# Checks

This page is generated from \`specs/\` by \`npm run generate\`.

There are ${checks.length} checks. A broken MUST is \`failed\`. A broken SHOULD is \`warned\`, and so is the weaker side of
[two readings](#where-the-spec-has-two-readings). An operation's listed errors and the meaning of a field in the proto
count as MUST. Sections are those of editions ${VERSIONS.map((version) => SPEC_EDITIONS[version]).join(' and ')}; a check is skipped in a version where its cell is
empty. A2A 0.3 is probed on JSON-RPC only. Names are stable, and \`a2a-probe explain NAME\` says what a check needs.

Some checks cite the nearest section, but their requirement comes from elsewhere:

${exceptions.join('\n')}`;
}

function checkRow(check: Check): string[] {
  const requirements = VERSIONS.map((version) => (check[version] ? cite(version, check[version]) : ''));
  const bindings = bindingsOf(check) || 'once per run';
  return [code(check.name), prose(check.rule), ...requirements, bindings === BINDINGS.join(', ') ? 'all' : bindings];
}

function areaSection(area: string): string {
  const head = ['Check', 'Rule', ...VERSIONS.map((version) => `A2A ${version}`), 'Bindings'];
  const ofArea = checks.filter((check) => areaOf(check) === area);
  const notes = ofArea.flatMap(({ name, limits }) => (limits ? [`- ${code(name)}: ${prose(limits)}`] : []));
  const limits = notes.length > 0 ? `\n\nWhat these can and cannot show:\n\n${notes.join('\n')}` : '';
  return `### ${area}\n\n${table(head, ofArea.map(checkRow))}${limits}`;
}

function omissionSections(): string[] {
  const omitted = ledger.filter((entry) => 'omission' in entry);
  const tables = Object.entries(OMISSIONS).flatMap(([kind, heading]) => {
    const rows = omitted
      .filter(({ omission }) => omission === kind)
      .map((entry) => [cite('1.0', entry), prose(entry.duty), prose(entry.reason)]);
    return rows.length === 0 ? [] : [`### ${heading}\n\n${table(['A2A 1.0', 'Requirement', 'Why not'], rows)}`];
  });
  const opening = `## What is not checked

The ledger in \`specs/ledger/\` restates what A2A 1.0 asks of a server as ${ledger.length} requirements, and names the checks
of ${ledger.length - omitted.length}. These are the other ${omitted.length}.`;
  return [opening, ...tables];
}

function readingsSection(): string {
  const rows = READINGS.map(({ topic, section, doubt, verdict }) => [
    topic,
    link('1.0', section),
    prose(doubt),
    prose(verdict),
  ]);
  return `## Where the spec has two readings\n\n${table(['Topic', 'A2A 1.0', 'The doubt', 'Verdict'], rows)}`;
}

/** The whole of docs/checks.md. */
export function checksReference(): string {
  const parts = [intro(), '## Checks by area', ...AREAS.map(areaSection), ...omissionSections(), readingsSection()];
  return `${parts.join('\n\n')}\n`;
}

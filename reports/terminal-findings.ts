// Findings on a terminal. Each has three sizes, and the worst get what room there is.
import { groupBy, type Cause, type Digest, type Group } from './digest.ts';
import {
  acceptanceOf,
  adviceOf,
  citationOf,
  condensedFactsOf,
  factsOf,
  someNamesOf,
  SYMBOLS,
  timelineFactsOf,
  type Fact,
} from './phrases.ts';
import { line, rowsOf, TEXT_LENGTH, type Style } from './screen.ts';
import { clip, counted } from './text.ts';

const SHORT_LENGTH = 220;
const REASON_LENGTH = 100;

const isCommand = ([label]: Fact): boolean => label === 'repeat' || label === 'rerun';
const byCheck = ({ results }: Cause) => groupBy(results, ({ name }) => name) as Group<Group>;

function facts(all: Fact[], length = TEXT_LENGTH): string[] {
  return all.map((fact) => line(`  ${fact[0].padEnd(10)}${isCommand(fact) ? fact[1] : clip(fact[1], length)}`));
}

function heading(cause: Cause, { toFix }: Digest, beside = ''): string {
  const { impact, title, results } = cause;
  const style: Style = toFix.includes(cause) ? ['bold', 'red'] : 'yellow';
  return line(`${SYMBOLS[results[0].status]} ${impact?.padEnd(12) ?? ''}${clip(title, TEXT_LENGTH)}${beside}`, style);
}

function oneLine(cause: Cause, sorted: Digest): string[] {
  const [[{ name }], ...others] = byCheck(cause);
  const notes = [
    others.length > 0 ? `${name} +${others.length}` : name,
    sorted.accepted.includes(cause)
      ? clip(acceptanceOf(cause.results[0]), REASON_LENGTH)
      : cause.inherited_from && 'inherited',
  ];
  return [heading(cause, sorted, `  (${notes.filter(Boolean).join(', ')})`)];
}

/** The finding around some of its evidence. */
function block(cause: Cause, sorted: Digest, evidence: string[]): string[] {
  const advice = adviceOf(cause).filter(([label]) => label !== 'impact');
  const accepted: Fact[] = sorted.accepted.includes(cause) ? [['baseline', acceptanceOf(cause.results[0])]] : [];
  return [heading(cause, sorted), ...facts([...advice, ...accepted]), ...evidence, ''];
}

function withFirstCheck(cause: Cause, sorted: Digest, isWhole: boolean): string[] {
  const [first, ...others] = byCheck(cause);
  const [next, ...rest] = others.flat();
  const seen = isWhole ? condensedFactsOf(first) : factsOf(first[0]).filter((fact) => !isCommand(fact));
  const also: Fact[] = next ? [['also in', someNamesOf([next, ...rest])]] : [];
  return block(
    cause,
    sorted,
    facts(
      [['check', citationOf(first)], ...seen, ...(first[0].story ? timelineFactsOf(first[0]) : []), ...also],
      isWhole ? TEXT_LENGTH : SHORT_LENGTH,
    ),
  );
}

function evidenceOf(group: Group): string[] {
  const [first] = group;
  const rule: Fact[] = first.rule ? [['rule', first.rule]] : [];

  return facts(
    [['check', citationOf(group)], ...rule, ...condensedFactsOf(group), ...timelineFactsOf(first)],
    Infinity,
  );
}

const withoutLastBlank = (lines: string[]): string[] => (lines.at(-1) === '' ? lines.slice(0, -1) : lines);

export function everyFinding(sorted: Digest): string[] {
  const causes = [...sorted.toFix, ...sorted.noted, ...sorted.accepted];
  return withoutLastBlank(causes.flatMap((cause) => block(cause, sorted, byCheck(cause).flatMap(evidenceOf))));
}

function originsOf(causes: Cause[]): string[] {
  const inherited = causes.filter(({ inherited_from: sdk }) => sdk);
  return groupBy(inherited, ({ inherited_from: sdk }) => sdk).map(
    (group) =>
      `${group.length} of ${counted(causes.length, 'finding')} inherited from ${group[0].inherited_from ?? ''}.`,
  );
}

/** However little room there is, every finding that fails the run is named, and the first, each leak and each story are explained. */
export function findingsWithin(rows: number, sorted: Digest): string[] {
  const { toFix, noted, accepted } = sorted;
  const causes = [...toFix, ...noted, ...accepted];
  const shown = new Map(causes.map((cause) => [cause, oneLine(cause, sorted)]));
  const whole = new Set<Cause>();
  const render = (): string[] => {
    const leftOut = causes.length - shown.size;
    const notes = [
      ...(leftOut > 0 ? [`And ${counted(leftOut, 'finding that does', 'findings that do')} not fail the run.`] : []),
      ...originsOf(causes),
      ...(whole.size < causes.length ? ['For more, open the report or add --verbose.'] : []),
    ];
    return withoutLastBlank([
      ...[...shown.values()].flat(),
      ...(notes.length > 0 ? [line(notes.join(' '), 'dim')] : []),
    ]);
  };
  const grow = (cause: Cause, isWhole: boolean): boolean => {
    const larger = withFirstCheck(cause, sorted, isWhole);
    const fits = rowsOf(render()) + rowsOf(larger) - rowsOf(shown.get(cause) ?? []) <= rows;
    if (fits) shown.set(cause, larger);
    if (fits && isWhole) whole.add(cause);
    return fits;
  };

  const urgent = toFix.filter(({ impact, results }, index) => index === 0 || impact === 'security' || results[0].story);
  for (const cause of urgent) shown.set(cause, withFirstCheck(cause, sorted, false));
  for (const cause of [...noted, ...accepted].reverse()) if (rowsOf(render()) > rows) shown.delete(cause);
  if (shown.size === causes.length) {
    const hasRoom = toFix.every((cause) => urgent.includes(cause) || grow(cause, false));
    if (hasRoom && toFix.every((cause) => grow(cause, true))) noted.every((cause) => grow(cause, false));
  }
  return render();
}

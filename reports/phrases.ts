// The wording that the renderers share. All of it is raw text, which each renderer makes safe for its own format.
import { splitDetail } from './acceptance.ts';
import { isWaived, type Cause, type Group } from './digest.ts';
import { IMPACTS } from './impact.ts';
import { STATUSES, type CheckResult, type LostCheck, type Report, type Resource, type Status } from './model.ts';
import { counted } from './text.ts';

export type Fact = [label: string, text: string];

type Place = Omit<LostCheck, 'detail'>;

export const SYMBOLS: Record<Status, string> = {
  passed: '✓',
  failed: '✗',
  warned: '!',
  skipped: '–',
  untested: '?',
  errored: '⊘',
};

const CURRENT_PROTOCOL = '1.0';
const NAMES_SHOWN = 3;

/** Empty for a check of the card or the catalog at the current version. */
export function interfaceOf(where: { binding?: string | null; protocol_version?: string; interface?: string }): string {
  const { binding, protocol_version: version } = where;
  return [binding, version !== CURRENT_PROTOCOL && version, where.interface && `at ${where.interface}`]
    .filter(Boolean)
    .join(' ');
}

export function interfacesOf(group: Group<Place>): string {
  return [...new Set(group.map(interfaceOf))].filter(Boolean).join(', ');
}

/** A section may also name a source other than the spec, such as the catalog. */
export function requirementOf({ level, section }: CheckResult): string {
  return `${level} ${/^\d/.test(section) ? '§' : ''}${section}`.trim();
}

/** Only https, so that a link in a report can never run script or open a local file. */
export function specLinkOf({ spec_url: url = '' }: CheckResult): string | undefined {
  return url.startsWith('https://') && URL.canParse(url) ? new URL(url).href : undefined;
}

export function observationOf(result: CheckResult): string {
  return result.detail ?? result.actual ?? result.rule ?? 'No detail was recorded.';
}

function newCasesNoteOf({ new_cases: cases }: CheckResult): string | undefined {
  if (cases?.length === 0) return 'It accepts only some cases, and this result names none.';
  return cases && `It accepts other cases, but not: ${cases.join('; ')}`;
}

/** What a bug report needs. The detail restates what was expected and what came, so it only stands in for them. */
export function factsOf(result: CheckResult): Fact[] {
  const { seen, expiry } = splitDetail(result);
  const story = (result.story ?? []).map((step, index): Fact => [index === 0 ? 'story' : '', `${index + 1}. ${step}`]);
  const facts = Object.entries({
    sent: result.sent,
    expected: result.expected,
    got: result.actual,
    seen: result.actual ? undefined : seen,
    baseline: expiry ?? newCasesNoteOf(result),
    repeat: result.curl,
    rerun: result.rerun,
    spec: result.spec_file,
  }).filter((fact): fact is Fact => Boolean(fact[1]));
  return [...story, ...facts];
}

/** One check's failures: the first in full, and for each further interface only how its outcome differs. */
export function condensedFactsOf([first, ...others]: Group): Fact[] {
  if (others.length === 0) return factsOf(first);

  const outcomeOf = (result: CheckResult) =>
    factsOf(result)
      .filter(([label]) => ['expected', 'got', 'seen', 'baseline'].includes(label))
      .map(([label, text]) => (label === 'expected' || label === 'got' ? `${label} ${text}` : text));
  const shown = outcomeOf(first);
  const further = others.map((result): Fact => {
    const differences = outcomeOf(result).filter((part) => !shown.includes(part));
    return ['also on', `${interfaceOf(result)}: ${differences.join('; ') || 'the same'}`];
  });
  return [['on', interfaceOf(first)], ...factsOf(first), ...further];
}

/** Who is hurt, whose fault it is, and what to do. */
export function adviceOf({ impact, harm, inherited_from: sdk, fix }: Cause): Fact[] {
  const facts = Object.entries({ impact, hurts: harm, origin: sdk && `Inherited from ${sdk}.`, fix });
  return facts.filter((fact): fact is Fact => Boolean(fact[1]));
}

/** One check's name, interfaces and rule. */
export function citationOf(group: Group): string {
  return [group[0].name, interfacesOf(group), requirementOf(group[0])].filter(Boolean).join('  ');
}

/** What each observer saw, a line for each sighting, timed from the first. */
export function timelineFactsOf({ timeline = [] }: CheckResult): Fact[] {
  const rows = timeline.map(({ at_ms: at, ...row }) => ({
    ...row,
    time: `+${durationOf(at - (timeline[0]?.at_ms ?? 0))}`,
  }));
  const widthOf = (key: 'time' | 'observer') => rows.reduce((most, row) => Math.max(most, row[key].length), 0);
  const [times, observers] = [widthOf('time'), widthOf('observer')];
  return rows.map(({ time, observer, saw }, index) => [
    index === 0 ? 'timeline' : '',
    `${time.padStart(times)}  ${observer.padEnd(observers)}  ${saw}`,
  ]);
}

/** As in "2 security, 1 interop". Empty for a report that records no impact. */
export function impactsOf(causes: Cause[]): string {
  const counts = IMPACTS.map((level) => [causes.filter(({ impact }) => impact === level).length, level] as const);
  return counts.flatMap(([count, level]) => (count > 0 ? `${count} ${level}` : [])).join(', ');
}

export function notedHeadingOf({ min_impact: minImpact }: Report): string {
  return minImpact ? `Warnings, and failures below ${minImpact}` : 'Warnings';
}

export function acceptanceOf({ status, accepted }: CheckResult): string {
  const until = accepted?.expires ? ` until ${accepted.expires}` : '';
  return `${status}, accepted${until}: ${accepted?.reason ?? ''}`;
}

export function someNamesOf(group: Group<Place>): string {
  const names = [...new Set(group.map(({ name }) => name))];
  if (names.length === 1) return `${group[0].name} ${interfacesOf(group)}`.trim();
  const more = names.length - NAMES_SHOWN;
  return names.slice(0, NAMES_SHOWN).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

export const LOST_ADVICE = 'If that is intended, update the baseline with "a2a-probe baseline".';

export function lossOf(group: Group<LostCheck>): string {
  const count = counted(group.length, 'check that passed in the baseline is', 'checks that passed in the baseline are');
  return `${count} no longer judged: ${someNamesOf(group)}. ${group[0].detail}`;
}

/** A target of that name may also be the user's own, and then has a URL. */
export function isOfDummy({ target, settings }: Report): boolean {
  return target === 'dummy' && settings.sut_url === undefined;
}

export function notRunOf(notRun: CheckResult[]): string {
  return `${counted(notRun.length, 'check was', 'checks were')} not run because of this.`;
}

export function subjectOf({ agent, sut_url: url }: Report): string {
  return agent ? `${agent.name} ${agent.version} at ${url}` : url;
}

/** The count of untested is always there: a pass says little without it. */
export function countsOf(report: Report): string {
  const { summary, checks, lost } = report;
  if (summary.total === 0) return 'no checks ran, 0 untested';
  const counts = STATUSES.filter((status) => summary[status] > 0 || status === 'untested').map((status) => {
    const waived = checks.filter((result) => result.status === status && isWaived(result, report)).length;
    return `${summary[status]} ${status}${waived > 0 ? ` (${waived} accepted)` : ''}`;
  });
  return [
    ...counts,
    ...(lost ? [`${lost.length} lost since the baseline`] : []),
    ...(isOfDummy(report) ? ['on the built-in dummy agent'] : []),
  ].join(', ');
}

/** What narrowed, tightened or loosened the verdict, as flags. */
export function conditionsOf({ filter, explored, fail_on: failOn, min_impact: minImpact }: Report): string {
  return [
    ...(explored ? [`explore --seed ${explored.seed}`] : []),
    ...filter.only.map((pattern) => `--only ${pattern}`),
    ...filter.bindings.map((binding) => `--binding ${binding}`),
    ...failOn.map((status) => `--fail-on ${status}`),
    ...(minImpact ? [`--min-impact ${minImpact}`] : []),
  ].join(' ');
}

export function tallyOf(report: Report): string {
  const conditions = conditionsOf(report);
  return conditions ? `${countsOf(report)}, with ${conditions}` : countsOf(report);
}

export function durationOf(milliseconds: number): string {
  return milliseconds < 1000 ? `${milliseconds} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

export function footprintOf({ footprint, explored, duration_ms: duration }: Report): string {
  const messages = `${counted(footprint.messages_sent, 'message')} (the agent ran ${footprint.messages_run})`;
  const stories = explored ? `Played ${counted(explored.stories, 'story', 'stories')}. ` : '';
  return `${stories}Sent ${messages} in ${counted(footprint.requests, 'request')}, in ${durationOf(duration)}.`;
}

export function resourceOf({ kind, id, binding }: Resource): string {
  return `${kind} ${id}${binding ? ` (${binding})` : ''}`;
}

/** Interfaces that were not probed, or not at the URL that the card gives. */
export function interfaceNotesOf({ interfaces }: Report): string[] {
  return interfaces
    .filter(({ probed, note }) => !probed || note)
    .map(({ binding, protocol_version: version, url, probed, note }) => {
      const label = `${probed ? 'Probed' : 'Not probed:'} ${binding} ${version}`;
      return `${label} (${url}). ${note ?? ''}`.trim();
    });
}

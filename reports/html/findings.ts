import { digest, isWaived, type Cause, type Group } from '../digest.ts';
import { markup, type Content, type Markup } from '../markup.ts';
import type { CheckResult, Report } from '../model.ts';
import {
  acceptanceOf,
  factsOf,
  interfaceOf,
  lossOf,
  LOST_ADVICE,
  notedHeadingOf,
  notRunOf,
  observationOf,
  requirementOf,
  specLinkOf,
  SYMBOLS,
  type Fact,
} from '../phrases.ts';
import { clip } from '../text.ts';
import { timedExchanges } from './exchanges.ts';
import { lanes } from './timeline.ts';

/** By position, because a name may be anything. */
export function anchorOf(result: CheckResult, report: Report): string {
  return `result-${report.checks.indexOf(result)}`;
}

/** A symbol and a word, so that colour never stands alone. */
export function badge(result: CheckResult, report: Report): Markup {
  const { status } = result;
  const label = isWaived(result, report) ? 'accepted' : status;
  return markup`<span class="badge ${label}"><span aria-hidden="true">${SYMBOLS[status]}</span> ${label}</span>`;
}

export function requirement(result: CheckResult): Markup {
  const link = specLinkOf(result);
  const text = requirementOf(result);
  return link ? markup`<a href="${link}" rel="noreferrer">${text}</a>` : markup`${text}`;
}

function fact([label, text]: Fact): Markup {
  const isCommand = label === 'repeat' || label === 'rerun';
  return markup`<dt>${label}</dt><dd>${isCommand ? markup`<pre class="command">${text}</pre>` : text}</dd>`;
}

function evidence(result: CheckResult, report: Report): Markup {
  const { exchanges = [], timeline = [], rule } = result;
  return markup`<details class="evidence" id="${anchorOf(result, report)}">
<summary><code>${result.name}</code> <span class="muted">${interfaceOf(result)}</span> ${badge(result, report)}</summary>
<div class="padded"><dl><dt>rule</dt><dd>${rule} <span class="requirement">${requirement(result)}</span></dd>
${isWaived(result, report) && fact(['accepted', acceptanceOf(result)])}${factsOf(result).map(fact)}</dl>
${timeline.length > 0 && markup`<h4>Timeline</h4>${lanes(timeline)}`}
${exchanges.length > 0 && markup`<h4>Exchanges</h4>${timedExchanges(exchanges)}`}</div>
</details>`;
}

/** What matters is open, and the rest is a click away. */
function finding(cause: Cause, report: Report, isOpen: boolean): Markup {
  const { title, impact, harm, fix, inherited_from: sdk, results } = cause;
  const [first, ...others] = results;
  const further = others.map((result) => evidence(result, report));
  const facts = Object.entries({
    'who is hurt': harm,
    evidence: clip(observationOf(first), 400),
    accepted: isWaived(first, report) && acceptanceOf(first),
    fix,
  }).filter((entry): entry is Fact => Boolean(entry[1]));
  return markup`<details class="card finding ${isWaived(first, report) ? 'accepted' : first.status}"${isOpen && markup` open`}>
<summary class="title">${impact && markup`<span class="impact ${impact}">${impact}</span>`}<h3>${title}</h3>
${sdk && markup`<span class="origin">inherited from ${sdk}</span>`}</summary>
<dl class="padded">${facts.map(fact)}</dl>
${evidence(first, report)}
${others.length > 1 ? markup`<details class="evidence"><summary class="muted">${others.length} more results of this cause</summary><div class="further">${further}</div></details>` : further}
</details>`;
}

function sharedCause(group: Group, report: Report): Markup {
  const [first] = group;
  const members = group.map(
    (result) => markup`<li id="${anchorOf(result, report)}"><code>${result.name}</code>
<span class="muted">${interfaceOf(result)}</span>${timedExchanges(result.exchanges ?? [])}</li>`,
  );
  return markup`<details class="evidence">
<summary><b>${group.length} ${first.status}</b> <span>${isWaived(first, report) ? acceptanceOf(first) : observationOf(first)}</span></summary>
<ul class="members padded">${members}</ul>
</details>`;
}

function section(heading: string, items: Content[]): Content {
  return items.length > 0 && markup`<section><h2>${heading}</h2>${items}</section>`;
}

/** Everything that asks for the reader's attention, the most urgent first. */
export function findings(report: Report): Content {
  const { toFix, lost, diagnoses, notRun, errored, noted, accepted, acceptedGaps, untested } = digest(report);
  const isUrgent = ({ impact, inherited_from: sdk }: Cause) =>
    impact === 'security' || (impact !== 'strictness' && !sdk);
  const rules = (all: Cause[]) =>
    all.map((cause) => finding(cause, report, cause === toFix[0] || (toFix.includes(cause) && isUrgent(cause))));
  const causes = (groups: Group[]) =>
    groups.length > 0 ? [markup`<div class="card">${groups.map((group) => sharedCause(group, report))}</div>`] : [];
  const diagnosed = markup`<div class="card finding errored padded">${diagnoses.map((each) => markup`<p>${each}</p>`)}
${notRun.length > 0 && markup`<p class="muted">${notRunOf(notRun)}</p>`}</div>`;
  const losses = markup`<div class="card finding failed padded">${lost.map((group) => markup`<p>${lossOf(group)}</p>`)}
<p class="muted">${LOST_ADVICE}</p></div>`;
  const untestedFail = report.fail_on.includes('untested');

  return [
    section('What to fix', [...rules(toFix), ...(untestedFail ? causes(untested) : [])]),
    section('No longer judged', lost.length > 0 ? [losses] : []),
    section('Could not be judged', [...(diagnoses.length > 0 ? [diagnosed] : []), ...causes(errored)]),
    section('Accepted by the baseline', [...rules(accepted), ...causes(acceptedGaps)]),
    section(notedHeadingOf(report), rules(noted)),
    section('Untested', untestedFail ? [] : causes(untested)),
  ];
}

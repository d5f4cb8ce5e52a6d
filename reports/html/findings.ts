import { digest, isWaived, type Group } from '../digest.ts';
import { markup, type Content, type Markup } from '../markup.ts';
import type { CheckResult, Report } from '../model.ts';
import {
  acceptanceOf,
  factsOf,
  interfaceOf,
  lossOf,
  LOST_ADVICE,
  notRunOf,
  observationOf,
  requirementOf,
  specLinkOf,
  SYMBOLS,
  type Fact,
} from '../phrases.ts';
import { clip } from '../text.ts';
import { timedExchanges } from './exchanges.ts';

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
  const exchanges = result.exchanges ?? [];
  return markup`<details class="evidence" id="${anchorOf(result, report)}">
<summary><b>${interfaceOf(result) || 'Details'}</b> <span>${clip(observationOf(result), 400)}</span></summary>
<div class="padded"><dl>${factsOf(result).map(fact)}</dl>
${exchanges.length > 0 && markup`<h4>Exchanges</h4>${timedExchanges(exchanges)}`}</div>
</details>`;
}

function brokenRule(group: Group, report: Report): Markup {
  const [first] = group;
  return markup`<article class="card finding ${isWaived(first, report) ? 'accepted' : first.status}">
<div class="padded"><div class="title">${badge(first, report)}<h3><code>${first.name}</code></h3>
<span class="requirement">${requirement(first)}</span></div>
${first.rule && markup`<p>${first.rule}</p>`}
${isWaived(first, report) && markup`<p class="muted sentence">${acceptanceOf(first)}</p>`}</div>
${group.map((result) => evidence(result, report))}
</article>`;
}

function sharedCause(group: Group, report: Report): Markup {
  const [first] = group;
  const members = group.map(
    (result) => markup`<li id="${anchorOf(result, report)}"><code>${result.name}</code>
<span class="muted">${interfaceOf(result)}</span>${timedExchanges(result.exchanges ?? [])}</li>`,
  );
  return markup`<details class="evidence">
<summary><b>${group.length} ${first.status}</b> <span>${observationOf(first)}</span></summary>
<ul class="members padded">${members}</ul>
</details>`;
}

function section(heading: string, items: Content[]): Content {
  return items.length > 0 && markup`<section><h2>${heading}</h2>${items}</section>`;
}

/** Everything that asks for the reader's attention, the most urgent first. */
export function findings(report: Report): Content {
  const { toFix, lost, diagnoses, notRun, errored, warnings, accepted, untested } = digest(report);
  const rules = (groups: Group[]) => groups.map((group) => brokenRule(group, report));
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
    section('Accepted by the baseline', rules(accepted)),
    section('Warnings', rules(warnings)),
    section('Untested', untestedFail ? [] : causes(untested)),
  ];
}

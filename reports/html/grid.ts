import { digest, groupBy, type Group } from '../digest.ts';
import { markup, type Markup } from '../markup.ts';
import { STATUSES, type CheckResult, type Report } from '../model.ts';
import { areaOf } from '../patterns.ts';
import { interfaceOf } from '../phrases.ts';
import { anchorOf, badge, requirement } from './findings.ts';

interface Layout {
  report: Report;
  columns: string[];
  /** The results that have evidence further up the page. */
  linked: Set<CheckResult>;
}

function columnOf({ binding, protocol_version: version, interface: further }: CheckResult): string {
  return binding === null ? '' : `${binding} ${version}${further ? ` at ${further}` : ''}`;
}

function mark(result: CheckResult, { report, linked }: Layout): Markup {
  const data = markup`data-status="${result.status}" data-column="${columnOf(result)}"`;
  if (!linked.has(result)) return markup`<span ${data}>${badge(result, report)}</span>`;
  return markup`<a ${data} href="#${anchorOf(result, report)}">${badge(result, report)}</a>`;
}

function cells(results: Group, layout: Layout): Markup[] {
  if (results.some(({ binding }) => binding === null)) {
    const marks = results.map((result) => markup`${mark(result, layout)} <small>${interfaceOf(result)}</small> `);
    return [markup`<td class="unbound" colspan="${Math.max(1, layout.columns.length)}">${marks}</td>`];
  }
  return layout.columns.map((column) => {
    const marks = results.filter((result) => columnOf(result) === column).map((result) => mark(result, layout));
    return marks.length > 0 ? markup`<td data-label="${column}">${marks}</td>` : markup`<td></td>`;
  });
}

function row(results: Group, layout: Layout): Markup {
  const [first] = results;
  // Results with evidence say more there. This is where a skipped one gives its reason.
  const explained = results.filter((result) => result.detail && !layout.linked.has(result));
  const notes = groupBy(explained, ({ status, detail }) => [status, detail]).map(
    ([{ status, detail }]) => markup`<p class="muted sentence">${status}: ${detail}</p>`,
  );
  return markup`<tr class="check"><th scope="row"><details><summary><code>${first.name}</code></summary>
<p>${first.rule} <span class="requirement">${requirement(first)}</span></p>${notes}</details></th>${cells(results, layout)}</tr>\n`;
}

function area(results: Group, layout: Layout): Markup {
  const width = 1 + Math.max(1, layout.columns.length);
  return markup`<tbody><tr class="area"><th scope="rowgroup" colspan="${width}">${areaOf(results[0])}</th></tr>
${groupBy(results, ({ name }) => name).map((group) => row(group, layout))}</tbody>`;
}

/** Hidden until the script that drives them runs. */
function filters({ report: { summary }, columns }: Layout): Markup {
  const statuses = STATUSES.filter((status) => summary[status] > 0);
  return markup`<form id="filters" role="search" hidden>
<label>Search <input name="text" type="search" placeholder="Name, rule or section"></label>
<label>Status <select name="status"><option value="">All</option><option value="attention">Needs attention</option>
${statuses.map((status) => markup`<option value="${status}">${status} (${summary[status]})</option>`)}</select></label>
<label>Binding <select name="column"><option value="">All</option>
${columns.map((column) => markup`<option value="${column}">${column}</option>`)}</select></label>
<output name="shown" class="muted"></output>
</form>`;
}

/** Every check by every interface, grouped by area. */
export function grid(report: Report): Markup {
  const { toFix, accepted, noted, acceptedGaps, errored, untested } = digest(report);
  const newestFirst = report.checks.toSorted((a, b) => b.protocol_version.localeCompare(a.protocol_version));
  const columns = [...new Set(newestFirst.map(columnOf))].filter(Boolean);
  const broken = [...toFix, ...accepted, ...noted].map(({ results }) => results);
  const layout = { report, columns, linked: new Set([broken, acceptedGaps, errored, untested].flat(2)) };
  const headings = (columns.length > 0 ? columns : ['Result']).map((column) => markup`<th scope="col">${column}</th>`);

  return markup`<section><h2>All checks</h2>${filters(layout)}
<table id="grid" class="card"><thead><tr><th scope="col">Check</th>${headings}</tr></thead>
${groupBy(report.checks, areaOf).map((results) => area(results, layout))}</table>
</section>`;
}

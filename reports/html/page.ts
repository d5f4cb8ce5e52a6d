import { createHash } from 'node:crypto';
import { digest } from '../digest.ts';
import { markup, Markup, type Content } from '../markup.ts';
import { STATUSES, type Report } from '../model.ts';
import { conditionsOf, countsOf, footprintOf, impactsOf, resourceOf, SYMBOLS } from '../phrases.ts';
import { clip, counted } from '../text.ts';
import { findings } from './findings.ts';
import { grid } from './grid.ts';
import { SCRIPT } from './script.ts';
import { STYLES } from './styles.ts';

const VERDICTS = {
  pass: { word: 'Pass', status: 'passed' },
  fail: { word: 'Fail', status: 'failed' },
  inconclusive: { word: 'Inconclusive', status: 'errored' },
} as const;

/** A second line of defence behind escaping: nothing loads, and only our own script and styles apply. */
function contentPolicy(): string {
  const hash = (source: string) => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;
  return `default-src 'none'; base-uri 'none'; form-action 'none'; script-src ${hash(SCRIPT)}; style-src ${hash(STYLES)}`;
}

function headlineOf(report: Report): string {
  const { toFix, accepted, noted } = digest(report);
  if (report.verdict === 'inconclusive') return 'The run could not judge this agent';
  if (report.verdict === 'pass') {
    const isBelow = noted.some(({ results }) => results.some(({ status }) => status === 'failed'));
    if (isBelow) return `No failure reaches the impact ${report.min_impact ?? ''}`;
    return accepted.length > 0 ? 'Nothing failed beyond the baseline' : 'No check failed';
  }
  const impacts = impactsOf(toFix);
  const inherited = toFix.filter(({ inherited_from: sdk }) => sdk).length;
  const whose = inherited > 0 ? `. ${inherited === toFix.length ? 'All' : inherited} inherited` : '';
  if (toFix.length > 0) return `${counted(toFix.length, 'thing')} to fix${impacts && `: ${impacts}`}${whose}`;
  return report.lost ? 'Checks that passed before are no longer judged' : 'Untested checks fail this run';
}

function header(report: Report): Markup {
  const { agent, summary } = report;
  const { word, status } = VERDICTS[report.verdict];
  const conditions = conditionsOf(report);
  const tiles = STATUSES.map(
    (each) => markup`<li class="${summary[each] > 0 ? each : 'none'}"><b>${summary[each]}</b> ${each}</li>`,
  );
  return markup`<header>
<p class="eyebrow">A2A conformance report</p>
<h1>${clip(agent?.name ?? report.target, 120)} <small>${clip(agent?.version ?? '', 40)}</small></h1>
<p class="muted"><code>${report.sut_url}</code> · ${report.started_at.slice(0, 16).replace('T', ' ')} UTC</p>
<div class="verdict ${status}" id="verdict">
<span class="seal" aria-hidden="true">${SYMBOLS[status]}</span>
<div><p class="headline"><strong>${word}</strong> ${headlineOf(report)}</p>
<p>${countsOf(report)}${conditions && markup`, with <code>${conditions}</code>`}</p></div>
</div>
<ul class="tiles" aria-label="Results by status">${tiles}</ul>
</header>`;
}

function definitions(rows: [string, Content][]): Markup {
  const given = rows.filter(([, value]) => value);
  return markup`<dl>${given.map(([term, value]) => markup`<dt>${term}</dt><dd>${value}</dd>`)}</dl>`;
}

function aboutTheRun(report: Report): Markup {
  const interfaces = report.interfaces.map(
    ({ binding, protocol_version: version, url, probed, note }) =>
      markup`<p><b>${binding} ${version}</b> <code>${url}</code> ${!probed && markup`<b>Not probed.</b>`} ${note}</p>`,
  );
  const left = report.footprint.left.map((resource) => markup`<p><code>${resourceOf(resource)}</code></p>`);
  const editions = Object.entries(report.spec_editions).map(([version, edition]) => `${edition} for A2A ${version}`);
  return markup`<section><h2>About this run</h2><div class="card padded">
${definitions([
  ['Target', report.target],
  ['Interfaces', interfaces.length > 0 && interfaces],
  ['Notes', report.notes?.join(' ')],
  ['Traffic', footprintOf(report)],
  ['Left behind', left.length > 0 ? left : 'Nothing'],
  ['Spec editions', editions.join(', ')],
  ['Commit', report.repo_commit && markup`<code>${report.repo_commit}</code>`],
])}
<details><summary>Settings</summary><pre>${JSON.stringify(report.settings, null, 2)}</pre></details>
</div></section>`;
}

/** One file that works offline, and without its script but for the filters. */
export function renderHtml(report: Report): string {
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${contentPolicy()}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${VERDICTS[report.verdict].word}: ${report.agent?.name ?? report.target} · A2A conformance</title>
<style>${new Markup(STYLES)}</style>
</head>
<body>
${header(report)}
<main>
${findings(report)}
${report.checks.length > 0 && grid(report)}
${aboutTheRun(report)}
</main>
<footer class="muted">${report.tool.name} ${report.tool.version}: ${report.scope}.</footer>
<script>${new Markup(SCRIPT)}</script>
</body>
</html>
`.source;
}

/** A status class sets --tone and --tint, and whatever carries the class draws itself in them. */
export const STYLES = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --sunken: #f1f3f6; --line: #dde1e7; --text: #1b2028; --muted: #59626f;
  --link: #1a56c4; --green: #17703a; --red: #bb1f2b; --amber: #855500; --violet: #6b3fc0;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, 'Liberation Mono', monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1217; --card: #181c23; --sunken: #12161c; --line: #2c333e; --text: #e4e8ee; --muted: #9aa4b2;
    --link: #85b4ff; --green: #63cf88; --red: #ff8d8d; --amber: #e9b949; --violet: #bfa3ff;
  }
}
.passed { --tone: var(--green); }
.failed { --tone: var(--red); }
.warned { --tone: var(--amber); }
.untested { --tone: var(--link); }
.errored { --tone: var(--violet); }
.skipped, .accepted, .none { --tone: var(--muted); }
.badge, .verdict { --tint: color-mix(in srgb, var(--tone) 10%, var(--card)); }

* { box-sizing: border-box; }
[hidden] { display: none !important; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 1px; border-radius: 4px; }
body {
  max-width: 68rem; margin: 0 auto; padding: 2.25rem 1.5rem; background: var(--page); color: var(--text);
  font: 15px/1.5 system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif; overflow-wrap: anywhere;
}
h1, h2, h3, h4, h5, p, ul, ol, dl, dd, pre { margin: 0; }
ul, ol { padding: 0; list-style: none; }
h1 { font-size: 1.75rem; line-height: 1.3; letter-spacing: -0.01em; }
h1 small { font-size: 1rem; font-weight: 400; color: var(--muted); letter-spacing: 0; }
h2 { margin: 2.25rem 0 0.75rem; font-size: 1.15rem; }
h3 { font-size: 1.05rem; }
h4, h5, .eyebrow, .area th { font-size: 0.75rem; font-weight: 600; letter-spacing: 0.06em; text-transform: uppercase; color: var(--muted); }
h4 { margin: 1rem 0 0.4rem; }
h5 { margin-bottom: 0.25rem; }
a { color: var(--link); text-underline-offset: 2px; }
code, pre { font-family: var(--mono); font-size: 0.875em; }
pre { padding: 0.5rem 0.7rem; border-radius: 6px; background: var(--sunken); white-space: pre-wrap; font-size: 0.8rem; }
footer { margin-top: 2rem; font-size: 0.85rem; }
button, input, select { padding: 0.35rem 0.6rem; border: 1px solid var(--line); border-radius: 6px; background: var(--card); color: var(--text); font: inherit; }
button, summary { cursor: pointer; }
.muted { color: var(--muted); }
.sentence::first-letter, dt::first-letter { text-transform: uppercase; }
.card { margin-bottom: 0.75rem; border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
.padded { padding: 0.8rem 1rem; }

.verdict { display: flex; gap: 1rem; align-items: center; margin: 1.25rem 0 0.75rem; padding: 1.1rem 1.25rem; border: 1px solid var(--tone); border-radius: 12px; background: var(--tint); }
.seal { flex: none; display: grid; place-items: center; width: 3rem; height: 3rem; border-radius: 50%; background: var(--tone); color: var(--card); font-size: 1.6rem; }
.headline { font-size: 1.2rem; }
.headline strong { margin-right: 0.5rem; color: var(--tone); font-size: 1.5rem; }
.tiles { display: grid; grid-template-columns: repeat(6, 1fr); gap: 0.75rem; }
.tiles li { padding: 0.55rem 0.9rem; border: 1px solid var(--line); border-radius: 10px; background: var(--card); color: var(--muted); font-size: 0.85rem; }
.tiles b { display: block; color: var(--tone); font-size: 1.4rem; line-height: 1.3; }
.tiles .none b { font-weight: 400; }
.badge { display: inline-block; padding: 0.1rem 0.55rem; border-radius: 1rem; background: var(--tint); color: var(--tone); font-size: 0.8rem; font-weight: 600; white-space: nowrap; }

summary { position: relative; padding-left: 1.1rem; list-style: none; }
summary::-webkit-details-marker { display: none; }
summary::before { content: ''; position: absolute; margin: 0.55em 0 0 -1.05rem; width: 0.4em; height: 0.4em; border: solid var(--muted); border-width: 0 1.5px 1.5px 0; transform: rotate(-45deg); }
[open] > summary::before { transform: translateY(-2px) rotate(45deg); }
.finding { border-left: 4px solid var(--tone); }
.finding p + p { margin-top: 0.3rem; }
details.finding { margin-bottom: 0.5rem; }
.title { display: flex; flex-wrap: wrap; gap: 0.25rem 0.75rem; align-items: baseline; padding: 0.6rem 1rem 0.6rem 2.1rem; }
.title h3 { flex: 1 1 16rem; font-size: 1rem; font-weight: 600; }
.title + dl { padding: 0 1rem 0.8rem 2.1rem; }
.impact { flex: none; width: 5.5rem; margin-right: 2rem; border: 1px solid; border-radius: 5px; font-size: 0.78rem; font-weight: 600; text-align: center; }
.impact.security { border-color: var(--red); background: var(--red); color: var(--card); }
.impact.interop { color: var(--red); }
.impact.strictness { color: var(--muted); }
.origin { color: var(--muted); font-size: 0.85rem; }
.requirement { color: var(--muted); font-size: 0.85rem; }
.evidence:not(:first-child) { border-top: 1px solid var(--line); }
.evidence > summary { display: flex; gap: 0 0.75rem; align-items: baseline; padding: 0.45rem 1rem 0.45rem 2.1rem; font-size: 0.93rem; }
.further { margin-left: 1.1rem; }
.evidence > summary > .badge { margin-left: auto; }
.evidence > summary > b { flex: 0 0 7.5rem; }
.evidence > summary:hover > :is(b, code) { color: var(--link); }
.evidence > .padded { padding: 0.25rem 1rem 1rem 2.1rem; }
:target { scroll-margin-top: 7rem; }
li:target > code { font-weight: 700; text-decoration: underline; }
dl { display: grid; grid-template-columns: 7.5rem minmax(0, 1fr); gap: 0.4rem 0.75rem; align-items: baseline; font-size: 0.93rem; }
dt { color: var(--muted); }
dl + details { margin-top: 0.6rem; }
dd:has(.command) { display: flex; gap: 0.5rem; align-items: baseline; }
.command { flex: 1; }
dd button { flex: none; min-width: 4.5rem; font-size: 0.8rem; }

.exchange { margin-top: 0.35rem; border: 1px solid var(--line); border-radius: 8px; font-size: 0.88rem; }
.exchange > summary { display: flex; flex-wrap: wrap; gap: 0 0.75rem; padding: 0.4rem 0.75rem 0.4rem 1.8rem; }
.operation { flex: 1 1 12rem; }
.exchange svg { align-self: center; width: 9rem; height: 6px; border-radius: 3px; background: var(--line); fill: var(--link); }
.wire { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); gap: 0.75rem; padding: 0.25rem 0.75rem 0.75rem; }
.events li { margin-top: 0.35rem; }

.lanes { overflow-x: auto; border: 1px solid var(--line); border-radius: 8px; }
.lanes table { font-size: 0.8rem; }
.lanes :is(th, td) { position: static; width: auto; min-width: 7rem; padding: 0.15rem 0.4rem; border: 0; text-align: center; vertical-align: middle; overflow-wrap: normal; }
.lanes thead th { padding-block: 0.4rem; border-radius: 0; background: var(--sunken); }
.lanes tr > :first-child { position: sticky; left: 0; width: 4.5rem; min-width: 4.5rem; background: var(--sunken); color: var(--muted); font-weight: 400; text-align: right; white-space: nowrap; }
.lanes td { background: linear-gradient(var(--line), var(--line)) center / 2px 100% no-repeat; }
.lanes td span { display: inline-block; padding: 0.1rem 0.45rem; border: 1px solid var(--link); border-radius: 6px; background: var(--card); }

#filters { display: flex; flex-wrap: wrap; gap: 0.5rem 0.75rem; align-items: end; margin-bottom: 0.75rem; }
#filters label { display: grid; max-width: 100%; color: var(--muted); font-size: 0.8rem; }
#filters :is(input, select) { min-width: 0; height: 2.25rem; font-size: 1rem; }
#filters output { margin-left: auto; font-size: 0.85rem; }
table { width: 100%; border-spacing: 0; }
th, td { padding: 0.35rem 1rem; text-align: left; vertical-align: baseline; }
thead th { position: sticky; top: 0; z-index: 1; padding-block: 0.6rem; border-radius: 10px 10px 0 0; background: var(--card); font-size: 0.8rem; }
thead th + th, td { width: 8.25rem; padding-inline: 0.4rem; text-align: center; }
tbody :is(th, td) { border-top: 1px solid var(--line); }
.area th { background: var(--sunken); }
.check th { font-weight: 400; }
.check th p { margin: 0.2rem 0 0.2rem 1.1rem; font-size: 0.88rem; }
td :is(.passed, .skipped) { background: none; font-weight: 400; }
/* A rule across the columns shows that the result is of no one binding. */
.unbound { background: linear-gradient(var(--line), var(--line)) center / 85% 1px no-repeat; }
.unbound > span, .unbound > a { padding-inline: 0.4rem; background: var(--card); }
td a .badge { box-shadow: inset 0 0 0 1px var(--tone); }
td small { color: var(--muted); }

@media (max-width: 46rem) {
  body { padding: 1.25rem 0.85rem; }
  .tiles { grid-template-columns: repeat(3, 1fr); gap: 0.5rem; }
  .headline { font-size: 1.05rem; }
  .headline strong { display: block; line-height: 1.2; }
  .title + dl { padding-left: 1rem; }
  .title h3 { flex-basis: 100%; order: 1; }
  .impact { margin-right: 0; }
  .evidence > summary { flex-wrap: wrap; }
  .evidence > summary > :is(b, code) { flex: 0 0 100%; }
  .evidence > .padded { padding-left: 1rem; }
  dl, .wire { grid-template-columns: minmax(0, 1fr); }
  dl { gap: 0; }
  dd + dt { margin-top: 0.5rem; }
  dd:has(.command) { flex-direction: column; align-items: stretch; gap: 0.25rem; }
  #filters label { flex: 1 1 8rem; }
  #filters label:first-child { flex-basis: 100%; }
  #grid, #grid tbody, .area, .area th { display: block; }
  #grid { overflow: hidden; }
  #grid thead { display: none; }
  .check { display: grid; grid-template-columns: repeat(4, minmax(0, 1fr)); padding: 0.4rem; border-top: 1px solid var(--line); }
  .check :is(th, td) { width: auto; padding: 0; border: 0; }
  .check th, .check .unbound { grid-column: 1 / -1; padding: 0.15rem 0.5rem; text-align: left; background: none; }
  td .badge { padding-inline: 0.3rem; font-size: 0.72rem; font-weight: 400; }
  td[data-label]::before { content: attr(data-label); display: block; color: var(--muted); font-size: 0.65rem; white-space: nowrap; letter-spacing: -0.02em; }
}
`;

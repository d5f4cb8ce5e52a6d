import { markup, type Content, type Markup } from '../markup.ts';
import type { ReportedExchange } from '../model.ts';
import { durationOf } from '../phrases.ts';
import { counted } from '../text.ts';

const CALLERS: Record<ReportedExchange['caller'], string> = {
  owner: '',
  other: 'as a second user',
  anonymous: 'with no credential',
  impostor: 'with a wrong or partial credential',
  agent: 'sent by the agent',
};

/** The body stays as it was on the wire: reformatting it could hide the very fault. */
function message(firstLine: string, headers: Record<string, string>, body: string | undefined): Markup {
  const lines = Object.entries(headers).map(([name, value]) => `\n${name}: ${value}`);
  return markup`<pre><b>${firstLine}</b><span class="muted">${lines}</span>${body && `\n\n${body}`}</pre>`;
}

function answer({ response, error }: ReportedExchange): Content {
  const events = response?.events?.map(
    ({ at_ms: at, data }) => markup`<li><span class="muted">+${durationOf(at)}</span><pre>${data}</pre></li>`,
  );
  const leftOut = response?.events_left_out ?? 0;
  return [
    response && message(response.status, response.headers, response.body),
    events && markup`<ol class="events" aria-label="Events">${events}</ol>`,
    leftOut > 0 && markup`<p class="muted">${counted(leftOut, 'event')} left out.</p>`,
    error && markup`<p>${error}</p>`,
  ];
}

/** Each exchange with a bar that places it in the time that all of them took. */
export function timedExchanges(exchanges: ReportedExchange[]): Content {
  const start = Math.min(...exchanges.map((each) => each.started_ms));
  const span = Math.max(1, ...exchanges.map((each) => each.started_ms + each.duration_ms - start));
  const percent = (milliseconds: number) => ((milliseconds / span) * 99).toFixed(1);

  return exchanges.map((exchange) => {
    const { operation, caller, started_ms: started, duration_ms: duration, request, response } = exchange;
    return markup`<details class="exchange"><summary>
<span class="operation"><b>${operation}</b> ${CALLERS[caller]} → ${response?.status ?? 'no response'}</span>
<span class="timing muted">at ${durationOf(started)}, took ${durationOf(duration)}</span>
<svg viewBox="0 0 100 6" preserveAspectRatio="none" aria-hidden="true"><rect x="${percent(started - start)}" width="${percent(duration + span / 99)}" height="6"/></svg>
</summary><div class="wire">
<div><h5>Request</h5>${message(`${request.method} ${request.url}`, request.headers, request.body)}</div>
<div><h5>Response</h5>${answer(exchange)}</div>
</div></details>`;
  });
}

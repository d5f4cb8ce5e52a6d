import { markup, type Markup } from '../markup.ts';
import type { CheckResult } from '../model.ts';
import { durationOf } from '../phrases.ts';
import { clip } from '../text.ts';

const SAW_LENGTH = 60;

/** One lane for each observer, with time running down, so that a view that disagrees stands beside the others. */
export function lanes(timeline: NonNullable<CheckResult['timeline']>): Markup {
  const observers = [...new Set(timeline.map(({ observer }) => observer))];
  const start = timeline[0]?.at_ms ?? 0;
  const rows = timeline.map(({ at_ms: at, observer, saw }) => {
    const cells = observers.map(
      (lane) =>
        markup`<td>${lane === observer && markup`<span title="${saw}">${clip(saw.replaceAll('TASK_STATE_', ''), SAW_LENGTH)}</span>`}</td>`,
    );
    return markup`<tr><th scope="row">+${durationOf(at - start)}</th>${cells}</tr>\n`;
  });
  const headings = ['Time', ...observers].map((heading) => markup`<th scope="col">${heading}</th>`);
  return markup`<div class="lanes" tabindex="0" role="group" aria-label="What each observer saw">
<table><thead><tr>${headings}</tr></thead><tbody>${rows}</tbody></table></div>`;
}

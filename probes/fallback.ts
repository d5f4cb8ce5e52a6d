// What a run does when its plain prompt gets nowhere. An agent that answers it pays nothing for this.
import type { Findings } from '../reports/model.ts';
import type { Card } from './card/card.ts';
import { sumOf } from './evidence/footprint.ts';
import { quote } from './json.ts';
import { partFor, takesOnlyJson, whyPromptIsNeeded } from './card/prompts.ts';
import { isAtRest } from './protocol/types.ts';
import { probe, type RunOptions } from './run.ts';
import type { ProbeSettings } from './settings.ts';
import type { Survey } from './survey.ts';
import type { Timeline } from './timeline/timeline.ts';

const EXAMPLES_TRIED = 3;
const NEVER_ANSWERED =
  'The agent refused the prompt, or failed on it, every time. Set CONFORMANCE_PROMPT to one that it answers.';

type Candidate = Pick<ProbeSettings, 'prompt' | 'sendsText'>;

interface Pass {
  probed: Findings;
  survey?: Survey;
  /** Whether the plain prompt ever got an answer that was neither a refusal nor a failure. Absent if it was not sent. */
  hasWorked?: boolean;
}

function hasWorkedIn(timelines: Timeline[]): boolean | undefined {
  const outcomes = timelines.flatMap(({ turns, rests: [rest] }) => {
    const [first] = turns;
    if (!first || first.draft.prompt !== undefined || first.hungAt) return [];
    if (turns.every(({ refusal }) => refusal)) return false;
    if (turns.some(({ value }) => value?.message && !rest)) return true;
    // A task that was canceled, or not seen to its end, says nothing of its prompt.
    return rest && isAtRest(rest.state) && rest.state !== 'TASK_STATE_CANCELED'
      ? !/FAILED|REJECTED/.test(rest.state)
      : [];
  });
  return outcomes.length > 0 ? outcomes.includes(true) : undefined;
}

async function pass(options: RunOptions): Promise<Pass> {
  const seen: Partial<Pass> = {};
  const probed = await probe({
    ...options,
    onSurvey(survey) {
      seen.survey = survey;
      options.onSurvey?.(survey);
    },
    onTimelines: (timelines) => (seen.hasWorked = hasWorkedIn(timelines)),
  });
  return { ...seen, probed };
}

/** A prompt that the user chose is never replaced, though it may go in another kind of part. */
function candidatesFor(card: Card, settings: ProbeSettings): Candidate[] {
  const examples = settings.isPromptDefault ? [...new Set(card.examples)].slice(0, EXAMPLES_TRIED) : [];
  const isWrapped = takesOnlyJson(card) && 'data' in partFor(settings.prompt, card, {});
  return [
    ...examples.map((prompt) => ({ prompt })),
    ...(isWrapped ? [{ prompt: settings.prompt, sendsText: true }] : []),
  ];
}

const noteOn = ({ prompt, sendsText }: Candidate): string =>
  sendsText
    ? 'The card lists only JSON as input, but the agent answered the prompt only as text. To test it with JSON, a prompt is needed: set CONFORMANCE_PROMPT to an object that it answers.'
    : `The agent refused or failed on the default prompt, and answered its card's example ${quote(prompt)}. Set CONFORMANCE_PROMPT to save those tries.`;

/**
 * Probes the agent and, if the plain prompt never worked, probes it anew with the first of the card's examples that
 * does. Nothing of the first pass is kept but its cost: a refusal that it saw may have been of the prompt.
 */
export async function probeWithFallback(options: RunOptions): Promise<Findings> {
  const { settings, redactor, signal } = options;
  const { probed, survey, hasWorked } = await pass(options);
  const card = survey?.discovery?.card;
  if (hasWorked !== false || !card || signal.aborted) return probed;

  let { footprint } = probed;
  const budgetLeft = (): number => settings.maxMessages - footprint.messages_sent;
  const unsolved = (reason?: string): Findings => ({
    ...probed,
    footprint,
    diagnoses: [...(reason ? [redactor.text(reason)] : []), ...probed.diagnoses],
  });
  const [first] = survey.ifaces;
  for (const candidate of candidatesFor(card, settings)) {
    if (budgetLeft() < 1) break;
    const trial = await pass({
      ...options,
      settings: { ...settings, ...candidate, maxMessages: 1 },
      selects: ({ name }, iface) =>
        name === 'send.answers' &&
        (!iface || (iface.binding === first?.binding && iface.version === first.version && !iface.label)),
      onSurvey: undefined,
      onResult: undefined,
      onActs: undefined,
    });
    footprint = sumOf(footprint, trial.probed.footprint);
    if (!trial.hasWorked) continue;
    if (budgetLeft() < survey.plan.mostMessages)
      return unsolved(`${noteOn(candidate)} The budget of messages leaves no second run.`);
    const again = await probe({ ...options, settings: { ...settings, ...candidate, maxMessages: budgetLeft() } });
    return { ...again, footprint: sumOf(footprint, again.footprint), notes: [redactor.text(noteOn(candidate))] };
  }
  const isExplained = probed.diagnoses.length > 0 || probed.checks.some(({ status }) => status === 'failed');
  const reason = settings.isPromptDefault ? whyPromptIsNeeded(card) : undefined;
  return unsolved(reason ?? (isExplained ? undefined : NEVER_ANSWERED));
}

import type { CheckResult } from '../../reports/model.ts';
import { quote } from '../json.ts';
import { messageOf, Untested } from '../outcomes.ts';
import { isWaiting } from '../protocol/types.ts';
import type { ProbeSettings } from '../settings.ts';
import type { Player } from '../stories/player.ts';
import { HeldBack } from '../stories/premises.ts';
import type { Needs, Performance } from '../stories/story.ts';
import type { Rest } from '../timeline/records.ts';
import type { Timeline } from '../timeline/timeline.ts';

const SECOND_USER = 'CONFORMANCE_OTHER_AUTH_TOKEN';

type Played = Performance & { story: Needs };

/** Why a run in which nothing broke down has still not judged what it was asked to. */
export async function diagnoseCoverage(
  settings: ProbeSettings,
  players: Player[],
  results: CheckResult[],
): Promise<string[]> {
  const firsts = players.flatMap(({ performances }) => [...performances]);
  const played = await Promise.all(
    firsts.map(async ([story, [first]]) => ({ story, ...(await (first as Promise<Performance>)) })),
  );
  const timelines = played.flatMap((one) => one.timelines);
  const ofAll = everyTaskFailed(settings, timelines) ?? noTaskWasReadable(timelines);
  if (ofAll) return [ofAll];
  return (settings.wanted ?? []).flatMap((variable) => {
    const reason = variable === SECOND_USER ? whyNoIsolation(results) : whyNeverObeyed(variable, played);
    const what = variable === SECOND_USER ? 'A second user is given' : `${variable} is set`;
    return reason ? [`${what}, and no check that needs it could be judged. ${reason}`] : [];
  });
}

/** As with a bad model key. The protocol around a failure may be sound, but the agent was never seen to work. */
function everyTaskFailed(settings: ProbeSettings, timelines: Timeline[]): string | undefined {
  const { promptFailing, promptInputRequired, promptAuthRequired } = settings;
  // A question that its prompt asks for may need no model.
  const isAskedFor = ({ state, turn }: Rest): boolean =>
    isWaiting(state) &&
    turn?.draft.prompt !== undefined &&
    [promptInputRequired, promptAuthRequired].includes(turn.draft.prompt);
  const ends = timelines
    .filter(({ turns }) => promptFailing === undefined || turns.at(-1)?.draft.prompt !== promptFailing)
    .flatMap(({ rests }) => rests)
    .filter((rest) => rest.state !== 'TASK_STATE_CANCELED' && !isAskedFor(rest));
  if (ends.length === 0 || !ends.every(({ state }) => state === 'TASK_STATE_FAILED' || state === 'TASK_STATE_REJECTED'))
    return undefined;
  const said = ends
    .flatMap(({ told, stored }) => (told?.status?.message ?? stored.value?.status.message)?.parts ?? [])
    .find(({ text, data }) => text ?? data);
  const words = said ? `The agent said ${quote(said.text ?? said.data)}.` : 'The agent gave no reason.';
  return `Every task that the run started ${ends[0]?.phase === 'rejected' ? 'was rejected' : 'failed'}, so its work could not be judged. ${words} Check its model and its key, or set CONFORMANCE_PROMPT to text that it answers.`;
}

function noTaskWasReadable(timelines: Timeline[]): string | undefined {
  const reads = timelines.flatMap(({ sightings }) => sightings).filter(({ observer }) => observer === 'GetTask');
  const last = timelines.flatMap(({ rests }) => rests).at(-1)?.stored;
  if (!last?.refusal || reads.some(({ status }) => status)) return undefined;
  return `GetTask found none of the tasks that the agent issued, so nothing could be judged of them. It answered ${last.refusal.description}. Does the agent store its tasks?`;
}

function whyNoIsolation(results: CheckResult[]): string | undefined {
  const needing = results.filter(({ name, status }) => /^isolation\.|second-user/.test(name) && status !== 'skipped');
  return needing.every(({ status }) => status === 'untested') ? needing[0]?.detail : undefined;
}

function whyNeverObeyed(variable: string, played: Played[]): string | undefined {
  const needing = played.filter(
    ({ story: { when = [], surerWith = [] }, timelines }) =>
      timelines.length > 0 && [...when, ...surerWith].some((condition) => condition.variable === variable),
  );
  const reasons = needing.map(({ ending }): unknown => (ending.status === 'rejected' ? ending.reason : undefined));
  // The prompt did its part where the agent worked and held its answer back, which another check reports.
  if (reasons.some((reason) => reason instanceof HeldBack)) return undefined;
  return reasons.length > 0 && reasons.every((reason) => reason instanceof Untested)
    ? messageOf(reasons[0])
    : undefined;
}

import type { CheckResult, Findings } from '../reports/model.ts';
import { PHASES, type Check } from './checks/check.ts';
import { judge } from './checks/judge.ts';
import { closureOf, type PlannedCheck, type Selection } from './checks/plan.ts';
import { endingOf } from './checks/result.ts';
import { Results } from './checks/results.ts';
import { Connection, type ConnectionOptions } from './client/connection.ts';
import { fulfilled, Stages } from './stages.ts';
import { survey, type Survey } from './survey.ts';
import type { Timeline } from './timeline/timeline.ts';

export interface RunOptions extends ConnectionOptions {
  checks: Check[];
  selects: Selection;
  onSurvey?: (survey: Survey) => void;
  onResult?: (result: CheckResult) => void;
  /** At the end, for each result: the tasks of the stories that its check reads. */
  onActs?: (result: CheckResult, timelines: Timeline[]) => void;
  onTimelines?: (timelines: Timeline[]) => void;
}

/** Reads the card, has the agent judged on its stages, and closes them however that goes. */
export async function onStages(
  options: RunOptions,
  judgeAgent: (stages: Stages, results: Results) => Promise<CheckResult[]>,
): Promise<Findings> {
  const { redactor } = options;
  const results = new Results({ redactor, startedAt: performance.now() });
  const connection = new Connection(options);
  let stages: Stages | undefined;
  try {
    stages = new Stages(connection, await survey(connection, options.checks, options.selects));
    options.onSurvey?.(stages.survey);
    connection.footprint.reserve(stages.survey.plan.mostMessages);
    const checks = await judgeAgent(stages, results).finally(stages.cleanUp.bind(stages));
    options.onTimelines?.(await stages.awaitStories());
    return await stages.findings(checks, results.errors, redactor);
  } finally {
    await stages?.close();
    await connection.close();
  }
}

/** Probes one agent with the selected checks, and cleans up after itself however that goes. */
export function probe(options: RunOptions): Promise<Findings> {
  return onStages(options, async (stages, results) => {
    const { entries, unreported } = stages.survey.plan;
    // Every story starts now, whatever the phase of the check that reads it.
    const prepared = [...entries, ...unreported].map((entry) => ({ entry, stage: stages.prepare(entry) }));
    void Promise.allSettled(prepared.map(({ stage }) => stage));
    const judged = new Map<PlannedCheck, CheckResult>();
    for (const phase of PHASES) {
      if (phase === 'wrong credentials') await stages.cleanUp();
      const due = prepared.filter(({ entry }) => (entry.check.phase ?? 'main') === phase);
      await Promise.all(
        due.map(async ({ entry, stage }) => {
          const ending = await endingOf(stage.then((ready) => judge(entry.check, ready)));
          if (unreported.includes(entry)) return;
          const result = results.of(entry, ending);
          judged.set(entry, result);
          options.onResult?.(result);
        }),
      );
      await stages.awaitStories();
    }
    if (options.onActs) for (const [entry, result] of judged) options.onActs(result, await timelinesOf(stages, entry));
    return entries.flatMap((entry) => judged.get(entry) ?? []);
  });
}

async function timelinesOf(stages: Stages, { check, iface, gap }: PlannedCheck): Promise<Timeline[]> {
  const player = gap ? undefined : await stages.player(iface).catch(() => undefined);
  const stories = new Set(closureOf(check).flatMap((needs) => [needs, ...(needs.anyOf ?? []), ...(needs.may ?? [])]));
  const played = [...(player?.performances ?? [])].flatMap(([story, all]) => (stories.has(story) ? all : []));
  return (await fulfilled(played)).flatMap(({ timelines }) => timelines);
}

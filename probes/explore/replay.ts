import { z } from 'zod';
import type { AgentInterface } from '../card/interfaces.ts';
import type { Check } from '../checks/check.ts';
import { Plan, type PlannedCheck } from '../checks/plan.ts';
import type { Ending } from '../checks/result.ts';
import type { Connection } from '../client/connection.ts';
import { OVER_BUDGET } from '../evidence/footprint.ts';
import { quote } from '../json.ts';
import { Errored, Skipped, Untested } from '../outcomes.ts';
import { Stages } from '../stages.ts';
import type { Stage } from '../stories/story.ts';
import type { Survey } from '../survey.ts';
import { rulesAmong, Showing, weightOf } from './rules.ts';
import { stepsSchema } from './steps.ts';

/** A race need not go the same way each time. */
const TRIES_OF_A_RACE = 5;

export interface KeptStory {
  check: string;
  steps: unknown;
}

/** Plays a story that a user has kept, holds it to one check, and cleans up. */
export async function replay(
  kept: KeptStory,
  iface: AgentInterface,
  { connection, survey, checks }: { connection: Connection; survey: Survey; checks: Check[] },
): Promise<{ entry: PlannedCheck; ending: Ending }> {
  const rules = rulesAmong(checks).filter(({ name }) => name === kept.check);
  if (rules.length === 0) throw new Errored(`${quote(kept.check)} is no check that can judge a generated story.`);
  const { data: steps, error } = stepsSchema.safeParse(kept.steps);
  if (!steps) throw new Errored(`The steps of the story cannot be read. ${z.prettifyError(error)}`);

  const ifaces = rules[0]?.phase === 'traffic' ? survey.ifaces : [iface];
  const plan = new Plan(rules, () => true, connection.settings, survey.discovery?.card, ifaces);
  const stages = new Stages(connection, { ...survey, plan });
  const isRace = steps.some(({ act }) => act === 'race' || act === 'near the end');
  try {
    if (!connection.footprint.reserve(plan.mostMessages)) throw new Untested(OVER_BUDGET);
    const entries = plan.entries.filter(({ gap }) => !gap);
    if (entries.length === 0)
      throw plan.entries[0]?.gap ?? new Skipped(`${kept.check} does not run on this interface.`);
    const prepared = await Promise.all(
      entries.map(async (entry) => ({ entry, stage: (await stages.prepare(entry)) as Stage })),
    );
    const controls = await stages.awaitStories();
    const { stage: home } = await stages.player(iface);
    const judged = [];
    for (let tries = 0; tries < (isRace ? TRIES_OF_A_RACE : 1); tries++) {
      const showing = new Showing(steps, home as Stage, controls);
      if (!connection.footprint.reserve(showing.story.messages ?? 0)) throw new Untested(OVER_BUDGET);
      for (const { entry, stage } of prepared) judged.push({ entry, ending: await showing.judge(entry, stage) });
      if (judged.some(({ ending }) => weightOf(ending) > weightOf({}))) break;
    }
    return judged.reduce((worst, one) => (weightOf(one.ending) > weightOf(worst.ending) ? one : worst));
  } finally {
    await stages.cleanUp();
    await stages.close();
  }
}

import { blockedBy } from '../client/expect.ts';
import { asText } from '../json.ts';
import { Violation } from '../outcomes.ts';
import { withRetries } from '../stories/player.ts';
import { REPLICA_CHECK, splitReads } from '../stories/replicas.ts';
import type { RunStage, Stage } from '../stories/story.ts';
import { areaOf, type Check } from './check.ts';

/** What these checks find stands whichever replica answered, unless it is only inferred. */
const BEYOND_REPLICAS = [
  'auth',
  'isolation',
  'wire',
  'card',
  'signature',
  'extended-card',
  'version',
  'jsonrpc',
  'catalog',
];

/** Runs a check on the stories that it is given. Throws its outcome unless it passes, and then gives its remark. */
export async function judge(check: Check, stage: RunStage): Promise<string | undefined> {
  const given = Object.entries(check.given ?? {});
  const values = await Promise.all(given.map(([, story]) => stage.play(story)));
  const context = { ...stage, ...Object.fromEntries(given.map(([name], index) => [name, values[index]])) };
  try {
    return asText(await withRetries(stage, check.messages ?? 0, async () => await check.body(context))) || undefined;
  } catch (error) {
    if (!(error instanceof Violation)) throw error;
    const mayBeSpoilt = check.kinds.length > 0 && given.length > 0 && check.name !== REPLICA_CHECK;
    const isProof = BEYOND_REPLICAS.includes(areaOf(check)) && !error.isSuspicion;
    if (mayBeSpoilt && !isProof && (await splitReads(stage as Stage))) throw blockedBy(REPLICA_CHECK);
    await Promise.all(given.map(async ([, story], index) => story.confirm?.(values[index], stage)));
    throw error;
  }
}

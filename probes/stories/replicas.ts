import { isNotFound, type Answer } from '../client/answer.ts';
import type { Task } from '../protocol/types.ts';
import { firstMessage } from './plain.ts';
import type { Stage } from './story.ts';

export const REPLICA_CHECK = 'get.finds-task-on-every-replica';

/** The late reads of the first message's task, if one missed it and a later one found it, which no purge explains. */
export async function splitReads({
  perform,
}: Stage): Promise<{ missed: Answer<Task>; found: Answer<Task>; reads: Answer<Task>[] } | undefined> {
  const { timelines } = await perform(firstMessage.send);
  for (const { rereads: reads = [] } of timelines.flatMap(({ rests }) => rests)) {
    const missed = reads.find(isNotFound);
    const found = reads.find(
      ({ value, exchange }) => value && exchange.startedAt > (missed?.exchange.answeredAt ?? Infinity),
    );
    if (missed && found) return { missed, found, reads };
  }
  return undefined;
}

import type { Answer, Evidence } from '../agent/answer.ts';
import type { EventStream } from '../agent/event-stream.ts';
import { scenario, type Stage } from '../checks/scenario.ts';
import { taskIdIn, type Task } from '../protocol/types.ts';
import { awaitClose, follow } from './following.ts';
import { optionalFields, ownContext, sendWithExtras, STREAM, UNKNOWN_FIELDS, type Turn } from './sending.ts';

/** A stream that was read to its end. */
export interface Followed extends Evidence {
  stream: EventStream;
  /** The task afterwards, if the stream was about one. */
  stored?: Answer<Task>;
  /** It went on with a task that was there before. */
  continues?: boolean;
}

export async function followTurn({ agent }: Stage, turn: Turn): Promise<Followed | undefined> {
  const { stream, value, exchange, draft } = turn;
  if (!stream || !value) return undefined;
  if (value.message) await awaitClose(agent, [stream]);
  const id = value.message ? undefined : taskIdIn(value);
  const continues = draft.message?.taskId !== undefined;
  const stored = id ? await follow(agent, id, [stream], continues) : undefined;
  stream.hangUp();
  stream.throwIfBroken();
  return { stream, exchange, stored, continues };
}

export const streamedMessage = scenario({
  when: STREAM.when,
  messages: 4,
  async run(stage) {
    const extras = {
      ownContext: ownContext(),
      unknownFields: UNKNOWN_FIELDS,
      optionalFields: optionalFields(stage.card),
    };
    const turn = await sendWithExtras(stage, STREAM, {}, extras);
    return { turn, followed: await followTurn(stage, turn) };
  },
});

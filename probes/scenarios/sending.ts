import { randomUUID } from 'node:crypto';
import type { Answer } from '../agent/answer.ts';
import type { EventStream } from '../agent/event-stream.ts';
import type { CallOptions } from '../agent/link.ts';
import type { Card } from '../card/card.ts';
import { declares } from '../checks/conditions.ts';
import type { Condition, Stage } from '../checks/scenario.ts';
import { isObject, parseJson, type JsonObject } from '../json.ts';
import { Untested } from '../outcomes.ts';
import { contextIdIn, statusIn, taskIdIn, type StreamEvent, type Task, type TaskState } from '../protocol/types.ts';
import { sendAndWatch } from './blocking.ts';

/** The two operations that take a message. Whatever holds for one is checked for both. */
export interface Way {
  operation: 'SendMessage' | 'SendStreamingMessage';
  area: 'send' | 'stream';
  when: Condition[];
}

export const SEND: Way = { operation: 'SendMessage', area: 'send', when: [] };
export const STREAM: Way = { operation: 'SendStreamingMessage', area: 'stream', when: [declares('streaming')] };
export const WAYS = [SEND, STREAM];

/** One of something for each way. */
export const perWay = <T>(make: (way: Way) => T): Record<Way['area'], T> => ({
  send: make(SEND),
  stream: make(STREAM),
});

/** How a request differs from the plainest one. A member that is `undefined` is left out. */
export interface Draft {
  prompt?: string;
  part?: JsonObject;
  message?: JsonObject;
  configuration?: JsonObject;
  params?: JsonObject;
  options?: CallOptions;
  /** Text that a refusal has only if it is about this difference. */
  clue?: string;
}

/** A message, and the result or first event that it got. */
export type Turn = Answer<StreamEvent> & { messageId: string; draft: Draft; stream?: EventStream; hungAt?: TaskState };

export const takesText = ({ defaultInputModes }: Card): boolean =>
  defaultInputModes.length === 0 || defaultInputModes.some((mode) => /^(text(\/(plain|\*)|$)|\*)/i.test(mode));

/** An agent that takes JSON and no text gets the prompt as data. */
function partFor(prompt: string, card: Card): JsonObject {
  if (takesText(card) || !card.defaultInputModes.some((mode) => /json/i.test(mode))) return { text: prompt };
  const data = parseJson(prompt);
  return { data: isObject(data) ? data : { text: prompt } };
}

export function requestFor({ settings, card }: Stage, draft: Draft, messageId: string = randomUUID()): JsonObject {
  const parts = [{ ...partFor(draft.prompt ?? settings.prompt, card), ...draft.part }];
  const message = { messageId, role: 'ROLE_USER', parts, ...draft.message };
  return { message, configuration: draft.configuration, ...draft.params };
}

/** A stream is left open for the caller to follow or hang up. */
export async function send(stage: Stage, way: Way, draft: Draft = {}): Promise<Turn> {
  const messageId = randomUUID();
  const params = requestFor(stage, draft, messageId);
  const agent = stage.agent.with(draft.options ?? {});
  if (way.operation === 'SendMessage') return { ...(await sendAndWatch(agent, params, messageId)), messageId, draft };
  const stream = await agent.open(way.operation, params);
  if (stream.opening.refusal) stream.hangUp();
  return { ...stream.opening, messageId, draft, stream };
}

/** Sends a message that is to be refused, and does not stay to see what becomes of it otherwise. */
export async function offer(stage: Stage, way: Way, draft: Draft): Promise<Turn> {
  const turn = await send(stage, way, { ...draft, options: { ...draft.options, expectsRefusal: true } });
  turn.stream?.hangUp();
  return turn;
}

/** How an extra fared: the turn that carried it, and whether it alone was why that turn was refused. */
export type Extras<Name extends string> = Partial<Record<Name, Turn>>;

/**
 * Lets one execution answer several questions. The extras ride along, and while the agent refuses they are left off
 * one by one: the one that the refusal names, or else the first. The last turn is then the control for the extra that
 * was left off just before it.
 */
export async function sendWithExtras<Name extends string>(
  stage: Stage,
  way: Way,
  base: Draft,
  offered: Record<Name, Draft | undefined>,
): Promise<Turn & { extras: Extras<Name> }> {
  const riding = (Object.entries(offered) as [Name, Draft | undefined][]).filter(([, draft]) => draft);
  let refused: Extras<Name> = {};
  for (;;) {
    const draft = riding.reduce(
      (sum, [, extra]) => merge(sum, extra ?? {}),
      merge(base, { options: { urgent: true } }),
    );
    const turn = await send(stage, way, draft);
    const carried = Object.fromEntries(riding.map(([name]) => [name, turn]));
    if (!turn.refusal) return { ...turn, extras: { ...refused, ...carried } };
    const said = JSON.stringify(turn.exchange.response ?? '');
    const named = riding.findIndex(([, extra]) => extra?.clue && said.includes(extra.clue));
    const [[name, extra] = []] = riding.splice(Math.max(named, 0), 1);
    if (name === undefined) return { ...turn, extras: {} };
    turn.exchange.label = extra?.options?.label;
    refused = { [name]: turn } as Extras<Name>;
  }
}

const merge = (one: Draft, other: Draft): Draft => ({
  ...one,
  part: { ...one.part, ...other.part },
  message: { ...one.message, ...other.message },
  configuration: (one.configuration ?? other.configuration) && { ...one.configuration, ...other.configuration },
  params: { ...one.params, ...other.params },
  options: { ...one.options, ...other.options, label: one.options?.label },
});

export function extraOf<Name extends string>({ extras, exchange }: Turn & { extras: Extras<Name> }, name: Name): Turn {
  const turn = extras[name];
  if (!turn) throw new Untested('The message that carried this case was refused for another reason.', [exchange]);
  return turn;
}

/** The task that a turn began or went on with. `setting` is the prompt that should have made one. */
export function taskOf({ value, refusal, exchange }: Turn, setting: string): Task {
  if (refusal) throw new Untested(`The agent refused the text of ${setting}.`, [exchange]);
  const id = value.message ? undefined : taskIdIn(value);
  if (!id) throw new Untested(`Needs a task, and the agent made none. Set ${setting} to text that does.`, [exchange]);
  return (
    value.task ?? { id, contextId: contextIdIn(value), status: statusIn(value) ?? { state: 'TASK_STATE_WORKING' } }
  );
}

export const UNKNOWN_FIELDS = {
  part: { a2aProbeUnknownField: 'text' },
  message: { a2aProbeUnknownField: true },
  configuration: { a2aProbeUnknownField: 1 },
  params: { a2aProbeUnknownField: { nested: [1] } },
  options: { label: 'with fields that the spec does not have' },
  clue: 'a2aProbeUnknownField',
} satisfies Draft;

export const ownContext = (): Draft => ({
  message: { contextId: randomUUID() },
  options: { label: 'with a contextId that the client chose' },
});

/** What a client may add to any message without changing what it asks. */
export const optionalFields = (card: Card): Draft => ({
  part: {
    metadata: { a2aProbe: 1 },
    mediaType: card.defaultInputModes.includes('text/plain') ? 'text/plain' : undefined,
  },
  message: { metadata: { a2aProbe: { text: 'Grüße, 世界 🌍', list: [1.5, true] } } },
  params: { metadata: { a2aProbe: true } },
  configuration:
    card.outputModes.length > 0 ? { acceptedOutputModes: [...new Set(card.outputModes)].slice(0, 50) } : undefined,
  options: { label: 'with metadata, a declared media type and acceptedOutputModes' },
});

/** ProtoJSON reads null as a field that is not set. */
export const nullFields = ({ agent }: Stage): Draft | undefined =>
  agent.link.face.version === '1.0'
    ? { message: { taskId: null, contextId: null }, options: { label: 'with null for fields that are not set' } }
    : undefined;

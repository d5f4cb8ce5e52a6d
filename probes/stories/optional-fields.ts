import { randomUUID } from 'node:crypto';
import { merge, offer, perMode } from '../acts/messages.ts';
import { settle } from '../acts/settle.ts';
import { OwnTask } from '../acts/task.ts';
import type { Card } from '../card/card.ts';
import { partFor } from '../card/prompts.ts';
import { blockedBy } from '../client/expect.ts';
import type { JsonObject } from '../json.ts';
import { unlessGap, UnmetPremise } from '../outcomes.ts';
import { A2A_MEDIA_TYPE } from '../protocol/operations.ts';
import type { Draft, Mode, Turn } from '../timeline/records.ts';
import { offers } from './conditions.ts';
import { examine, EXAMINING } from './examine.ts';
import { unmet } from './premises.ts';
import { story, type Stage } from './story.ts';

export const UNKNOWN_FIELDS = {
  part: { a2aProbeUnknownField: 'text' },
  message: { a2aProbeUnknownField: true },
  configuration: { a2aProbeUnknownField: 1 },
  params: { a2aProbeUnknownField: { nested: [1] } },
  options: { label: 'with fields that the spec does not have' },
} satisfies Draft;

/** One transparent pixel, whose bytes are no text in any encoding. */
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAQAAAC1HAwCAAAAC0lEQVR42mNkYAAAAAYAAjCB0C8AAAAASUVORK5CYII=';

/** Parts of the other kinds that the card accepts, to go after the prompt. */
export function otherParts({ defaultInputModes: modes }: Card): JsonObject[] {
  const mediaType = ['image/png', 'application/octet-stream'].find((type) => modes.includes(type));
  return [
    ...(mediaType ? [{ raw: PIXEL, mediaType }] : []),
    ...(modes.includes('application/json') ? [{ data: { note: 'Grüße, 世界 🌍', list: [1.5, true] } }] : []),
  ];
}

/** What a client may add to any message without changing what it asks. */
function optionsFor({ card, agent, settings, timelines }: Stage, mode: Mode) {
  const isText = 'text' in partFor(settings.prompt, card, settings);
  // A model may well fail on them, so a second try goes without.
  const moreParts = mode === 'send' && isText && timelines.length === 1 ? otherParts(card) : [];
  const { version, binding } = agent.endpoint.iface;
  const isJson = binding !== 'GRPC';
  const outputModes = [...new Set(card.outputModes)].slice(0, 50);
  const extensions = [...card.requiredExtensions, 'https://a2a-probe.invalid/extensions/unknown/v1'];
  return {
    ownContext: { message: { contextId: randomUUID() }, options: { label: 'with a contextId that the client chose' } },
    moreParts: moreParts.length > 0 && {
      moreParts,
      options: { label: 'with parts of the other media types that the card lists' },
    },
    unknownFields: isJson && UNKNOWN_FIELDS,
    metadata: {
      part: {
        metadata: { a2aProbe: 1 },
        ...(card.defaultInputModes.includes('text/plain') && isText && { mediaType: 'text/plain' }),
      },
      message: { metadata: { a2aProbe: { text: 'Grüße, 世界 🌍', list: [1.5, true], none: [] } } },
      params: { metadata: { a2aProbe: true } },
      configuration: outputModes.length > 0 ? { acceptedOutputModes: outputModes } : undefined,
      options: { label: 'with metadata, a declared media type and acceptedOutputModes' },
    },
    // ProtoJSON reads null as a field that is not set.
    nulls: mode === 'send' &&
      isJson &&
      version === '1.0' && {
        message: { taskId: null, extensions: null },
        options: { label: 'with null for fields that are not set' },
      },
    unknownExtension: mode === 'send' && {
      options: { extensions, label: 'asking for an extension that the agent does not have' },
    },
    mediaType: mode === 'send' &&
      binding === 'HTTP+JSON' &&
      version === '1.0' && { options: { mediaType: A2A_MEDIA_TYPE, label: `as ${A2A_MEDIA_TYPE}` } },
  } satisfies Record<string, Draft | false>;
}

type Option = keyof ReturnType<typeof optionsFor>;

/** For each option, a turn that carried it. If that was refused, it was for this option. */
type Outcomes = Partial<Record<Option, Turn>>;

/** A refusal costs the agent no work, so all options go in one message, and a culprit is found by leaving each out. */
async function sendWithOptions(stage: Stage, task: OwnTask, mode: Mode): Promise<{ turn: Turn; outcomes: Outcomes }> {
  const options = Object.entries(optionsFor(stage, mode)).filter(([, draft]) => draft) as [Option, Draft][];
  const draftOf = (some: typeof options): Draft =>
    merge(...some.map(([, draft]) => draft), { options: { label: 'with optional fields' } });
  const carriedBy = (turn: Turn, some = options): Outcomes => Object.fromEntries(some.map(([name]) => [name, turn]));
  const whole = await task.send(mode, draftOf(options));
  if (!whole.refusal) return { turn: whole, outcomes: carriedBy(whole) };
  for (const [name, draft] of options) {
    const others = options.filter(([other]) => other !== name);
    const turn = await task.send(mode, draftOf(others));
    if (turn.refusal) continue;
    whole.exchange.label = draft.options?.label;
    return { turn, outcomes: { ...carriedBy(turn, others), [name]: whole } };
  }
  const turn = await task.send(mode);
  if (turn.refusal) return { turn, outcomes: {} };
  const alone = await Promise.all(options.map(async ([name, draft]) => [name, await offer(stage, mode, draft)]));
  return { turn, outcomes: Object.fromEntries(alone) as Outcomes };
}

/** The turn that carried an option. There is none if the message was refused even without any. */
export function carrierOf(outcome: Turn | undefined, plain: Turn): Turn {
  if (!outcome) throw blockedBy(`${plain.mode}.answers`, plain);
  return outcome;
}

/** A message with every optional field, whose task is then examined in whatever state it comes to rest. */
export const decoratedMessage = perMode((mode) =>
  story({
    shows: [mode === 'send' ? 'blocking send' : "sender's stream", 'finished', 'every view', 'misuse', 'intruders'],
    when: offers(mode),
    may: EXAMINING.may,
    messages: 3 + EXAMINING.messages,
    async run(stage) {
      const task = new OwnTask(stage);
      const sent = await sendWithOptions(stage, task, mode);
      if (!task.id) return sent;
      const rest = await unlessGap(settle(task));
      if (rest) await examine(stage, task, rest);
      const gap = rest?.state === 'TASK_STATE_FAILED' && unmet(task, 'prompt');
      if (gap instanceof UnmetPremise && stage.timelines.length < gap.tries) throw gap;
      return sent;
    },
  }),
);

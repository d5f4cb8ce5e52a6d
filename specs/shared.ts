import { isDeepStrictEqual } from 'node:util';
import type { Answer, Evidence } from '../probes/client/answer.ts';
import { describeAnswer, ensure, expect, prefer } from '../probes/client/expect.ts';
import { isUuid, quote } from '../probes/json.ts';
import { Skipped, unlessGap } from '../probes/outcomes.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import type { Artifact, Message, Part, Task } from '../probes/protocol/types.ts';
import { firstTask } from '../probes/stories/plain.ts';
import type { Stage } from '../probes/stories/story.ts';
import { isUnkept } from '../probes/wire/bulk.ts';
import { isDigest } from '../probes/wire/scalars.ts';

/** For a check that calls `expectNotFound`. */
export const MAY_SEE_A_TASK_ID = [firstTask];

/** Our made-up ids are UUIDs. An agent whose own ids have another form may call them invalid, as section 3.3.2 shows. */
export async function expectNotFound({ play }: Stage, answer: Answer): Promise<void> {
  const real = mayBe(answer.refusal, 'InvalidParams') ? await unlessGap(play(firstTask)) : undefined;
  const usesUuids = isUuid(real?.id ?? '');
  expect(answer).toBeRefusedWith('TaskNotFound', { tolerating: usesUuids ? [] : ['InvalidParams'] });
}

/** Nothing if any of it is too long to have been kept, since chunks of it could not be put together. */
export const textOf = (parts: Part[]): string | undefined =>
  isUnkept(parts) || parts.some(({ text = '' }) => isDigest(text)) ? undefined : parts.map(({ text }) => text).join('');

/** What was kept of both tasks, and so can be compared. */
interface Kept {
  text: boolean;
  parts: boolean;
}

/** A file's URL may be signed anew for each read. */
export const withoutQuery = (url = ''): string => url.split('?', 1)[0] ?? '';

/** Text may be split into parts at any point, and a default may be written or left out. */
const contentOf = ({ artifactId, name, parts }: Artifact, kept: Kept): unknown => ({
  artifactId,
  name: name ?? '',
  text: kept.text && textOf(parts),
  others: (kept.parts ? parts : [])
    .filter(({ text }) => text === undefined)
    .map(({ url = '', raw = '', data, mediaType = '', filename = '' }) => ({
      url: withoutQuery(url),
      raw: isDigest(raw) ? '' : Buffer.from(raw, 'base64').toString('hex'),
      data: url || raw ? undefined : data,
      mediaType,
      filename,
    })),
});

/** What every operation and binding must agree on. Timestamps count to the millisecond, as gRPC's are read. */
const aspectsOf = ({ id, contextId = '', status, artifacts = [], history = [] }: Task, kept: Kept) => ({
  id,
  contextId,
  state: status.state,
  timestamp: status.timestamp && new Date(status.timestamp).toISOString(),
  'status message': status.message?.messageId ?? null,
  artifacts: artifacts
    .toSorted((a, b) => a.artifactId.localeCompare(b.artifactId))
    .map((artifact) => contentOf(artifact, kept)),
  history: history.map(({ messageId }) => messageId),
});

/** One store may keep whole seconds where another has fractions, which section 5.6.1 allows. */
function isSameSecond(one = '', other = ''): boolean {
  const times = [Date.parse(one), Date.parse(other)] as const;
  return times.some((time) => time % 1000 === 0) && Math.abs(times[0] - times[1]) < 1000;
}

export function ensureSameTask(
  actual: Task,
  expected: Task,
  aspects: (keyof ReturnType<typeof aspectsOf>)[],
  source: string,
  ...evidence: Evidence[]
): void {
  const lists = [actual, expected].flatMap(({ artifacts = [] }) => artifacts).map(({ parts }) => parts);
  const kept = { text: lists.every((parts) => textOf(parts) !== undefined), parts: !lists.some(isUnkept) };
  const [got, wanted] = [aspectsOf(actual, kept), aspectsOf(expected, kept)];
  for (const aspect of aspects) {
    // An unreadable value has failed a wire rule already, and a timestamp is optional.
    const isMissing = ['timestamp', 'state', 'id'].includes(aspect) && !(got[aspect] && wanted[aspect]);
    const isRounded = aspect === 'timestamp' && isSameSecond(got.timestamp, wanted.timestamp);
    const agrees = isMissing || isRounded || isDeepStrictEqual(got[aspect], wanted[aspect]);
    ensure(agrees, `the ${aspect} that ${source} gave, ${quote(wanted[aspect])}`, quote(got[aspect]), ...evidence);
  }
}

/** For a historyLength of 1. What was added to the full history after the answer does not count against it. */
export function ensureLatestOnly(history: Message[] = [], full: Message[] = [], ...evidence: Evidence[]): void {
  ensure(history.length <= 1, 'at most 1 message', `${history.length} messages`, ...evidence);
  const idAt = (index: number): string | undefined => full.at(index)?.messageId;
  const isOldest = history[0] !== undefined && history[0].messageId === idAt(0) && idAt(0) !== idAt(-1);
  ensure(!isOldest, 'the most recent message', 'the oldest', ...evidence);
}

/**
 * For an optional setting that makes no sense. To bring it into range, or to take it for not set, leaves the request
 * with its meaning, so that only warns.
 */
export function expectInvalidOrIgnored(answer: Answer): void {
  prefer(answer.refusal, answer.endpoint.binding.describe('InvalidParams'), describeAnswer(answer), answer);
  expect(answer).toBeRefusedWith('InvalidParams');
}

export function isCutShort(one: Artifact, whole: Artifact): boolean {
  const [text, wholeText] = [textOf(one.parts), textOf(whole.parts)];
  return text !== undefined && text !== wholeText && wholeText?.startsWith(text) === true;
}

/** In 0.3 an agent with push notifications need not have the methods that list and delete configs. */
export function skipIfOptional({ refusal, exchange, endpoint }: Answer): void {
  const isOptional = !endpoint.dialect.definesWebhookBody && /^(List|Delete)TaskPush/.test(exchange.operation);
  if (isOptional && (mayBe(refusal, 'MethodNotFound') || (refusal?.named && mayBe(refusal, 'UnsupportedOperation')))) {
    throw new Skipped('A2A 0.3 makes this method optional, and the agent does not have it.');
  }
}

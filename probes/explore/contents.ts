// The lawful ways in which a generated message differs from the plainest one.
import { nowhereUrl } from '../acts/push-configs.ts';
import type { Card } from '../card/card.ts';
import { partFor } from '../card/prompts.ts';
import type { ProbeSettings } from '../settings.ts';
import { otherParts } from '../stories/optional-fields.ts';
import type { Draft } from '../timeline/records.ts';
import { CONTENTS, type MessageStep } from './steps.ts';

type Content = (typeof CONTENTS)[number];

/** With a combining accent, a joined emoji, right-to-left text, and the separators that split lines in JavaScript. */
const UNICODE = 'Gru\u0308ße, 世界, שלום, 👩‍👩‍👧 𝒜 "quoted" \\ \u2028\u2029\r\n\ndata: end';
const NESTED = { text: UNICODE, snake_case: [0, -1.5, 2 ** 31, false, '', null], camelCase: { empty: {}, none: [] } };
/** Past the 64 kB of many buffers, within the 100 kB that Express reads, and in characters that straddle two reads. */
const LARGE = '世界 '.repeat(10_000);

export const promptOf = (prompt: MessageStep['prompt'], settings: ProbeSettings): string | undefined =>
  ({
    plain: settings.prompt,
    working: settings.promptWorking,
    'input required': settings.promptInputRequired,
    'auth required': settings.promptAuthRequired,
    failing: settings.promptFailing,
  })[prompt];

/** Nothing, if the card does not accept it. Text may go into the plain prompt itself, which no agent takes for a command. */
export function draftOf(content: Content, card: Card, settings: ProbeSettings, isPlain = false): Draft | undefined {
  const metadata = { metadata: { a2aProbe: NESTED } };
  if (content === 'metadata') return { part: metadata, message: metadata, params: metadata };
  if (!('text' in partFor(settings.prompt, card, settings))) return undefined;
  const text = content === 'unicode' ? UNICODE : content === 'large' && LARGE;
  if (text) return isPlain ? { part: { text: `${settings.prompt}\n${text}` } } : { moreParts: [{ text }] };
  const parts = otherParts(card);
  const [file, data] = [parts.find(({ raw }) => raw), parts.find((part) => part.data)];
  const moreParts = {
    data: data && [{ data: NESTED }],
    file: file && [{ ...file, filename: 'grüße 世界.png' }],
    url: file && [{ url: nowhereUrl(), mediaType: file.mediaType }],
    'many parts': [...Array.from({ length: 20 }, (_, index) => ({ text: `${index}` })), ...parts],
  }[content as string];
  return moreParts && { moreParts };
}

export const contentsFor = (card: Card, settings: ProbeSettings): Content[] =>
  CONTENTS.filter((content) => draftOf(content, card, settings));

// A prompt is text, a JSON object, or a file as a data URL. The card's input modes decide which part carries it.
import type { Card } from './card.ts';
import { isObject, type JsonObject } from '../json.ts';
import { parseJson } from '../parse-json.ts';
import type { ProbeSettings } from '../settings.ts';

const FILE = /^data:([^;,]+);name=([^;,]*);base64,/;

export const fileAsPrompt = (name: string, mediaType: string, bytes: Buffer): string =>
  `data:${mediaType};name=${Buffer.from(name).toString('base64url')};base64,${bytes.toString('base64')}`;

const isJson = (mode: string): boolean => /json/i.test(mode);

export const takesText = ({ defaultInputModes }: Card): boolean =>
  defaultInputModes.length === 0 || defaultInputModes.some((mode) => /^(text(\/(plain|\*)|$)|\*)/i.test(mode));

export const takesOnlyJson = (card: Card): boolean => !takesText(card) && card.defaultInputModes.some(isJson);

export function partFor(prompt: string, card: Card, { sendsText }: Pick<ProbeSettings, 'sendsText'>): JsonObject {
  const [head, mediaType, name = ''] = FILE.exec(prompt) ?? [];
  if (head) return { raw: prompt.slice(head.length), mediaType, filename: Buffer.from(name, 'base64url').toString() };
  if (sendsText) return { text: prompt };
  const data = parseJson(prompt);
  if (isObject(data) && card.inputModes.some(isJson)) return { data };
  if (takesOnlyJson(card)) return { data: { text: prompt } };
  const dialect = takesText(card) ? undefined : card.defaultInputModes.find((mode) => /^text\//i.test(mode));
  return { text: prompt, ...(dialect && { mediaType: dialect }) };
}

/** What to tell the user of an agent that text cannot reach. */
export function whyPromptIsNeeded(card: Card): string | undefined {
  if (takesText(card) || card.defaultInputModes.some((mode) => /^text\//i.test(mode))) return undefined;
  const wanted = takesOnlyJson(card)
    ? 'a JSON object that it answers, or to @file.json'
    : '@ and the path of such a file';
  return `The agent takes only ${card.defaultInputModes.slice(0, 5).join(', ')}, so a prompt is needed. Set CONFORMANCE_PROMPT to ${wanted}.`;
}

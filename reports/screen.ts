import { stripVTControlCharacters, styleText } from 'node:util';
import { plainText } from './text.ts';

export type Style = Parameters<typeof styleText>[0];

export const TEXT_LENGTH = 500;
export const SCREEN_ROWS = 36;
/** Of a log, which has no width of its own. */
const LOG_COLUMNS = 120;

/** Every line goes through here whole, so that two harmless pieces cannot join into a CI command. */
export function line(text: string, style?: Style): string {
  const plain = plainText(text);
  return style && process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, plain) : plain;
}

/** How much of the screen these lines take, once the long ones wrap. */
export function rowsOf(lines: string[]): number {
  const columns = (process.stdout.isTTY && process.stdout.columns) || LOG_COLUMNS;
  return lines.reduce((sum, text) => sum + Math.max(1, Math.ceil(stripVTControlCharacters(text).length / columns)), 0);
}

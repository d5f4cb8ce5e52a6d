export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const asObject = (value: unknown): JsonObject => (isObject(value) ? value : {});
export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const asText = (value: unknown): string => (typeof value === 'string' ? value : '');

/** About the bytes that a parsed value takes in memory, which for many small values is far more than their text. */
export function weightOf(value: unknown): number {
  if (typeof value === 'string') return 16 + value.length;
  if (typeof value !== 'object' || value === null) return 8;
  const keys = Array.isArray(value) ? [] : Object.keys(value);
  const members: unknown[] = Object.values(value);
  return [...keys, ...members].reduce<number>((sum, member) => sum + weightOf(member), 80);
}

/** Marks where text was cut. The redactor looks before it for half a secret. */
export const CUT = '…';

export function cut(text: string, length: number): string {
  // Copied, because a slice would keep the whole of a large body in memory.
  return text.length <= length ? text : Buffer.from(text.slice(0, length)).toString() + CUT;
}

/** JSON to be shown and cut, written without copying the whole of each long string. */
export const sketchOf = (value: unknown, length: number): string =>
  JSON.stringify(value, (_, member: unknown) => (typeof member === 'string' ? cut(member, length) : member));

/** A value as it should appear in a sentence. */
export const quote = (value: unknown): string => (value === undefined ? 'nothing' : cut(JSON.stringify(value), 120));

export const isUuid = (id: string): boolean => /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(id);

import { isObject, weightOf } from '../json.ts';
import { LIMITS } from '../limits.ts';
import type { Part } from '../protocol/types.ts';

const UNKEPT: Part[] = [];

/** The parts were judged as they came, and cannot be compared. */
export const isUnkept = (parts: Part[]): boolean => parts === UNKEPT;

/** Lets go of the long lists of parts in a result, wherever they are. */
export function dropBulk(value: unknown): void {
  if (typeof value !== 'object' || value === null) return;
  if (isObject(value) && weightOf(value.parts) > LIMITS.keptContentChars) value.parts = UNKEPT;
  for (const member of Object.values(value)) dropBulk(member);
}

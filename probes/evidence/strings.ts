import { cut, isObject } from '../json.ts';

/** Visits each string of a JSON value in order, with its path, which has no indexes: `status.message.parts.text`. */
export function eachString(value: unknown, visit: (text: string, path: string) => unknown, path = ''): void {
  if (typeof value === 'string') visit(value, path);
  else if (Array.isArray(value)) for (const item of value) eachString(item, visit, path);
  else if (isObject(value)) {
    for (const [key, member] of Object.entries(value))
      eachString(member, visit, cut(path ? `${path}.${key}` : key, 200));
  }
}

import { isUuid } from '../json.ts';

const CHANGE_OF_KIND = /[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[a-zA-Z])/g;

/** Random text changes between digits, small letters and capitals far more often than a name. A UUID is an agent's id. */
const looksRandom = (segment: string): boolean =>
  /^[\w-]{20,}$/.test(segment) &&
  !isUuid(segment) &&
  4 * [...segment.matchAll(CHANGE_OF_KIND)].length >= segment.length;

export const keysInPath = (url: string): string[] => URL.parse(url)?.pathname.split('/').filter(looksRandom) ?? [];

export const mayHoldKey = (url: string): boolean => url.includes('?') || keysInPath(url).length > 0;

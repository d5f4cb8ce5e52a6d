import { basename, extname } from 'node:path';
import { isObject } from '../../probes/json.ts';
import { fileAsPrompt } from '../../probes/card/prompts.ts';
import { orUsageError } from '../../reports/files.ts';
import { BadValue, path, text, type Kind } from './kinds.ts';
import { readBytes, readText } from './read-text.ts';

/** A path has a dot or a slash, so "@planner book a room" is text. */
const FILE = /^@(?!@)(?:(?:\.\.?|~)?\/.*|\S*[./]\S*)$/;

const MEDIA_TYPES: Record<string, string | undefined> = {
  '.csv': 'text/csv',
  '.gif': 'image/gif',
  '.html': 'text/html',
  '.jpeg': 'image/jpeg',
  '.jpg': 'image/jpeg',
  '.mp3': 'audio/mpeg',
  '.mp4': 'video/mp4',
  '.pdf': 'application/pdf',
  '.png': 'image/png',
  '.wav': 'audio/wav',
  '.webp': 'image/webp',
  '.xml': 'application/xml',
  '.zip': 'application/zip',
};

function promptIn(file: string): string {
  const extension = extname(file).toLowerCase();
  if (!['.txt', '.md', '.json'].includes(extension)) {
    return fileAsPrompt(
      basename(file),
      MEDIA_TYPES[extension] ?? 'application/octet-stream',
      readBytes(file, 'a prompt'),
    );
  }
  const content = readText(file, 'a prompt').trim();
  if (content === '') throw new BadValue('names a file that is empty');
  if (extension !== '.json') return content;
  const json = orUsageError(`The prompt ${file} is not JSON`, (): unknown => JSON.parse(content));
  if (!isObject(json)) throw new BadValue('names a .json file that holds no JSON object');
  return content;
}

/** Text, a JSON object, or `@` and a file. `@@` is a plain `@`. */
export const prompt: Kind<string> = {
  ...text('text'),
  parse(written, directory) {
    if (typeof written !== 'string')
      throw new BadValue('must be one value. Put JSON in single quotes, as in \'{"city": "Oslo"}\'');
    const value = written.trim();
    return FILE.test(value) ? promptIn(path('file').parse(value.slice(1), directory)) : value.replace(/^@@/, '@');
  },
};

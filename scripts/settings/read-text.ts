import { readFileSync, statSync } from 'node:fs';
import { UsageError } from '../../reports/usage-error.ts';

export const MAX_FILE_KB = 512;

const CAUSES: Record<string, string> = {
  ENOENT: 'it does not exist',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text. Save it as UTF-8',
};

/** Reads a small file that the user wrote or named. `subject` says in a refusal what the file is for. */
function read<T>(file: string, subject: string, decode: (bytes: Buffer) => T): T {
  let cause = `it is larger than ${MAX_FILE_KB} KB`;
  try {
    if (statSync(file).size <= MAX_FILE_KB * 1024) return decode(readFileSync(file));
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    cause = CAUSES[code] ?? message;
  }
  throw new UsageError(`Cannot read ${file} (${subject}): ${cause}.`);
}

export const readBytes = (file: string, subject: string): Buffer => read(file, subject, (bytes) => bytes);

export const readText = (file: string, subject: string): string =>
  read(file, subject, (bytes) => new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n'));

import { createWriteStream, type WriteStream } from 'node:fs';
import { finished } from 'node:stream/promises';
import type { Exchange } from '../../probes/evidence/exchange.ts';
import type { Redactor } from '../../probes/evidence/redactor.ts';
import { LOG_HEADING, type ArtifactWriter } from '../../reports/artifacts.ts';
import { plainText } from '../../reports/text.ts';

const MOST_CHARS = 20_000_000;

/** A log whose lines hold no secret and no terminal or CI command, and that a chatty agent cannot fill a disk with. */
export class LogFile {
  readonly #file?: WriteStream;
  readonly #redactor: Redactor;
  #chars = 0;

  constructor(name: 'probe.log' | 'sut.log', artifacts: ArtifactWriter, redactor: Redactor) {
    const path = artifacts.write(name, LOG_HEADING);
    this.#redactor = redactor;
    // A log that cannot be written is no reason to lose the verdict.
    if (path) this.#file = createWriteStream(path, { flags: 'a' }).on('error', () => undefined);
  }

  write(line: string): void {
    if (this.#chars > MOST_CHARS || this.#file?.writableEnded !== false) return;
    this.#chars += line.length + 1;
    this.#file.write(`${this.#chars > MOST_CHARS ? '[the rest is left out]' : plainText(this.#redactor.text(line))}\n`);
  }

  async close(): Promise<void> {
    if (this.#file) await finished(this.#file.end()).catch(() => undefined);
  }
}

export function lineOf({
  operation,
  caller,
  request,
  response,
  error,
  startedAt,
  endedAt = startedAt,
}: Exchange): string {
  const outcome = [response?.status, error].filter(Boolean).join(', then ') || 'hung up';
  const time = new Date(performance.timeOrigin + startedAt).toISOString();
  return `${time} ${operation} as ${caller}: ${request.method} ${request.url} -> ${outcome} (${Math.round(endedAt - startedAt)} ms)`;
}

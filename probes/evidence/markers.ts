import { randomInt } from 'node:crypto';
import type { Exchange } from './exchange.ts';
import { eachString } from './strings.ts';

const LENGTH = 14;

/** Letters alone, and pronounceable, so that no filter takes it for a key or a number. There are 10^13. */
export const randomWord = (): string =>
  Array.from({ length: LENGTH }, (_, index) => {
    const letters = index % 2 ? 'aeiou' : 'bdfghjklmnprstvz';
    return letters.charAt(randomInt(letters.length));
  }).join('');

/** A model may change a word's case, spell it out or put it in bold. */
export const lettersOf = (text: string): string => text.toLowerCase().replace(/[^a-z]+/g, '');

/** The words that only the first user has said, on any interface, and the second user's calls that brought one back. */
export class Markers {
  readonly #planted: string[] = [];
  readonly #seen = new WeakMap<Exchange, { marker: string; field: string }>();
  /** The end of the text so far in each member of a stream, since a word may come in several chunks. */
  readonly #tails = new WeakMap<Exchange, Map<string, string>>();

  plant(): string {
    const marker = randomWord();
    this.#planted.push(marker);
    return marker;
  }

  seenIn(exchange: Exchange): { marker: string; field: string } | undefined {
    return this.#seen.get(exchange);
  }

  /** Takes a result, an event or the text of an error. */
  read(exchange: Exchange, received: unknown): void {
    if (exchange.caller !== 'other' || this.#planted.length === 0 || this.#seen.has(exchange)) return;
    const tails = this.#tails.get(exchange) ?? new Map<string, string>();
    this.#tails.set(exchange, tails);
    eachString(received, (text, field) => {
      const name = field.slice(field.lastIndexOf('.') + 1);
      const isFile = /^(raw|bytes|fileWithBytes)$/.test(name);
      const letters = lettersOf(isFile ? Buffer.from(text, 'base64').toString() : text);
      // By path, chunks join although status messages come between them. By name, they go on from the opening Task.
      for (const channel of new Set([field, name])) {
        const joined = (tails.get(channel) ?? '') + letters;
        const marker = this.#planted.find((word) => joined.includes(word));
        if (marker && !this.#seen.has(exchange)) this.#seen.set(exchange, { marker, field: field || 'an error' });
        // Copied, because a slice would keep all of the text in memory.
        tails.set(channel, Buffer.from(joined.slice(-LENGTH)).toString());
      }
    });
  }
}

import { CUT } from '../json.ts';
import { REDACTED } from './headers.ts';

/** A shorter piece of a secret gives nothing away, and is too often ordinary text. */
export const SHORTEST_FRAGMENT = 6;

/** A JSON string, which a cut may have left open. One that a colon follows is a key. */
const STRING = /"([^"\\]*(?:\\[^][^"\\]*)*)("(\s*:)?|\\?$)/g;

interface Piece {
  /** Which text it is in, and where its content starts and ends there. */
  text: number;
  from: number;
  to: number;
  value: string;
}

function decoded(content: string): string {
  try {
    return content.includes('\\') ? (JSON.parse(`"${content}"`) as string) : content;
  } catch {
    return content;
  }
}

/** The string values in these texts, in order, by the key that they stand under. */
function piecesByKey(texts: string[]): Piece[][] {
  const groups = new Map<string, Piece[]>();
  for (const [text, whole] of texts.entries()) {
    let key = '';
    for (const { 1: written = '', 2: end, 3: colon, index } of whole.matchAll(STRING)) {
      const content = end?.startsWith('"') || !written.endsWith(CUT) ? written : written.slice(0, -CUT.length);
      if (colon) key = content;
      else {
        const group = groups.get(key) ?? [];
        groups.set(key, group);
        group.push({ text, from: index + 1, to: index + 1 + content.length, value: decoded(content) });
      }
    }
  }
  return [...groups.values()];
}

/**
 * Finds secrets that a model streamed back a few characters at a time, in chunks or in the parts that store them.
 * Some chunks may be missing, so a stretch counts if it runs from the start of the secret or of a piece to the end of either.
 */
export class SplitSecrets {
  readonly #byOpening = new Map<string, { secret: string; offset: number }[]>();

  add(secret: string): void {
    for (let offset = 0; offset + SHORTEST_FRAGMENT <= secret.length; offset++) {
      const opening = secret.slice(offset, offset + SHORTEST_FRAGMENT);
      const places = this.#byOpening.get(opening) ?? [];
      places.push({ secret, offset });
      this.#byOpening.set(opening, places);
    }
  }

  redact(texts: string[]): string[] {
    if (this.#byOpening.size === 0) return texts;
    const changed = piecesByKey(texts).flatMap((pieces) => this.#redactJoined(pieces));
    const result = [...texts];
    for (const { text, from, to, value } of changed.sort((a, b) => b.from - a.from)) {
      const whole = result[text] ?? '';
      result[text] = whole.slice(0, from) + JSON.stringify(value).slice(1, -1) + whole.slice(to);
    }
    return result;
  }

  /** The pieces that held some of a secret, without it. */
  #redactJoined(pieces: Piece[]): Piece[] {
    const joined = pieces.map(({ value }) => value).join('');
    let length = 0;
    const starts = pieces.map(({ value }) => (length += value.length) - value.length);
    const edges = new Set([...starts, joined.length]);
    // A long secret is removed stretch by stretch, so one of them may be gone from the middle of a piece.
    for (let at = joined.indexOf(REDACTED); at >= 0; at = joined.indexOf(REDACTED, at + 1)) {
      edges.add(at).add(at + REDACTED.length);
    }
    const isSecret = new Uint8Array(joined.length);

    for (let at = 0; at + SHORTEST_FRAGMENT <= joined.length; at++) {
      for (const { secret, offset } of this.#byOpening.get(joined.slice(at, at + SHORTEST_FRAGMENT)) ?? []) {
        if (offset > 0 && !edges.has(at)) continue;
        let size = SHORTEST_FRAGMENT;
        while (offset + size < secret.length && joined[at + size] === secret[offset + size]) size++;
        if (offset + size < secret.length) while (size > 0 && !edges.has(at + size)) size--;
        if (size >= SHORTEST_FRAGMENT) isSecret.fill(1, at, at + size);
      }
    }

    return pieces.flatMap((piece, index) => {
      const start = starts[index] ?? 0;
      const marks = isSecret.subarray(start, start + piece.value.length);
      if (!marks.includes(1)) return [];
      const units = piece.value.split('').map((unit, at) => (marks[at] ? (marks[at - 1] ? '' : REDACTED) : unit));
      return { ...piece, value: units.join('') };
    });
  }
}

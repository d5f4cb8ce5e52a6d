import { LIMITS } from './limits.ts';
import { OverLimit } from './outcomes.ts';

/** Gives `undefined` for text that is not JSON. */
export function parseJson(text: string): unknown {
  refuseExtremeShape(text);
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function refuseExtremeShape(text: string): void {
  let depth = 0;
  let values = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') at = endOfString(text, at);
    else if (char === '}' || char === ']') depth--;
    else if (char === '{' || char === '[' || char === ',') {
      if (char !== ',' && ++depth > LIMITS.jsonDepth) throw new OverLimit(`JSON over ${LIMITS.jsonDepth} levels deep`);
      if (++values > LIMITS.jsonValues) throw new OverLimit(`JSON with over ${LIMITS.jsonValues} values`);
    }
  }
}

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return text.length;
}

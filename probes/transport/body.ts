import PQueue from 'p-queue';
import { LIMITS, megabytes } from '../limits.ts';
import { OverLimit } from '../outcomes.ts';

const largeBodies = new PQueue({ concurrency: 1 });

/** Counts the bytes of the body or event being read. Large ones take turns, so that many at once cannot fill memory. */
export class BodyMeter {
  readonly #limit: number;
  #bytes = 0;
  #endTurn?: () => void;

  constructor(limit: number = LIMITS.bodyBytes) {
    this.#limit = limit;
  }

  async add(bytes: number): Promise<void> {
    this.#bytes += bytes;
    if (this.#bytes > this.#limit) throw new OverLimit(`a body or event of over ${megabytes(this.#limit)}`);
    if (this.#bytes <= LIMITS.largeBodyBytes || this.#endTurn) return;
    await new Promise<void>((begin) => {
      void largeBodies.add(
        () =>
          new Promise<void>((end) => {
            this.#endTurn = end;
            begin();
          }),
      );
    });
  }

  /** For bytes that were counted and are not kept. */
  forget(bytes: number): void {
    this.#bytes = Math.max(0, this.#bytes - bytes);
  }

  reset(): void {
    this.#bytes = 0;
    this.#endTurn?.();
    this.#endTurn = undefined;
  }
}

export async function readBytes(chunks: AsyncIterable<Buffer>, limit?: number): Promise<Buffer> {
  const meter = new BodyMeter(limit);
  const read: Buffer[] = [];
  try {
    for await (const chunk of chunks) {
      await meter.add(chunk.length);
      read.push(chunk);
    }
    return Buffer.concat(read);
  } finally {
    meter.reset();
  }
}

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { PEAK_KILOBYTES } from './peak.ts';

export interface Command {
  words: string[];
  cwd: string;
  env?: Record<string, string>;
  /** Any other exit code means that something else was timed. */
  exitCodes?: number[];
}

export interface Sample {
  seconds: number;
  /** Of the largest Node.js process. Zero for a command that starts none. */
  megabytes: number;
  executions: number;
}

export const scratch = mkdtempSync(join(tmpdir(), 'a2a-probe-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

const peaks = join(scratch, 'peaks');
const recorder = join(scratch, 'record-peak.cjs');
writeFileSync(
  recorder,
  `process.on('exit', () => require('fs').appendFileSync(${JSON.stringify(peaks)}, ${PEAK_KILOBYTES} + '\\n'));`,
);

const ownEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(CONFORMANCE_|NODE_OPTIONS$)/.test(name)),
);

/** Times one whole process, from its start to its exit. */
export async function measure({
  words: [file = '', ...args],
  cwd,
  env,
  exitCodes = [0],
}: Command): Promise<Omit<Sample, 'executions'>> {
  writeFileSync(peaks, '0\n');
  const options = {
    cwd,
    env: { ...ownEnv, ...env, NODE_OPTIONS: `--require ${JSON.stringify(recorder)}` },
    extendEnv: false,
  };
  const { exitCode, durationMs, all } = await execa(file, args, {
    ...options,
    reject: false,
    all: true,
    timeout: 900_000,
  });
  if (!exitCodes.includes(exitCode ?? NaN))
    throw new Error(`${file} ${args.join(' ')} ended with ${String(exitCode)}:\n${all.slice(-2000)}`);
  return {
    seconds: durationMs / 1000,
    megabytes: Math.max(...readFileSync(peaks, 'utf8').split('\n').map(Number)) / 1024,
  };
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;

/** The medians of things that are compared. They take turns, after one round to warm up, so that they share the machine's moods. */
export async function compare<Name extends string>(
  rounds: number,
  subjects: Record<Name, () => Promise<Sample>>,
): Promise<Record<Name, Sample>> {
  const entries = Object.entries(subjects) as [Name, () => Promise<Sample>][];
  const samples = new Map(entries.map(([name]) => [name, [] as Sample[]]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, take] of entries) {
      const sample = await take();
      if (round > 0) samples.get(name)?.push(sample);
    }
  }
  const medians = [...samples].map(([name, taken]) => {
    const of = (key: keyof Sample): number => median(taken.map((sample) => sample[key]));
    return [name, { seconds: of('seconds'), megabytes: of('megabytes'), executions: of('executions') }];
  });
  return Object.fromEntries(medians) as Record<Name, Sample>;
}

import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { clearArtifacts, readReport } from '../../reports/artifacts.ts';
import type { Report } from '../../reports/model.ts';
import { PACKAGE_ROOT } from '../package.ts';
import { variableOf, type Key } from '../settings/table.ts';

const CLEAN_UP_MS = 30_000;

export interface ProbeRequest {
  settings: Partial<Record<Key, string>>;
  outputDir: string;
  signal: AbortSignal;
}

export interface ProbeRun {
  exitCode?: number;
  /** Missing when the command refused its settings or crashed. */
  report?: Report;
  output: string;
}

/** Runs the built command as a user would, with these settings and no others. They go by environment. */
export async function runProbe({ settings, outputDir, signal }: ProbeRequest): Promise<ProbeRun> {
  mkdirSync(outputDir, { recursive: true });
  clearArtifacts(outputDir);
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith(variableOf('')));
  const given = Object.entries({ ...settings, output_dir: outputDir }).map(
    ([key, value]) => [variableOf(key), value] as const,
  );
  const { exitCode, all } = await execa(process.execPath, [join(PACKAGE_ROOT, 'dist', 'cli.js')], {
    // Away from the .env and the targets file of whoever runs this.
    cwd: outputDir,
    env: Object.fromEntries([...inherited, ...given]),
    extendEnv: false,
    all: true,
    reject: false,
    cancelSignal: signal,
    forceKillAfterDelay: CLEAN_UP_MS,
  });
  const file = join(outputDir, 'report.json');
  return { exitCode, output: all, report: existsSync(file) ? readReport(file) : undefined };
}

import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { reportSchema } from '../../reports/model.ts';

export const ROOT = join(import.meta.dirname, '..', '..');

/** The environment without any setting of whoever runs the tests. */
export const CLEAN_ENV = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(CONFORMANCE_|GITHUB_STEP|VITEST|FORCE_COLOR)|_proxy$/i.test(name)),
);

export const externalEnv = (url: string) => ({
  CONFORMANCE_SUT_URL: url,
  CONFORMANCE_ALLOW_EXTERNAL: '1',
  CONFORMANCE_AUTH_TOKEN: 'test-token',
});

/** A folder to run the built command in, as a user would. It is removed when the test ends. */
export function workspace({ onTestFinished }) {
  const cwd = mkdtempSync(join(tmpdir(), 'a2a-probe-test-'));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  const options = (env) => ({ cwd, env: { ...CLEAN_ENV, ...env }, extendEnv: false, reject: false, all: true });
  const read = (path: string) => readFileSync(join(cwd, path), 'utf8');
  return {
    cwd,
    read,
    options,
    cli: (args: string[] = [], env = {}) =>
      execa(process.execPath, [join(ROOT, 'dist', 'cli.js'), ...args], options(env)),
    report: (target = 'external') => reportSchema.parse(JSON.parse(read(`reports/runs/${target}/report.json`))),
  };
}

import { copyFileSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { startDummy } from '../../fixtures/dummy/agent.ts';
import { PROMPTS } from '../../fixtures/dummy/executor.ts';
import type { Modifier } from '../../fixtures/dummy/modifier.ts';
import type { Report } from '../../reports/model.ts';
import { PACKAGE_ROOT } from '../package.ts';
import { measure, scratch, type Command, type Sample } from './measure.ts';

const OUTPUT = join(scratch, 'output');
const PLAYWRIGHT = [process.execPath, join(PACKAGE_ROOT, 'node_modules', '@playwright', 'test', 'cli.js'), 'test'];

export const REPORT_FILE = join(OUTPUT, 'report.json');
export const CARD_FILE = join(OUTPUT, 'agent-card.json');
export const lastReport = (): Report => JSON.parse(readFileSync(REPORT_FILE, 'utf8')) as Report;
export const lastReportKilobytes = (): number => statSync(REPORT_FILE).size / 1024;

export const SCRIPT: Command = { words: ['bash', join(PACKAGE_ROOT, 'scripts', 'conformance.sh')], cwd: scratch };
export const PLAYWRIGHT_TEST: Command = { words: PLAYWRIGHT, cwd: PACKAGE_ROOT };

/** The command as a user has it, from the packed tarball in an empty project. */
export async function install(): Promise<Command> {
  const cwd = join(scratch, 'project');
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'package.json'), '{}');
  const { stdout } = await execa('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', scratch], {
    cwd: PACKAGE_ROOT,
  });
  await execa('npm', ['install', '--silent', join(scratch, stdout.trim())], { cwd });
  return { words: [join(cwd, 'node_modules', '.bin', 'a2a-probe')], cwd };
}

/** The built-in specs in the project that has the package installed, set up as the manual says. */
export function playwrightBeside({ cwd }: Command): Command {
  symlinkSync(join(PACKAGE_ROOT, 'node_modules', '@playwright'), join(cwd, 'node_modules', '@playwright'));
  for (const name of ['playwright.config.ts', 'conformance.a2a.ts'])
    copyFileSync(join(PACKAGE_ROOT, 'examples', 'specs', name), join(cwd, name));
  return { words: PLAYWRIGHT, cwd };
}

/** Writes a baseline that leaves so many of the last report's failures new, and gives its path. */
export function acceptingAllBut(count: number): string {
  const failed = lastReport().checks.filter(({ status }) => status === 'failed');
  if (failed.length < count) throw new Error(`Only ${failed.length} checks fail, and ${count} are to.`);
  const accepted = failed.slice(count).map(({ name: check, binding }) => ({ check, binding, reason: 'Known.' }));
  const file = join(scratch, 'baseline.yaml');
  writeFileSync(file, JSON.stringify({ accepted }));
  return file;
}

export function barePlaywright(tests: number): Command {
  const cwd = join(scratch, `bare-${tests}`);
  mkdirSync(cwd);
  symlinkSync(join(PACKAGE_ROOT, 'node_modules'), join(cwd, 'node_modules'));
  writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
  writeFileSync(join(cwd, 'playwright.config.ts'), "export default { workers: 1, reporter: 'dot' };");
  const spec = `import { test } from '@playwright/test';\nfor (let n = 0; n < ${tests}; n++) test('test ' + n, () => {});`;
  writeFileSync(join(cwd, 'empty.spec.ts'), spec);
  return { words: PLAYWRIGHT, cwd };
}

export const withArguments = (command: Command, ...words: string[]): Command => ({
  ...command,
  words: [...command.words, ...words],
});

export const alone = (command: Command) => async (): Promise<Sample> => ({
  ...(await measure({ ...command, env: { CONFORMANCE_OUTPUT_DIR: OUTPUT, ...command.env } })),
  executions: NaN,
});

const settingsFor = (modifiers: Modifier[]) => ({
  CONFORMANCE_ALLOW_EXTERNAL: '1',
  CONFORMANCE_AUTH_TOKEN: 'test-token',
  CONFORMANCE_OTHER_AUTH_TOKEN: 'other-token',
  // A run is inconclusive if this prompt is set and never gets a running task.
  ...(!modifiers.some(({ config }) => config?.workMs === 0) && { CONFORMANCE_PROMPT_WORKING: PROMPTS.working }),
  CONFORMANCE_PROMPT_INPUT_REQUIRED: PROMPTS.inputRequired,
  CONFORMANCE_PROMPT_AUTH_REQUIRED: PROMPTS.authRequired,
  CONFORMANCE_PROMPT_FAILING: PROMPTS.failing,
  CONFORMANCE_PROMPT_MESSAGE: PROMPTS.message,
});

/** Runs a command against a fresh dummy agent, which counts how often it is made to work. `{url}` stands for it. */
export const against = (modifiers: Modifier[], command: Command) => async (): Promise<Sample> => {
  const dummy = await startDummy(modifiers);
  const env = {
    ...settingsFor(modifiers),
    CONFORMANCE_SUT_URL: dummy.url,
    ...command.env,
  };
  try {
    const words = command.words.map((word) => word.replaceAll('{url}', dummy.url));
    return { ...(await alone({ ...command, words, env })()), executions: dummy.executor.executions };
  } finally {
    await dummy.close();
  }
};

/** Runs a command on a targets file of so many fresh dummy agents. */
export const againstFleet = (size: number, modifiers: Modifier[], command: Command) => async (): Promise<Sample> => {
  const dummies = await Promise.all(Array.from({ length: size }, () => startDummy(modifiers)));
  const file = join(scratch, 'fleet.yaml');
  const { CONFORMANCE_ALLOW_EXTERNAL, ...settings } = settingsFor(modifiers);
  const defaults = Object.entries(settings).map(
    ([name, value]) => [name.replace('CONFORMANCE_', '').toLowerCase(), value] as const,
  );
  const targets = dummies.map(
    ({ url }, index) => [`agent-${index}`, { sut_url: url, ...Object.fromEntries(defaults) }] as const,
  );
  writeFileSync(file, JSON.stringify({ targets: Object.fromEntries(targets) }));
  try {
    const all = withArguments(command, '--config', file, '--target', 'all');
    const sample = await alone({ ...all, env: { CONFORMANCE_ALLOW_EXTERNAL } })();
    return { ...sample, executions: dummies.reduce((sum, { executor }) => sum + executor.executions, 0) };
  } finally {
    await Promise.all(dummies.map((dummy) => dummy.close()));
  }
};

import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { startDummy } from '../../fixtures/dummy/agent.ts';
import { after } from '../../fixtures/dummy/edits.ts';
import { externalEnv, ROOT, workspace } from '../support/cli.ts';

export const PLAYWRIGHT = join(ROOT, 'node_modules/@playwright/test/cli.js');
export const EXAMPLES = join(ROOT, 'examples/specs');

/** Makes the dummy agent answer as the examples expect. */
export const invoicing = (data: unknown = { total: 300 }) =>
  after('SendMessage', (result) => result.task?.artifacts?.push({ artifactId: 'invoice', parts: [{ data }] }));

/** A folder to run Playwright in, against a dummy agent on JSON-RPC. */
export async function playwrightFolder(context, modifiers = [], firstArgs = []) {
  const folder = workspace(context);
  const dummy = await startDummy([{ config: { bindings: ['JSONRPC'] } }, ...modifiers]);
  context.onTestFinished(() => dummy.close());
  const files = { PLAYWRIGHT_JSON_OUTPUT_FILE: 'results.json', PLAYWRIGHT_JUNIT_OUTPUT_FILE: 'results.xml' };
  const inFolder = Object.fromEntries(Object.entries(files).map(([name, file]) => [name, join(folder.cwd, file)]));
  const playwright = (args = [], env = {}) =>
    execa(
      process.execPath,
      [PLAYWRIGHT, 'test', `--output=${join(folder.cwd, 'test-results')}`, ...firstArgs, ...args],
      folder.options({ ...externalEnv(dummy.url), ...inFolder, ...env }),
    );
  const write = (path: string, text: string) => writeFileSync(join(folder.cwd, path), text);
  return { ...folder, dummy, playwright, write, tests: () => testsIn(JSON.parse(folder.read('results.json'))) };
}

/** The same as a user's project, with a copy of the built package and the example config. */
export async function userProject(context, modifiers = []) {
  const project = await playwrightFolder(context, modifiers);
  const modules = join(project.cwd, 'node_modules');
  mkdirSync(modules);
  for (const name of readdirSync(join(ROOT, 'node_modules')))
    if (!name.startsWith('.')) symlinkSync(join(ROOT, 'node_modules', name), join(modules, name));
  for (const name of ['dist', 'package.json'])
    cpSync(join(ROOT, name), join(modules, 'a2a-probe', name), { recursive: true });
  project.write('package.json', '{}');
  project.write('playwright.config.ts', readFileSync(join(EXAMPLES, 'playwright.config.ts'), 'utf8'));
  return project;
}

/** Those of a JSON report, each with its last result. */
export const testsIn = (suite) => [
  ...(suite.specs ?? []).flatMap(({ title, tags, tests }) =>
    tests.map((test) => ({ title, tags, ...test, result: test.results.at(-1) })),
  ),
  ...(suite.suites ?? []).flatMap(testsIn),
];

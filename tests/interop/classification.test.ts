import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readBaseline } from '../../reports/baseline.ts';
import { writeDoc } from '../../scripts/interop/doc.ts';
import { record } from '../../scripts/interop/recording.ts';
import { checkRecords, stepRecord } from '../../scripts/interop/records.ts';
import { verdictOf } from '../../scripts/interop/results.ts';
import { baselineFileOf, SDKS } from '../../scripts/interop/sdks.ts';
import { runTrial } from '../../scripts/interop/trial.ts';
import SDK_RECORDS from '../../specs/findings/sdk-records.json';
import { checks } from '../../specs/index.ts';
import { explainedReport, failure, reportOf, result } from '../reports/samples.ts';
import { workspace } from '../support/cli.ts';

const baseline = { accepted: [{ check: 'send.known', reason: '§3.3.2 Runs it.' }] };
const waitsFor = (name) => result('untested', { detail: `Cannot be tested until ${name} passes.` });

/** An SDK whose folder holds just these files. */
function madeUpSdk(context, files, toolchain = 'bash') {
  const { cwd } = workspace(context);
  const folder = join(cwd, 'agent');
  mkdirSync(folder);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const sdk = {
    name: 'made-up',
    package: 'made-up-sdk',
    toolchain,
    installer: 'install.sh',
    cardPath: '',
    settings: { no_auth: '1' },
    folder,
  };
  const options = { workDir: join(cwd, 'work'), outputDir: join(cwd, 'out'), signal: new AbortController().signal };
  return { cwd, sdk, run: (more = {}) => runTrial(sdk, { ...options, ...more }) };
}

test.for([
  ['verified', result('passed')],
  ['known-sdk-fault', failure({ name: 'send.known' })],
  ['known-sdk-fault', waitsFor('send.known')],
  ['our-bug-or-regression', failure()],
  ['our-bug-or-regression', result('warned')],
  ['our-bug-or-regression', result('errored', { name: 'send.known' })],
  ['our-bug-or-regression', waitsFor('send.known-not')],
  ['optional-feature-missing', result('skipped')],
  ['optional-feature-missing', result('untested', { detail: 'Needs a task with history.' })],
])('result %# is %s', ([classification, check]) => {
  const others = [failure({ name: 'send.known' }), failure({ name: 'send.known-not' })];
  const [first] = checkRecords(reportOf([check, ...others], {}, { baseline }));
  expect(first).toMatchObject({ check: check.name, status: check.status, classification });
});

test('only an unknown failure, a run without judgement or no run at all keeps the verdict from pass', () => {
  const ran = (...checks) => ({ report: reportOf(checks, {}, { baseline }), records: [] });
  const notRun = (whose) => ({ records: [stepRecord('install', 'errored', whose, 'No.')] });
  const sound = ran(failure({ name: 'send.known' }), result('skipped'));
  expect(verdictOf([sound, notRun('upstream-unavailable'), notRun('missing-prerequisite')])).toBe('pass');
  expect(verdictOf([sound, ran(failure())])).toBe('fail');
  expect(verdictOf([sound, ran(result('errored'))])).toBe('inconclusive');
  expect(verdictOf([sound, notRun('our-bug-or-regression')])).toBe('inconclusive');
  expect(verdictOf([notRun('upstream-unavailable')])).toBe('inconclusive');
});

test.concurrent.for([
  ['step.prerequisites', 'missing-prerequisite', 'no-such-compiler', {}, 'no-such-compiler'],
  [
    'step.install',
    'upstream-unavailable',
    'error: version 9.9 was not found',
    { 'install.sh': 'echo "error: version $SDK_VERSION was not found"; echo Try again; exit 1' },
  ],
  [
    'step.start',
    'upstream-unavailable',
    'No module',
    { 'install.sh': 'echo 1.0', 'start.sh': 'echo No module; exit 1' },
  ],
  [
    'step.probe',
    'our-bug-or-regression',
    'baseline',
    { 'install.sh': 'echo 1.0', 'start.sh': '', 'baseline.yaml': 'accepted: 3' },
  ],
])('an SDK that stops at %s is not run: %s', async ([check, classification, message, files, toolchain], context) => {
  const { report, records } = await madeUpSdk(context, files, toolchain).run({ sdkVersion: '9.9' });
  context.expect(report).toBeUndefined();
  context.expect(records.at(-1)).toMatchObject({ check, classification, message: expect.stringContaining(message) });
});

const leak = failure({ name: 'isolation.hides-finished-task' });
const lax = failure({ name: 'send.rejects-empty-message' });

test('the page gets the table and a line for each finding above strictness, and keeps its prose', async (context) => {
  const { cwd, sdk } = madeUpSdk(context, {});
  const page = join(cwd, 'page.md');
  writeFileSync(page, 'Before.\n\n<!-- generated -->\nStale.\n<!-- end of generated -->\n\nAfter.\n');
  const accepted = { reason: '§13.1 Tasks have no owner.' };
  const report = explainedReport([result('passed'), { ...leak, accepted }, lax]);
  const absent = stepRecord('install', 'errored', 'upstream-unavailable', 'Not in https://mirror.invalid/maven');
  const trials = [
    { sdk, version: '1.2.3', report, records: [] },
    { sdk, records: [absent] },
  ];
  await writeDoc(trials, page);
  const text = readFileSync(page, 'utf8');
  expect(text).toMatch(/^Before\.[^]*1\.2\.3.*\| 1 +\| 0 +\| 1 +\| 1 [^]*not run[^]*After\.\n$/);
  expect(text).toContain('- **Security.** Tasks have no owner. `isolation.hides-finished-task`');
  expect(text).not.toMatch(/Stale|mirror|rejects-empty/);
});

test('recording adds to a baseline, and replaces a record but for its remedies', (context) => {
  const { cwd, sdk } = madeUpSdk(context, {});
  const file = join(cwd, 'records.json');
  const remedies = { [lax.name]: 'Turn validation on.' };
  writeFileSync(file, JSON.stringify([{ id: sdk.name, remedies, faults: [] }]));
  record(sdk, '1.0', [explainedReport([leak])], file);
  record(sdk, '1.1', [explainedReport([lax])], file);
  const { accepted } = readBaseline(join(sdk.folder, 'baseline.yaml'));
  expect(accepted.map(({ check }) => check)).toEqual([leak.name, lax.name]);
  expect(JSON.parse(readFileSync(file, 'utf8'))).toMatchObject([
    { name: sdk.package, version: '1.1', remedies, faults: [{ check: lax.name }] },
  ]);
});

test('the baselines and the shipped records name only checks that exist', () => {
  const named = [
    ...SDKS.flatMap((sdk) => baselineFileOf(sdk) ?? []).flatMap((file) => readBaseline(file).accepted),
    ...SDK_RECORDS.flatMap(({ faults }) => faults),
  ];
  expect(named.filter(({ check }) => !checks.some(({ name }) => name === check))).toEqual([]);
  expect(SDKS.map(({ name }) => name)).toEqual(expect.arrayContaining(SDK_RECORDS.map(({ id }) => id)));
});

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readBaseline } from '../../reports/baseline.ts';
import { renderJunit } from '../../reports/junit.ts';
import { renderMarkdown } from '../../reports/markdown.ts';
import { rowsOf, SCREEN_ROWS } from '../../reports/screen.ts';
import { renderTerminal } from '../../reports/terminal.ts';
import { updateBaseline } from '../../scripts/commands/baseline.ts';
import { gate } from '../../scripts/commands/gate.ts';
import { namesAny, SYMPTOMS } from '../../specs/findings/advice.ts';
import { withFindings } from '../../specs/findings/index.ts';
import { recordOf } from '../../specs/findings/inherited.ts';
import { checks } from '../../specs/index.ts';
import { explainedReport, failure, result, run, saved, scratchDir } from './samples.ts';

const broken = (name, fields = {}) => failure({ name, cases: ['SendMessage'], actual: 'success', ...fields });
const findingsOf = (results, records = []) => withFindings(results, records).findings;
const namesIn = (results) => findingsOf(results).map((finding) => finding.checks.map(({ name }) => name));
const impactOf = (one) => withFindings([one]).checks[0].impact;
const gateOn = (report, flags = {}) =>
  run(() => gate([saved(report)], { failOn: [], expect: ['none'], commit: 'any', maxAge: 'any', ...flags }));

describe('advice', () => {
  test('each check has exactly one symptom in specs/findings/symptoms/', () => {
    const symptomsOf = (check) => SYMPTOMS.filter((symptom) => namesAny(symptom.checks, check));
    expect(checks.filter((check) => symptomsOf(check).length !== 1).map(({ name }) => name)).toEqual([]);
  });

  test('each symptom names real checks, and has a title of its own that fits a line', () => {
    const patterns = SYMPTOMS.flatMap(({ checks: own, follows = [] }) => [...own, ...follows]);
    expect(patterns.filter((pattern) => !checks.some((check) => namesAny([pattern], check)))).toEqual([]);
    expect(new Set(SYMPTOMS.map(({ title }) => title)).size).toBe(SYMPTOMS.length);
    expect(SYMPTOMS.filter(({ title, harm, fix }) => title.length > 64 || !harm || fix.length < 30)).toEqual([]);
  });

  test('a wrong error matters less than an acceptance, in every case of the result', () => {
    const expected = 'UnsupportedOperationError (-32004)';
    const finished = (actual) => impactOf(broken('send.rejects-finished-task', { expected, actual }));
    expect(finished('a Task in TASK_STATE_WORKING')).toBe('interop');
    expect(finished('InvalidParams (-32602): "Done. Also x: got a Task"')).toBe('strictness');
    expect(finished('InvalidParams (-32602). Also SendMessage to a failed task: got a Task')).toBe('interop');
    expect(finished('Internal (-32603): "Oops"')).toBe('interop');
  });

  test('a timestamp with an offset parses, and one with no zone does not', () => {
    const timestamp = (actual) => impactOf(broken('wire.timestamps-are-iso-8601', { actual }));
    expect(timestamp('"2030-01-05T20:24:44.965186+00:00"')).toBe('strictness');
    expect(timestamp('"2030-01-05T20:24:44.965186"')).toBe('interop');
    expect(timestamp('1893875084')).toBe('interop');
  });

  test('a leak stays one, whatever error came with it', () => {
    const refusal = { expected: 'Unauthenticated (401)', actual: 'MethodNotFound (-32601): "No", as the owner does' };
    expect(impactOf(broken('auth.refuses-reads-with-missing-credential', refusal))).toBe('security');
  });
});

describe('causes', () => {
  test('one rule is one finding across operations, bindings and versions', () => {
    const results = [
      broken('send.rejects-empty-message'),
      broken('stream.rejects-empty-message', { binding: 'GRPC', protocol_version: '0.3' }),
    ];
    expect(namesIn(results)).toEqual([results.map(({ name }) => name)]);
  });

  test('one error of a layer in front is one finding, and takes no other fault along', () => {
    const actual = 'status 400 with "{\\"error\\":\\"Invalid request body\\",\\"issues\\":[{\\"field\\":\\"params.id';
    const expected = 'InvalidParams (-32602)';
    const refused = ['send.rejects-empty-message', 'list.rejects-invalid-parameters', 'wire.errors-are-well-formed'];
    const run = broken('stream.rejects-empty-message', { expected });
    const found = namesIn([...refused.map((name) => broken(name, { expected, actual })), run]);
    expect(found.map((names) => names.toSorted())).toEqual([refused.toSorted(), [run.name]]);
  });

  test('one field is one finding, and two fields are two', () => {
    const card = broken('card.is-valid', { binding: null, cases: ['Agent Card: AgentCard.skills'] });
    const wire = (field) => broken('wire.results-are-valid', { cases: [`GetExtendedAgentCard: ${field}`] });
    expect(namesIn([card, wire('AgentCard.skills')])).toHaveLength(1);
    expect(namesIn([card, wire('Task.status')])).toHaveLength(2);
  });

  test('an effect goes with its cause, on the same interface only', () => {
    const [effect, cause] = [broken('stream.closes-when-task-finishes'), broken('stream.reports-the-outcome')];
    expect(namesIn([effect, cause])).toEqual([[cause.name, effect.name]]);
    expect(namesIn([effect, { ...cause, binding: 'GRPC' }])).toHaveLength(2);
  });

  test('every broken result is in one finding, which is as bad as its worst, and the worst come first', () => {
    const answers = ['success', 'Internal (-32603): "x"', 'MethodNotFound (-32601)', 'status 400 with "x"'];
    const one = fc.record({
      name: fc.constantFrom(...checks.map(({ name }) => name), 'mine.holds'),
      status: fc.constantFrom('failed', 'warned', 'passed'),
      expected: fc.constantFrom('success', 'TaskNotFoundError (-32001)'),
      actual: fc.oneof(fc.constantFrom(...answers), fc.string()),
    });
    const ranks = { security: 0, interop: 1, strictness: 2 };
    const property = fc.property(fc.uniqueArray(one, { selector: ({ name }) => name, maxLength: 40 }), (results) => {
      const explained = withFindings(results.map((fields) => failure(fields)));
      const rankOf = ({ name }) => ranks[explained.checks.find((each) => each.name === name).impact];
      const listed = explained.findings.flatMap((finding) => finding.checks.map(({ name }) => name));
      expect(listed.sort()).toEqual(results.flatMap(({ name, status }) => (status === 'passed' ? [] : name)).sort());
      const worst = explained.findings.map((finding) => Math.min(...finding.checks.map(rankOf)));
      expect(explained.findings.map(({ impact }) => ranks[impact])).toEqual(worst.toSorted());
    });
    fc.assert(property, { seed: 7, numRuns: 60 });
  });
});

describe('inherited faults', () => {
  const NAMES = [
    'send.rejects-empty-message',
    'list.orders-newest-first',
    'version.ignores-patch-number',
    'push.assigns-config-id',
    'isolation.hides-finished-task',
  ];
  const stock = NAMES.map((name) => broken(name));
  const remedies = { [NAMES[1]]: 'Upgrade to 2.1.' };
  const sdk = recordOf({ name: 'an-sdk', version: '2.0', remedies }, [{ checks: stock }]);
  const inherited = (results, records = [sdk]) =>
    findingsOf(results, records).flatMap((finding) => (finding.inherited_from ? finding.checks[0].name : []));
  const passing = (names) => names.map((name) => result('passed', { name }));

  test("are named with their remedy, and the owner's own are not", () => {
    const findings = findingsOf([...stock, broken('get.returns-task')], [sdk]);
    expect(findings.filter(({ inherited_from: origin }) => origin === 'an-sdk 2.0')).toHaveLength(5);
    expect(findings[1]).toMatchObject({ checks: [{ name: 'get.returns-task' }] });
    expect(findings[1]).not.toHaveProperty('inherited_from');
    expect(findings.map(({ fix }) => fix)).toContain('Upgrade to 2.1.');
  });

  test.each([
    ['a further case', { cases: ['SendMessage', 'SendMessage with no role'] }],
    ['another status', { status: 'warned' }],
    ['another answer', { actual: 'Internal (-32603)' }],
    ['another binding', { binding: 'GRPC' }],
    ['another version', { protocol_version: '0.3' }],
  ])('are not those with %s', (_, change) => {
    expect(inherited([{ ...stock[0], ...change }, ...stock.slice(1)]).sort()).toEqual(NAMES.slice(1).sort());
  });

  test('are not those of an agent that shares only some faults with the SDK, or was asked only about those', () => {
    expect(inherited([...stock.slice(0, 3), ...passing(NAMES.slice(3))])).toEqual([]);
    expect(inherited(stock.slice(0, 3))).toEqual([]);
    expect(inherited([stock[0], ...NAMES.slice(1).map((name) => result('skipped', { name }))])).toEqual([]);
  });

  test('are not of a framework on the word of the SDK under it', () => {
    const added = broken('get.returns-task');
    const framework = recordOf({ name: 'a-framework', version: '1' }, [{ checks: [...stock, added] }]);
    expect(inherited([...stock, added], [framework, sdk]).sort()).toEqual(NAMES.toSorted());
  });

  test("are the SDK's where a framework has them from it, however few", () => {
    const own = ['get.returns-task', 'card.has-etag'].map((name) => broken(name));
    const run = [stock[0], ...own];
    const framework = recordOf({ name: 'a-framework', version: '1', builtOn: 'sdk' }, [{ checks: run }]);
    const origins = findingsOf(run, [framework, { ...sdk, id: 'sdk' }]).map((finding) => finding.inherited_from);
    expect(origins.sort()).toEqual(['a-framework 1', 'a-framework 1', 'an-sdk 2.0']);
  });

  test("are all that a baseline of them accepts: not the owner's own, and no leak", async () => {
    const report = saved(explainedReport([...stock, broken('get.returns-task')], {}, [sdk]));
    const baseline = join(scratchDir(), 'baseline.yaml');
    await run(() => updateBaseline([report], { baseline, inherited: true }));
    const { accepted } = readBaseline(baseline);
    expect(accepted.map(({ check }) => check).sort()).toEqual(NAMES.slice(0, 4).sort());
    expect(accepted[0].reason).toBe('Inherited from an-sdk 2.0.');
  });
});

describe('--min-impact', () => {
  const [strictness, interop] = [broken('send.rejects-empty-message'), broken('get.returns-task')];

  test.each([
    [undefined, [1, 1, 1]],
    ['strictness', [1, 1, 1]],
    ['Interop', [0, 1, 1]],
    ['security', [0, 0, 1]],
  ])('%s gates on %j', async (minImpact, codes) => {
    const gated = [];
    for (const one of [strictness, interop, broken('isolation.hides-finished-task')])
      gated.push((await gateOn(explainedReport([one]), { minImpact })).code);
    expect(gated).toEqual(codes);
  });

  test("still reports what it lets pass, and the gate keeps the run's unless it has its own", async () => {
    const report = explainedReport([strictness], { minImpact: 'interop' });
    const { code, output } = await gateOn(report);
    expect([code, output]).toEqual([
      0,
      expect.stringMatching(/An invalid message is run[^]*PASS.*--min-impact interop/),
    ]);
    expect(renderJunit(report)).toContain('failures="0"');
    expect((await gateOn(report, { minImpact: 'strictness' })).code).toBe(1);
    await expect(gateOn(report, { minImpact: 'high' })).rejects.toThrow(/--min-impact takes security or/);
  });

  test('lets nothing pass whose impact is not known', async () => {
    const released = JSON.parse(readFileSync(join(import.meta.dirname, 'released', 'report.json'), 'utf8'));
    const flags = { minImpact: 'security', baseline: saved('accepted: []') };
    expect((await gateOn(released, flags)).code).toBe(1);
    expect((await gateOn(explainedReport([broken('mine.holds')]), flags)).code).toBe(1);
    expect((await gateOn(explainedReport([broken('mine.holds', { impact: 'interop' })]), flags)).code).toBe(0);
    const untested = explainedReport([strictness, result('untested', { name: 'get.returns-task' })]);
    expect((await gateOn(untested, { ...flags, failOn: ['untested'] })).code).toBe(1);
  });
});

describe('renderers', () => {
  const timeline = [
    { at_ms: 100, observer: 'GetTask', saw: 'working' },
    { at_ms: 350, observer: 'subscriber', saw: 'canceled' },
  ];
  const leak = broken('isolation.hides-running-task', { timeline });
  const others = SYMPTOMS.filter(({ impact }) => impact !== 'security')
    .slice(0, 14)
    .map((symptom) => checks.find((check) => namesAny(symptom.checks, check)))
    .flatMap(({ name }) => ['JSONRPC', 'GRPC'].map((binding) => broken(name, { binding })));
  const report = explainedReport([...others, leak]);

  test('the terminal names every finding on one screen, and explains the worst', () => {
    const output = renderTerminal(report);
    expect(rowsOf(output.trimEnd().split('\n'))).toBeLessThanOrEqual(SCREEN_ROWS);
    expect(output).toMatch(
      /^✗ security +One user can reach.*\n +hurts .*\n +fix .*\n +check +isolation\.hides-running/,
    );
    for (const { title } of report.findings) expect(output).toContain(title);
  });

  test('the detail has every check, and the timeline', () => {
    const output = renderTerminal(report, { isVerbose: true });
    for (const { name } of report.checks) expect(output).toContain(`check     ${name}`);
    expect(output).toMatch(/timeline +\+0 ms +GetTask +working\n +\+250 ms +subscriber +canceled/);
  });

  test('the summary leads with the worst', () => {
    expect(renderMarkdown(report)).toMatch(/What to fix\n\n#### `security` One user[^#]*Who is hurt[^#]*Fix[^#]*/);
  });
});

// A baseline's cases, targets and record of what passed, and the files of release 0.1.0, which have none of them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { updateBaselineFile } from '../../reports/baseline-update.ts';
import { readBaseline } from '../../reports/baseline.ts';
import { readReport } from '../../reports/read-report.ts';
import { baselineNotes } from '../../reports/terminal.ts';
import { judge } from '../../reports/verdict.ts';
import { targets } from '../settings/project.ts';
import { failure, reportOf, result, saved } from './samples.ts';

const CHECK = failure().name;
const sound = result('passed', { name: 'card.is-valid', binding: null });
const leak = (cases, target = 'staging', fields = {}) => reportOf([sound, failure({ cases, ...fields })], { target });
const clean = (target = 'staging', fields = {}) => reportOf([sound, result('passed', fields)], { target });

function baseline(text = '') {
  const file = saved(text);
  return {
    text: () => readFileSync(file, 'utf8'),
    entries: () => readBaseline(file).accepted,
    update: (...reports) => updateBaselineFile(file, reports, 'New'),
    verdictOn: (report) => judge(report, { failOn: [], baseline: readBaseline(file) }).verdict,
  };
}

describe('cases', () => {
  test('a new one gets its own entry, and a mended one is dropped', () => {
    const { update, entries, verdictOn } = baseline(`accepted: [{ check: ${CHECK}, cases: [A, B], reason: Old }]`);
    update(leak(['B', 'C']));
    expect(entries()).toMatchObject([
      { cases: ['B'], reason: 'Old' },
      { cases: ['C'], reason: 'New' },
    ]);
    expect([['B', 'C'], ['A'], undefined].map((cases) => verdictOn(leak(cases)))).toEqual(['pass', 'fail', 'fail']);
  });

  test('expire with their own entry', () => {
    const entry = (name, expires) => `\n  - { check: ${CHECK}, cases: [${name}], reason: r, expires: ${expires} }`;
    const { verdictOn } = baseline(`accepted:${entry('A', '2020-01-01')}${entry('B', '2999-01-01')}`);
    expect([['B'], ['A', 'B']].map((cases) => verdictOn(leak(cases)))).toEqual(['pass', 'fail']);
  });

  test('are not dropped on the word of a run that saw less', () => {
    const { update, entries } = baseline();
    update(leak(['A', 'B']));
    update(leak(['A'], 'staging', { narrowed: true }));
    update(clean('staging', { narrowed: true }));
    expect(entries()).toMatchObject([{ cases: ['A', 'B'] }]);
  });
});

describe('targets that share a file', () => {
  test("do not hide behind each other's entries, or remove them", () => {
    const { update, entries, verdictOn } = baseline();
    update(leak(['A']));
    update(clean('qa'));
    expect(entries()).toMatchObject([{ targets: ['staging'] }]);
    expect([leak(['A']), leak(['A'], 'qa')].map(verdictOn)).toEqual(['pass', 'fail']);
    update(clean());
    expect(entries()).toEqual([]);
  });

  test('are all green after an update, which a second one does not change', () => {
    const outcome = fc.oneof(
      fc.constantFrom('passed', 'skipped', 'untested').map((status) => ({ status })),
      fc.subarray(['A', 'B: c', 'null'], { minLength: 1 }).map((cases) => ({ status: 'failed', cases })),
    );
    const places = ['a.b', 'a.c', 'd.e'].flatMap((name) =>
      ['JSONRPC', 'HTTP+JSON'].map((binding) => ({ name, binding })),
    );
    const run = fc.tuple(fc.constantFrom('qa', 'staging', '1.0'), ...places.map(() => outcome));
    const reports = fc.array(
      run.map(([target, ...all]) =>
        reportOf([sound, ...all.map((each, at) => result('passed', { ...places[at], ...each }))], { target }),
      ),
      { minLength: 1, maxLength: 3 },
    );
    const property = fc.property(reports, reports, (earlier, later) => {
      const { update, text, verdictOn } = baseline();
      update(...earlier);
      update(...later);
      expect(later.map(verdictOn)).toEqual(later.map(() => 'pass'));
      const written = text();
      update(...later);
      expect(text()).toBe(written);
    });
    fc.assert(property, { seed: 4, numRuns: 60 });
  });
});

describe('the record of what passed', () => {
  const both = reportOf([sound, result('passed'), result('passed', { binding: 'GRPC' })]);
  const without = (fields) => reportOf([sound, result('passed')], fields);

  test('names each check once, and keeps what a filtered or broken run left out', () => {
    const { update, text } = baseline();
    update(both);
    update(without({ filter: { only: [], bindings: ['JSONRPC'] } }));
    update(reportOf([result('untested')], { diagnoses: ['Every task failed.'] }));
    expect(text().split('passed:\n')[1]).toBe(
      '  staging:\n    GRPC 1.0, JSONRPC 1.0:\n      send: [rejects-empty-message]\n    once:\n      card: [is-valid]\n',
    );
  });

  test.each([
    ['an interface that is gone', without({}), 'fail'],
    ['a check that is untested', reportOf([{ ...sound, status: 'untested' }, ...both.checks.slice(1)]), 'fail'],
    ['a filter of bindings', without({ filter: { only: [], bindings: ['JSONRPC'] } }), 'pass'],
    ['a filter of checks', reportOf([sound], { filter: { only: ['card'], bindings: [] } }), 'pass'],
    [
      'a check that the filter starved',
      reportOf([{ ...sound, status: 'untested', narrowed: true }, ...both.checks.slice(1)]),
      'pass',
    ],
    ['a check that this tool no longer has', reportOf(both.checks.slice(1)), 'pass'],
    ['another target', without({ target: 'constructor' }), 'pass'],
    ['a run that went wrong', without({ diagnoses: ['Interrupted.'] }), 'inconclusive'],
  ])('judges %s', (_, report, verdict) => {
    const { update, verdictOn } = baseline();
    update(both);
    expect(verdictOn(report)).toBe(verdict);
  });

  test('with a mistyped interface is refused', () => {
    expect(() => baseline('accepted:\npassed:\n  qa:\n    GRPC: { a: [b] }').entries()).toThrow(
      /line 4.*"once", or interfaces/,
    );
  });
});

describe('what release 0.1.0 wrote', () => {
  const released = (name) => join(import.meta.dirname, 'released', name);
  const textOf = (name) => readFileSync(released(name), 'utf8');

  test('a report opens whole, and is judged the same', () => {
    const [stored, report] = [JSON.parse(textOf('report.json')), readReport(released('report.json'))];
    const policies = [{ failOn: [] }, { failOn: [], baseline: readBaseline(released('a2a-probe.baseline.yaml')) }];
    expect([report, ...policies.map((policy) => judge(report, policy))]).toEqual([stored, stored, stored]);
    expect(judge(report, { failOn: [], baseline: { accepted: [] } }).verdict).toBe('fail');
  });

  test('a baseline entry accepts its whole check, until an update that is pointed out tightens it', () => {
    const { update, entries, verdictOn } = baseline(textOf('a2a-probe.baseline.yaml'));
    const where = { name: 'subscribe.refuses-finished-task', binding: 'HTTP+JSON' };
    const [now, worse] = [leak(['A'], 'qa', where), leak(['A', 'B'], 'qa', where)];
    expect(verdictOn(worse)).toBe('pass');
    expect(baselineNotes({ accepted: entries() }, [now])).toEqual([expect.stringMatching(/1 entry .* on qa.*tighten/)]);
    update(now);
    expect(entries()).toMatchObject([{ cases: ['A'], reason: 'Inherited from the SDK.' }]);
    expect([now, worse].map(verdictOn)).toEqual(['pass', 'fail']);
  });

  test('a targets file gives the same targets', () => {
    const run = { yaml: textOf('a2a-probe.yaml'), env: { STAGING_TOKEN: 'token', STAGING_OTHER_TOKEN: '' } };
    expect(targets(run)).toMatchObject([{ name: 'dummy' }]);
    expect(targets({ ...run, args: ['--target', 'all', '--allow-external'] })).toMatchObject([
      { name: 'dummy', agent: { kind: 'dummy' }, probe: { timeoutMs: 60_000 } },
      { name: 'local', agent: { command: 'npm start' }, probe: { sutUrl: 'http://127.0.0.1:9999', owner: undefined } },
      {
        name: 'staging',
        probe: {
          sutUrl: 'https://agent.staging.example.com',
          owner: { authToken: 'token' },
          other: undefined,
          promptWorking: 'Count slowly from one to twenty.',
          requireBindings: ['JSONRPC', 'HTTP+JSON'],
          maxMessages: 40,
          rate: 10,
        },
      },
    ]);
  });
});

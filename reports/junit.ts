import { causesOf, digest, isWaived, type Cause } from './digest.ts';
import { markup, type Content, type Markup } from './markup.ts';
import type { CheckResult, Report } from './model.ts';
import { areaOf } from './patterns.ts';
import {
  acceptanceOf,
  adviceOf,
  factsOf,
  interfaceOf,
  lossOf,
  LOST_ADVICE,
  observationOf,
  requirementOf,
  tallyOf,
} from './phrases.ts';
import { plainText } from './text.ts';
import { countsAgainst, failsRun } from './verdict.ts';

interface TestCase {
  area: string;
  name: string;
  /** The JUnit element that holds the outcome. A warning passes, with its evidence as output. */
  element?: 'failure' | 'error' | 'skipped' | 'system-out';
  message: string;
  lines: string[];
}

/** GitLab and Jenkins publish the file that "[[ATTACHMENT|path]]" names. */
function inert(text: string): string {
  return plainText(text).replace(/\[\[(?=ATTACHMENT)/gi, '[[ ');
}

function elementOf(result: CheckResult, report: Report): TestCase['element'] {
  if (countsAgainst(result, report.fail_on)) return failsRun(result, report) ? 'failure' : 'skipped';
  if (result.status === 'errored') return 'error';
  if (result.status === 'warned') return 'system-out';
  return result.status === 'passed' ? undefined : 'skipped';
}

function testCaseOf(result: CheckResult, report: Report, causes: Cause[]): TestCase {
  const cause = causes.find(({ results }) => results.includes(result));
  const where = interfaceOf(result);
  return {
    area: areaOf(result),
    // GitLab merges test cases of the same name.
    name: where ? `${result.name} [${where}]` : result.name,
    element: elementOf(result, report),
    message: isWaived(result, report) ? acceptanceOf(result) : `${result.status}: ${observationOf(result)}`,
    lines: [
      `${requirementOf(result)} ${result.rule ?? ''}`.trim(),
      ...[...(cause ? adviceOf(cause) : []), ...factsOf(result)].map(([label, text]) => `${label.padEnd(10)}${text}`),
      ...(result.spec_url ? [`${'spec'.padEnd(10)}${result.spec_url}`] : []),
    ],
  };
}

/** A run that could not judge must not look green, even when no check carries the error. */
function unexplainedTrouble({ diagnoses: lines, summary }: Report): TestCase[] {
  if (summary.errored > 0 || lines.length === 0) return [];
  return [{ area: 'run', name: 'run.reaches-a-verdict', element: 'error', message: lines.join(' '), lines }];
}

function lostCoverage(report: Report): TestCase[] {
  const lines = digest(report).lost.map(lossOf);
  if (lines.length === 0) return [];
  const message = lines.join(' ');
  return [
    { area: 'run', name: 'run.judges-what-passed-before', element: 'failure', message, lines: [...lines, LOST_ADVICE] },
  ];
}

function outcomeOf({ element, message, lines }: TestCase): Content {
  if (element === undefined) return undefined;
  if (element === 'system-out') return markup`<system-out>${[message, ...lines].map(inert).join('\n')}</system-out>`;
  return markup`<${element} message="${inert(message)}">${lines.map(inert).join('\n')}</${element}>`;
}

function testCaseElement(testCase: TestCase, target: string): Markup {
  // Jenkins shows what precedes the last dot as a package.
  const className = inert(`${target}.${testCase.area}`);
  return markup`    <testcase classname="${className}" name="${inert(testCase.name)}" time="0">${outcomeOf(testCase)}</testcase>\n`;
}

export function renderJunit(report: Report): string {
  const causes = causesOf(report);
  const cases = [
    ...report.checks.map((result) => testCaseOf(result, report, causes)),
    ...lostCoverage(report),
    ...unexplainedTrouble(report),
  ];
  const count = (element: TestCase['element']) => cases.filter((each) => each.element === element).length;
  const time = (report.duration_ms / 1000).toFixed(3);
  const totals = markup`tests="${cases.length}" failures="${count('failure')}" errors="${count('error')}" time="${time}"`;
  const properties = [
    ['verdict', `${report.verdict}: ${tallyOf(report)}`],
    ['sut_url', report.sut_url],
    ['scope', report.scope],
    ...report.diagnoses.map((diagnosis) => ['diagnosis', diagnosis] as const),
  ] as const;

  return markup`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="a2a-probe" ${totals}>
  <testsuite name="a2a-probe ${inert(report.target)}" ${totals} skipped="${count('skipped')}" timestamp="${report.started_at.slice(0, 19)}">
    <properties>
${properties.map(([name, value]) => markup`      <property name="${name}" value="${inert(value)}"/>\n`)}    </properties>
${cases.map((testCase) => testCaseElement(testCase, report.target))}  </testsuite>
</testsuites>
`.source;
}

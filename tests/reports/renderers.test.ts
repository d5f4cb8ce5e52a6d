import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { SaxesParser } from 'saxes';
import { describe, expect, test } from 'vitest';
import { renderHtml } from '../../reports/html/page.ts';
import { renderJunit } from '../../reports/junit.ts';
import { renderMarkdown } from '../../reports/markdown.ts';
import { renderTerminal } from '../../reports/terminal.ts';
import { plainText } from '../../reports/text.ts';
import { failure, hostileReport, mixedReport, reportOf, result } from './samples.ts';

const FRAGMENTS = [
  ...[
    '<b>',
    '</pre>',
    ']]>',
    '<!--',
    '&amp;',
    '"',
    "'",
    '`',
    '```',
    '|',
    '*',
    '_',
    '~~',
    '\\',
    '# ',
    '1. ',
    '- ',
    '---',
  ],
  ...['[a](b)', '![a](b)', 'https://x.invalid/)', 'www.x.com', 'a@b.com', '[[ATTACHMENT|a]]', ' ', 'a', ':', '#', '['],
  ...['\n', '\r', '\0', '\x1b[2J', '\x9b', '\u202e', '\u2028', '\ud800', '\uffff'],
  ...['::error::', '##[error]', '##vso[task.x]', '##teamcity[x]'],
];
const hostileText = fc.oneof(
  fc.string({ unit: fc.constantFrom(...FRAGMENTS), minLength: 1 }),
  fc.string({ unit: 'binary', minLength: 1 }),
);
const forHostileText = (predicate) => fc.assert(fc.property(hostileText, predicate), { seed: 4, numRuns: 150 });
const ACTIVE_IN_A_LOG = /[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]|^\s*::|::error|##(vso|teamcity)?\[/u;

/** Throws unless the XML is well formed. */
function elementsOf(xml) {
  const elements = [];
  const parser = new SaxesParser();
  parser.on('opentag', ({ name, attributes }) => elements.push({ element: name, ...attributes }));
  parser.write(xml).close();
  return elements;
}

describe('plainText', () => {
  test('leaves nothing that a terminal or CI obeys, and is stable', () => {
    forHostileText((text) => {
      expect(plainText(text)).not.toMatch(ACTIVE_IN_A_LOG);
      expect(plainText(plainText(text))).toBe(plainText(text));
    });
  });

  test('keeps the meaning of a JSON body', () => {
    forHostileText((text) => JSON.parse(plainText(JSON.stringify(text))) === text);
  });

  test.each(['http://[::1]:80/a#b', 'http://[fe80::abcd]/', 'naïve 👩‍💻 سلام', 'a  b'])('keeps %s', (text) => {
    expect(plainText(text)).toBe(text);
  });
});

describe('terminal', () => {
  test('is short when green, with untested and the filter beside the verdict', () => {
    const report = reportOf([result('passed')], { filter: { only: ['send'], bindings: ['GRPC'] } });
    expect(renderTerminal(report).split('\n')).toEqual([
      'Target: Travel planner 2.4.1 at http://127.0.0.1:8011',
      'Sent 12 messages (the agent ran 8) in 90 requests, in 2.4 s.',
      'PASS  1 passed, 0 untested, with --only send --binding GRPC',
      '',
    ]);
  });

  test('gives a failure once, then how other interfaces differ', () => {
    const checks = [
      failure(),
      failure({ binding: 'HTTP+JSON', expected: '400' }),
      failure({ protocol_version: '0.3' }),
    ];
    expect(renderTerminal(reportOf(checks)).split('\n\n')[0].split('\n')).toEqual([
      '✗ A message with no parts must be refused as invalid.',
      '  check     send.rejects-empty-message  JSONRPC, HTTP+JSON, JSONRPC 0.3  MUST §3.3.2',
      '  on        JSONRPC',
      '  sent      POST /rpc SendMessage',
      '  expected  InvalidParams',
      '  got       a completed task',
      `  repeat    ${failure().curl}`,
      `  rerun     ${failure().rerun}`,
      '  also on   HTTP+JSON: expected 400',
      '  also on   JSONRPC 0.3: the same',
    ]);
  });

  test('stays short when hundreds of checks errored', () => {
    const checks = Array.from({ length: 400 }, (_, index) =>
      result('errored', { name: `a.b${index}`, detail: index < 100 ? `Timed out ${index}.` : 'Not run: it is down.' }),
    );
    const output = renderTerminal(reportOf(checks, { diagnoses: ['It is down.', 'It is down.'] }));
    expect(output.match(/is down/g)).toHaveLength(1);
    expect(output).toMatch(/92 more errored[^]*300 checks were not run/);
    expect(output.split('\n').length).toBeLessThan(30);
  });

  test('tells what was not probed, what is left and which baseline entry matches nothing', () => {
    const baseline = { accepted: [{ check: 'send.typo', reason: 'Old' }] };
    const report = reportOf([result('passed')], {
      interfaces: [{ binding: 'GRPC', protocol_version: '1.0', url: 'a:1', probed: false, note: 'Another host.' }],
      footprint: { ...reportOf([]).footprint, left: [{ kind: 'task', id: '7f3c', binding: 'JSONRPC' }] },
    });
    const output = renderTerminal(report, { baseline });
    expect(output).toContain('Not probed: GRPC 1.0 (a:1). Another host.');
    expect(output).toContain('task 7f3c (JSONRPC)');
    expect(output).toContain('send.typo is in the baseline, but no result');
  });

  test('keeps hostile text inert', () => {
    forHostileText((text) => {
      const lines = [false, true].flatMap((isVerbose) =>
        renderTerminal(hostileReport(text), { isVerbose }).split('\n'),
      );
      expect(lines.filter((line) => ACTIVE_IN_A_LOG.test(line))).toEqual([]);
    });
  });
});

describe('JUnit', () => {
  test.each([
    [[], { tests: '9', failures: '2', errors: '1', skipped: '3' }],
    [['warned', 'untested'], { tests: '9', failures: '4', errors: '1', skipped: '2' }],
  ])('with --fail-on %j is red where the verdict is', (failOn, totals) => {
    const elements = elementsOf(renderJunit(mixedReport({ failOn })));
    const named = (name) => elements.filter(({ element }) => element === name);
    expect(named('testsuite')).toMatchObject([totals]);
    expect(named('failure')).toHaveLength(Number(totals.failures));
    expect(new Set(named('testcase').map(({ name }) => name)).size).toBe(9);
  });

  test('has an error when the run was inconclusive and no check errored', () => {
    const xml = renderJunit(reportOf([result('passed')], { diagnoses: ['Interrupted.'] }));
    expect(elementsOf(xml)).toContainEqual({ element: 'error', message: 'Interrupted.' });
  });

  test('keeps hostile text as text', () => {
    const shapeOf = (text) => elementsOf(renderJunit(hostileReport(text))).map((each) => Object.keys(each).join());
    const harmless = shapeOf('a');
    forHostileText((text) => {
      expect(shapeOf(text)).toEqual(harmless);
    });
    expect(renderJunit(hostileReport('[[ATTACHMENT|a]]'))).not.toContain('[[ATTACHMENT');
  });
});

describe('Markdown', () => {
  const parser = new MarkdownIt({ html: true, linkify: true });

  test('has the verdict, the counts and each finding', () => {
    const page = parser.render(renderMarkdown(mixedReport()));
    expect(page).toContain('2 passed, 3 failed (1 accepted), 1 warned, 1 skipped, 1 untested, 1 errored');
    expect(page).toContain(`<a href="${failure().spec_url}">MUST §3.3.2</a>`);
    expect(page).toMatch(/What to fix[^]*Timed out[^]*SDK fault[^]*No ETag[^]*CONFORMANCE_PROMPT_WORKING/);
  });

  test('keeps hostile text as text', () => {
    const shapeOf = (text) =>
      parser
        .parse(renderMarkdown({ ...hostileReport(text), checks: withoutLinks(hostileReport(text).checks) }), {})
        .flatMap((token) => token.children ?? token)
        .map(({ type }) => type)
        .filter((type) => type !== 'text' && type !== 'code_inline');
    const withoutLinks = (checks) => checks.map((check) => ({ ...check, spec_url: undefined }));
    const harmless = shapeOf('a');
    forHostileText((text) => {
      fc.pre(plainText(text).trim() !== '');
      expect(shapeOf(text)).toEqual(harmless);
    });
  });
});

test('HTML keeps hostile text as text', () => {
  const delimitersOf = (text) =>
    renderHtml(hostileReport(text))
      .replace(/<a href="https:[^"<>]*" rel="noreferrer">([^<]*)<\/a>/g, '$1')
      .replace(/[^<>"']/g, '');
  const harmless = delimitersOf('a');
  forHostileText((text) => delimitersOf(text) === harmless);
});

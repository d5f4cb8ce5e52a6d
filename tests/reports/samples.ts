import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { SCOPE, type CheckResult, type Report } from '../../reports/model.ts';
import { withFindings } from '../../specs/findings/index.ts';
import { judge, type Policy } from '../../reports/verdict.ts';

const STARTED_AT = new Date().toISOString();

export function result(status: CheckResult['status'], fields: Partial<CheckResult> = {}): CheckResult {
  return {
    name: 'send.rejects-empty-message',
    binding: 'JSONRPC',
    protocol_version: '1.0',
    level: status === 'warned' ? 'SHOULD' : 'MUST',
    section: '3.3.2',
    status,
    ...fields,
  };
}

export function failure(fields: Partial<CheckResult> = {}): CheckResult {
  const headers = { 'content-type': 'application/json' };
  return result('failed', {
    rule: 'A message with no parts must be refused as invalid.',
    spec_url: 'https://a2a-protocol.org/v1.0.0/specification/#332-error-handling',
    detail: 'Sent a message with no parts. Expected InvalidParams, got a completed task.',
    sent: 'POST /rpc SendMessage',
    expected: 'InvalidParams',
    actual: 'a completed task',
    curl: `curl -H "Authorization: Bearer $CONFORMANCE_AUTH_TOKEN" -d '{"parts":[]}' 'http://[::1]:8011/rpc'`,
    rerun: 'a2a-probe --only send.rejects-empty-message --binding JSONRPC',
    exchanges: [
      {
        operation: 'SendMessage',
        caller: 'owner',
        started_ms: 120,
        duration_ms: 35,
        request: { method: 'POST', url: 'http://[::1]:8011/rpc', headers, body: '{"parts":[]}' },
        response: { status: '200', headers, events: [{ at_ms: 30, data: '{"task":{"id":"7f3c"}}' }] },
      },
    ],
    ...fields,
  });
}

export function reportOf(checks: CheckResult[], fields: Partial<Report> = {}, policy: Partial<Policy> = {}) {
  return judge(
    {
      schema_version: 1,
      scope: SCOPE,
      sut_url: 'http://127.0.0.1:8011',
      repo_commit: null,
      diagnoses: [],
      filter: { only: [], bindings: [] },
      target: 'staging',
      tool: { name: 'a2a-probe', version: '0.1.0' },
      spec_editions: { '1.0': 'v1.0.0' },
      agent: { name: 'Travel planner', version: '2.4.1', protocol_versions: ['1.0'] },
      interfaces: [{ binding: 'JSONRPC', protocol_version: '1.0', url: 'http://127.0.0.1:8011/rpc', probed: true }],
      started_at: STARTED_AT,
      duration_ms: 2400,
      settings: { timeout: 30 },
      footprint: { messages_sent: 12, messages_run: 8, requests: 90, created: [], left: [] },
      checks,
      ...fields,
    },
    { failOn: [], ...policy },
  );
}

/** A report as a run writes it, with impacts and findings. */
export function explainedReport(checks: CheckResult[], policy: Partial<Policy> = {}, records = []) {
  const explained = withFindings(checks, records);
  return reportOf(explained.checks, { findings: explained.findings }, policy);
}

/** One result of each kind that a renderer tells apart. */
export function mixedReport(policy: Partial<Policy> = {}) {
  const checks = [
    result('passed', { name: 'card.served', binding: null }),
    failure(),
    failure({ binding: 'HTTP+JSON', expected: '400' }),
    result('passed', { protocol_version: '0.3' }),
    failure({ name: 'cancel.refuses-finished-task', accepted: { reason: 'SDK fault', expires: '2999-01-01' } }),
    result('warned', { name: 'card.is-cacheable', binding: null, detail: 'No ETag.' }),
    result('skipped', { name: 'push.delivers', detail: 'Push is not declared.' }),
    result('untested', { name: 'cancel.stops-task', detail: 'Set CONFORMANCE_PROMPT_WORKING.' }),
    result('errored', { name: 'list.pages', detail: 'Timed out.' }),
  ];
  return reportOf(checks, {}, policy);
}

/** A report in which every free string is, or ends in, `text`. */
export function hostileReport(text: string) {
  const headers = { [text]: text };
  const where = { binding: text, protocol_version: text };
  const exchange = {
    ...failure().exchanges![0],
    operation: text,
    request: { method: text, url: text, headers, body: text },
    response: { status: text, headers, body: text, events: [{ at_ms: 1, data: text }] },
    error: text,
  };
  const keys = ['name', 'section', 'detail', 'rule', 'spec_url', 'sent', 'expected', 'actual', 'curl', 'rerun'];
  const fields = {
    ...Object.fromEntries(keys.map((key) => [key, text])),
    ...where,
    exchanges: [exchange],
    timeline: [{ at_ms: 1, observer: text, saw: text }],
  };
  const statuses = ['passed', 'failed', 'failed', 'warned', 'skipped', 'untested', 'errored'] as const;
  const checks = statuses.map((status) => result(status, fields));
  return reportOf([...checks, result('failed', { ...fields, accepted: { reason: text } })], {
    sut_url: text,
    repo_commit: text,
    target: text,
    diagnoses: [text],
    findings: [
      {
        title: text,
        impact: 'interop',
        harm: text,
        fix: text,
        inherited_from: text,
        checks: [{ name: text, ...where }],
      },
    ],
    filter: { only: [text], bindings: [text] },
    tool: { name: text, version: text },
    spec_editions: headers,
    settings: headers,
    agent: { name: text, version: text, protocol_versions: [text] },
    interfaces: [{ ...where, url: text, probed: false, note: text }],
    footprint: { ...reportOf([]).footprint, left: [{ kind: 'task', id: text, binding: text }] },
  });
}

export function scratchDir() {
  const dir = mkdtempSync(join(tmpdir(), 'a2a-reports-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export function saved(content: string | Uint8Array | Report, name = 'file') {
  const file = join(scratchDir(), name);
  writeFileSync(file, typeof content === 'string' || content instanceof Uint8Array ? content : JSON.stringify(content));
  return file;
}

/** The exit code of a command, and what it printed. */
export async function run(command: () => number | Promise<number>) {
  const log = vi.spyOn(console, 'log').mockImplementation(() => undefined);
  try {
    return { code: await command(), output: log.mock.calls.join('\n') };
  } finally {
    log.mockRestore();
  }
}

import type { CheckResult, Report, Status } from '../../reports/model.ts';

/** Whose problem a result is. */
export const CLASSIFICATIONS = [
  'verified',
  'known-sdk-fault',
  'our-bug-or-regression',
  'upstream-unavailable',
  'optional-feature-missing',
  'missing-prerequisite',
] as const;
export type Classification = (typeof CLASSIFICATIONS)[number];

/** A line of results.ndjson, without the name of its SDK. */
export interface InteropRecord {
  check: string;
  binding?: string | null;
  protocol_version?: string;
  status: Status;
  classification: Classification;
  message: string;
  timestamp: string;
}

export function stepRecord(
  step: 'prerequisites' | 'install' | 'start' | 'probe',
  status: Status,
  classification: Classification,
  message: string,
): InteropRecord {
  return { check: `step.${step}`, status, classification, message, timestamp: new Date().toISOString() };
}

const isBroken = ({ status }: CheckResult): boolean => status === 'failed' || status === 'warned';

function classify(result: CheckResult, report: Report): Classification {
  const { status, accepted, detail = '' } = result;
  if (status === 'passed') return 'verified';
  if (accepted) return 'known-sdk-fault';
  if (status === 'skipped') return 'optional-feature-missing';
  if (status !== 'untested') return 'our-bug-or-regression';

  // A check that waits for another to pass names it, and is then the same party's problem.
  const words = detail.split(/\.?(?:\s|$)/);
  const blocker = report.checks.find(
    (other) => isBroken(other) && words.includes(other.name) && [null, result.binding].includes(other.binding),
  );
  return blocker ? classify(blocker, report) : 'optional-feature-missing';
}

/** A report does not time its checks, so each bears the time at which the run ended. */
export function checkRecords(report: Report): InteropRecord[] {
  const timestamp = new Date(Date.parse(report.started_at) + report.duration_ms).toISOString();
  return report.checks.map((result) => ({
    check: result.name,
    binding: result.binding,
    protocol_version: result.protocol_version,
    status: result.status,
    classification: classify(result, report),
    message: result.accepted?.reason ?? result.detail ?? result.rule ?? '',
    timestamp,
  }));
}

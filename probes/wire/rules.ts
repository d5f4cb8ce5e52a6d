/**
 * The rules that all traffic is held to as it arrives, each with the field that it is about unless a finding names
 * another. Each has its check in specs/wire.spec.ts or specs/card.spec.ts.
 */
const RULES = {
  schema: 'result',
  'empty-list': 'AgentCard.skills',
  'field-names': 'result',
  'enum-names': 'result',
  timestamps: 'result',
  envelope: 'result',
  'request-id': 'id',
  'media-type': 'Content-Type',
  framing: 'data',
  'error-shape': 'error',
  'error-info': 'ErrorInfo',
  'error-status': 'error.code',
  'agent-messages': 'Message',
  'artifact-ids': 'Task.artifacts.artifactId',
};

export type WireRule = keyof typeof RULES;

export interface Finding {
  rule: WireRule;
  /** Where the fault is, the same in every run: no index, key, value or response wrapper. `Task.status.timestamp`. */
  field: string;
  expected: string;
  actual: string;
  tolerated: boolean;
}

const FINDINGS_PER_RULE = 10;

/** What one body or stream showed about the wire rules. */
export class WireNotes {
  /** The rules that had something to look at. */
  readonly judged = new Set<WireRule>();
  readonly findings: Finding[] = [];

  saw(rule: WireRule): void {
    this.judged.add(rule);
  }

  broke(rule: WireRule, expected: string, actual: string, tolerated = false, field = RULES[rule]): void {
    this.saw(rule);
    const alike = this.findings.filter((finding) => finding.rule === rule && finding.tolerated === tolerated);
    if (alike.length < FINDINGS_PER_RULE && !alike.some((finding) => finding.expected === expected)) {
      this.findings.push({ rule, field, expected, actual, tolerated });
    }
  }

  /** For an answer that is outside the protocol, as to a request of another version. */
  forget(): void {
    this.judged.clear();
    this.findings.length = 0;
  }

  hold(rule: WireRule, holds: boolean, expected: string, actual: string, field?: string): void {
    if (holds) this.saw(rule);
    else this.broke(rule, expected, actual, false, field);
  }
}

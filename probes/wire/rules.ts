/** The rules that all traffic is held to as it arrives. Each has its check in specs/wire.spec.ts or specs/card.spec.ts. */
export type WireRule =
  | 'schema'
  | 'empty-list'
  | 'field-names'
  | 'enum-names'
  | 'timestamps'
  | 'envelope'
  | 'request-id'
  | 'media-type'
  | 'framing'
  | 'error-shape'
  | 'error-info'
  | 'error-status'
  | 'agent-messages'
  | 'artifact-ids';

export interface Finding {
  rule: WireRule;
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

  broke(rule: WireRule, expected: string, actual: string, tolerated = false): void {
    this.saw(rule);
    const alike = this.findings.filter((finding) => finding.rule === rule && finding.tolerated === tolerated);
    if (alike.length < FINDINGS_PER_RULE && !alike.some((finding) => finding.expected === expected)) {
      this.findings.push({ rule, expected, actual, tolerated });
    }
  }

  /** For an answer that is outside the protocol, as to a request of another version. */
  forget(): void {
    this.judged.clear();
    this.findings.length = 0;
  }

  hold(rule: WireRule, holds: boolean, expected: string, actual: string): void {
    if (holds) this.saw(rule);
    else this.broke(rule, expected, actual);
  }
}

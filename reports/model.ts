import { z } from 'zod';
import { IMPACTS } from './impact.ts';

export const SCOPE = 'black-box compatibility probes, not a certification';
export const STATUSES = ['passed', 'failed', 'warned', 'skipped', 'untested', 'errored'] as const;

const count = z.int().nonnegative();
const headers = z.record(z.string(), z.string());

const impact = z
  .enum(IMPACTS)
  .describe(
    'security: someone gets what is not theirs. interop: a well-behaved client breaks or gets a wrong result. strictness: only a client that is itself wrong would notice, or nobody.',
  );

const exchange = z
  .object({
    operation: z.string().describe('The A2A operation, or what else the request was for.'),
    caller: z
      .enum(['owner', 'other', 'anonymous', 'impostor', 'agent'])
      .describe(
        'Whose credential was sent. "impostor" is a wrong or partial one; "agent" marks a webhook that it sent.',
      ),
    started_ms: count.describe('Since the run began.'),
    duration_ms: count,
    request: z.object({ method: z.string(), url: z.string(), headers, body: z.string().optional() }),
    response: z
      .object({
        status: z.string().describe('An HTTP status code or a gRPC status name.'),
        headers,
        body: z.string().optional(),
        events: z.array(z.object({ at_ms: count.describe('Since the request began.'), data: z.string() })).optional(),
        events_left_out: count.optional(),
      })
      .optional(),
    error: z.string().optional().describe('Why there is no response, or why it is incomplete.'),
  })
  .describe('One call, redacted. Long bodies are cut.');

const checkResult = z.object({
  name: z.string(),
  binding: z.string().nullable().describe('Null for a check of the card or the catalog, or when no card was read.'),
  protocol_version: z.string(),
  interface: z
    .string()
    .optional()
    .describe('The URL and tenant, on any interface after the first of its binding and version.'),
  level: z.enum(['MUST', 'SHOULD']),
  section: z.string(),
  status: z.enum(STATUSES),
  impact: impact.optional(),
  impact_assumed: z
    .boolean()
    .optional()
    .describe("The check is the user's own and names no impact, so --min-impact never lets it pass."),
  detail: z.string().optional().describe('What was seen. For "untested", the setting that would test it.'),
  rule: z.string().optional().describe('What must hold, in one sentence.'),
  spec_url: z.string().optional(),
  sent: z.string().optional(),
  expected: z.string().optional(),
  actual: z.string().optional(),
  cases: z
    .array(z.string())
    .optional()
    .describe(
      'The cases that broke the rule, by operation, state and field, in words that stay the same between runs.',
    ),
  timeline: z
    .array(z.object({ at_ms: count.describe('Since the run began.'), observer: z.string(), saw: z.string() }))
    .optional()
    .describe('What each observer saw of the task that shows the fault, in order.'),
  story: z
    .array(z.string())
    .optional()
    .describe('The steps of the shortest generated story that was seen to break the rule.'),
  spec_file: z.string().optional().describe('A Playwright spec that plays that story.'),
  new_cases: z
    .array(z.string())
    .optional()
    .describe('The cases that the baseline does not accept, where it accepts others.'),
  narrowed: z
    .boolean()
    .optional()
    .describe("The run's filter, or explore, left out calls that this check would also have judged."),
  exchanges: z.array(exchange).optional(),
  curl: z.string().optional().describe('Repeats the request. Secrets appear as environment variables.'),
  rerun: z.string().optional(),
  accepted: z
    .object({ reason: z.string(), expires: z.iso.date().optional() })
    .optional()
    .describe('The baseline entry that accepts this result.'),
});

const lostCheck = checkResult
  .pick({ name: true, binding: true, protocol_version: true })
  .extend({ detail: z.string() });

const finding = z.object({
  title: z.string().describe('What happens.'),
  impact,
  harm: z.string().describe('Who is hurt, and how.'),
  fix: z.string(),
  inherited_from: z.string().optional().describe('The SDK or framework whose recorded results these match.'),
  checks: z
    .array(checkResult.pick({ name: true, binding: true, protocol_version: true, interface: true }))
    .describe('The results that show it, the most telling first.'),
});

const resource = z.object({
  kind: z.enum(['task', 'push config', 'catalog entry']),
  id: z.string(),
  binding: z.string().nullable(),
});

const probedInterface = z.object({
  binding: z.string(),
  protocol_version: z.string(),
  url: z.string(),
  probed: z.boolean(),
  note: z.string().optional().describe('Why it was not probed, or where it was probed instead.'),
});

export const reportSchema = z.object({
  schema_version: z.literal(1),
  scope: z.literal(SCOPE),
  sut_url: z.string(),
  repo_commit: z.string().nullable(),
  verdict: z.enum(['pass', 'fail', 'inconclusive']),
  summary: z.object({
    total: count,
    passed: count,
    failed: count,
    warned: count,
    skipped: count,
    untested: count,
    errored: count,
  }),
  diagnoses: z.array(z.string()).describe('What kept the run from judging. A report with any is never a pass.'),
  notes: z
    .array(z.string())
    .optional()
    .describe('Where the run did otherwise than its settings say, as with another prompt.'),
  lost: z
    .array(lostCheck)
    .optional()
    .describe('Checks that passed when the baseline was written and were not judged now. Any fails the run.'),
  filter: z.object({ only: z.array(z.string()), bindings: z.array(z.string()) }),
  part: z
    .object({ tests: count, of: count })
    .optional()
    .describe("How many of the target's Playwright tests ran on this shard, where others ran on another."),
  explored: z
    .object({ seed: z.int(), stories: count })
    .optional()
    .describe('The report is of generated stories, and not of a run of all checks.'),
  fail_on: z.array(z.enum(['warned', 'untested'])),
  min_impact: impact.optional(),
  findings: z
    .array(finding)
    .optional()
    .describe('One entry for each cause of failed or warned results, the worst first.'),
  target: z.string(),
  tool: z.object({ name: z.string(), version: z.string() }),
  spec_editions: z.record(z.string(), z.string()).describe('The edition of the spec for each protocol version.'),
  agent: z.object({ name: z.string(), version: z.string(), protocol_versions: z.array(z.string()) }).nullable(),
  interfaces: z.array(probedInterface),
  started_at: z.iso.datetime(),
  duration_ms: count,
  settings: z.record(z.string(), z.unknown()).describe('The settings in force. A secret shows only that it was set.'),
  footprint: z.object({
    messages_sent: count.describe('Valid or not.'),
    messages_run: count.describe('Those that the agent accepted.'),
    requests: count,
    created: z.array(resource),
    left: z.array(resource).describe('Unfinished tasks, push configs and catalog entries that could not be removed.'),
  }),
  checks: z.array(checkResult),
});

export type Report = z.infer<typeof reportSchema>;
export type CheckResult = z.infer<typeof checkResult>;
export type Finding = z.infer<typeof finding>;
export type LostCheck = z.infer<typeof lostCheck>;
export type ReportedExchange = z.infer<typeof exchange>;
export type Resource = z.infer<typeof resource>;
export type Status = CheckResult['status'];
export type Verdict = Report['verdict'];

/** What the probes found, before it is judged and the runner adds what only it knows. */
export type Findings = Pick<
  Report,
  'checks' | 'diagnoses' | 'notes' | 'agent' | 'interfaces' | 'footprint' | 'explored'
>;

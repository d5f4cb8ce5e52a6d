import { createRequire } from 'node:module';
import type * as Yaml from 'yaml';
import { z } from 'zod';
import { describeIssues, orUsageError, readText } from './files.ts';

const words = z
  .string({ error: ({ input }) => (input === undefined || input === null ? 'is missing' : 'must be text') })
  .trim()
  .min(1, 'is empty');

const entrySchema = z.strictObject({
  check: words.describe('The name of the check, such as send.rejects-empty-message.'),
  binding: words.nullable().optional().describe('Such as JSONRPC. Left out, the entry holds for every binding.'),
  protocol_version: words.optional().describe('Such as "1.0". Left out, the entry holds for every version.'),
  status: z
    .enum(['failed', 'warned', 'untested'])
    .optional()
    .describe('Accept only this status. Left out, the entry accepts all three.'),
  cases: z
    .array(words)
    .min(1, 'is empty')
    .optional()
    .describe('Accept only these cases of a result. Left out, the entry accepts all.'),
  targets: z.array(words).min(1, 'is empty').optional().describe('Left out, the entry holds for every target.'),
  reason: words.describe('Why this is accepted.'),
  expires: z.iso
    .date('must be a date as YYYY-MM-DD')
    .optional()
    .describe('The last day, in UTC, on which the entry holds.'),
});

const INTERFACES = /^(once|[\w+]+ +\d\.\d)( *, *(once|[\w+]+ +\d\.\d))*$/;

const passedChecks = z.record(z.string().regex(INTERFACES), z.record(words, z.array(words)), {
  error: ({ code }) =>
    code === 'invalid_key' ? 'must be "once", or interfaces as in "GRPC 1.0, JSONRPC 1.0"' : undefined,
});

export const baselineSchema = z
  .strictObject({
    $schema: z.string().optional(),
    accepted: z.array(entrySchema),
    passed: z
      .record(z.string(), passedChecks)
      .optional()
      .describe('The checks that passed, by target, interfaces and area. A run that no longer judges one fails.'),
  })
  .describe('Known failures that do not fail a run of a2a-probe.');

export type Baseline = z.infer<typeof baselineSchema>;
export type PassedChecks = z.infer<typeof passedChecks>;
export type BaselineEntry = z.infer<typeof entrySchema>;

/** The document keeps the user's comments and layout, for an update. */
export function parseBaseline(text: string): { baseline: Baseline; document: Yaml.Document } {
  // Loaded on demand, because a gate without a baseline must start fast.
  const { isNode, LineCounter, parseDocument } = createRequire(import.meta.url)('yaml') as typeof Yaml;
  const lineCounter = new LineCounter();
  const lineAt = (offset: number) => `line ${lineCounter.linePos(offset).line}`;

  // Scalars stay text, or an unquoted version 1.0 would be the number 1.
  const document = parseDocument(text, {
    schema: 'failsafe',
    customTags: ['null'],
    stringKeys: true,
    prettyErrors: false,
    lineCounter,
  });
  const [syntaxError] = document.errors;
  if (syntaxError) throw new Error(`${lineAt(syntaxError.pos[0])}: ${syntaxError.message}`);

  const locate = (path: PropertyKey[]): string => {
    const node = [path, path.slice(0, -1)].map((keys) => document.getIn(keys, true)).find(isNode);
    const key = path.at(-1);
    const line = lineAt(node?.range?.[0] ?? 0);
    return typeof key === 'string' ? `${line}, "${key}"` : line;
  };

  // Deleting the last entry by hand leaves "accepted:" with nothing after it, or only comments.
  const content = (document.toJS() ?? { accepted: [] }) as { accepted?: unknown; passed?: unknown };
  if (content.accepted === null) content.accepted = [];
  if (content.passed === null) delete content.passed;
  const { data, error } = baselineSchema.safeParse(content);
  if (error) throw new Error(describeIssues(error, locate));
  return { baseline: data, document };
}

export function openBaseline(file: string): ReturnType<typeof parseBaseline> {
  const text = orUsageError(`Cannot read the baseline ${file}`, () => readText(file));
  return orUsageError(`The baseline ${file} is invalid`, () => parseBaseline(text.replace(/\r\n?/g, '\n')));
}

/** Reads YAML or JSON. Throws a UsageError that names the line and the cause. */
export function readBaseline(file: string): Baseline {
  return openBaseline(file).baseline;
}

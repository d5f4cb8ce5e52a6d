import { z } from 'zod';
import { SCHEMAS, type WireSchema } from '../../probes/wire/schemas.ts';
import { baselineSchema } from '../../reports/baseline.ts';
import { reportSchema } from '../../reports/model.ts';
import { settingsReference, targetsJsonSchema } from '../settings/reference.ts';
import { checksReference } from './checks-reference.ts';

const asJson = (schema: object): string => `${JSON.stringify(schema, null, 2)}\n`;

/** As input, so that a report with keys from a later release is valid here as it is for the gate. */
const fromZod = (title: string, schema: z.ZodType): string =>
  asJson({ title, ...z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }) });

function wireSchema({ title, $defs, isProtoJson }: WireSchema): string {
  const nulls = isProtoJson ? ' A field that is null counts as absent: drop it before validating.' : '';
  const description = `a2a-probe's reading of the specification. Refer to a definition, such as #/$defs/Task.${nulls}`;
  return asJson({ $schema: 'https://json-schema.org/draft/2020-12/schema', title, description, $defs });
}

/** What each generated file should hold, by its path in the repository. */
export function generatedFiles(): Record<string, string> {
  return {
    'docs/checks.md': checksReference(),
    'docs/settings.md': settingsReference(),
    'schemas/report.schema.json': fromZod('a2a-probe report', reportSchema),
    'schemas/baseline.schema.json': fromZod('a2a-probe baseline', baselineSchema),
    'schemas/targets.schema.json': asJson(targetsJsonSchema()),
    ...Object.fromEntries(
      Object.entries(SCHEMAS).map(([name, schema]) => [`schemas/a2a-${name}.schema.json`, wireSchema(schema)]),
    ),
  };
}

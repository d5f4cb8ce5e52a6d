import { z } from 'zod';
import { baselineSchema } from '../../reports/baseline.ts';
import { reportSchema } from '../../reports/model.ts';
import { settingsReference, targetsJsonSchema } from '../settings/reference.ts';
import { checksReference } from './checks-reference.ts';

const asJson = (schema: object): string => `${JSON.stringify(schema, null, 2)}\n`;

/** As input, so that a report with keys from a later release is valid here as it is for the gate. */
const fromZod = (title: string, schema: z.ZodType): string =>
  asJson({ title, ...z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }) });

/** What each generated file should hold, by its path in the repository. */
export function generatedFiles(): Record<string, string> {
  return {
    'docs/checks.md': checksReference(),
    'docs/settings.md': settingsReference(),
    'schemas/report.schema.json': fromZod('a2a-probe report', reportSchema),
    'schemas/baseline.schema.json': fromZod('a2a-probe baseline', baselineSchema),
    'schemas/targets.schema.json': asJson(targetsJsonSchema()),
  };
}

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { generatedFiles } from '../scripts/generate/files.ts';
import { PACKAGE_ROOT } from '../scripts/package.ts';

const files = generatedFiles();

test.for(Object.keys(files))('%s is up to date', (name) => {
  expect(readFileSync(join(PACKAGE_ROOT, name), 'utf8'), 'Run npm run generate').toBe(files[name]);
});

test("the baseline's JSON Schema takes an entry, and refuses one without a reason or with a stray key", () => {
  const schema = z.fromJSONSchema(JSON.parse(files['schemas/baseline.schema.json']));
  const entries = [{ check: 'a', reason: 'b' }, { check: 'a' }, { check: 'a', reason: 'b', until: 'c' }];
  expect(entries.map((entry) => schema.safeParse({ accepted: [entry] }).success)).toEqual([true, false, false]);
});

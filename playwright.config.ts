import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineConfig } from '@playwright/test';
import { declareTests } from './fixtures/playwright/built-in.ts';
import { withA2A } from './fixtures/playwright/config.ts';
import { collectChecksWith } from './probes/checks/check.ts';

const ROOT = import.meta.dirname;
const inRoot = (pattern: string): RegExp => new RegExp(`^${ROOT.replace(/\W/g, '\\$&')}/${pattern}$`);

// Playwright shards by file, and areas share stories. So a shard gets all areas as one file. Workers inherit the choice.
if (process.argv.some((word) => word.startsWith('--shard'))) process.env.A2A_PROBE_SHARDED = '1';
const isSharded = process.env.A2A_PROBE_SHARDED !== undefined;
if (!isSharded) collectChecksWith(declareTests);

const areas = readFileSync(join(ROOT, 'specs', 'index.ts'), 'utf8').match(/[\w-]+\.spec\.ts/g) ?? [];
const testMatch = [
  inRoot(`fixtures/playwright/${isSharded ? 'specs' : 'verdict'}\\.ts`),
  inRoot(`specs/${isSharded ? `(?!${areas.join('|')})` : ''}.*\\.(spec|a2a)\\.ts`),
];

export default defineConfig(withA2A({ projects: [], reporter: 'dot' }, { testMatch }));

import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineConfig } from '@playwright/test';
import { declareTest } from './fixtures/playwright/tests.ts';
import { collectChecksWith } from './probes/checks/check.ts';

collectChecksWith(declareTest);

// Playwright adds this reporter even when `--reporter` replaces the ones below.
process.env.PW_TEST_REPORTER = join(import.meta.dirname, 'fixtures', 'playwright', 'selection.ts');
// Playwright wipes its output folder, so it gets a private one. Workers inherit the name.
process.env.A2A_PROBE_SCRATCH ??= join(tmpdir(), `a2a-probe-${crypto.randomUUID()}`);

export default defineConfig({
  testDir: 'specs',
  globalSetup: './fixtures/playwright/guard.ts',
  outputDir: process.env.A2A_PROBE_SCRATCH,
  reporter: 'dot',
  // One worker holds the scenarios. A second one, a retry or a test time-out would send the messages again.
  workers: 1,
  retries: 0,
  timeout: 0,
});

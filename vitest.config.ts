import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['tests/**/*.test.ts'],
    testTimeout: 180_000,
    hookTimeout: 60_000,
    // Most tests wait for an agent, so files and tests overlap even on two cores.
    maxWorkers: 2,
    maxConcurrency: 3,
    // A run has a second to reach a working task. On a starved machine it rightly says "untested", and proves nothing.
    retry: process.env.CI ? 2 : 0,
    // The SDK under the dummy agent logs every refusal that it makes.
    silent: true,
  },
});

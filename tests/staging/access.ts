import { expect } from 'vitest';
import { linesOf } from '../support/probing.ts';
import { ALL_BINDINGS } from './support.ts';

/** Between them they need the owner let in, the second user let in and kept apart, and strangers refused. */
export const only = ['send.answers', 'isolation.hides-finished-task', 'auth.refuses-reads-with-missing-credential'];

export function expectAllPassed(findings, names = only, bindings = ALL_BINDINGS) {
  expect(linesOf(findings, 'failed', 'warned', 'errored', 'untested', 'skipped')).toEqual([]);
  expect(findings.diagnoses).toEqual([]);
  expect(findings.checks).toHaveLength(names.length * bindings.length);
}

import { expect } from 'vitest';
import type { Modifier } from '../../fixtures/dummy/modifier.ts';
import { variableOf } from '../../scripts/settings/table.ts';
import { linesOf } from '../support/probing.ts';
import { ALL_BINDINGS, intercept, runCli } from './support.ts';

/** Between them they need the owner let in, the second user let in and kept apart, and strangers refused. */
export const only = ['send.answers', 'isolation.hides-finished-task', 'auth.refuses-reads-with-missing-credential'];
export const accessChecks = [...only, 'auth.refuses-reads-with-wrong-credential'];

export function expectAllPassed(findings, names = only, bindings = ALL_BINDINGS) {
  expect(linesOf(findings, 'failed', 'warned', 'errored', 'untested', 'skipped')).toEqual([]);
  expect(findings.diagnoses).toEqual([]);
  expect(findings.checks).toHaveLength(names.length * bindings.length);
}

export const admits = (identify): Modifier => ({
  door: (incoming) => void (incoming.user = identify(incoming.headers)),
});
export const bearerOf = ({ authorization }) => authorization?.slice('Bearer '.length);
export const isCard = ({ path }) => path.endsWith('agent-card.json');

/** Keeps the card from callers who send no credential. */
export const strangersGet = (status: number) =>
  intercept(
    (request) => isCard(request) && !request.headers.authorization,
    (response) => response.sendStatus(status),
  );

export const variablesFor = (settings) =>
  Object.fromEntries(Object.entries(settings).map(([key, value]) => [variableOf(key), value]));

/** Runs the command with these settings in place of a bearer token. */
export const runWith = (context, url: string, settings, names = accessChecks) =>
  runCli(context, url, ['--only', names.join()], variablesFor({ auth_token: '', ...settings }));

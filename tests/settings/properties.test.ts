import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { UsageError } from '../../reports/usage-error.ts';
import { outputDirsOf, resolveTargets } from '../../scripts/settings/resolve.ts';
import { KEYS } from '../../scripts/settings/table.ts';
import { folderWith, inputOf, REMOTE, type Run, target, writeFiles } from './project.ts';

fc.configureGlobal({ seed: 20_260_101, numRuns: 100 });

const token = fc.stringMatching(/^[\w.~+/=-]{1,40}$/);
const space = fc.constantFrom('', ' ', '\t', '\n', '\r\n');

function expectNoCrash(run: Run) {
  const input = inputOf(run);
  try {
    expect(outputDirsOf(input)).toEqual(resolveTargets(input).map(({ outputDir }) => outputDir));
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
  }
}

test('a token is the same from the environment, .env and the targets file', () => {
  const cwd = folderWith();
  const property = fc.property(token, space, space, (value, before, after) => {
    writeFiles(cwd, {
      '.env': `CONFORMANCE_OTHER_AUTH_TOKEN=${value}\n`,
      'a2a-probe.yaml': stringify({ targets: { dummy: { auth_token: value } } }),
    });
    const { owner, other } = target({ cwd, env: { ...REMOTE, auth_token: before + value + after } }).probe;
    const named = target({ cwd, args: ['--target', 'dummy'] }).probe.owner;
    expect([owner, other, named]).toEqual(Array(3).fill({ authToken: value }));
  });
  fc.assert(property);
});

test('a list of bindings is the same in any spelling, repeated or separated', () => {
  const cwd = folderWith();
  const spellings = {
    'json-rpc': 'JSONRPC',
    jsonrpc: 'JSONRPC',
    rest: 'HTTP+JSON',
    'http+json': 'HTTP+JSON',
    grpc: 'GRPC',
  };
  const words = fc.array(fc.mixedCase(fc.constantFrom(...Object.keys(spellings))), { minLength: 1 });
  const property = fc.property(words, fc.constantFrom(',', ', ', ' ', '\n'), (given, separator) => {
    const expected = [...new Set(given.map((word) => spellings[word.toLowerCase()]))];
    expect(target({ cwd, env: { binding: given.join(separator) } }).bindings).toEqual(expected);
    expect(target({ cwd, args: given.flatMap((word) => ['--binding', word]) }).bindings).toEqual(expected);
  });
  fc.assert(property);
});

test('any text in any variable gives targets or a usage error', () => {
  const cwd = folderWith();
  const env = fc.dictionary(fc.constantFrom(...KEYS), fc.oneof(token, fc.string({ unit: 'binary' })), { maxKeys: 2 });
  fc.assert(
    fc.property(env, (given) => expectNoCrash({ cwd, env: { ...REMOTE, ...given } })),
    { numRuns: 400 },
  );
});

test('any targets file gives targets or a usage error', () => {
  const cwd = folderWith();
  const entry = fc.dictionary(fc.constantFrom(...KEYS), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 2 });
  const file = entry.map((dummy) => stringify({ default_target: 'dummy', targets: { dummy } }));
  const property = fc.property(fc.oneof(file, fc.string(), fc.json()), (yaml) => {
    writeFiles(cwd, { 'a2a-probe.yaml': yaml });
    expectNoCrash({ cwd });
  });
  fc.assert(property, { numRuns: 300 });
});

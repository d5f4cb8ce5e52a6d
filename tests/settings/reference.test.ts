import { Command } from 'commander';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { addSettingFlags } from '../../scripts/settings/flags.ts';
import { settingsReference, targetsJsonSchema } from '../../scripts/settings/reference.ts';
import { flagOf, KEYS, SETTINGS, variableOf } from '../../scripts/settings/table.ts';
import { target } from './project.ts';

const example = /```yaml\n(.*?)```/s.exec(settingsReference())![1]!;

test('the reference has a row for each setting, and an example that works', () => {
  expect(KEYS.filter((key) => !settingsReference().includes(`| \`${variableOf(key)}\` |`))).toEqual([]);
  expect(target({ yaml: example }).name).toBe('local');
});

test('each setting has a flag, or is a secret whose variable is in the help', () => {
  let help = '';
  const command = addSettingFlags(new Command()).configureOutput({ writeOut: (text) => (help += text) });
  command.outputHelp();
  const flags = command.options.map(({ long }) => long);
  expect(KEYS.filter((key) => !flags.includes(flagOf(key)))).toEqual(KEYS.filter((key) => SETTINGS[key].secret));
  expect(KEYS.filter((key) => SETTINGS[key].secret && !help.includes(variableOf(key)))).toEqual([]);
});

test('the JSON Schema takes the example and refuses wrong keys and values', () => {
  const schema = z.fromJSONSchema(targetsJsonSchema());
  const isValid = (yaml: string) => schema.safeParse(parse(yaml)).success;
  expect(isValid(example)).toBe(true);
  const wrong = ['defaults: {auth_token: a}', 'defaults: {timeout: soon}', 'targets: {a: {allow_external: true}}'];
  expect(wrong.filter(isValid)).toEqual([]);
});

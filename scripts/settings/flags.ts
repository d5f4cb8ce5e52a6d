import { type Command, Option } from 'commander';
import { describeDefault, flagOf, GROUPS, KEYS, SETTINGS, TARGETS_FILE, usageOf, variableOf } from './table.ts';
import type { Setting } from './setting.ts';

function optionFor(key: string, setting: Setting): Option {
  const byDefault = describeDefault(setting, (value) => (value.includes(' ') ? `"${value}"` : value));
  const option = new Option(usageOf(key, setting), byDefault ? `${setting.help} Default: ${byDefault}.` : setting.help);
  // Commander would read --no-auth as the negation of an --auth that is on by default.
  option.negate = false;
  return setting.kind.isList
    ? option.argParser((value, earlier: string[] | undefined) => [...(earlier ?? []), value])
    : option;
}

function variablesHelp(): string {
  const secrets = KEYS.filter((key) => SETTINGS[key].secret);
  const width = Math.max(...secrets.map((key) => variableOf(key).length));
  return [
    '',
    'Secrets, which have no flag:',
    ...secrets.map((key) => `  ${variableOf(key).padEnd(width)}  ${SETTINGS[key].help}`),
    '',
    `Each flag is also a variable: ${flagOf('sut_url')} is ${variableOf('sut_url')}, and ${flagOf('allow_external')} is`,
    `${variableOf('allow_external')}=1. A flag beats the environment, which beats .env, which beats ${TARGETS_FILE}.`,
  ].join('\n');
}

/** Adds a flag for each setting that is not a secret. Values stay as written until `resolveTargets` reads them. */
export function addSettingFlags(command: Command): Command {
  for (const [heading, settings] of Object.entries(GROUPS)) {
    for (const [key, setting] of Object.entries(settings)) {
      if (!setting.secret) command.addOption(optionFor(key, setting).helpGroup(`${heading}:`));
    }
  }
  return command.addHelpText('after', variablesHelp);
}

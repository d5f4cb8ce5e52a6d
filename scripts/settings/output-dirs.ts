import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Context, readContext, type SettingsInput } from './context.ts';
import { doubtsAbout } from './intent.ts';
import { EXTERNAL, outputDirOf, select, unnamed } from './selection.ts';
import { strongest } from './sources.ts';
import { TARGET_NAME } from './targets-file.ts';

export function orNone<T>(find: () => T[]): T[] {
  try {
    return find();
  } catch {
    return [];
  }
}

/** The folders that earlier runs of any target wrote. A folder of the user's has no report that bears its name. */
function earlierRuns(context: Context): string[] {
  const parent = outputDirOf({ name: '', isNamed: false, isOneOfAll: true }, context);
  return readdirSync(parent).flatMap((name) =>
    orNone(() => {
      const report = JSON.parse(readFileSync(join(parent, name, 'report.json'), 'utf8')) as { target?: unknown };
      return report.target === name ? [join(parent, name)] : [];
    }),
  );
}

/** The folders that this run would write to, as far as settings that may be invalid tell. It never throws. */
export function outputDirsOf(input: SettingsInput): string[] {
  return orNone(() => {
    const context = readContext(input);
    const choices = select(context).choices.filter(({ name }) => TARGET_NAME.test(name));
    const { givens, emptied, file, problems } = context;
    const asked = (strongest(givens, 'target') ?? strongest(givens, 'sut_url'))?.written;
    // The URL may be what went missing.
    if (asked === undefined && orNone(() => doubtsAbout(choices, context)).length > 0) choices.push(unnamed(EXTERNAL));
    const folders = choices.flatMap((choice) => orNone(() => [outputDirOf(choice, context)]));

    // An empty variable, or a file that could not be read, may have named the target or more of them.
    const lacksFile = problems.length > 0 || emptied.includes('config');
    const isUnsure = emptied.includes('target') || (lacksFile && (asked ?? file?.defaultTarget ?? 'all') === 'all');
    return [...new Set([...folders, ...(isUnsure ? orNone(() => earlierRuns(context)) : [])])];
  });
}

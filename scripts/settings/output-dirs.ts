import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Context, readContext, type SettingsInput } from './context.ts';
import { outputDirOf, select } from './selection.ts';
import { strongest } from './sources.ts';
import { TARGET_NAME } from './targets-file.ts';

function orNone(find: () => string[]): string[] {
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
    const folders = choices.flatMap((choice) => orNone(() => [outputDirOf(choice, context)]));

    // A file that could not be read may have named the target, or more of them.
    const { givens, file, problems } = context;
    const asked = (strongest(givens, 'target') ?? strongest(givens, 'sut_url'))?.written ?? file?.defaultTarget;
    const isUnsure = problems.length > 0 && (asked === undefined || asked === 'all');
    return [...new Set([...folders, ...(isUnsure ? orNone(() => earlierRuns(context)) : [])])];
  });
}

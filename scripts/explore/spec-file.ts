import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import type { Counterexample } from '../../probes/explore/explore.ts';
import { describeSteps } from '../../probes/explore/steps.ts';
import { messageOf } from '../../probes/outcomes.ts';
import { writeAtomically } from '../../reports/files.ts';
import { plainText } from '../../reports/text.ts';

const literal = (value: unknown): string => inspect(value, { depth: null, breakLength: Infinity, compact: true });

/** All of it is in our own words: it names the prompts, and holds nothing that the agent said. */
function specOf({ check: { name, impact = 'interop' }, iface: { binding, version }, steps }: Counterexample): string {
  const words = describeSteps(steps);
  return [
    '// Written by "a2a-probe explore". To keep it, move it to your own specs.',
    "import { test } from 'a2a-probe/playwright';",
    '',
    `test.use({ a2aInterface: ${literal({ binding, version })} });`,
    '',
    `test(${literal(`${name} holds in this story`)}, { tag: '@${impact}' }, async ({ agent }) => {`,
    `  await agent.play(${literal(name)}, [`,
    ...steps.flatMap((step, index) => [`    // ${index + 1}. ${words[index] ?? ''}`, `    ${literal(step)},`]),
    '  ]);',
    '});',
    '',
  ].join('\n');
}

/** Gives the file's name, which comes from its content. So no run replaces or removes one, and it may be edited in place. */
export function writeSpec(folder: string, counterexample: Counterexample): string | undefined {
  const spec = specOf(counterexample);
  const name = `${counterexample.result.name}-${createHash('sha256').update(spec).digest('hex').slice(0, 8)}.a2a.ts`;
  try {
    if (!existsSync(join(folder, name))) writeAtomically(join(folder, name), spec);
    return name;
  } catch (error) {
    // The report has the steps too, and a full disk must not cost the verdict.
    console.error(plainText(`Cannot write ${join(folder, name)}: ${messageOf(error)}.`));
    return undefined;
  }
}

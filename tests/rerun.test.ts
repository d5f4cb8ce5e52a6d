import { execa } from 'execa';
import { describe, test } from 'vitest';
import { startDummy } from '../fixtures/dummy/agent.ts';
import { PROMPTS } from '../fixtures/dummy/executor.ts';
import { FAULTS } from '../fixtures/dummy/faults/index.ts';
import { modifiersNamed } from '../fixtures/dummy/named.ts';
import { checks } from '../specs/index.ts';
import { ROOT, workspace } from './support/cli.ts';

const SECRETS = { CONFORMANCE_AUTH_TOKEN: 'test-token', CONFORMANCE_OTHER_AUTH_TOKEN: 'other-token' };
const NPX = `npx() { shift 2; node "$ROOT/dist/cli.js" "$@"; }`;

/** A rerun line is made differently for each of these, or depends on other settings. */
const KINDS = {
  'the card': ({ kinds }) => kinds.length === 0,
  'all traffic': ({ phase }) => phase === 'traffic',
  'what must not happen': ({ phase }) => phase === 'late',
  'a wrong credential': ({ phase }) => phase === 'wrong credentials',
  'several bindings': ({ spansBindings }) => spansBindings,
  'a second user and a prompt': ({ name }) => name === 'isolation.hides-waiting-task',
};

describe.concurrent('each rerun line fails again, in a shell that has only the secrets', () => {
  test.for(Object.entries(KINDS))('for a check of %s', async ([, isOfKind], context) => {
    const [fault] = Object.entries(FAULTS).find(
      ([, { trips, on, versions }]) =>
        checks.some((check) => trips[0] === check.name && isOfKind(check)) &&
        (on?.some((binding) => binding !== 'GRPC') ?? true) &&
        (versions?.includes('1.0') ?? true),
    );
    const dummy = await startDummy(modifiersNamed(['no-grpc'], [fault]));
    context.onTestFinished(() => dummy.close());
    const { cli, options, report } = workspace(context);
    await cli([dummy.url, '--prompt', `It's "$HOME"`, '--min-impact', 'security'], {
      ...SECRETS,
      CONFORMANCE_ALLOW_EXTERNAL: '1',
      CONFORMANCE_GRACE: '1.5',
      CONFORMANCE_PROMPT_WORKING: PROMPTS.working,
      CONFORMANCE_PROMPT_INPUT_REQUIRED: PROMPTS.inputRequired,
    });
    const broken = report().checks.filter(({ status }) => status === 'failed' || status === 'warned');
    context.expect(broken).not.toEqual([]);
    for (const { name, binding, status, rerun } of broken) {
      const { exitCode } = await execa('sh', ['-c', `${NPX}; ${rerun}`], options({ ...SECRETS, ROOT }));
      context.expect(report().checks, rerun).toContainEqual(context.expect.objectContaining({ name, binding, status }));
      if (status === 'failed') context.expect(exitCode, rerun).toBe(1);
    }
  });
});

import { startDummy } from '../../fixtures/dummy/agent.ts';
import { PROMPTS } from '../../fixtures/dummy/executor.ts';
import type { Modifier } from '../../fixtures/dummy/modifier.ts';
import { messageOf } from '../../probes/outcomes.ts';
import { UsageError } from '../../reports/usage-error.ts';

interface Options {
  port?: string;
  fault?: string[];
  variant?: string[];
  list?: boolean;
}

async function listNames(): Promise<void> {
  const [{ FAULTS }, { ALL_VARIANTS }] = await Promise.all([
    import('../../fixtures/dummy/faults/index.ts'),
    import('../../fixtures/dummy/named.ts'),
  ]);
  const width = Math.max(...Object.keys(FAULTS).map(({ length }) => length));
  console.log('Lawful variants (--variant):');
  for (const [name, { summary }] of Object.entries(ALL_VARIANTS)) console.log(`  ${name.padEnd(width)}  ${summary}`);
  console.log('\nFaults (--fault), and the checks that they trip:');
  for (const [name, { summary, trips }] of Object.entries(FAULTS))
    console.log(`  ${name.padEnd(width)}  ${summary} (${trips.join(', ')})`);
}

export async function dummy({ port, fault = [], variant = [], list }: Options): Promise<void> {
  if (list) return listNames();
  const setting = (name: string, otherwise: string): string =>
    process.env[`CONFORMANCE_${name}`]?.trim().replace(/^$/, otherwise) ?? otherwise;
  const written = port ?? setting('SUT_PORT', '0');
  if (!/^\d+$/.test(written) || Number(written) > 65_535)
    throw new UsageError(`The port must be a number up to 65535, not "${written}".`);

  const users: Modifier = {
    config: {
      users: { [setting('OTHER_AUTH_TOKEN', 'other-token')]: 'bob', [setting('AUTH_TOKEN', 'test-token')]: 'alice' },
    },
  };
  const named =
    fault.length + variant.length > 0
      ? (await import('../../fixtures/dummy/named.ts')).modifiersNamed(variant, fault)
      : [];
  // The SDK logs a stack trace for each refusal that it makes on a stream, which is how a conforming agent answers.
  console.error = (...parts: unknown[]) => console.log(parts.map(messageOf).join(' '));
  const { url } = await startDummy([users, ...named], Number(written)).catch((error: unknown) => {
    throw new UsageError(`The dummy agent cannot listen on port ${written}: ${messageOf(error)}`);
  });
  console.log(`The dummy agent is at ${url}`);
  console.log(
    'Its bearer tokens are CONFORMANCE_AUTH_TOKEN and CONFORMANCE_OTHER_AUTH_TOKEN, by default test-token and other-token.',
  );
  console.log(
    `It works a while on "${PROMPTS.working}", asks back on "${PROMPTS.inputRequired}", and answers "${PROMPTS.message}" with a Message.`,
  );
}

// Shows what chance does to verdicts: `node --import tsx scripts/bench/chance.ts [runs] [runs of each security fault] [pattern]`.
import PQueue from 'p-queue';
import { startDummy } from '../../fixtures/dummy/agent.ts';
import { PROMPTS } from '../../fixtures/dummy/executor.ts';
import { FAULTS } from '../../fixtures/dummy/faults/index.ts';
import type { Modifier } from '../../fixtures/dummy/modifier.ts';
import { modifiersNamed } from '../../fixtures/dummy/named.ts';
import { dropsCalls, likeAModel } from '../../fixtures/dummy/variants/weather.ts';
import { redactorFor } from '../../probes/evidence/redactor.ts';
import { probe } from '../../probes/run.ts';
import { BINDINGS } from '../../probes/settings.ts';
import type { Findings } from '../../reports/model.ts';
import { checks } from '../../specs/index.ts';
import { resolveTargets } from '../settings/resolve.ts';

/** Runs mostly wait, so this many share the machine without slowing each other. */
const AT_ONCE = 10;

const [runs = '50', faultRuns = '10', pattern = ''] = process.argv.slice(2);

const WEATHERS: Record<string, (seed: number) => Modifier[]> = {
  'like a model': (seed) => [likeAModel(seed)],
  'lagging reads': (seed) => modifiersNamed([seed % 2 ? 'reads-lag' : 'one-replica-lags']),
  'dropped calls': (seed) => [dropsCalls(0.01, seed)],
};

// The name is never called: it makes the settings those of a remote agent.
const env = {
  CONFORMANCE_SUT_URL: 'https://staging.invalid',
  CONFORMANCE_ALLOW_EXTERNAL: '1',
  CONFORMANCE_AUTH_TOKEN: 'test-token',
  CONFORMANCE_OTHER_AUTH_TOKEN: 'other-token',
  CONFORMANCE_PROMPT_WORKING: PROMPTS.working,
  CONFORMANCE_PROMPT_INPUT_REQUIRED: PROMPTS.inputRequired,
  CONFORMANCE_PROMPT_AUTH_REQUIRED: PROMPTS.authRequired,
  CONFORMANCE_PROMPT_FAILING: PROMPTS.failing,
  CONFORMANCE_PROMPT_MESSAGE: PROMPTS.message,
};
const [remote] = resolveTargets({ flags: {}, env, cwd: import.meta.dirname });
const queue = new PQueue({ concurrency: AT_ONCE });

/** A full run on one binding, which goes round with the seed. */
async function run(modifiers: Modifier[], seed: number, bindings: readonly string[] = BINDINGS): Promise<Findings> {
  if (!remote) throw new Error('There are no settings.');
  const binding = BINDINGS.filter((one) => bindings.includes(one)).slice(seed % bindings.length)[0] ?? 'JSONRPC';
  const dummy = await startDummy([...modifiers, { config: { bindings: [binding] } }]);
  const settings = { ...remote.probe, sutUrl: dummy.url };
  const signal = new AbortController().signal;
  return probe({ settings, checks, selects: () => true, redactor: redactorFor(settings), signal }).finally(() =>
    dummy.close(),
  );
}

const repeat = <T>(times: string, once: (seed: number) => Promise<T>): Promise<T[]> =>
  Promise.all(
    Array.from({ length: Number(times) }, (_, index) => queue.add(() => once(index + 1), { throwOnTimeout: true })),
  );

const withStatus = ({ checks: results }: Findings, status: string): Findings['checks'] =>
  results.filter((result) => result.status === status);

// The SDK under the dummy agent logs every refusal that it makes.
console.error = console.warn = () => undefined;

for (const [name, weather] of Object.entries(WEATHERS)) {
  const all = await repeat(runs, (seed) => run(weather(seed), seed));
  const failures = all.flatMap((one) => withStatus(one, 'failed'));
  const passes = all.filter(
    (one) => [...withStatus(one, 'failed'), ...withStatus(one, 'errored'), ...one.diagnoses].length === 0,
  );
  const untested = Math.max(0, ...all.map((one) => withStatus(one, 'untested').length));
  console.log(
    `${name}: ${passes.length} of ${all.length} pass, ${failures.length} false failures, at most ${untested} checks untested`,
  );
  for (const line of [
    ...failures.map((one) => `${one.name}: ${one.detail ?? ''}`),
    ...all.flatMap((one) => one.diagnoses),
  ])
    console.log(`  ${line}`);
}

const securityFaults = Object.entries(FAULTS).filter(
  ([name, { trips }]) =>
    new RegExp(pattern).test(name) && trips.every((check) => /^(isolation\.|auth\.refuses)/.test(check)),
);
const caught = await Promise.all(
  securityFaults.map(async ([name, { trips, on }]) => {
    // All three at once, which is harder than each alone.
    const agent = (seed: number): Modifier[] => [
      ...Object.values(WEATHERS).flatMap((weather) => weather(seed)),
      ...modifiersNamed([], [name]),
    ];
    const all = await repeat(faultRuns, (seed) => run(agent(seed), seed, on));
    const hits = all.filter((one) => withStatus(one, 'failed').some((result) => trips.includes(result.name))).length;
    if (hits < all.length) console.log(`  ${name}: caught in ${hits} of ${all.length}`);
    return hits === all.length;
  }),
);
if (Number(faultRuns) > 0)
  console.log(`security faults: ${caught.filter(Boolean).length} of ${caught.length} caught in all ${faultRuns} runs`);

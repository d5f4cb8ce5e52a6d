import { join } from 'node:path';
import { tallyOf } from '../../reports/phrases.ts';
import { runProbe, type ProbeRequest } from '../interop/probe-command.ts';
import { LangflowApi } from './api.ts';
import { withEchoFlow } from './echo-flow.ts';
import { passes, passesEveryCheck, saysA2AIsOff, type Expectation } from './expectations.ts';
import { withLangflow, type Installation } from './server.ts';

const BASELINE = join(import.meta.dirname, 'baseline.yaml');

/** Each has an output folder of that name. */
export const PROBE_RUNS = ['catalog', 'echo-flow', 'a2a-off'] as const;

type RunName = (typeof PROBE_RUNS)[number];
type Users = [owner: LangflowApi, other: LangflowApi];

export interface Trial {
  name: string;
  summary: string;
  isAsExpected: boolean;
}

const catalogSettings = ([owner, other]: Users): ProbeRequest['settings'] => ({
  sut_url: owner.url,
  catalog: 'langflow',
  only: 'catalog',
  auth_token: owner.token,
  other_auth_token: other.token,
});

async function lookForLeftFlows(name: string, users: Users): Promise<Trial> {
  const left = (await Promise.all(users.map((user) => user.flowNames()))).flat();
  return { name, summary: left.join(', ') || 'none', isAsExpected: left.length === 0 };
}

/** Probes one Langflow with A2A on, then the same one with A2A off. */
export async function runTrials(installation: Installation, outputDir: string): Promise<Trial[]> {
  const { signal } = installation;
  const probe = async (name: RunName, expected: Expectation, settings: ProbeRequest['settings']): Promise<Trial> => {
    signal.throwIfAborted();
    const run = await runProbe({
      settings: { ...settings, allow_external: '1' },
      outputDir: join(outputDir, name),
      signal,
    });
    console.log(`\n== ${name}\n${run.output}`);
    const missed = expected(run);
    const seen = run.report ? `${run.report.verdict}, ${tallyOf(run.report)}` : 'no report';
    const summary = `exit ${run.exitCode ?? 'by a signal'}, ${seen}${missed ? `. Expected ${missed}.` : ''}`;
    return { name, summary, isAsExpected: !missed };
  };
  const trials: Trial[] = [];

  console.log('Starting Langflow with A2A on.');
  const [owner, other] = await withLangflow(installation, { hasA2A: true }, async (url) => {
    const nobody = new LangflowApi(url);
    console.log(`Langflow ${await nobody.version()} is at ${url}`);
    const users: Users = [await nobody.signUp('alice'), await nobody.signUp('bob')];
    trials.push(await probe('catalog', passesEveryCheck, catalogSettings(users)));
    const apiKey = await users[0].createApiKey();
    trials.push(
      await withEchoFlow(users[0], (cardUrl) =>
        probe('echo-flow', passes, {
          sut_url: cardUrl,
          api_key: apiKey,
          require_bindings: 'JSONRPC',
          baseline: BASELINE,
        }),
      ),
      await lookForLeftFlows('flows left with A2A on', users),
    );
    return users;
  });

  signal.throwIfAborted();
  console.log('\nStarting Langflow with A2A off.');
  await withLangflow(installation, { hasA2A: false }, async (url) => {
    const users: Users = [new LangflowApi(url, owner.token), new LangflowApi(url, other.token)];
    trials.push(
      await probe('a2a-off', saysA2AIsOff, catalogSettings(users)),
      await lookForLeftFlows('flows left with A2A off', users),
    );
  });
  return trials;
}

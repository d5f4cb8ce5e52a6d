import { expect, test, vi } from 'vitest';
import { startDummy } from '../fixtures/dummy/agent.ts';
import { modifiersNamed } from '../fixtures/dummy/named.ts';
import { readBaseline } from '../reports/baseline.ts';
import { init } from '../scripts/commands/init.ts';
import { recordOf } from '../specs/findings/inherited.ts';
import { externalEnv, workspace } from './support/cli.ts';

const records = vi.hoisted(() => []);
vi.mock('../specs/findings/sdk-records.json', () => ({ default: records }));

const ONLY = 'card,send.rejects-empty-message,list.omits-artifacts,get.rejects-unknown-task';
const OF_THE_SDK = ['card-not-cacheable', 'send-runs-empty-message', 'list-always-has-artifacts'];

test("init writes a gate that accepts the SDK's faults, and goes red on the owner's", async (context) => {
  const serve = async (faults) => {
    const dummy = await startDummy([{ config: { bindings: ['JSONRPC'] } }, ...modifiersNamed([], faults)]);
    context.onTestFinished(() => dummy.close());
    return dummy.url;
  };
  const { cli, cwd, read, report } = workspace(context);
  await cli(['--only', ONLY], externalEnv(await serve(OF_THE_SDK)));
  records.push(recordOf({ name: 'an-sdk', version: '1.0' }, [report()]));

  const sutUrl = await serve([...OF_THE_SDK, 'card-skill-twice']);
  vi.spyOn(process, 'cwd').mockReturnValue(cwd);
  vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  vi.stubEnv('CONFORMANCE_AUTH_TOKEN', 'test-token');
  expect(await init({ sutUrl, allowExternal: true, only: [ONLY] }, { yes: true })).toBe(0);

  expect(read('a2a-probe.yaml')).toMatch(/^ +baseline: a2a-probe.baseline.yaml$/m);
  const { accepted } = readBaseline(`${cwd}/a2a-probe.baseline.yaml`);
  expect(accepted.map(({ check }) => check).sort()).toEqual(['list.omits-artifacts', 'send.rejects-empty-message']);
  // This process holds the first run's folder until it exits.
  expect(
    (await cli(['--allow-external', '--output-dir', 'reports/runs/again'], { CONFORMANCE_AUTH_TOKEN: 'test-token' }))
      .exitCode,
  ).toBe(1);
  const red = report('again').checks.filter((result) => result.status === 'failed' && !result.accepted);
  expect(red.map(({ name }) => name)).toEqual(['card.skill-ids-are-unique']);
});

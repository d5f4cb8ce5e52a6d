import { copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { before } from '../../fixtures/dummy/edits.ts';
import { modifiersNamed } from '../../fixtures/dummy/named.ts';
import { userProject } from '../playwright/project.ts';
import { dummyFor, FULL_RUN, recorder } from '../staging/support.ts';
import { externalEnv, workspace } from '../support/cli.ts';
import { linesOf } from '../support/probing.ts';

const JSONRPC = { config: { bindings: ['JSONRPC'] } };

/** Forgets who owns a task once it is canceled in a second turn. */
function forgetsOwner(fault = { isOn: true }) {
  const acts = new Map();
  return before('*', (params, call) => {
    const id = params.id ?? params.message?.taskId;
    if (call.user === 'alice') acts.set(id, `${acts.get(id) ?? ''} ${call.operation}`);
    else if (fault.isOn && id && /Send.*Cancel/.test(acts.get(id)) && call.operation === 'GetTask') call.user = 'alice';
  });
}

describe('explore', { timeout: 180_000 }, () => {
  test('finds nothing on a sound agent, keeps to its budget, and cleans up', async (context) => {
    const { messages, modifier } = recorder();
    const { url, executor } = await dummyFor(context, [...modifiersNamed(['push']), modifier]);
    const { cli, report } = workspace(context);
    const run = await cli(['explore', '--seed', '1', '--max-messages', '400'], { ...externalEnv(url), ...FULL_RUN });
    const { explored, footprint } = report();
    context.expect(linesOf(report(), 'failed', 'warned', 'errored')).toEqual([]);
    context.expect([run.exitCode, explored.seed, explored.stories > 20]).toEqual([0, 1, true]);
    context.expect(messages().length).toBeLessThanOrEqual(400);
    context.expect([footprint.left, executor.unfinishedTasks]).toEqual([[], 0]);
    context.expect(run.all).toMatch(/PASS .* with explore --seed 1/);
  });

  test('shrinks a failure to its steps, and writes a spec that fails until the fault is mended', async (context) => {
    const { expect } = context;
    const fault = { isOn: true };
    const { cli, report, dummy, cwd, playwright, tests } = await userProject(context, [forgetsOwner(fault)]);
    const env = { ...externalEnv(dummy.url), ...FULL_RUN };
    const run = await cli(
      ['explore', '--seed', '1', '--only', 'isolation.hides-finished-task', '--max-messages', '1200'],
      env,
    );
    const [{ status, story, spec_file: spec, rerun }] = report().checks;
    expect([run.exitCode, status]).toEqual([1, 'failed']);
    expect(story.length).toBeLessThanOrEqual(4);
    expect(story.join('\n')).toMatch(
      /^Start a task with the input required prompt[^]*answer[^]*cancel[^]*\nHave the second user try/i,
    );
    expect(run.all).toMatch(/story +1\. Start a task[^]*timeline +\+0 ms/);
    expect(rerun).toContain('explore --seed 1');

    copyFileSync(join(cwd, spec), join(cwd, 'kept.a2a.ts'));
    expect((await playwright(['--reporter=json'], FULL_RUN)).exitCode).toBe(1);
    expect(tests().map(({ result }) => result.error.message)).toEqual([
      expect.stringContaining('isolation.hides-finished-task'),
    ]);
    fault.isOn = false;
    const mended = await playwright([], FULL_RUN);
    expect(mended.exitCode, mended.all).toBe(0);
    expect([existsSync(join(cwd, spec)), dummy.executor.unfinishedTasks]).toEqual([true, 0]);
  });

  test('ends when its time is up, cancels what runs, and is not green for stories that it did not finish', async (context) => {
    const { url, executor } = await dummyFor(context, [JSONRPC, { config: { answerMs: 600_000 } }]);
    const { cli, report } = workspace(context);
    const { exitCode } = await cli(['explore', '--duration', '2'], { ...externalEnv(url), ...FULL_RUN });
    context
      .expect([exitCode, report().diagnoses, executor.unfinishedTasks])
      .toEqual([3, [context.expect.stringContaining('--duration')], 0]);
  });

  test('has the guard of a run, and a wrong flag leaves no old report', async (context) => {
    const { calls, modifier } = recorder();
    const { url } = await dummyFor(context, [JSONRPC, modifier]);
    const { cli, cwd } = workspace(context);
    context.expect([(await cli(['explore', url])).exitCode, calls]).toEqual([2, []]);
    for (const flags of [
      ['--seed', '-1'],
      ['--seed', '1e3'],
      ['--duration', '0'],
      ['--seeed', '1'],
      ['--only', 'card.served'],
    ]) {
      await cli(['--only', 'card.served'], externalEnv(url));
      const { exitCode } = await cli(['explore', ...flags], externalEnv(url));
      context
        .expect([flags, exitCode, existsSync(join(cwd, 'reports/runs/external/report.json'))])
        .toEqual([flags, 2, false]);
    }
  });
});

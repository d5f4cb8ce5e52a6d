import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { UnsecuredJWT } from 'jose';
import { describe, expect, test } from 'vitest';
import { before } from '../../fixtures/dummy/edits.ts';
import { workspace } from '../support/cli.ts';
import { linesOf, probeDummy } from '../support/probing.ts';
import { accessChecks, admits, bearerOf, expectAllPassed, only, runWith } from './access.ts';
import { dummyFor, expectOneDiagnosis, recorder, serve, messagesLetIn } from './support.ts';

const answers = ['send.answers'];
const slowly = { config: { answerMs: 150 } };

/** A command that counts its runs in `$n`. */
function counting(context, prints: string) {
  const { cwd } = workspace(context);
  const line = `echo >> runs; n=$(($(wc -l < runs))); ${prints}`;
  const runs = () => (existsSync(join(cwd, 'runs')) ? readFileSync(join(cwd, 'runs')).length : 0);
  return { cwd, runs, owner: { tokenCommand: { line, cwd } } };
}

describe('a token from a command', () => {
  test("works for both users, and runs in the targets file's folder", async (context) => {
    const { cwd, cli, report } = workspace(context);
    const { url } = await dummyFor(context);
    mkdirSync(join(cwd, 'ci'));
    writeFileSync(join(cwd, 'ci/token'), '\ufeffBearer test-token\r\n');
    const entry = { sut_url: url, auth_token_command: 'cat token', other_auth_token_command: 'echo other-token' };
    writeFileSync(join(cwd, 'ci/targets.yaml'), JSON.stringify({ targets: { qa: entry } }));
    await cli(['--config', 'ci/targets.yaml', '--target', 'qa', '--allow-external', '--only', accessChecks.join()]);
    expectAllPassed(report('qa'), accessChecks);
  });

  test('is in no artifact, nor is the command, and a curl line names a variable', async (context) => {
    const echoes = before('SendMessage', (_, { headers }) => {
      throw new Error(`Not with ${headers.authorization}.`);
    });
    const { url } = await dummyFor(context, [echoes]);
    const run = await runWith(context, url, { auth_token_command: 'printf "%s-token" test # hunter2' }, answers);
    expect(run.output).toContain('Not with Bearer [redacted].');
    expect(run.report.checks[0].curl).toContain('"$ACCESS_TOKEN"');
    expect(JSON.stringify(run)).not.toMatch(/test-token|hunter2/);
  });

  test('runs once while the token lasts', async (context) => {
    const { owner, runs } = counting(context, `echo '{"accessToken": "test-token", "expires_on": 4102444800}'`);
    expectAllPassed(await probeDummy([], { only, owner }));
    expect(runs()).toBe(1);
  });

  test.for([
    ['expires_in', () => ({ access_token: 'test-token', expires_in: 0.05 })],
    ['expires_on', (end) => ({ accessToken: 'test-token', expires_on: end / 1000 })],
    ['expiresOn', (end) => ({ accessToken: 'test-token', expiresOn: new Date(end) })],
    ["a JWT's exp", (end) => new UnsecuredJWT({ exp: end / 1000 }).encode()],
  ])('runs again before the end that %s gives', async ([, output], context) => {
    // The server lets the command print an end that is counted from the moment it runs.
    const { url, requests } = await serve(context, (_, response) =>
      response.end(JSON.stringify(output(Date.now() + 400))),
    );
    const owner = { tokenCommand: { line: `curl -s --noproxy '*' ${url}`, cwd: '.' } };
    const agent = [admits(() => 'alice'), { config: { answerMs: 450 } }];
    expectAllPassed(await probeDummy(agent, { only: ['get.returns-task'], owner }), ['get.returns-task']);
    expect(requests.length).toBeGreaterThan(1);
  });

  test('runs again when the agent refuses the token, and no message is run twice', async (context) => {
    const { owner, runs } = counting(context, 'echo token-$n');
    let revoked = false;
    const door = admits((headers) => (bearerOf(headers) === `token-${revoked ? 2 : 1}` ? 'alice' : undefined));
    const revokes = {
      call: async function* ({ operation }, next) {
        for await (const result of next()) {
          revoked ||= operation === 'SendMessage';
          yield result;
        }
      },
    };
    const { messageIds, modifier } = messagesLetIn();
    const findings = await probeDummy([door, modifier, revokes, slowly], {
      only: ['get.returns-task'],
      owner,
      other: undefined,
    });
    expectAllPassed(findings, ['get.returns-task']);
    expect([runs(), messageIds.length > 3]).toEqual([2, true]);
    expect(messageIds).toEqual([...new Set(messageIds)]);
  });

  test('serves on if an early renewal fails', async (context) => {
    const { owner, runs } = counting(context, `[ $n = 1 ] && echo '{"token": "test-token", "expires_in": 0.05}'`);
    expectAllPassed(await probeDummy([slowly], { only, owner }));
    expect(runs()).toBe(2);
  });

  test('that both users share does not count against the agent', async (context) => {
    const findings = await probeDummy([], {
      only,
      owner: counting(context, 'echo test-token').owner,
      other: counting(context, 'printf test-token').owner,
    });
    expect(findings.diagnoses).toEqual([expect.stringContaining('Both users have the same credential')]);
    expect(linesOf(findings, 'failed')).toEqual([]);
  });

  test.concurrent.for([
    ['echo Please log in. >&2; exit 4', /AUTH_TOKEN_COMMAND ended with exit code 4\. It said: Please log in\./],
    ['hunter2hunter2hunter2hunter2', /exit code 127.*\[redacted\].*not found/],
    ['echo hunter2; echo hunter2 >&2; false', /exit code 1\. It said: \[redacted\]/],
    ['read answer', /exit code 1/],
    ['true', /printed nothing/],
    ['echo Your token:; echo hunter2', /must print only a token/],
    [`echo '{"secret":"hunter2"}'`, /must print only a token/],
    ['yes hunter2', /printed more than 64 KB/],
  ])('from `%s` is diagnosed, and the agent gets no call', async ([command, words], context) => {
    const { calls, modifier } = recorder();
    const run = await runWith(
      context,
      (await dummyFor(context, [modifier])).url,
      { auth_token_command: command },
      answers,
    );
    expectOneDiagnosis(run, words);
    expect(JSON.stringify(run)).not.toContain('hunter2');
    expect(calls).toEqual([]);
  });

  test.for([
    ['runs out of time', { timeoutMs: 3000 }, /AUTH_TOKEN_COMMAND did not finish in time/],
    ['is interrupted', { timeoutMs: 600_000, interrupts: true }, /^Interrupted\.$/],
  ])('leaves no process when it %s', async ([, { timeoutMs, interrupts }, words], context) => {
    const stop = new AbortController();
    let hungUp;
    const { url } = await serve(context, ({ socket }) => {
      hungUp = once(socket, 'close');
      if (interrupts) stop.abort('Interrupted.');
    });
    const { owner } = counting(context, `curl -s --noproxy '*' ${url} | cat`);
    const { diagnoses } = await probeDummy([], { only: answers, owner, timeoutMs, signal: stop.signal });
    expect(diagnoses).toEqual([expect.stringMatching(words)]);
    await expect(hungUp).resolves.toBeDefined();
  });
});

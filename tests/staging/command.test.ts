import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { after, before } from '../../fixtures/dummy/edits.ts';
import { modifiersNamed } from '../../fixtures/dummy/named.ts';
import { freePort } from '../../scripts/launch.ts';
import { externalEnv, ROOT, workspace } from '../support/cli.ts';
import { linesOf } from '../support/probing.ts';
import { dummyFor, FULL_RUN, HTTP_ONLY, intercept, recorder, runCli } from './support.ts';

const PATIENTLY = { timeout: 30_000 };

/** Where nothing reaps orphans, a process that has ended stays listed as a zombie. */
function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    return !existsSync('/proc') || !/^\d+ \(.*\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

describe.concurrent('plan', () => {
  test('reads only the card, and says what a run would do and cost', async (context) => {
    const { calls, messages, modifier } = recorder();
    const paths = [];
    const { url } = await dummyFor(context, [modifier, intercept(({ path }) => void paths.push(path))]);
    const { cli, cwd, report } = workspace(context);
    const args = ['--only', 'send,isolation.hides-finished-task,push.creates-config', '--max-messages', '12'];
    const { exitCode, stdout } = await cli(['plan', '--verbose', ...args], externalEnv(url));
    expect([exitCode, paths, calls]).toEqual([0, ['/.well-known/agent-card.json'], []]);
    expect(existsSync(join(cwd, 'reports'))).toBe(false);

    const section = (title) => new RegExp(`^${title}\n((  .*\n)+)`, 'm').exec(stdout)[1];
    expect(section('Origins to be contacted:').trim().split(/\s+/)).toEqual([url, expect.stringMatching(/^http:/)]);
    expect(section('Do not apply:')).toMatch(/declare pushNotifications.*\n +push.creates-config/);
    expect(section('Will be untested:')).toMatch(/CONFORMANCE_OTHER_AUTH_TOKEN.*\n +isolation.hides-finished-task/);
    expect(section('Will be untested:')).toMatch(/CONFORMANCE_PROMPT_INPUT_REQUIRED/);
    expect(section('Will be untested:')).toMatch(/CONFORMANCE_MAX_MESSAGES/);

    await cli(args, externalEnv(url));
    expect(messages().length).toBeLessThanOrEqual(Number(/at most (\d+) messages/.exec(stdout)[1]));
    const passed = report().checks.filter(({ status }) => status === 'passed');
    expect(passed).not.toEqual([]);
    expect(passed.filter(({ name }) => !section('Will run:').includes(`${name} (`))).toEqual([]);
  });

  test('exits with 3 where a run could not judge, and with 2 on a wrong setting', async (context) => {
    const { url } = await dummyFor(context, [HTTP_ONLY, { config: { publicUrl: 'https://production.invalid' } }]);
    const { cli } = workspace(context);
    const { exitCode, stdout } = await cli(['plan'], externalEnv(url));
    expect(exitCode).toBe(3);
    expect(stdout).toContain(`Origins to be contacted:\n  ${url}\n\n`);
    expect(stdout).toMatch(/could not judge:\n.*CONFORMANCE_ALLOW_ORIGINS=https:\/\/production.invalid/);
    expect((await cli(['plan', '--rate', 'fast'], externalEnv(url))).exitCode).toBe(2);
  });
});

describe.concurrent('a signal', () => {
  test.for(['SIGINT', 'SIGTERM'])('%s has tasks canceled, and configs and entries deleted', async (signal, context) => {
    const configs = new Set();
    const agent = [
      { config: { push: true, workMs: 600_000 } },
      after('CreateTaskPushNotificationConfig', ({ id }) => configs.add(id)),
      after('DeleteTaskPushNotificationConfig', (_, { params }) => configs.delete(params.id)),
      // The catalog's entries are there for a moment only, unless the run is held up among them.
      intercept(
        ({ method }) => method === 'PATCH',
        () => undefined,
      ),
    ];
    const { url, executor, catalog } = await dummyFor(context, agent);
    const { cli, report } = workspace(context);
    const running = cli(['--only', 'webhook.is-delivered,catalog'], { ...externalEnv(url), ...FULL_RUN });
    await vi.waitUntil(() => configs.size >= 6 && catalog.size === 3 && executor.unfinishedTasks >= 3, PATIENTLY);
    running.kill(signal);
    expect((await running).exitCode).toBe(3);
    expect([executor.unfinishedTasks, configs.size, catalog.size]).toEqual([0, 0, 0]);
    const { diagnoses, footprint } = report();
    expect(diagnoses).toEqual([`The run was interrupted by ${signal}.`]);
    expect(footprint.left).toEqual([]);
    expect(new Set(footprint.created.map(({ kind }) => kind))).toEqual(
      new Set(['task', 'push config', 'catalog entry']),
    );
  });
});

describe.concurrent('a start command', () => {
  async function project(context) {
    const place = workspace(context);
    const port = await freePort();
    const dummy = `"${process.execPath}" "${join(ROOT, 'dist', 'cli.js')}" dummy --port ${port}`;
    const start = `tail -f /dev/null & echo $! >> pids; echo $$ >> pids; echo "token $CONFORMANCE_AUTH_TOKEN"; exec ${dummy}`;
    const args = ['--start', start, '--sut-url', `http://127.0.0.1:${port}`, '--output-dir', 'reports/runs/own'];
    const pids = () => place.read('pids').trim().split('\n').map(Number);
    return {
      ...place,
      pids,
      run: (...more) => place.cli([...args, ...more], { CONFORMANCE_AUTH_TOKEN: 'own-secret' }),
    };
  }

  test('is waited for, logged and stopped with all its children', async (context) => {
    const { run, pids, read } = await project(context);
    expect((await run('--only', 'send.answers')).exitCode).toBe(0);
    expect(read('reports/runs/own/sut.log')).toMatch(/^token \[redacted\]\nThe dummy agent is at/m);
    expect(pids().map(isRunning)).toEqual([false, false]);
  });

  test('leaves no process after a signal', async (context) => {
    const { run, pids, report } = await project(context);
    const running = run('--rate', '5');
    running.stderr.on('data', (chunk) => String(chunk).includes('Probing') && running.kill('SIGTERM'));
    expect((await running).exitCode).toBe(3);
    expect(report('own').diagnoses).toEqual(['The run was interrupted by SIGTERM.']);
    expect(pids().map(isRunning)).toEqual([false, false]);
  });
});

test.concurrent('--target all runs the targets side by side, each with its own token and report', async (context) => {
  // Neither answers a message until the other has one, so targets that took turns would time out.
  const arrived = new Set();
  const meets = (name) =>
    before('SendMessage', () => (arrived.add(name), vi.waitUntil(() => arrived.size === 2, PATIENTLY)));
  const { calls, modifier } = recorder();
  const knows = (token) => ({ config: { users: { [token]: 'alice' } } });
  const good = await dummyFor(context, [HTTP_ONLY, meets('good'), knows('good-token'), modifier]);
  const faulty = await dummyFor(context, [
    HTTP_ONLY,
    meets('faulty'),
    knows('faulty-token'),
    ...modifiersNamed([], ['send-refused']),
  ]);
  const { cli, cwd, report } = workspace(context);
  const urls = { good: good.url, faulty: faulty.url, down: `http://127.0.0.1:${await freePort()}` };
  const targets = Object.entries(urls).map(
    ([name, url]) => `  ${name}: { sut_url: "${url}", auth_token: ${name}-token }`,
  );
  writeFileSync(join(cwd, 'a2a-probe.yaml'), ['targets:', ...targets].join('\n'));
  const { exitCode } = await cli(['--target', 'all', '--allow-external', '--only', 'send.answers']);
  expect(Object.keys(urls).map((name) => report(name).verdict)).toEqual(['pass', 'fail', 'inconclusive']);
  expect(exitCode).toBe(1);
  expect(new Set(calls.map(({ headers }) => headers.authorization))).toEqual(new Set(['Bearer good-token']));
});

describe.concurrent('what an agent says', () => {
  /** Puts the text into the card, errors, headers, bodies that cannot be read, and the ids of tasks that are left. */
  const saying = (text: string) => [
    { card: (card) => Object.assign(card, { name: text, version: text }) },
    { cardReply: ({ body }) => body.supportedInterfaces.push({ url: text, protocolBinding: text }) },
    before(['GetExtendedAgentCard', 'CancelTask'], () => {
      throw new Error(text);
    }),
    after(
      'SendMessage',
      ({ task }) => task && Object.assign(task, { id: text, status: { state: 'TASK_STATE_WORKING' } }),
    ),
    {
      reply(reply, { operation }) {
        reply.headers['x-echo'] = text.replace(/[^ -~]/g, '');
        if (operation === 'SubscribeToTask') reply.text = text;
      },
    },
  ];
  const args = [
    '--only',
    'card,extended-card.is-served,send.blocks-by-default,subscribe.refuses-unknown-task,wire.results-are-valid',
  ];
  const everythingIn = ({ output, files }) => Object.entries({ output, ...files });

  test('holds no secret of ours, plain or encoded, in any artifact or on the console', async (context) => {
    const secrets = { token: 'Zq9+bearer/"sec&ret=Xv7', key: 'Wk4 api<key>/Jm2+Pp', password: 'Hh8:pass%word/Ty3' };
    const encodings = (secret: string) => [
      secret,
      encodeURIComponent(secret),
      JSON.stringify(secret).slice(1, -1),
      btoa(secret),
      btoa(`Bearer ${secret}`),
      Buffer.from(secret).toString('base64url'),
      Buffer.from(secret).toString('hex'),
      secret.replace(/\W/g, (char) => `&#${char.charCodeAt(0)};`),
    ];
    const forms = Object.values(secrets).flatMap(encodings);
    const { url } = await dummyFor(context, [
      { config: { users: { [secrets.token]: 'alice' } } },
      ...saying(forms.join(' | ')),
    ]);
    const run = await runCli(context, url, args, {
      CONFORMANCE_AUTH_TOKEN: secrets.token,
      CONFORMANCE_API_KEY: secrets.key,
      CONFORMANCE_OTHER_BASIC_AUTH: `bob:${secrets.password}`,
    });
    expect(linesOf(run.report, 'failed').join()).toContain('[redacted]');
    expect(Object.keys(run.files)).toEqual(expect.arrayContaining(['agent-card.json', 'probe.log', 'report.html']));
    // The start of "Bearer " in base64 is no secret.
    const pieces = forms.flatMap((form) => (form.startsWith('QmVhcmVy') ? form.slice(10) : form).match(/.{8}/g));
    const leaks = everythingIn(run).flatMap(([name, text]) =>
      pieces.flatMap((piece) => (text.includes(piece) ? `${name}: ${piece}` : [])),
    );
    expect(leaks).toEqual([]);
  });

  test('holds no key of a URL, no short header, no streamed token and nothing that a gateway issues', async (context) => {
    const [token, inUrl, inWebhookUrl] = ['Zq9bearer4Xv7Lm2Kd8w', 'Uk7queryKey91x', 'Wh3hookKey77z'];
    const [pin, issued, cookie] = ['p7Q2z', 'Gw5issuedToken42y', 'Ck8cookieValue13v'];
    const halves = [token.slice(0, 10), token.slice(10)];
    const chunks = [...halves, `${pin} ${cookie}`].map((text) => ({
      artifactUpdate: { artifact: { parts: [{ text }] } },
    }));
    const gateway = intercept(
      ({ path }) => path.endsWith('message:stream'),
      (response) => {
        response.writeHead(200, {
          'content-type': 'text/event-stream',
          'x-renewed': issued,
          'set-cookie': `s=${cookie}`,
        });
        response.end(chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join(''));
      },
    );
    const { url } = await dummyFor(context, [{ config: { users: { [token]: 'alice' } } }, gateway]);
    const run = await runCli(
      context,
      `${url}?code=${inUrl}`,
      ['--only', 'stream,wire', '--binding', 'rest', '--grace', '0.5'],
      {
        CONFORMANCE_AUTH_TOKEN: token,
        CONFORMANCE_HEADERS: `X-Pin: ${pin}`,
        CONFORMANCE_WEBHOOK_URL: `${url}/hook?k=${inWebhookUrl}`,
        CONFORMANCE_WEBHOOK_LISTEN: String(await freePort()),
      },
    );
    expect(run.files['report.json']).toContain('artifactUpdate');
    const secrets = [...halves, inUrl, inWebhookUrl, pin, issued, cookie];
    expect(secrets.filter((secret) => everythingIn(run).some(([, text]) => text.includes(secret)))).toEqual([]);
  });

  test('stays text in markup, the terminal and CI logs', async (context) => {
    const text = '<script>x</script>]]>\u001B[2J\u009B\u202E\n::error::x\r##vso[task.y]##teamcity[z] ![a](b)';
    const { url } = await dummyFor(context, saying(text));
    const run = await runCli(context, url, args);
    const { output, files } = run;
    expect([run.exitCode, output]).toEqual([1, expect.stringContaining('<script>x')]);
    // eslint-disable-next-line no-control-regex
    const CONTROLS = /[\u001B\u009B\u202E\r]/;
    for (const name of ['probe.log', 'junit.xml', 'summary.md', 'report.html'])
      expect(files[name]).not.toMatch(CONTROLS);
    expect(output).not.toMatch(CONTROLS);
    for (const log of [output, files['probe.log']]) expect(log).not.toMatch(/^\s*::|##\w*\[/m);
    for (const name of ['junit.xml', 'report.html']) expect(files[name]).not.toMatch(/<script>x|\]\]>/);
    const prose = files['summary.md'].replace(/(`+)[^]*?(?<!`)\1(?!`)/g, '');
    expect(prose).not.toMatch(/(?<!\\)<script|(?<!\\)!\[a\]\(/);
  });
});

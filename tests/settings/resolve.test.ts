import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith, refusal, REMOTE, target } from './project.ts';

describe('the dummy agent', () => {
  test('is the target when nothing is set', () => {
    const cwd = folderWith();
    expect(target({ cwd })).toMatchObject({
      name: 'dummy',
      agent: { kind: 'dummy', port: undefined, faults: [], variants: [] },
      outputDir: join(cwd, 'reports/runs/dummy'),
      missing: [],
      rerunArguments: [],
      probe: {
        owner: { authToken: 'test-token' },
        other: { authToken: 'other-token' },
        promptWorking: 'work',
        promptInputRequired: 'ask',
        promptMessage: 'message',
        catalog: 'langflow',
        requireBindings: ['JSONRPC', 'HTTP+JSON'],
        timeoutMs: 120_000,
        graceMs: 5000,
        maxMessages: Infinity,
        concurrency: 8,
        concurrentMessages: 32,
        rate: Infinity,
        webhook: { host: '127.0.0.1', port: 0 },
      },
    });
  });

  test('has defaults that give way to settings', () => {
    const args = ['--fault', 'a,b', '--fault', 'c', '--catalog', 'OFF', '--require-bindings', 'none'];
    expect(target({ args, env: { sut_port: '8011', auth_token: 'mine' } })).toMatchObject({
      agent: { port: 8011, faults: ['a', 'b', 'c'] },
      probe: { catalog: undefined, requireBindings: [], owner: { authToken: 'mine' } },
    });
    expect(target({ args: ['--no-auth'] }).probe).toMatchObject({ owner: undefined, other: undefined });
    expect(target({ env: { basic_auth: 'a:b', variant: 'basic' } }).probe.owner).toEqual({ basicAuth: 'a:b' });
  });
});

describe('an agent at a URL', () => {
  test("gets polite limits and none of the dummy agent's defaults", () => {
    expect(target({ env: REMOTE })).toMatchObject({
      name: 'external',
      agent: { kind: 'external' },
      probe: {
        other: undefined,
        catalog: undefined,
        promptWorking: undefined,
        requireBindings: [],
        webhook: undefined,
      },
    });
    expect(target({ env: REMOTE }).probe).toMatchObject({ concurrency: 4, concurrentMessages: 6, rate: 25 });
  });

  test('may be called faster than at first, unless the user set the rate', () => {
    expect(target({ env: REMOTE }).probe).toMatchObject({ rate: 25, maxRate: 100 });
    expect(target({ env: { ...REMOTE, rate: '25' } }).probe).toMatchObject({ rate: 25, maxRate: undefined });
  });

  test('needs the acknowledgement and a credential, on loopback too', () => {
    const env = { sut_url: 'http://127.0.0.1:8011' };
    expect(refusal({ env })).toMatch(/test deployments only.*ALLOW_EXTERNAL=1.*\n.*AUTH_TOKEN.*NO_AUTH=1/);
    expect(target({ env, readsOnlyCard: true }).missing).toHaveLength(2);
    expect(target({ env, args: ['--allow-external', '--no-auth'] }).probe.owner).toBeUndefined();
  });

  test('is never acknowledged by a file', () => {
    const env = { ...REMOTE, allow_external: '' };
    expect(refusal({ env, files: { '.env': 'CONFORMANCE_ALLOW_EXTERNAL=1' } })).toContain('.env does not count');
    expect(refusal({ env, yaml: 'defaults: {allow_external: true}' })).toContain('this file cannot set');
    expect(refusal({ env: { ...REMOTE, allow_external: '0' } })).toContain('test deployments only');
  });

  test('needs no acknowledgement when the run starts it', () => {
    const cwd = folderWith();
    const env = { start: 'npm start', sut_url: 'http://localhost:9999', no_auth: '1' };
    expect(target({ cwd, env }).agent).toEqual({ kind: 'command', command: 'npm start', cwd, timeoutMs: 60_000 });
  });

  test.each([
    [{ webhook_url: 'https://hook.example/', webhook_listen: '9000' }, '127.0.0.1'],
    [{ webhook_url: 'https://hook.example', webhook_listen: '[::]:9000' }, '::'],
  ])('gets a webhook receiver from %j', (env, host) => {
    const { webhook } = target({ env: { ...REMOTE, ...env } }).probe;
    expect(webhook).toEqual({ host, port: 9000, publicUrl: 'https://hook.example' });
  });
});

describe('precedence', () => {
  test('is flag, environment, .env, entry, defaults', () => {
    const timeout = (run: object) => target(run).probe.timeoutMs / 1000;
    const yaml = 'default_target: dummy\ndefaults: {timeout: 5}\ntargets: {dummy: {timeout: 4}}';
    const files = { '.env': 'CONFORMANCE_TIMEOUT=3' };
    expect([
      timeout({ yaml, files, env: { timeout: '2' }, args: ['--timeout', '1'] }),
      timeout({ yaml, files, env: { timeout: '2' } }),
      timeout({ yaml, files, env: { timeout: '' } }),
      timeout({ yaml }),
      timeout({ yaml: 'default_target: dummy\ndefaults: {timeout: 5}' }),
    ]).toEqual([1, 2, 3, 4, 5]);
  });

  test('settles no_auth against a credential', () => {
    expect(target({ env: REMOTE, args: ['--no-auth'] }).probe.owner).toBeUndefined();
    expect(target({ env: REMOTE, files: { '.env': 'CONFORMANCE_NO_AUTH=1' } }).probe.owner).toBeDefined();
  });
});

describe('.env', () => {
  test.each([
    '\uFEFFCONFORMANCE_PROMPT=hi there\r\n',
    '# a comment\rCONFORMANCE_PROMPT=hi there\r',
    'export CONFORMANCE_PROMPT="hi there" # a comment',
    "A=\n  \n\tCONFORMANCE_PROMPT = 'hi there'\n",
    'PASSED_THROUGH\n  # a comment\nCONFORMANCE_PROMPT=hi there\n  # CONFORMANCE_PROMPT=old\n# CONFORMANCE_PROMPT=older',
  ])('is read from %j', (text) => {
    expect(target({ files: { '.env': text } }).probe.prompt).toBe('hi there');
  });

  test('does not drop a setting that lacks its "="', () => {
    expect(refusal({ files: { '.env': 'CONFORMANCE_SUT_URL: https://agent.example' } })).toContain('needs an "="');
  });

  test('may be a folder, but not UTF-16', () => {
    expect(target({ files: { '.env/bin/python': '' } }).name).toBe('dummy');
    expect(refusal({ files: { '.env': Buffer.from('\uFEFFA=1', 'utf16le') } })).toContain('Save it as UTF-8');
  });
});

describe('credentials', () => {
  test('of every kind reach their own user', () => {
    const env = {
      ...REMOTE,
      auth_token: ' Bearer same\r\n',
      api_key: 'key',
      headers: 'X-A: 1\r\n\r\nX-B: a:b\n',
      other_oauth_client_id: 'id',
      other_oauth_client_secret: 'secret',
      oauth_token_url: 'https://login.example/token/',
      other_api_key: 'key',
    };
    const { owner, other } = target({ env }).probe;
    expect(owner).toEqual({ authToken: 'same', apiKey: 'key', headers: { 'X-A': '1', 'X-B': 'a:b' } });
    expect(other).toEqual({
      apiKey: 'key',
      oauth: { clientId: 'id', clientSecret: 'secret', tokenUrl: 'https://login.example/token/' },
    });
  });

  test('from PEM files are read and checked', () => {
    const cwd = folderWith();
    for (const name of ['a', 'b']) {
      const request = `req -x509 -newkey rsa:1024 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem`;
      execFileSync('openssl', request.split(' '), { cwd, stdio: 'ignore' });
    }
    const env = { ...REMOTE, client_cert: 'a.pem', client_key: 'a.key', ca_cert: 'b.pem' };
    expect(target({ cwd, env }).probe).toMatchObject({
      owner: { clientCert: { key: expect.stringContaining('PRIVATE KEY'), certFile: join(cwd, 'a.pem') } },
      ca: { pem: expect.stringContaining('BEGIN CERTIFICATE'), file: join(cwd, 'b.pem') },
    });
    expect(refusal({ cwd, env: { ...env, client_key: 'b.key' } })).toContain('is not the key of');
    expect(refusal({ cwd, env: { ...env, ca_cert: 'a.key' } })).toContain('does not hold a certificate');
  });

  test('stay out of the shown settings and the rerun, which hits the same target', () => {
    const secrets = { auth_token: 'hunter2', other_headers: 'X-Key: hunter2' };
    const env = { ...REMOTE, ...secrets, prompt: '--hi, there', allow_origins: 'https://a.example https://b.example' };
    const first = target({ env, args: ['--only', 'card', '--binding', 'rest', '--keep-origin'] });
    expect(first.shown).toMatchObject({ auth_token: '(set)', other_headers: '(set)', timeout: 120 });
    expect(JSON.stringify([first.shown, first.rerunArguments])).not.toContain('hunter2');
    const again = target({ env: secrets, args: first.rerunArguments });
    expect(again).toMatchObject({ probe: first.probe, only: [], bindings: [] });
  });
});

test.each([
  [{ sut_url: 'https://me:hunter2@agent.example' }, 'must not hold a user name or password'],
  [{ sut_url: 'me:hunter2@agent.example' }, 'must be a full http'],
  [{ sut_url: 'localhost:8011' }, 'must be a full http'],
  [{ auth_token: 'hunter2\nmore' }, 'cannot go in a header'],
  [{ api_key: '“hunter2”' }, 'cannot go in a header'],
  [{ other_basic_auth: 'hunter2' }, 'must be user:password'],
  [{ basic_auth: 'me:hunter2' }, 'each fill the Authorization header'],
  [{ headers: 'authorization: hunter2' }, 'each fill the Authorization header'],
  [{ headers: 'hunter2' }, 'header 1 is not that'],
  [{ headers: 'A: hunter2\na: 2' }, 'sets a twice'],
  [{ headers: 'Content-Length: 1' }, 'belongs to the HTTP client'],
  [{ client_key: '-----BEGIN PRIVATE KEY-----\nhunter2' }, "not a file's content"],
  [{ client_cert: 'a.pem' }, 'also needs CONFORMANCE_CLIENT_KEY'],
  [{ other_oauth_client_secret: 'hunter2' }, 'also needs CONFORMANCE_OTHER_OAUTH_CLIENT_ID'],
  [{ oauth_token_url: 'http://login.example' }, 'must be https'],
  [{ ca_cert: 'absent.pem' }, 'does not exist'],
  [{ config: 'absent.yaml' }, 'does not exist'],
  [{ no_auth: '1' }, 'contradict each other'],
  [{ timeout: '0' }, 'CONFORMANCE_TIMEOUT must be seconds'],
  [{ timeout: '1,5' }, 'not "1,5"'],
  [{ max_messages: '-1' }, 'whole number'],
  [{ keep_origin: 'maybe' }, 'must be 1 or 0'],
  [{ binding: 'soap' }, 'takes JSONRPC or HTTP+JSON or GRPC'],
  [{ only: ',' }, 'no item'],
  [{ webhook_url: 'https://hook.example' }, 'also needs CONFORMANCE_WEBHOOK_LISTEN'],
  [{ webhook_listen: 'host:70000' }, 'must be a port'],
  [{ fault: 'a' }, 'only for the dummy agent'],
  [{ start: 'npm start' }, 'to be on loopback'],
  [{ start: 'npm start', sut_url: undefined }, 'also needs CONFORMANCE_SUT_URL'],
  [{ sut_ulr: 'https://agent.example', sut_url: undefined }, 'Did you mean CONFORMANCE_SUT_URL?'],
])('refuses %j with its cause and no secret', (env, cause) => {
  const message = refusal({ env: { ...REMOTE, ...env } });
  expect(message).toContain(cause);
  expect(message).not.toContain('hunter2');
});

test('refuses an empty flag, which would otherwise probe the dummy agent', () => {
  expect(refusal({ args: ['--sut-url', ''] })).toContain('--sut-url needs a value');
});

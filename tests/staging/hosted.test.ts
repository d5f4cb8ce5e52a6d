import { createHash, createHmac, randomUUID } from 'node:crypto';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { before } from '../../fixtures/dummy/edits.ts';
import type { Modifier } from '../../fixtures/dummy/modifier.ts';
import { resolveTargets } from '../../scripts/settings/resolve.ts';
import { CLEAN_ENV, workspace } from '../support/cli.ts';
import { linesOf } from '../support/probing.ts';
import { accessChecks, admits, bearerOf, expectAllPassed, runWith, variablesFor } from './access.ts';
import { dummyFor, expectOneDiagnosis } from './support.ts';

const SESSION = 'X-Amzn-Bedrock-AgentCore-Runtime-Session-Id';
const RUNTIME = `/runtimes/${encodeURIComponent('arn:aws:bedrock-agentcore:us-east-1:111122223333:runtime/qa-1')}/invocations`;

/** A front door that lets no one past unless `identify` names them, and serves one binding and the card at its paths. */
function platform({ binding, base, card, identify, refusal = 401 }): Modifier[] {
  const inner = binding === 'JSONRPC' ? '/jsonrpc' : '/rest';
  const front: Modifier = {
    config: { bindings: [binding] },
    card: ({ supportedInterfaces }) =>
      supportedInterfaces.forEach((iface) => (iface.url = iface.url.replace(inner, base))),
    http: (request, response, next) => {
      request.headers.caller = identify(request);
      if (!request.headers.caller) return response.status(refusal).json({ message: 'Not authenticated.' });
      if (request.path === base + card) request.url = '/.well-known/agent-card.json';
      else if (request.path.startsWith(base) && !request.path.includes('.well-known')) {
        request.url = request.url.replace(base, inner);
      } else return response.sendStatus(404);
      next();
    },
  };
  return [front, admits(({ caller }) => caller)];
}

const KEYS = {
  alice: { AccessKeyId: 'ALICEKEYID', SecretAccessKey: "alice/S3cret+k'ey" },
  bob: { AccessKeyId: 'BOBKEYID', SecretAccessKey: 'bob/S3cret+key', SessionToken: 'bob/S3cret+session==' },
};

/** Signature Version 4 as its receiver checks it, without the library that signs. */
function signerOf({ method, originalUrl, headers, body }) {
  const [, id, scope, names, signature] =
    /^AWS4-HMAC-SHA256 Credential=(\w+)\/(\d{8}\/us-east-1\/bedrock-agentcore\/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$/.exec(
      headers.authorization,
    ) ?? [];
  const [user, keys] = Object.entries(KEYS).find(([, { AccessKeyId }]) => AccessKeyId === id) ?? [];
  if (!user || keys.SessionToken !== headers['x-amz-security-token']) return undefined;
  const sha256 = (text) => createHash('sha256').update(text).digest('hex');
  const escape = (text) =>
    encodeURIComponent(text).replace(/[!'()*]/g, (char) => `%${Buffer.from(char).toString('hex').toUpperCase()}`);
  const { pathname, searchParams } = new URL(originalUrl, 'http://127.0.0.1');
  searchParams.sort();
  const canonical = [
    method,
    pathname.split('/').map(escape).join('/'),
    [...searchParams].map((pair) => pair.map(escape).join('=')).join('&'),
    names
      .split(';')
      .map((name) => `${name}:${headers[name]}\n`)
      .join(''),
    names,
    sha256(typeof body === 'string' ? body : ''),
  ];
  const signed = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, sha256(canonical.join('\n'))].join('\n');
  const expected = [...scope.split('/'), signed].reduce(
    (key, part) => createHmac('sha256', key).update(part).digest(),
    `AWS4${keys.SecretAccessKey}`,
  );
  return expected.toString('hex') === signature ? user : undefined;
}

const userOfToken = ({ headers }) => ({ 'test-token': 'alice', 'other-token': 'bob' })[bearerOf(headers)];

/** A session sees only its own tasks, and a call without one starts a new session. */
const agentCore = (identify, { binding = 'JSONRPC', base = RUNTIME, refusal = 403 } = {}) =>
  platform({
    binding,
    base,
    refusal,
    card: '/.well-known/agent-card.json',
    identify: (request) => {
      const session = request.headers[SESSION.toLowerCase()] ?? randomUUID();
      return identify(request) && session.length >= 33 ? session : undefined;
    },
  });

const AWS = { aws_region: 'us-east-1', session_header: SESSION };
const ALICE = { aws_access_key_id: KEYS.alice.AccessKeyId, aws_secret_access_key: KEYS.alice.SecretAccessKey };
const BOB = {
  other_aws_access_key_id: KEYS.bob.AccessKeyId,
  other_aws_secret_access_key: KEYS.bob.SecretAccessKey,
  other_aws_session_token: KEYS.bob.SessionToken,
};
const prints = (json) => `cat <<'JSON'\n${JSON.stringify(json)}\nJSON`;
const names = [...accessChecks, 'get.returns-task', 'stream.answers'];

describe.concurrent('a stand-in for Bedrock AgentCore', () => {
  test.for([
    ['keys', 'JSONRPC', { ...ALICE, ...BOB }],
    ['keys', 'HTTP+JSON', { ...ALICE, ...BOB }],
    [
      'commands',
      'JSONRPC',
      {
        aws_credentials_command: prints({ Version: 1, ...KEYS.alice }),
        other_aws_credentials_command: prints({ Credentials: KEYS.bob }),
      },
    ],
  ])('takes calls that are signed with %s on %s', async ([, binding, users], context) => {
    const { url } = await dummyFor(context, agentCore(signerOf, { binding }));
    const run = await runWith(context, `${url}${RUNTIME}?qualifier=DEFAULT&note=a+b*`, { ...AWS, ...users }, names);
    expectAllPassed(run.report, names, [binding]);
  });

  test('takes a bearer token, and loses tasks without the session header', async (context) => {
    const { url } = await dummyFor(context, agentCore(userOfToken, { refusal: 401 }));
    const users = { auth_token: 'test-token', other_auth_token: 'other-token' };
    const run = await runWith(context, url + RUNTIME, { ...users, session_header: SESSION }, names);
    expectAllPassed(run.report, names, ['JSONRPC']);
    const without = await runWith(context, url + RUNTIME, { ...users, grace: '0.2' }, ['get.returns-task']);
    expect(linesOf(without.report, 'passed')).toEqual([]);
  });

  test('shows a leak within one session that both users are given', async (context) => {
    const { url } = await dummyFor(context, agentCore(signerOf));
    const headers = `${SESSION}: ${randomUUID()}`;
    const settings = { ...AWS, ...ALICE, ...BOB, headers, other_headers: headers };
    const { report } = await runWith(context, url + RUNTIME, settings, ['isolation.hides-finished-task']);
    expect(linesOf(report, 'failed')).toHaveLength(1);
  });

  test('is caught if it takes any signature', async (context) => {
    const { url } = await dummyFor(
      context,
      agentCore(({ headers }) => headers.authorization?.startsWith('AWS4-')),
    );
    const { report } = await runWith(context, url + RUNTIME, { ...AWS, ...ALICE, ...BOB });
    expect(linesOf(report, 'failed')).toEqual([expect.stringContaining('auth.refuses-reads-with-wrong-credential')]);
  });

  test('refuses a wrong secret, which is one diagnosis', async (context) => {
    const { url } = await dummyFor(context, agentCore(signerOf));
    const run = await runWith(context, url + RUNTIME, { ...AWS, ...ALICE, aws_secret_access_key: 'not-the-key' });
    expectOneDiagnosis(run, /refused with 403/);
  });

  test('gets new keys before they expire', async (context) => {
    const { url } = await dummyFor(context, [...agentCore(signerOf), { config: { answerMs: 1200 } }]);
    const { cwd, read } = workspace(context);
    const script = `fs.appendFileSync(process.env.RUNS, "x");
      console.log(JSON.stringify({ ...JSON.parse(process.env.KEYS), Expiration: new Date(Date.now() + 1400) }))`;
    const command = `RUNS=${cwd}/runs KEYS='${JSON.stringify(KEYS.bob)}' node -e '${script}'`;
    const { report } = await runWith(context, url + RUNTIME, { ...AWS, aws_credentials_command: command }, [
      'get.returns-task',
    ]);
    expectAllPassed(report, ['get.returns-task'], ['JSONRPC']);
    expect(read('runs').length).toBeGreaterThan(1);
  });

  test.for([
    ['settings', { ...ALICE, aws_session_token: '' }, 'alice', 'CONFORMANCE_'],
    ['a command', { aws_credentials_command: prints(KEYS.bob) }, 'bob', ''],
  ])(
    'gets no keys from %s into an artifact, and the same answer from curl',
    async ([, keys, user, prefix], context) => {
      const signatures = [];
      const echoes = before('SendMessage', (_, { headers }) => {
        signatures.push(headers.authorization.slice(-64));
        throw new Error(`Not with ${headers.authorization} and ${headers['x-amz-security-token']}.`);
      });
      // Before 8.14, curl signs a path with escapes wrongly.
      const base = '/invocations';
      const { url } = await dummyFor(context, [...agentCore(signerOf, { base }), echoes]);
      const run = await runWith(context, url + base, { ...AWS, ...keys }, ['send.answers']);
      expect(run.output).toContain('Not with AWS4-HMAC-SHA256');
      for (const secret of ['S3cret', 'KEYID', ...signatures]) expect(JSON.stringify(run)).not.toContain(secret);

      const env = {
        ...CLEAN_ENV,
        [`${prefix}AWS_ACCESS_KEY_ID`]: KEYS[user].AccessKeyId,
        [`${prefix}AWS_SECRET_ACCESS_KEY`]: KEYS[user].SecretAccessKey,
        [`${prefix}AWS_SESSION_TOKEN`]: KEYS[user].SessionToken,
      };
      const { stdout } = await execa('bash', ['-c', run.report.checks[0].curl], { env, extendEnv: false });
      expect(stdout).toContain('Not with AWS4-HMAC-SHA256');
    },
  );

  test('signs each hop of a redirect', async (context) => {
    const moves = {
      http: (request, response, next) =>
        request.query.moved ? next() : response.redirect(307, `${request.path}?moved=1`),
    };
    const { url } = await dummyFor(context, [moves, ...agentCore(signerOf)]);
    const { report } = await runWith(context, url + RUNTIME, { ...AWS, ...ALICE }, ['send.answers']);
    expectAllPassed(report, ['send.answers'], ['JSONRPC']);
  });
});

describe.concurrent('a card behind authentication at a path of its own', () => {
  test.for([
    [
      'Vertex AI',
      'HTTP+JSON',
      '/v1beta1/projects/p/locations/l/reasoningEngines/1/a2a',
      '/v1/card',
      (token) => `echo ${token}`,
    ],
    [
      'Foundry',
      'JSONRPC',
      '/api/projects/p/agents/a/endpoint/protocols/a2a',
      '/agentCard/v1.0',
      (accessToken) => prints({ accessToken }),
    ],
  ])('is read from a stand-in for %s', async ([, binding, base, card, command], context) => {
    const { url } = await dummyFor(context, platform({ binding, base, card, identify: userOfToken }));
    const users = { auth_token_command: command('test-token'), other_auth_token_command: command('other-token') };
    expectAllPassed((await runWith(context, url + base + card, users, names)).report, names, [binding]);
  });
});

describe('the settings', () => {
  const ownerOf = (context, settings, env = {}) => {
    const variables = variablesFor({ allow_external: '1', sut_url: 'https://agent.invalid', ...settings });
    return resolveTargets({ flags: {}, env: { ...variables, ...env }, cwd: workspace(context).cwd })[0].probe.owner;
  };

  test.for([
    ['bedrock-agentcore.eu-west-1.amazonaws.com', 'eu-west-1', 'bedrock-agentcore', SESSION],
    ['bedrock-agentcore.cn-north-1.amazonaws.com.cn', 'cn-north-1', 'bedrock-agentcore', SESSION],
    ['a1b2.execute-api.us-gov-west-1.amazonaws.com', 'us-gov-west-1', 'execute-api', undefined],
    ['a1b2.lambda-url.us-east-2.on.aws', 'us-east-2', 'lambda', undefined],
  ])('read region, service and session header off %s', ([host, region, service, sessionHeader], context) => {
    const owner = ownerOf(context, { ...ALICE, sut_url: `https://${host}/` });
    expect([owner.aws.region, owner.aws.service, owner.sessionHeader]).toEqual([region, service, sessionHeader]);
  });

  test("take nothing from AWS's own variables", (context) => {
    const env = { AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'key', AWS_REGION: 'us-east-1' };
    expect(() => ownerOf(context, { aws_region: 'us-east-1' }, env)).toThrow('There is no credential');
  });

  test.for([
    [ALICE, 'needs CONFORMANCE_AWS_REGION'],
    [{ aws_access_key_id: 'id' }, 'also needs CONFORMANCE_AWS_SECRET_ACCESS_KEY'],
    [{ aws_session_token: 'token' }, 'also needs CONFORMANCE_AWS_ACCESS_KEY_ID'],
    [{ ...ALICE, aws_region: 'US East' }, 'must be the code of an AWS region'],
    [{ ...ALICE, auth_token_command: 'true' }, 'each fill the Authorization header'],
    [{ oauth_private_key: 'key.pem' }, 'also needs CONFORMANCE_OAUTH_CLIENT_ID'],
    [{ oauth_client_id: 'id', oauth_private_key: import.meta.filename }, 'does not hold one unencrypted private key'],
    [{ oauth_issuer: 'http://login.invalid' }, 'must be https'],
    [{ no_auth: '1', session_header: 'X-Session' }, 'needs a credential'],
  ])('refuse %j', ([settings, words], context) => expect(() => ownerOf(context, settings)).toThrow(words));
});

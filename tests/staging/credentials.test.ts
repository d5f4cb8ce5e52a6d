import { randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { execa } from 'execa';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { before, instead, onWire } from '../../fixtures/dummy/edits.ts';
import type { Modifier } from '../../fixtures/dummy/modifier.ts';
import { CLEAN_ENV } from '../support/cli.ts';
import { probeDummy, probeUrl } from '../support/probing.ts';
import { accessChecks, admits, expectAllPassed, isCard, only } from './access.ts';
import {
  ALL_BINDINGS,
  dummyFor,
  HTTP_ONLY,
  intercept,
  makeCertificates,
  recorder,
  serve,
  messagesLetIn,
} from './support.ts';

const certificates = makeCertificates();
afterAll(certificates.remove);
const { ca, server, alice, bob } = certificates;

const secretOf = (user: string) => `${user}+S3cret/k'ey$=`;
const userWith = (secret) => ['alice', 'bob'].find((user) => secretOf(user) === secret);
const declares = (scheme): Modifier => ({ card: (card) => void (card.securitySchemes = { bearer: scheme }) });
const keyIn = (location: string, name: string) => declares({ apiKeySecurityScheme: { location, name } });
const apiKey = (user) => ({ apiKey: secretOf(user) });

/** An authorization server whose tokens the agent takes until they expire or are revoked. */
async function authorizationServer(context, { lifeSeconds = 3600 } = {}) {
  const tokens = new Map();
  const scopes = [];
  const { url, requests } = await serve(context, async (request, response) => {
    const form = new URLSearchParams(await text(request));
    const [id, secret] = fromBasic(request.headers.authorization ?? '')
      .split(':')
      .map(decodeURIComponent);
    if (!secret || userWith(secret) !== id || form.get('grant_type') !== 'client_credentials') {
      return response.writeHead(401).end('{"error": "invalid_client"}');
    }
    const token = randomUUID();
    tokens.set(token, id);
    scopes.push(form.get('scope'));
    response.end(JSON.stringify({ access_token: token, token_type: 'Bearer', expires_in: lifeSeconds }));
  });
  const tokenUrl = `${url}/token`;
  const client = (user, more = { tokenUrl }) => ({ oauth: { clientId: user, clientSecret: secretOf(user), ...more } });
  return {
    url,
    tokens,
    scopes,
    requests,
    client,
    users: { owner: client('alice'), other: client('bob') },
    door: admits(({ authorization }) => tokens.get(authorization?.slice('Bearer '.length))),
    inCard: declares({
      oauth2SecurityScheme: { flows: { clientCredentials: { tokenUrl, scopes: { agent: 'All' } } } },
    }),
  };
}

const KINDS = {
  'a bearer token': {
    agent: [admits(({ authorization }) => userWith(authorization?.slice('Bearer '.length)))],
    of: (user) => ({ authToken: secretOf(user) }),
  },
  'an API key in a header': {
    agent: [keyIn('header', 'X-Agent-Key'), admits((headers) => userWith(headers['x-agent-key']))],
    of: apiKey,
  },
  'an API key in the query': {
    agent: [
      keyIn('query', 'key'),
      // gRPC has no query, and gets the key as metadata of that name.
      { http: (request, _, next) => ((request.headers.key = request.query.key), next()) },
      admits(({ key }) => userWith(key)),
    ],
    of: apiKey,
  },
  'an API key in a cookie': {
    agent: [keyIn('cookie', 'key'), admits(({ cookie }) => userWith(/^key=(.*)/.exec(cookie)?.[1]))],
    of: apiKey,
  },
  'basic authentication': {
    agent: [admits(({ authorization = '' }) => userWith(/^me:(.*)/.exec(fromBasic(authorization))?.[1]))],
    of: (user) => ({ basicAuth: `me:${secretOf(user)}` }),
  },
  'extra headers': {
    agent: [admits((headers) => (headers['x-team'] === 'blue' ? userWith(headers['x-secret']) : undefined))],
    of: (user) => ({ headers: { 'X-Team': 'blue', 'X-Secret': secretOf(user) } }),
  },
  'a client certificate beside a token': {
    agent: [{ config: { tls: { ...server, clientCa: ca.pem } } }],
    of: (user) =>
      user === 'alice' ? { authToken: 'test-token', clientCert: alice } : { authToken: 'other-token', clientCert: bob },
  },
};

function fromBasic(authorization: string) {
  return Buffer.from(authorization.replace(/^Basic /, ''), 'base64').toString();
}

describe('on all three bindings and for both users', () => {
  test.for(Object.keys(KINDS))('%s works', async (kind) => {
    const { agent, of } = KINDS[kind];
    const settings = { only: accessChecks, ca, owner: of('alice'), other: of('bob') };
    expectAllPassed(await probeDummy(agent, settings), accessChecks);
  });

  test('an API key in a cookie keeps the cookies of the extra headers', async () => {
    const agent = [keyIn('cookie', 'key'), admits(({ cookie }) => userWith(/^key=(.*); env=qa$/.exec(cookie)?.[1]))];
    const of = (user) => ({ ...apiKey(user), headers: { Cookie: 'env=qa' } });
    expectAllPassed(await probeDummy(agent, { only, owner: of('alice'), other: of('bob') }));
  });

  test('a private CA is trusted, by gRPC too', async () => {
    const findings = await probeDummy([{ config: { tls: server } }], { only, ca });
    expectAllPassed(findings);
    expect(findings.interfaces.map(({ url }) => new URL(url).protocol)).toEqual(['https:', 'https:', 'https:']);
  });

  test('a client certificate alone is a credential, and a caller without one is refused', async () => {
    const names = ['send.answers', 'auth.refuses-reads-with-missing-credential'];
    const agent = [{ config: { tls: { ...server, clientCa: ca.pem } } }, admits(() => 'alice')];
    expectAllPassed(await probeDummy(agent, { only: names, ca, owner: { clientCert: alice } }), names);
  });

  test("the second user's certificate is their own", async () => {
    const seen = new Set();
    const notes = (request, _, next) => {
      seen.add(`${request.socket.getPeerCertificate().subject.CN} ${request.headers.authorization}`);
      next();
    };
    const { agent, of } = KINDS['a client certificate beside a token'];
    const settings = { only: ['isolation.hides-finished-task'], ca, owner: of('alice'), other: of('bob') };
    await probeDummy([...agent, { http: notes }], settings);
    // The card does not name the certificate, so a stranger has it too, as with any key of a gateway.
    expect([...seen].sort()).toEqual(['alice Bearer test-token', 'alice undefined', 'bob Bearer other-token']);
  });
});

describe('OAuth client credentials', () => {
  test('fetch one token for each user, at the URL in the card and with the scope', async (context) => {
    const { url, door, inCard, client, scopes } = await authorizationServer(context);
    const [owner, other] = ['alice', 'bob'].map((user) => client(user, { scope: 'agent' }));
    expectAllPassed(await probeDummy([door, inCard], { only, owner, other, allowOrigins: [url] }));
    expect(scopes).toEqual(['agent', 'agent']);
  });

  test("use the card's URL also beside extra headers", async (context) => {
    const { url, door, inCard, client } = await authorizationServer(context);
    const [owner, other] = ['alice', 'bob'].map((user) => ({ ...client(user, {}), headers: { 'X-Env': 'qa' } }));
    expectAllPassed(await probeDummy([door, inCard], { only, owner, other, allowOrigins: [url] }));
  });

  test('send no secret to a token URL that only the card names', async (context) => {
    const { door, inCard, client, requests } = await authorizationServer(context);
    const { diagnoses } = await probeDummy([door, inCard], { only, owner: client('alice', {}) });
    expect(diagnoses).toEqual([expect.stringContaining('CONFORMANCE_OAUTH_TOKEN_URL=')]);
    expect(requests).toEqual([]);
  });

  test('renew a token before it expires', async (context) => {
    const { door, users, tokens } = await authorizationServer(context, { lifeSeconds: 0.1 });
    const { calls, modifier } = recorder();
    const agent = [door, modifier, { config: { answerMs: 150 } }];
    expectAllPassed(await probeDummy(agent, { only, ...users }));
    expect([...tokens.values()].filter((user) => user === 'alice').length).toBeGreaterThan(1);
    expect(calls.filter(({ headers, user }) => headers.authorization && !user)).toEqual([]);
  });

  test('renew a token that is revoked midway, and still run each message once', async (context) => {
    const { door, users, tokens } = await authorizationServer(context);
    let revoked;
    const revokes = {
      call: async function* ({ operation }, next) {
        for await (const result of next()) {
          if (operation === 'SendMessage' && !revoked) {
            revoked = [...tokens.keys()];
            tokens.clear();
          }
          yield result;
        }
      },
    };
    const bothHaveTokens = before('SendMessage', () => vi.waitUntil(() => revoked ?? tokens.size === 2, 10_000));
    const { messageIds, modifier } = messagesLetIn();
    const findings = await probeDummy([door, bothHaveTokens, modifier, revokes, { config: { answerMs: 150 } }], {
      only,
      ...users,
    });
    expectAllPassed(findings);
    expect(revoked).not.toEqual([]);
    expect(messageIds.length).toBeGreaterThan(ALL_BINDINGS.length);
    expect(messageIds).toEqual([...new Set(messageIds)]);
  });

  test('keep a token that the agent echoes out of the findings', async (context) => {
    const { door, users, tokens } = await authorizationServer(context);
    const echoes = before('SendMessage', (_, { headers }) => {
      throw new Error(`Not with ${headers.authorization}.`);
    });
    const findings = JSON.stringify(await probeDummy([door, echoes], { only: ['send.answers'], ...users }));
    expect(findings).toContain('Not with Bearer [redacted].');
    expect(findings).not.toContain([...tokens.keys()][0]);
  });

  test('try a wrong secret once in each way, and say so', async (context) => {
    const { door, users, requests } = await authorizationServer(context);
    const owner = { oauth: { ...users.owner.oauth, clientSecret: 'not-the-secret' } };
    const { diagnoses } = await probeDummy([door], { owner });
    expect(diagnoses).toEqual([expect.stringMatching(/^No OAuth token came from .*401 with "invalid_client"/)]);
    expect(requests).toHaveLength(2);
  });

  test('blame a silent token server and not the agent', async (context) => {
    const { url } = await serve(context, () => undefined);
    const owner = { oauth: { clientId: 'alice', clientSecret: secretOf('alice'), tokenUrl: url } };
    const { diagnoses } = await probeDummy([], { only, owner, timeoutMs: 1500 });
    expect(diagnoses).toEqual([expect.stringMatching(/^No OAuth token came from .* in time/)]);
  });

  test('do not hold up an interrupt', async (context) => {
    const stop = new AbortController();
    const { url } = await serve(context, () => stop.abort('Interrupted.'));
    const owner = { oauth: { clientId: 'alice', clientSecret: secretOf('alice'), tokenUrl: url } };
    const { diagnoses } = await probeDummy([], { only, owner, timeoutMs: 600_000, signal: stop.signal });
    expect(diagnoses).toEqual(['Interrupted.']);
  });
});

describe('a card that needs credentials', () => {
  const isStranger = (request) => isCard(request) && !request.headers.authorization;

  test.for([
    ['a 401', (response) => response.sendStatus(401)],
    ['a 404', (response) => response.sendStatus(404)],
    ['a login page', (response) => response.send('<form>Log in</form>')],
    ['a redirect to a login elsewhere', (response) => response.redirect('https://login.invalid/')],
  ])('is read where a stranger gets %s', async ([, refuse]) => {
    expectAllPassed(await probeDummy([intercept(isStranger, refuse)], { only }));
  });

  test('gets an API key in the header that the settings name', async () => {
    const { agent, of } = KINDS['an API key in a header'];
    const lacksKey = (request) => isCard(request) && !userWith(request.headers['x-agent-key']);
    const settings = { only, owner: of('alice'), other: of('bob'), apiKeyHeader: 'X-Agent-Key' };
    expectAllPassed(
      await probeDummy([...agent, intercept(lacksKey, (response) => response.sendStatus(401))], settings),
    );
  });

  test('gets an OAuth token only from a URL in the settings', async (context) => {
    const { door, users, client } = await authorizationServer(context);
    const { url } = await dummyFor(context, [door, intercept(isStranger, (response) => response.sendStatus(401))]);
    expectAllPassed(await probeUrl(url, { only, ...users }));
    const { diagnoses } = await probeUrl(url, { only, owner: client('alice', {}) });
    expect(diagnoses).toEqual([expect.stringContaining('CONFORMANCE_OAUTH_TOKEN_URL')]);
  });
});

describe('a printed curl line gets the answer that the run got', () => {
  const variablesOf = ({ authToken, apiKey: key, basicAuth, headers = {} }, prefix: string) => ({
    [`${prefix}AUTH_TOKEN`]: authToken,
    [`${prefix}API_KEY`]: key,
    [`${prefix}BASIC_AUTH`]: basicAuth,
    [`${prefix}HEADERS`]: Object.entries(headers)
      .map((header) => header.join(': '))
      .join('\n'),
  });

  /** Its wrong answers say whom it took the caller for, so a line with the wrong credential gets another one. */
  const namesTheCaller = [
    HTTP_ONLY,
    instead('GetTask', 'TaskNotFound', (call, next) =>
      call.user === 'bob' ? next({ ...call, user: 'alice' }) : { id: call.params.id, contextId: 'none', status: {} },
    ),
    onWire('*', ({ headers }, { user }) => (headers.server = `for ${user}`)),
    before('SendStreamingMessage', (_, { user }) => {
      throw new Error(`Not for ${user}.`);
    }),
  ];

  async function expectSameAnswers(context, agent, settings, variables = () => ({})) {
    const { url } = await dummyFor(context, [...agent, ...namesTheCaller]);
    const names = ['get.rejects-unknown-task', 'stream.answers', 'isolation.hides-finished-task'];
    const { checks } = await probeUrl(url, { only: names, prompt: `it's "$HOME" \`id\` é`, ca, ...settings });
    const env = {
      ...CLEAN_ENV,
      ...variablesOf(settings.owner, 'CONFORMANCE_'),
      ...variablesOf(settings.other, 'CONFORMANCE_OTHER_'),
      ...variables(),
    };
    expect(checks.map(({ status }) => status)).toEqual(Array(6).fill('failed'));
    const repeats = checks.map(async ({ curl, exchanges: [{ response }] }) => {
      expect(curl).not.toContain('S3cret');
      const { stdout } = await execa('bash', ['-c', curl], { env, extendEnv: false });
      expect(stdout).toContain(`HTTP/1.1 ${response.status}`);
      const whom = /for (alice|bob)/;
      expect(whom.exec(stdout)[0], curl).toBe(whom.exec(JSON.stringify(response))[0]);
      if (!response.body?.startsWith('(without')) expect(stdout).toContain(response.body ?? response.events[0].data);
    });
    await Promise.all(repeats);
  }

  test.for(Object.keys(KINDS))('with %s', async (kind, context) => {
    const { agent, of } = KINDS[kind];
    await expectSameAnswers(context, agent, { owner: of('alice'), other: of('bob') });
  });

  test('with OAuth', async (context) => {
    const { door, users, tokens } = await authorizationServer(context);
    const tokenOf = (user) => [...tokens].find(([, holder]) => holder === user)[0];
    await expectSameAnswers(context, [door], users, () => ({
      ACCESS_TOKEN: tokenOf('alice'),
      OTHER_ACCESS_TOKEN: tokenOf('bob'),
    }));
  });
});

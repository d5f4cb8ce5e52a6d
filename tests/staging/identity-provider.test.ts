import { createHash, generateKeyPairSync, X509Certificate } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { decodeJwt, decodeProtectedHeader } from 'jose';
import Provider from 'oidc-provider';
import { afterAll, describe, expect, test } from 'vitest';
import { before } from '../../fixtures/dummy/edits.ts';
import { oauthOfCard } from '../../probes/transport/oauth-card.ts';
import { externalEnv, workspace } from '../support/cli.ts';
import { probeDummy } from '../support/probing.ts';
import { accessChecks, admits, bearerOf, expectAllPassed, only, runWith, strangersGet } from './access.ts';
import { dummyFor, makeCertificates, serve } from './support.ts';

const certificates = makeCertificates();
afterAll(certificates.remove);

const secretOf = (user) => `${user}+S3cret/k'ey$=`;
const WELL_KNOWN = '/.well-known/openid-configuration';

/** oidc-provider with the clients alice and bob, and a door that takes its tokens if `suits` them. */
async function identityProvider(context, { client = (_user) => ({}), suits = (_token) => true, ...more } = {}) {
  const { url, requests } = await serve(context, (request, response) => handle(request, response));
  const provider = new Provider(url, {
    clients: ['alice', 'bob'].map((user) => ({
      client_id: user,
      client_secret: secretOf(user),
      grant_types: ['client_credentials'],
      redirect_uris: [],
      response_types: [],
      ...client(user),
    })),
    scopes: ['agent.call', 'agent.admin'],
    features: {
      clientCredentials: { enabled: true },
      devInteractions: { enabled: false },
      resourceIndicators: { getResourceServerInfo: (_, audience) => ({ audience, scope: 'agent.call' }) },
    },
    ...more,
  });
  const tokens = new Map();
  const forms = [];
  provider.on('client_credentials.saved', (token) => tokens.set(token.jti, token));
  provider.use(async (koa, next) => {
    await next();
    if (koa.path === '/token') forms.push(koa.oidc.body);
  });
  const handle = provider.callback();
  const door = admits((headers) => {
    const token = tokens.get(bearerOf(headers));
    return token && suits(token) ? token.clientId : undefined;
  });
  const users = (settings) => {
    const [owner, other] = ['alice', 'bob'].map((clientId) => ({
      oauth: { clientId, clientSecret: secretOf(clientId), ...settings },
    }));
    return { owner, other };
  };
  return { url, tokenUrl: `${url}/token`, requests, tokens, forms, door, users };
}

const requires = (scheme, ...scopes) => ({
  card: (card) => {
    card.securitySchemes = { bearer: scheme };
    card.securityRequirements = [{ schemes: { bearer: { list: scopes } } }];
  },
});
const openIdAt = (url) => ({ openIdConnectSecurityScheme: { openIdConnectUrl: url + WELL_KNOWN } });
const flowAt = (tokenUrl) => ({
  oauth2SecurityScheme: { flows: { clientCredentials: { tokenUrl, scopes: { 'agent.call': '', 'agent.admin': '' } } } },
});

describe('against oidc-provider', () => {
  test('the issuer alone leads to a token for a resource and an audience, also for the card', async (context) => {
    const resource = 'https://agent.invalid/';
    const { url, door, forms, tokens } = await identityProvider(context, { suits: ({ aud }) => aud === resource });
    const echoes = before('GetExtendedAgentCard', (_, { headers }) => {
      throw new Error(headers.authorization);
    });
    const dummy = await dummyFor(context, [door, strangersGet(401), echoes]);
    const run = await runWith(context, dummy.url, {
      oauth_issuer: url,
      oauth_resource: resource,
      oauth_audience: 'the-agent',
      oauth_client_id: 'alice',
      oauth_client_secret: secretOf('alice'),
      other_oauth_client_id: 'bob',
      other_oauth_client_secret: secretOf('bob'),
    });
    expectAllPassed(run.report, accessChecks);
    expect(forms.map(({ audience }) => audience)).toEqual(['the-agent', 'the-agent']);
    for (const secret of ['S3cret', ...tokens.keys()]) expect(JSON.stringify(run)).not.toContain(secret);
  });

  test.for([
    ['named by the metadata', ({ url }) => ({ issuer: url })],
    ['set', ({ tokenUrl }) => ({ tokenUrl, authMethod: 'client_secret_post' })],
  ])('client_secret_post is %s', async ([, settings], context) => {
    const provider = await identityProvider(context, {
      clientAuthMethods: ['client_secret_post'],
      client: () => ({ token_endpoint_auth_method: 'client_secret_post' }),
    });
    expectAllPassed(await probeDummy([provider.door], { only, ...provider.users(settings(provider)) }));
    expect(provider.forms.map((form) => form.client_secret).sort()).toEqual(['alice', 'bob'].map(secretOf));
  });

  const pem = (key) => key.export({ type: 'pkcs8', format: 'pem' });
  const jwk = (key, more = {}) => ({ ...key.export({ format: 'jwk' }), kid: 'k1', ...more });
  test.for([
    ['an RSA key in PEM', ['rsa', { modulusLength: 2048 }], pem, 'RS256'],
    ['a JWK for PS256', ['rsa', { modulusLength: 2048 }], (key) => JSON.stringify(jwk(key, { alg: 'PS256' })), 'PS256'],
    ['a key set', ['ec', { namedCurve: 'P-256' }], (key) => JSON.stringify({ keys: [jwk(key)] }), 'ES256'],
    ['an Ed25519 key saved on Windows', ['ed25519'], (key) => `\ufeff${pem(key).replaceAll('\n', '\r\n')}`, 'EdDSA'],
  ])('private_key_jwt works with %s', async ([, type, write, alg], context) => {
    const pairs = { alice: generateKeyPairSync(...type), bob: generateKeyPairSync(...type) };
    const { url, door, forms } = await identityProvider(context, {
      client: (user) => ({
        token_endpoint_auth_method: 'private_key_jwt',
        jwks: { keys: [jwk(pairs[user].publicKey)] },
      }),
    });
    const { cwd } = workspace(context);
    for (const user in pairs) writeFileSync(join(cwd, user), write(pairs[user].privateKey));
    const { report } = await runWith(context, (await dummyFor(context, [door])).url, {
      oauth_issuer: url,
      oauth_client_id: 'alice',
      oauth_private_key: join(cwd, 'alice'),
      oauth_key_id: 'k1',
      other_oauth_client_id: 'bob',
      other_oauth_private_key: join(cwd, 'bob'),
    });
    expectAllPassed(report, accessChecks);
    expect(decodeProtectedHeader(forms[0].client_assertion)).toEqual({ alg, kid: 'k1' });
    expect(decodeJwt(forms[0].client_assertion).aud).toBe(url);
  });

  test('an assertion names the certificate beside its key, and goes to the token URL if the issuer will not do', async (context) => {
    const { cert, key } = certificates.alice;
    const certificate = new X509Certificate(cert);
    const { url, tokenUrl, door, forms } = await identityProvider(context, {
      client: () => ({ token_endpoint_auth_method: 'private_key_jwt', jwks: { keys: [jwk(certificate.publicKey)] } }),
    });
    const file = join(workspace(context).cwd, 'both.pem');
    writeFileSync(file, certificates.ca.pem + cert + key);
    const settings = { oauth_token_url: tokenUrl, oauth_issuer: `${url}/v2`, oauth_private_key: file };
    const dummy = await dummyFor(context, [door]);
    const { report } = await runWith(context, dummy.url, { ...settings, oauth_client_id: 'alice' }, ['send.answers']);
    expectAllPassed(report, ['send.answers']);
    expect(forms.map((form) => decodeJwt(form.client_assertion).aud)).toEqual([`${url}/v2`, tokenUrl]);
    expect(decodeProtectedHeader(forms[0].client_assertion)['x5t#S256']).toBe(
      createHash('sha256').update(certificate.raw).digest('base64url'),
    );
  });

  test.for([
    ['an OAuth flow', ({ tokenUrl }) => flowAt(tokenUrl)],
    ['OpenID Connect', ({ url }) => openIdAt(url)],
  ])('a card with %s gives the endpoint and just the scopes that it requires', async ([, scheme], context) => {
    const provider = await identityProvider(context, { suits: ({ scope }) => scope === 'agent.call' });
    const agent = [provider.door, requires(scheme(provider), 'agent.call')];
    expectAllPassed(await probeDummy(agent, { only, ...provider.users({}), allowOrigins: [provider.url] }));
  });

  test('a card of 0.3 gives them too', async (context) => {
    const { url, door, users } = await identityProvider(context, { suits: ({ scope }) => scope === 'agent.call' });
    const legacy = {
      cardReply: (reply) => {
        const { supportedInterfaces, securityRequirements, ...rest } = reply.body;
        reply.body = {
          ...rest,
          protocolVersion: '0.3.0',
          url: supportedInterfaces[0].url,
          securitySchemes: { login: { type: 'openIdConnect', openIdConnectUrl: url + WELL_KNOWN } },
          security: [{ login: ['agent.call'] }],
        };
      },
      config: { versions: ['1.0', '0.3'] },
    };
    expectAllPassed(await probeDummy([door, legacy], { only, ...users({}), allowOrigins: [url] }), only, ['JSONRPC']);
  });

  test('the scopes of a card that itself needs a token are asked for once it is read', async (context) => {
    const { url, door, users } = await identityProvider(context, { suits: ({ scope }) => scope === 'agent.call' });
    const agent = [door, strangersGet(401), requires(openIdAt(url), 'agent.call')];
    expectAllPassed(await probeDummy(agent, { only, ...users({ issuer: url }) }));
  });

  test("a client that may not have the card's scopes goes without, and one with set scopes is told", async (context) => {
    const { tokenUrl, door, users } = await identityProvider(context, { client: () => ({ scope: 'agent.call' }) });
    const agent = [door, requires(flowAt(tokenUrl), 'agent.admin')];
    expectAllPassed(await probeDummy(agent, { only, ...users({ tokenUrl }) }));
    const { diagnoses } = await probeDummy(agent, { only, ...users({ tokenUrl, scope: 'agent.admin' }) });
    expect(diagnoses).toEqual([expect.stringMatching(/400 with "invalid_scope": "requested scope is not allowed"/)]);
  });

  test("a wrong secret is reported in the provider's words", async (context) => {
    const { url, door, users, forms } = await identityProvider(context);
    const settings = users({ issuer: url, clientSecret: 'wrong', authMethod: 'client_secret_basic' });
    const { diagnoses } = await probeDummy([door], { owner: settings.owner });
    expect(diagnoses).toEqual([expect.stringContaining('401 with "invalid_client": "client authentication failed"')]);
    expect(forms).toHaveLength(1);
  });

  test('an issuer that only the card names is not called, and the setting that is offered works', async (context) => {
    const { url, door, users, requests } = await identityProvider(context);
    const agent = [door, requires(openIdAt(url))];
    const { diagnoses } = await probeDummy(agent, { only, ...users({}) });
    expect(requests).toEqual([]);
    const [, issuer] = /CONFORMANCE_OAUTH_ISSUER=(\S+)\.$/.exec(diagnoses[0]);
    expectAllPassed(await probeDummy(agent, { only, ...users({ issuer }) }));
  });

  test('the plan names the issuer among the origins', async (context) => {
    const [{ url }, dummy] = await Promise.all([identityProvider(context), dummyFor(context)]);
    const { stdout } = await workspace(context).cli(['plan', '--oauth-issuer', url, '--oauth-client-id', 'alice'], {
      ...externalEnv(dummy.url),
      CONFORMANCE_AUTH_TOKEN: undefined,
      CONFORMANCE_OAUTH_CLIENT_SECRET: secretOf('alice'),
    });
    expect(stdout).toContain(`Origins to be contacted:\n  ${dummy.url}\n`);
    expect(stdout).toContain(`\n  ${url}\n`);
  });
});

describe('a provider with its own ways', () => {
  const client = (settings) => ({ oauth: { clientId: 'my-app', clientSecret: 'a_b.c-d-e', ...settings } });
  const probeAs = (settings, more = {}) => probeDummy([], { only: ['send.answers'], owner: client(settings), ...more });
  const json = (response, body, status = 200) => response.writeHead(status).end(JSON.stringify(body));

  test('gets a plain id and secret unescaped, and may answer loosely', async (context) => {
    const answer = { access_token: 'test-token', expires_in: '3600', scope: ['a'], id_token: 'none' };
    const { url, requests } = await serve(context, (_, response) => json(response, answer));
    expectAllPassed(await probeAs({ tokenUrl: url }), ['send.answers']);
    expect(requests.map(({ headers }) => headers.authorization)).toEqual([`Basic ${btoa('my-app:a_b.c-d-e')}`]);
  });

  test('may take the secret only in the body', async (context) => {
    const { url, requests } = await serve(context, async (request, response) => {
      const isKnown = new URLSearchParams(await text(request)).get('client_secret') === 'a_b.c-d-e';
      json(response, isKnown ? { access_token: 'test-token' } : { error: 'invalid_client' }, isKnown ? 200 : 400);
    });
    expectAllPassed(await probeAs({ tokenUrl: url }), ['send.answers']);
    expect(requests.map(({ headers }) => 'authorization' in headers)).toEqual([true, false]);
  });

  test('may keep its metadata where RFC 8414 says', async (context) => {
    const { url } = await serve(context, (request, response) => {
      if (request.url === '/token') return json(response, { access_token: 'test-token' });
      const isRight = request.url === '/.well-known/oauth-authorization-server/tenant';
      json(response, { issuer: `${url}/tenant`, token_endpoint: `${url}/token` }, isRight ? 200 : 404);
    });
    expectAllPassed(await probeAs({ issuer: `${url}/tenant` }), ['send.answers']);
  });

  test('sends no secret to another origin by naming it, unless that is allowed', async (context) => {
    const elsewhere = await serve(context, (_, response) => json(response, { access_token: 'test-token' }));
    const { url } = await serve(context, (_, response) =>
      json(response, { issuer: url, token_endpoint: elsewhere.url }),
    );
    const { diagnoses } = await probeAs({ issuer: url });
    expect(diagnoses).toEqual([expect.stringContaining(`CONFORMANCE_OAUTH_TOKEN_URL=${elsewhere.url}`)]);
    expect(elsewhere.requests).toEqual([]);
    expectAllPassed(await probeAs({ issuer: url }, { allowOrigins: [elsewhere.url] }), ['send.answers']);
  });

  test.for([
    ['redirects', (response, url) => response.writeHead(307, { location: `${url}/moved` }).end(), /answered 307\.$/],
    ['is down', (response) => response.writeHead(503).end('<html>'), /answered 503\.$/],
    ['answers with a page', (response) => response.end('<html>'), /answered 200 with "no access token"/],
    ['echoes the secret', (response) => json(response, { message: 'a_b.c-d-e?' }, 400), /400 with "\[redacted\]\?"/],
  ])('is named when it %s', async ([, answer, words], context) => {
    const { url, requests } = await serve(context, (_, response) => answer(response, url));
    const { diagnoses } = await probeAs({ tokenUrl: url });
    expect(diagnoses).toEqual([expect.stringMatching(words)]);
    expect(diagnoses[0]).toContain(`No OAuth token came from ${url}`);
    expect(requests.map((request) => request.url)).not.toContain('/moved');
  });

  test('is told apart from the issuer in the settings', async (context) => {
    const { url } = await serve(context, (_, response) => json(response, { issuer: `${url}/v2`, token_endpoint: url }));
    const { diagnoses } = await probeAs({ issuer: url });
    expect(diagnoses).toEqual([expect.stringContaining(`it calls itself "${url}/v2"`)]);
  });
});

test("a card's OAuth scheme is found whatever other schemes and requirements it has", () => {
  const others = fc.dictionary(fc.stringMatching(/^[a-z]{1,4}$/), fc.jsonValue());
  const scheme = { oauth2_security_scheme: { flows: { client_credentials: { token_url: 'https://login.invalid' } } } };
  const property = fc.property(others, fc.array(fc.jsonValue()), (schemes, ways) => {
    const served = {
      securitySchemes: { ...schemes, machine: scheme },
      security_requirements: [...ways, { schemes: { machine: { list: ['a', 'b'] } } }],
    };
    expect(oauthOfCard({ served })).toMatchObject({ tokenUrl: 'https://login.invalid', scope: 'a b' });
  });
  fc.assert(property, { seed: 1 });
});

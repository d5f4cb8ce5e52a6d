import { canonicalizeAgentCard } from '@a2a-js/sdk';
import { describe, expect, test } from 'vitest';
import { startDummy } from '../fixtures/dummy/agent.ts';
import { modifiersNamed } from '../fixtures/dummy/named.ts';
import { readCard } from '../probes/card/card.ts';
import { WireNotes } from '../probes/wire/rules.ts';
import { linesOf, probeDummy, probeUrl } from './support/probing.ts';

const served = (edit) => ({ cardReply: ({ body }) => void edit(body) });
const jsonRpcOnly = { config: { bindings: ['JSONRPC'] } };
const statusesOf = (run, name) => run.checks.filter((result) => result.name === name).map(({ status }) => status);

describe.concurrent('looking for the card', () => {
  async function probeAt(path, http, { onTestFinished }) {
    const asked = [];
    const log = (request, _, next) => (asked.push(request.url), next());
    const dummy = await startDummy([jsonRpcOnly, { http: log }, { http }]);
    onTestFinished(() => dummy.close());
    return { asked, ...(await probeUrl(dummy.url + path, { only: ['card.served'] })) };
  }

  test.for(['/engines/1/a2a/v1/card', '/agents/a/agentCard/v1.0', '/api/.well-known/a/agent-card.json'])(
    '%s is asked first, and alone',
    async (path, context) => {
      const move = (request, _, next) => {
        request.url = request.url === path ? '/.well-known/agent-card.json' : '/nothing';
        next();
      };
      const run = await probeAt(`${path}/`, move, context);
      context.expect([run.asked, statusesOf(run, 'card.served')]).toEqual([[path], ['passed']]);
    },
  );

  test.for([
    [404, { detail: 'Not Found' }],
    [400, { error: 'Missing assistant_id' }],
    [200, { ok: true }],
  ])('a %i with %j is no verdict, and says what was tried', async ([status, body], context) => {
    const run = await probeAt('', (_, response) => response.status(status).json(body), context);
    context.expect(statusesOf(run, 'card.served')).toEqual(['errored']);
    context.expect(run.diagnoses).toHaveLength(1);
    for (const part of [`/agent-card.json gave ${status}`, '/agent.json gave', Object.keys(body)[0], 'Mastra']) {
      context.expect(run.diagnoses[0]).toContain(part);
    }
  });
});

describe.concurrent('the interfaces of a card', () => {
  const only = ['card.', 'send.answers', 'extended-card.'];
  const listing = (...changes) =>
    served(
      (card) => (card.supportedInterfaces = changes.map((change) => ({ ...card.supportedInterfaces[0], ...change }))),
    );

  test('are each probed once if they differ in URL or tenant', async ({ expect }) => {
    const elsewhere = { url: 'https://mirror.invalid/jsonrpc' };
    const run = await probeDummy([jsonRpcOnly, listing(elsewhere, {}, {}, { tenant: 'b' })], { only });
    expect(statusesOf(run, 'send.answers')).toEqual(['passed', 'passed']);
    expect(run.diagnoses).toEqual([]);
    expect(run.interfaces.map(({ probed, note }) => [probed, note])).toEqual([
      [false, expect.stringContaining('nothing was sent there')],
      [true, undefined],
      [true, 'Probed for the tenant "b".'],
    ]);
  });

  test('fail where only a further one is broken', async ({ expect }) => {
    const doubled = served(({ supportedInterfaces: all }) => all.push({ ...all[0], url: `${all[0].url}/a2a` }));
    const run = await probeDummy([jsonRpcOnly, doubled], { only: ['card.interface-answers'] });
    expect(statusesOf(run, 'card.interface-answers')).toEqual(['passed', 'failed']);
    expect(run.checks.map((result) => result.interface)).toEqual([undefined, expect.stringMatching(/jsonrpc\/a2a$/)]);
  });

  test('are probed up to a limit', async ({ expect }) => {
    const tenants = Array.from({ length: 9 }, (_, index) => ({ tenant: `t${index}` }));
    const run = await probeDummy([jsonRpcOnly, listing(...tenants)], { only: ['card.interface-answers'] });
    expect([run.checks.length, run.interfaces.at(-1).note]).toEqual([4, expect.stringContaining('Only 4')]);
  });

  test('of a later 1.x are tried as 1.0', async ({ expect }) => {
    const run = await probeDummy([jsonRpcOnly, listing({ protocolVersion: '1.1' })], { only });
    expect([linesOf(run, 'failed', 'warned', 'errored'), statusesOf(run, 'send.answers')]).toEqual([[], ['passed']]);
    expect(run.interfaces).toMatchObject([{ protocol_version: '1.1', note: expect.stringContaining('as A2A 1.0') }]);
  });

  test('of a later 1.x may refuse 1.0', async ({ expect }) => {
    const refuses = { door: ({ headers }) => (headers['a2a-version'] = '7.0') };
    const run = await probeDummy([jsonRpcOnly, listing({ protocolVersion: '1.1' }), refuses], { only });
    expect([linesOf(run, 'failed'), statusesOf(run, 'card.interface-answers')]).toEqual([[], ['untested']]);
  });

  test('of 0.2 are probed as far as 0.3 agrees', async ({ expect }) => {
    const old = served((card) => Object.assign(card, { protocolVersion: '0.2.5', preferredTransport: undefined }));
    const http = (request, response, next) => {
      const isNew = /agent-card|getAuthenticatedExtendedCard/.test(request.url + request.body);
      const lacksModes = /message\/send/.test(request.body) && !request.body.includes('acceptedOutputModes');
      if (isNew || lacksModes) return response.sendStatus(404);
      request.url = request.url.replace('agent.json', 'agent-card.json');
      next();
    };
    const run = await probeDummy([...modifiersNamed(['only-0.3']), old, { http }], { only });
    expect([linesOf(run, 'failed', 'warned', 'errored'), statusesOf(run, 'send.answers')]).toEqual([[], ['passed']]);
    expect(run.interfaces).toMatchObject([{ protocol_version: '0.2', note: expect.stringContaining('as A2A 0.3') }]);
  });
});

describe.concurrent('a signature', () => {
  const withHeader = (change) =>
    served(({ signatures: [signature] }) => {
      const header = { ...JSON.parse(Buffer.from(signature.protected, 'base64url')), ...change };
      signature.protected = Buffer.from(JSON.stringify(header)).toString('base64url');
    });
  const forOldClients = served((card) => {
    Object.assign(card, { url: card.supportedInterfaces[0].url, protocolVersion: '0.3', security: [{ bearer: [] }] });
    Object.assign(card.securitySchemes.bearer, { type: 'http', scheme: 'Bearer' });
  });
  const noKeys = (answer) => ({
    http: (request, response, next) => (request.url === '/keys.json' ? answer(response) : next()),
  });

  test.for([
    ['beside fields of 0.3 that it does not cover', forOldClients, 'passed'],
    ['made with a shared secret', withHeader({ alg: 'HS256' }), 'untested'],
    ['of an algorithm that we lack', withHeader({ alg: 'ES256K' }), 'untested'],
    ['whose keys are not found', noKeys((response) => response.sendStatus(404)), 'untested'],
    ['whose keys cannot be reached', noKeys((response) => response.destroy()), 'untested'],
  ])('%s', async ([, modifier, status], { expect }) => {
    const signed = { config: { sign: canonicalizeAgentCard } };
    const run = await probeDummy([jsonRpcOnly, signed, modifier], { only: ['signature.verifies'] });
    expect([statusesOf(run, 'signature.verifies'), run.diagnoses]).toEqual([[status], []]);
  });
});

test.for([
  {
    supportedInterfaces: [],
    securityRequirements: [{ schemes: { key: {}, tls: {} } }, { schemes: { token: {} } }, { schemes: { other: {} } }],
    securitySchemes: {
      key: { apiKeySecurityScheme: { location: 'query', name: 'k' } },
      tls: { mtlsSecurityScheme: {} },
      token: { httpAuthSecurityScheme: { scheme: 'Bearer' } },
    },
  },
  {
    protocolVersion: '0.3.0',
    security: [{ key: [], tls: [] }, { token: [] }, { other: [] }],
    securitySchemes: {
      key: { type: 'apiKey', in: 'query', name: 'k' },
      tls: { type: 'mutualTLS' },
      token: { type: 'http', scheme: 'Bearer' },
    },
  },
])('a card of either form gives its examples and its ways in', (card) => {
  const skills = [{ examples: ['a', ' '] }, {}, { examples: ['b'] }];
  const { examples, security } = readCard({ ...card, skills }, new WireNotes());
  expect(examples).toEqual(['a', 'b']);
  expect(security).toEqual([
    [
      { name: 'key', kind: 'apiKey', location: 'query', parameter: 'k' },
      { name: 'tls', kind: 'mutualTLS' },
    ],
    [{ name: 'token', kind: 'http', location: 'header', parameter: 'Authorization', scheme: 'Bearer' }],
    [{ name: 'other', kind: 'unknown' }],
  ]);
});

import { connect } from 'node:net';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import type { Modifier } from '../../fixtures/dummy/modifier.ts';
import { proxyFor } from '../../probes/transport/proxy.ts';
import { expectAllPassed } from './access.ts';
import { dummyFor, expectOneDiagnosis, makeCertificates, runCli, serve } from './support.ts';

const [certificates, unrelated] = [makeCertificates(), makeCertificates()];
afterAll(certificates.remove);
afterAll(unrelated.remove);
const { ca, server } = certificates;

describe.concurrent('the proxy variables', () => {
  /** The only thing that resolves agent.invalid. It leads to loopback and nowhere else. */
  async function proxy(context) {
    const tunnels = [];
    const { server: listener, url, requests } = await serve(context, (_, response) => response.writeHead(403).end());
    listener.on('connect', (request, client) => {
      client.on('error', () => undefined);
      if (request.headers['proxy-authorization'] !== `Basic ${btoa('me:pass')}`) {
        return client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
      }
      tunnels.push(request.url);
      const agent = connect(Number(request.url.split(':')[1]), '127.0.0.1', () => {
        client.write('HTTP/1.1 200 OK\r\n\r\n');
        client.pipe(agent).pipe(client);
      });
      agent.on('error', () => client.destroy());
    });
    return { tunnels, requests, anonymousUrl: url, url: url.replace('//', '//me:pass@') };
  }

  const renamed = (url: string) => url.replace('127.0.0.1', 'agent.invalid');
  const behindName: Modifier = {
    config: { tls: server },
    card: ({ supportedInterfaces }) => supportedInterfaces.forEach((iface) => (iface.url = renamed(iface.url))),
  };
  const args = ['--only', 'send.answers', '--ca-cert', ca.file];

  test.for([
    ['HTTPS_PROXY', (url) => ({ HTTPS_PROXY: url })],
    ['https_proxy', (url) => ({ https_proxy: url })],
    ['a proxy without a scheme', (url) => ({ HTTPS_PROXY: url.replace('http://', '') })],
    [
      'a proxy for hosts that only end like one in no_proxy',
      (url) => ({ HTTPS_PROXY: url, no_proxy: 'gent.invalid,' }),
    ],
  ])('%s carries all three bindings', async ([, variables], context) => {
    const [{ url, tunnels }, dummy] = await Promise.all([proxy(context), dummyFor(context, [behindName])]);
    const { report } = await runCli(context, renamed(dummy.url), args, variables(url));
    expectAllPassed(report, ['send.answers']);
    expect(new Set(tunnels)).toEqual(new Set(report.interfaces.map((iface) => new URL(iface.url).host)));
  });

  test('HTTP_PROXY gets plain requests and no tunnel', async (context) => {
    const { url, requests } = await proxy(context);
    await runCli(context, 'http://agent.invalid', ['--only', 'card.served'], { HTTP_PROXY: url });
    expect(requests[0].url).toBe('http://agent.invalid/.well-known/agent-card.json');
  });

  test('a proxy that refuses is named', async (context) => {
    const { anonymousUrl } = await proxy(context);
    const { report } = await runCli(context, 'https://agent.invalid', args, { HTTPS_PROXY: anonymousUrl });
    expect(report.diagnoses).toEqual([expect.stringContaining('refused by the proxy')]);
  });

  test('loopback goes around it', async (context) => {
    const [{ url, tunnels, requests }, dummy] = await Promise.all([proxy(context), dummyFor(context)]);
    expect((await runCli(context, dummy.url, args, { HTTP_PROXY: url })).exitCode).toBe(0);
    expect([...tunnels, ...requests]).toEqual([]);
  });

  test('NO_PROXY holds for gRPC as for HTTP', async (context) => {
    // This spelling of loopback is not taken for it, so only NO_PROXY keeps calls off the proxy.
    const mapped = (url: string) => url.replace('127.0.0.1', '[::ffff:7f00:1]');
    const agent = { card: (card) => card.supportedInterfaces.forEach((iface) => (iface.url = mapped(iface.url))) };
    const [{ url, tunnels, requests }, dummy] = await Promise.all([proxy(context), dummyFor(context, [agent])]);
    const env = { HTTP_PROXY: url, NO_PROXY: 'other.invalid, ::FFFF:7f00:0/104' };
    expectAllPassed((await runCli(context, mapped(dummy.url), args, env)).report, ['send.answers']);
    expect([...tunnels, ...requests]).toEqual([]);
  });

  test('a value that is no address is named and not shown', async (context) => {
    const run = await runCli(context, 'https://agent.invalid', args, { HTTPS_PROXY: 'me:hunter2@not a host' });
    expectOneDiagnosis(run, /HTTPS_PROXY is not a proxy's address/);
    expect(JSON.stringify(run)).not.toContain('hunter2');
  });
});

describe('the choice of a proxy', () => {
  const isProxied = (url, no_proxy) => proxyFor(new URL(url), { http_proxy: 'proxy.invalid', no_proxy }) !== undefined;

  test.for([
    ['proxy.invalid:3128', 'http://proxy.invalid:3128/'],
    ['proxy.invalid:80/', 'http://proxy.invalid/'],
    [' me:pass@proxy.invalid ', 'http://me:pass@proxy.invalid:1080/'],
    ['[2001:db8::1]', 'http://[2001:db8::1]:1080/'],
    ['HTTPS://proxy.invalid', 'https://proxy.invalid/'],
  ])('reads %s as %s', ([value, href]) => {
    expect(proxyFor(new URL('https://a.invalid'), { https_proxy: '', HTTPS_PROXY: value })?.href).toBe(href);
  });

  test.for([
    ['https://a.b.invalid', 'b.invalid', false],
    ['https://b.invalid.', 'x, .B.invalid', false],
    ['https://ab.invalid', 'b.invalid', true],
    ['https://b.invalid', 'x,*', false],
    ['https://b.invalid', 'b.invalid:443', false],
    ['http://b.invalid', 'b.invalid:443', true],
    ['https://192.0.2.7', '192.0.2.0/24', false],
    ['https://192.0.2.7', '192.0.2.128/25, 2.7, 192.0.2.0/99', true],
    ['https://[2001:db8::1]', '2001:db8::/32', false],
    ['https://[2001:db8::1]', '2001:db8:0::1', false],
    ['https://[2001:db8::1]:8443', '[2001:db8::1]:8443', false],
  ])('for %s with no_proxy=%s is %s', ([url, list, expected]) => expect(isProxied(url, list)).toBe(expected));

  test('honours an entry whatever else the list holds', () => {
    const entry = fc.oneof(
      fc.string(),
      fc.ipV6(),
      fc.tuple(fc.ipV4(), fc.integer()).map((range) => range.join('/')),
    );
    const property = fc.property(fc.oneof(fc.domain(), fc.ipV4()), fc.array(entry), (host, others) => {
      fc.pre(URL.canParse(`https://${host}`));
      expect(isProxied(`https://${host}`, [...others, host].join(','))).toBe(false);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe.concurrent('ca_cert beside NODE_EXTRA_CA_CERTS', () => {
  test.for([
    ['the variable', unrelated.ca.file, ca.file],
    ['the setting', ca.file, unrelated.ca.file],
    ['the setting, and the variable names no file', ca.file, `${ca.file}.missing`],
  ])("is trusted on all three bindings when the agent's root is in %s", async ([, setting, variable], context) => {
    const { url } = await dummyFor(context, [{ config: { tls: server } }]);
    const args = ['--only', 'send.answers', '--ca-cert', setting];
    const { report } = await runCli(context, url, args, { NODE_EXTRA_CA_CERTS: variable });
    expectAllPassed(report, ['send.answers']);
  });
});

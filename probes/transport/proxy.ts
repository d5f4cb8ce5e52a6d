import { BlockList, isIP } from 'node:net';
import { unescape } from 'node:querystring';
import { isLoopback } from '../origins.ts';
import { Unsent } from './failures.ts';

type Environment = NodeJS.Dict<string>;

/** What curl takes for a proxy that is given as a bare host. */
const BARE_PROXY_PORT = 1080;

const portOf = (url: URL): string => url.port || (url.protocol === 'https:' ? '443' : '80');
const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

/** The first of these variables that is set, in lower case or else in upper case. */
function firstSet(names: string[], env: Environment): { name: string; value: string } | undefined {
  return names
    .flatMap((name) => [name, name.toUpperCase()])
    .map((name) => ({ name, value: env[name]?.trim() ?? '' }))
    .find(({ value }) => value !== '');
}

function isInRange(address: string, range: string): boolean {
  const version = isIP(address);
  const width = version === 4 ? 32 : 128;
  const [, network = '', bits = width] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  if (isIP(network) !== version || Number(bits) > width) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const list = new BlockList();
  list.addSubnet(network, Number(bits), family);
  return list.check(address, family);
}

/** An entry of NO_PROXY is `*`, a domain with its subdomains, an address or a CIDR range, perhaps with a port. */
function exempts(entry: string, url: URL): boolean {
  const [, pattern = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port && port !== portOf(url)) return false;
  if (pattern === '*') return true;
  const host = withoutBrackets(url.hostname).replace(/\.$/, '');
  if (isIP(host)) return isInRange(host, withoutBrackets(pattern));
  return `.${host}`.endsWith(`.${pattern.toLowerCase().replace(/^\*?\.|\.$/g, '')}`);
}

/** The proxy for a URL of any binding, by the usual variables. */
export function proxyFor(url: URL, env: Environment = process.env): URL | undefined {
  const setting = firstSet(url.protocol === 'https:' ? ['https_proxy', 'http_proxy'] : ['http_proxy'], env);
  const exemptions = firstSet(['no_proxy'], env)?.value.match(/[^\s,]+/g) ?? [];
  if (!setting || isLoopback(url.hostname) || exemptions.some((entry) => exempts(entry, url))) return undefined;

  const { name, value } = setting;
  const bare = value.replace(/\/$/, '');
  const proxy = URL.parse(
    value.includes('://') ? value : `http://${bare}${/:\d+$/.test(bare) ? '' : `:${BARE_PROXY_PORT}`}`,
  );
  if (proxy && /^(https?|socks5?):$/.test(proxy.protocol)) return proxy;
  // The value is left out, as it may hold a password.
  throw new Unsent(`${name} is not a proxy's address, such as http://proxy.example.com:3128.`).about('proxy');
}

/** The target and channel options that take grpc-js to a URL. Left to itself, it reads the variables its own way. */
export function grpcRoute(url: URL): { target: string; options: Record<string, string | number> } {
  const authority = `${url.hostname}:${portOf(url)}`;
  const options = { 'grpc.enable_http_proxy': 0 };
  const proxy = proxyFor(url);
  if (!proxy) return { target: authority, options };
  if (proxy.protocol !== 'http:') {
    throw new Unsent(`gRPC needs an http:// proxy. Name one, or put ${url.hostname} in NO_PROXY.`).about('proxy');
  }
  return {
    target: `dns:${proxy.hostname}:${portOf(proxy)}`,
    options: {
      ...options,
      'grpc.default_authority': authority,
      'grpc.http_connect_target': `dns:${authority}`,
      ...(proxy.username && { 'grpc.http_connect_creds': unescape(`${proxy.username}:${proxy.password}`) }),
    },
  };
}

// A gateway may issue a token under any name, so only headers that are known to hold none are stored.
import { cut } from '../json.ts';

export const REDACTED = '[redacted]';
const VALUE_CHARS = 300;

/** Those that checks read, and those that help to place an answer. A check that reads another must add it here. */
const HARMLESS = new RegExp(
  `^(${[
    'accept(-encoding|-language)?|allow|content-(type|length|encoding|language)|transfer-encoding|connection',
    'age|cache-control|date|etag|expires|last-modified|pragma|vary|retry-after|deprecation|sunset',
    'host|server|user-agent|via|x-powered-by|x-request-id|x-accel-buffering|x-content-type-options',
    'access-control-(allow|expose)-[a-z]+|strict-transport-security|(x-)?ratelimit-(limit|remaining|reset)',
    '(x-)?a2a-(version|extensions)|grpc-(status|message|encoding)|location|www-authenticate',
  ].join('|')})$`,
  'i',
);

export const isHarmless = (name: string): boolean => HARMLESS.test(name);

/** Two headers that checks need may also carry a token: in a URL's parameters, and in a challenge's. */
function withoutTokens(name: string, value: string): string {
  if (name === 'location') return value.replace(/(?<=\/\/)[^/]*@/, '').replace(/([?#;]).*/s, `$1${REDACTED}`);
  if (name !== 'www-authenticate') return value;
  return value
    .replace(/([\w-]+)=("[^"]*"?|[^\s,=]+)/g, (whole, key: string) =>
      /^(realm|scope|charset|error\w*|resource_metadata)$/i.test(key) ? whole : `${key}="${REDACTED}"`,
    )
    .replace(/((?:^|,) *[\w-]+ +)[\w.~+/-]{8,}=*(?= *(,|$))/g, `$1${REDACTED}`);
}

/** What may be stored of the headers that the agent, or something in front of it, sent. */
export function storableHeaders(headers: Record<string, string>): Record<string, string> {
  const kept = Object.entries(headers).filter(([name]) => isHarmless(name));
  return Object.fromEntries(
    kept.map(([name, value]) => [name, withoutTokens(name.toLowerCase(), cut(value, VALUE_CHARS))]),
  );
}

function tokensIn(headers: Record<string, string>): string[] {
  return Object.entries(headers).flatMap(([name, value]) => {
    const isCredential = /auth|token|key|secret|session|cookie|jwt/i.test(name) && !isHarmless(name);
    const text = isCredential ? value : name === 'location' ? value.replace(/^[^?#;]*/, '') : '';
    // The names of cookies and parameters, and where they apply, are no secrets.
    const values = text.replace(/\b(domain|path)=[^;,]*|(?<![\w.~+/%-])[\w.-]+=(?=[^=;,&\s])/gi, ' ');
    return values.match(/(?<![\w.~+/%-])\w[\w.~+/%-]{11,}/g) ?? [];
  });
}

/** Of the whole process: a token is known from the moment that its header is read, whichever run then shows it. */
const issued = new Set<string>();
const MOST_ISSUED = 1000;

/** A token may come back in a body or in the URL of a redirect. Each response may have a new one, so the latest are kept. */
export function noteIssuedTokens(headers: Record<string, string>): void {
  for (const token of tokensIn(headers)) {
    issued.delete(token);
    issued.add(token);
  }
  for (const oldest of issued) {
    if (issued.size <= MOST_ISSUED) break;
    issued.delete(oldest);
  }
}

export function withoutIssuedTokens(text: string): string {
  for (const token of issued) text = text.replaceAll(token, REDACTED);
  return text;
}

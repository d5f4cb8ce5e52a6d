import { randomBytes, randomUUID } from 'node:crypto';
import { asObject, asText } from '../json.ts';
import { parseJson } from '../parse-json.ts';
import type { Credentials } from '../settings.ts';
import type { Place } from './security.ts';

/** Makes a wrong value of a header or a key from the right one. */
export type Alteration = (value: string) => string;

/** What becomes of each of the first user's credentials on one call. Those that it does not name go as they are. */
export type Forgery = Map<Place, 'withheld' | 'invented' | Alteration>;

export const forgeryOf = (places: Place[], change: 'withheld' | 'invented'): Forgery =>
  new Map(places.map((place) => [place, change]));

const invent = (): string => `a2a-probe-${randomUUID()}`;
const schemeOf = (value: string): string => /^(bearer|basic|token|api-?key) /i.exec(value)?.[0] ?? '';

/** Of the owner's kinds, and with nothing of the owner's values. */
export function inventedLike({
  authToken,
  oauth,
  tokenCommand,
  aws,
  apiKey,
  basicAuth,
  headers,
}: Credentials): Credentials {
  const invented = invent();
  const usesBearer = Boolean(authToken ?? oauth ?? tokenCommand) || !(apiKey ?? basicAuth ?? headers ?? aws);
  const accessKeyId = `A2APROBE${randomBytes(6).toString('hex').toUpperCase()}`;
  const like = (name: string, value: string): string =>
    /^cookie$/i.test(name) && value.includes('=')
      ? value.replace(/=[^;]*/g, `=${invented}`)
      : schemeOf(value) + invented;
  return {
    authToken: usesBearer ? invented : undefined,
    aws: aws && { region: aws.region, service: aws.service, keys: { accessKeyId, secretAccessKey: invented } },
    apiKey: apiKey && invented,
    basicAuth: basicAuth && `${invented}:${invented}`,
    headers: headers && Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, like(name, value)])),
  };
}

const JWT = /(?<![\w-])(ey[\w-]+)\.(ey[\w-]+)\.([\w-]+)(?![\w.-])/;
const headerOf = (encoded = ''): Record<string, unknown> =>
  asObject(parseJson(Buffer.from(encoded, 'base64url').toString()));

/** The encoded claims of the signed JWT in a value, if it has one. */
export function claimsIn(value: string): string | undefined {
  const [, header, claims] = JWT.exec(value) ?? [];
  return asText(headerOf(header).alg) ? claims : undefined;
}

const resigned =
  (change: (header: string, signature: string) => [string, string]): Alteration =>
  (value) =>
    value.replace(JWT, (_, header: string, claims: string, signature: string) =>
      change(header, signature).join(`.${claims}.`),
    );

/** The claims stay as they are, so none of these says that it is anyone else. */
export const UNSIGNED_JWTS: Record<string, Alteration> = {
  'a wrong signature': resigned((header, signature) => [
    header,
    randomBytes(Buffer.from(signature, 'base64url').length).toString('base64url'),
  ]),
  'no signature': resigned((header) => [header, '']),
  'the algorithm "none"': resigned((header) => [
    Buffer.from(JSON.stringify({ ...headerOf(header), alg: 'none' })).toString('base64url'),
    '',
  ]),
};

/** What a careless parser takes for no credential to check, or fails on and lets pass. None has any of the right value. */
export function malformedLike(value: string): Record<string, string> {
  const scheme = schemeOf(value);
  if (!scheme) return { 'an empty value': '', 'the value "undefined"': 'undefined' };
  const isBasic = /^basic/i.test(scheme);
  return {
    'an empty header': '',
    'an empty token': scheme.trim(),
    'no scheme': invent(),
    'another scheme': isBasic ? `Bearer ${invent()}` : `Basic ${btoa(`${invent()}:x`)}`,
    'two words after the scheme': `${scheme}${invent()} x`,
    ...(isBasic
      ? { 'an empty name and password': scheme + btoa(':') }
      : { 'the token "undefined"': `${scheme}undefined`, 'a JWT that cannot be read': `${scheme}a2a-probe.not.json` }),
  };
}

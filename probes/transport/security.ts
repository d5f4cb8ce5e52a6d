import { requiredScheme, type Card, type RequiredScheme } from '../card/card.ts';
import { asObject } from '../json.ts';
import type { Credentials } from '../settings.ts';

/** Where a credential goes, which is how one of a user's is matched with a scheme of the card: `header x-api-key`. */
export type Place = string;

export const AUTHORIZATION = 'header authorization';
export const CERTIFICATE = 'client certificate';

const placeOf = (location = '', name = ''): Place =>
  // All cookies go in one header, and are given or withheld together.
  location.toLowerCase() === 'cookie' ? 'header cookie' : `${location} ${name}`.toLowerCase();

const placeOfScheme = ({ kind, location, parameter }: RequiredScheme): Place =>
  kind === 'mutualTLS' ? CERTIFICATE : placeOf(location, parameter);

/** As in "the x-api-key header and the client certificate". */
export const describePlaces = (places: Place[]): string =>
  places
    .map((place) => `the ${place.replace(/^header (.*)/, '$1 header').replace(/^query (.*)/, '$1 parameter')}`)
    .join(' and ');

export function mergeCredentials(all: Credentials[]): Credentials {
  const headers = all.flatMap((one) => Object.entries(one.headers ?? {}));
  return Object.assign({}, ...all, headers.length > 0 && { headers: Object.fromEntries(headers) }) as Credentials;
}

/** The first user's credentials, one by one, beside what the card requires. */
export class Security {
  readonly held = new Map<Place, Credentials>();
  /** The card's ways in, of which any one will do, each with all that it needs. */
  readonly ways: Place[][];
  /** What a stranger lacks. The rest is only the way to the agent, as a gateway's key is, and a stranger must get that far. */
  readonly guarding: Place[];

  constructor(owner: Credentials, apiKeyHeader: string, card?: Card) {
    const { apiKey, headers = {}, clientCert, sessionHeader, ...authorization } = owner;
    const hold = (place: Place, credentials: Credentials): unknown =>
      this.held.set(place, mergeCredentials([this.held.get(place) ?? {}, credentials]));
    if (Object.values(authorization).some(Boolean)) hold(AUTHORIZATION, authorization);
    if (apiKey) hold(placeOf(card?.apiKey?.location ?? 'header', card?.apiKey?.name ?? apiKeyHeader), { apiKey });
    for (const [name, value] of Object.entries(headers)) hold(placeOf('header', name), { headers: { [name]: value } });
    if (clientCert) hold(CERTIFICATE, { clientCert });

    this.ways = card?.security.map((way) => [...new Set(way.map(placeOfScheme))]) ?? [];
    const defined = card?.schemeNames.map((name) => requiredScheme(name, asObject(card.served.securitySchemes))) ?? [];
    const schemes = [...defined, ...(card?.security.flat() ?? [])];
    const places = [...this.held.keys()];
    const named = places.filter((place) => schemes.some((scheme) => placeOfScheme(scheme) === place));
    // Where the card does not tell which credential is the agent's own, any of them may be.
    const isTold = named.length > 0 && schemes.every(({ kind }) => kind !== 'unknown');
    const suspects = isTold ? named : places;
    const isCertificateEnough = suspects.length === 1 || this.admits([CERTIFICATE]);
    this.guarding = suspects.filter((place) => place !== CERTIFICATE || isCertificateEnough);
  }

  /** The keys that the card does not name. */
  get unnamed(): Place[] {
    return [...this.held.keys()].filter((place) => place !== CERTIFICATE && !this.guarding.includes(place));
  }

  /** The credentials that the user has and some way in needs. */
  get required(): Place[] {
    return [...this.held.keys()].filter((place) => this.ways.some((way) => way.includes(place)));
  }

  /** The ways in for which the user has everything. */
  get open(): Place[][] {
    return this.ways.filter((way) => way.length > 0 && way.every((place) => this.held.has(place)));
  }

  admits(places: Place[]): boolean {
    return this.ways.some((way) => way.length > 0 && way.every((place) => places.includes(place)));
  }

  /** The largest sets of the user's credentials that still make up no way in. Each lacks one credential of some way. */
  get insufficient(): Place[][] {
    // The sets double with each credential, and no real card needs this many.
    const required = this.required.slice(0, 8);
    const subsets = required.reduce<Place[][]>((sets, place) => sets.flatMap((set) => [set, [...set, place]]), [[]]);
    return subsets.filter(
      (set) =>
        set.length > 0 &&
        set.length < required.length &&
        !this.admits(set) &&
        required.every((place) => set.includes(place) || this.admits([...set, place])),
    );
  }
}

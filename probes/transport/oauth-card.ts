import type { Card } from '../card/card.ts';
import { asList, asObject, asText, type JsonObject } from '../json.ts';
import type { OAuthClient } from '../settings.ts';

/** Where tokens come from: the endpoint itself, or else the metadata that names it. */
export interface TokenSource {
  tokenUrl?: string;
  metadataUrl?: string;
}

/** A card is read as it was served, where a field may have its name from the proto. */
const field = (holder: unknown, name: string): unknown =>
  asObject(holder)[name] ?? asObject(holder)[name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)];

/** Each way in, as the scopes that it needs of each scheme. */
function requirementsOf(served: JsonObject): Map<string, string[]>[] {
  const current = field(served, 'securityRequirements');
  const ways = current ? asList(current).map((way) => field(way, 'schemes')) : asList(served.security);
  const scopesOf = (scopes: unknown): string[] => asList(field(scopes, 'list') ?? scopes).map(asText);
  return ways.map((way) => new Map(Object.entries(asObject(way)).map(([name, scopes]) => [name, scopesOf(scopes)])));
}

/** What a card of either version tells a client that has credentials of its own. */
export function oauthOfCard(card: Card | undefined): TokenSource & { scope?: string } {
  const served = card?.served ?? {};
  const requirements = requirementsOf(served);
  const offers = Object.entries(asObject(field(served, 'securitySchemes'))).map(([name, written]) => {
    const scheme = 'type' in asObject(written) ? written : Object.values(asObject(written))[0];
    const scopes = requirements.find((way) => way.has(name))?.get(name);
    return {
      isRequired: scopes !== undefined,
      tokenUrl: asText(field(field(field(scheme, 'flows'), 'clientCredentials'), 'tokenUrl')) || undefined,
      metadataUrl: asText(field(scheme, 'oauth2MetadataUrl') ?? field(scheme, 'openIdConnectUrl')) || undefined,
      scope: scopes?.join(' '),
    };
  });
  const usable = [...offers.filter(({ tokenUrl }) => tokenUrl), ...offers.filter(({ metadataUrl }) => metadataUrl)];
  return usable.find(({ isRequired }) => isRequired) ?? usable[0] ?? {};
}

/** The settings beat the card. */
export function tokenSourceOf({ tokenUrl, issuer }: OAuthClient, card: Card | undefined): TokenSource {
  return (tokenUrl ?? issuer) ? { tokenUrl, metadataUrl: issuer } : oauthOfCard(card);
}

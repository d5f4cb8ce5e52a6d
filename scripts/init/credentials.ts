import { requiredScheme, type Card, type RequiredScheme } from '../../probes/card/card.ts';
import { asObject } from '../../probes/json.ts';
import { oauthOfCard } from '../../probes/transport/oauth-card.ts';
import type { CredentialKey } from '../settings/credential-table.ts';

function keysFor({ kind, scheme = '' }: RequiredScheme, card: Card): CredentialKey[] {
  if (kind === 'apiKey') return ['api_key'];
  if (kind === 'mutualTLS') return ['client_cert', 'client_key'];
  if (kind === 'http' && /^basic$/i.test(scheme)) return ['basic_auth'];
  if (kind === 'http' && /^aws4|sigv4/i.test(scheme)) return ['aws_access_key_id', 'aws_secret_access_key'];
  if (kind === 'http' && !/^(bearer)?$/i.test(scheme)) return ['headers'];
  if (kind === 'oauth2' && oauthOfCard(card).tokenUrl) return ['oauth_client_id', 'oauth_client_secret'];
  return ['auth_token'];
}

/** The settings for each of the card's ways in. A card often defines a scheme and forgets to require it. */
export function waysInto(card: Card): CredentialKey[][] {
  const defined = card.schemeNames.map((name) => [requiredScheme(name, asObject(card.served.securitySchemes))]);
  const ways = (card.security.length > 0 ? card.security : defined).filter((way) => way.length > 0);
  const keys = ways.map((way) => [...new Set(way.flatMap((scheme) => keysFor(scheme, card)))]);
  return [...new Map(keys.map((way) => [way.join(), way])).values()];
}

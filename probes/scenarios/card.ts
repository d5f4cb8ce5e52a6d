import { scenario, type RunStage } from '../checks/scenario.ts';
import { ensure } from '../checks/expect.ts';
import type { Connection } from '../connection.ts';
import { asObject, asText, parseJson, type JsonObject } from '../json.ts';
import { LIMITS } from '../limits.ts';
import { NotRun, Untested } from '../outcomes.ts';

export const cardAnswer = scenario({ run: ({ discovery }: RunStage) => discovery() });

export const servedCard = scenario({
  needs: [cardAnswer],
  async run({ play }: RunStage) {
    const { card, response } = await play(cardAnswer);
    if (!card) throw new NotRun(`There is no Agent Card at ${response.url.origin}${response.url.pathname}.`);
    return { ...response, card };
  },
});

/** The keys at the URL that the user set, or else at the signature's `jku` if the run may call that. */
export async function signingKeys(connection: Connection, header: JsonObject): Promise<JsonObject[]> {
  const { settings, origins } = connection;
  const named = URL.parse(asText(header.jku));
  const url = settings.jwksUrl ? new URL(settings.jwksUrl) : named && origins.resolve(named);
  if (!url)
    throw new Untested(
      'Needs the keys that signed the card, from an origin that the run may call. Set CONFORMANCE_JWKS_URL.',
    );
  const request = {
    operation: 'Signing keys',
    caller: 'anonymous',
    line: connection.newLine(),
    url,
    limit: LIMITS.cardBytes,
  } as const;
  const fetched = await connection.fetch(request);
  const { keys } = asObject(parseJson(fetched.text));
  ensure(Array.isArray(keys), 'a JSON Web Key Set', `status ${fetched.status} and no keys`, fetched);
  return keys.map(asObject);
}

import { isBase64Url, protectedHeaderOf, verifies } from '../probes/client/signatures.ts';
import { cardCheck, must, runCheck, should } from '../probes/checks/check.ts';
import { blockedBy, each, ensure } from '../probes/client/expect.ts';
import { asText, quote } from '../probes/json.ts';
import { servedCard } from '../probes/stories/card.ts';
import { appliesIf } from '../probes/stories/conditions.ts';

const when = [appliesIf(({ card }) => card?.signatures.length !== 0, 'The card is not signed.')];

cardCheck(
  'signature.is-well-formed',
  { rule: 'A signature is a JWS whose protected header names its algorithm and key.', spec: must('8.4.2'), when },
  (served) =>
    each(served.card.signatures, (signature) => {
      const { alg, kid } = protectedHeaderOf(signature);
      ensure(isBase64Url(signature.signature), 'a signature in base64url', quote(signature.signature), served);
      ensure(asText(alg) && alg !== 'none', 'an algorithm as alg in a base64url protected header', quote(alg), served);
      ensure(asText(kid), 'a kid in the protected header', quote(kid), served);
    }),
);

cardCheck(
  'signature.has-type-jose',
  { rule: 'The protected header has the typ JOSE.', spec: should('8.4.2'), when },
  (served) =>
    each(served.card.signatures, (signature) => {
      const { typ } = protectedHeaderOf(signature);
      ensure(/^(application\/)?jose$/i.test(asText(typ)), 'the typ "JOSE"', quote(typ), served);
    }),
);

runCheck(
  'signature.verifies',
  {
    rule: 'A signature covers the card in its RFC 8785 form.',
    spec: must('8.4.1'),
    when,
    given: { served: servedCard },
  },
  async ({ served, connection }) => {
    const { signatures } = served.card;
    const readable = signatures.filter(
      (signature) => protectedHeaderOf(signature).kid && isBase64Url(signature.signature),
    );
    if (readable.length === 0) throw blockedBy('signature.is-well-formed');
    // Keys rotate, so one good signature is enough, and a few tries are all that a card gets.
    const tries = await Promise.allSettled(
      readable.slice(0, 5).map(async (signature) => verifies(signature, served.card.served, connection)),
    );
    if (tries.some((result) => result.status === 'fulfilled' && result.value)) return;
    for (const result of tries) if (result.status === 'rejected') throw result.reason;
    ensure(false, 'a signature that verifies under section 8.4.1 or 8.4.3', 'none that does', served);
  },
);

import { must, should } from '../../probes/checks/check.ts';
import { BECAUSE, checked, unprobed, unseen, type Entry } from './entry.ts';

/** Sections 4.4, 4.5, 5.2, 5.8, 8 and 14.3: the Agent Card. */
export const DISCOVERY_DUTIES: Entry[] = [
  checked(must('4.4.1'), 'The card has its required fields at every depth, with the right types.', 'card.is-valid'),
  checked(must('4.4.1'), 'Input and output modes are media types.', 'card.modes-are-media-types'),
  checked(
    must('4.4.1'),
    "Security requirements refer to the card's own schemes.",
    'card.requirements-name-declared-schemes',
  ),
  checked(
    must('4.4.1'),
    'The URLs of the provider, the documentation, the icon and the OAuth and OpenID endpoints are URLs.',
    'card.links-are-urls',
  ),
  checked(must('4.4.4'), 'Each declared extension has a URI.', 'card.links-are-urls'),
  checked(must('4.4.5'), 'No two skills share an id.', 'card.skill-ids-are-unique'),
  checked(must('4.4.6'), "An interface's URL is absolute.", 'card.urls-are-absolute'),
  unprobed(must('4.4.6'), "In production an interface's URL is https.", BECAUSE.tls),
  checked(must('4.4.6'), 'Requests are routed by their tenant.', 'tenant.keeps-tasks-apart'),
  checked(
    must('4.5.1'),
    "A security scheme is of one kind, with that kind's required fields and valid values.",
    'card.is-valid',
  ),
  unprobed(
    should('4.5.3'),
    'An HTTP authentication scheme is one that IANA has registered.',
    'The register grows, and a run calls no one but the agent to read it.',
  ),
  unprobed(must('4.5.4'), 'OAuth endpoints use TLS.', BECAUSE.tls),
  unprobed(
    must('5.2'),
    'The card declares every protocol that the agent serves.',
    'Finding an undeclared one means scanning the host.',
  ),
  checked(should('5.8'), 'A custom binding is named by a URI.', 'card.bindings-are-known-or-uris'),
  unseen(must('5.8'), 'A breaking change to a custom binding comes with a new URI.', BECAUSE.releases),
  checked(must('8.1'), 'The agent has an Agent Card.', 'card.served'),
  unseen(should('8.3.1'), 'Interfaces are listed in the order of preference.', 'Only the owner knows the preference.'),
  checked(
    must('8.3.1'),
    'An interface is where the card says, and speaks what it says.',
    'card.interface-answers',
    'card.urls-are-public',
  ),
  checked(
    must('8.3.1'),
    'That holds for a second interface of the same binding and version too.',
    'card.interface-answers',
  ),
  checked(
    must('8.4.1'),
    'A signature covers the card in RFC 8785 form, without its signatures and its unset fields.',
    'signature.verifies',
  ),
  checked(
    must('8.4.2'),
    'A signature is a JWS in base64url whose protected header has alg and kid.',
    'signature.is-well-formed',
  ),
  checked(should('8.4.2'), "The protected header's typ is JOSE.", 'signature.has-type-jose'),
  unprobed(should('8.4.3'), 'Signing keys are served over HTTPS.', BECAUSE.tls),
  checked(should('8.6.1'), 'The card has Cache-Control with a max-age.', 'card.has-cache-control'),
  checked(should('8.6.1'), 'The card has an ETag that follows from its version or content.', 'card.has-etag'),
  checked(must('14.3'), 'The well-known path serves an Agent Card.', 'card.served', 'card.is-valid'),
  unseen(should('14.3'), 'The card holds no credentials or internal details.', BECAUSE.secrets),
  unprobed(should('14.3'), 'The card is served over HTTPS.', BECAUSE.tls),
];

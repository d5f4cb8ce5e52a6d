import { isOf02 } from '../probes/card/card.ts';
import { fetchCard } from '../probes/client/discovery.ts';
import { addressOf } from '../probes/card/interfaces.ts';
import { cardCheck, check, must, runCheck, should } from '../probes/checks/check.ts';
import { describeAnswer, each, ensure, expectTraffic, prefer } from '../probes/client/expect.ts';
import { quote } from '../probes/json.ts';
import { isLoopback } from '../probes/origins.ts';
import { Skipped, Untested } from '../probes/outcomes.ts';
import { mayBe } from '../probes/protocol/errors.ts';
import { BINDINGS } from '../probes/settings.ts';
import { cardAnswer, servedCard } from '../probes/stories/card.ts';
import { appliesIf } from '../probes/stories/conditions.ts';

runCheck(
  'card.served',
  {
    rule: 'An agent serves its Agent Card as JSON.',
    spec: must('8.1'),
    legacy: must('5.1'),
    given: { found: cardAnswer },
  },
  ({ found: { card, response, problem = '', atFormerPath } }) => {
    ensure(card, 'an Agent Card', problem, response);
    prefer(
      !atFormerPath || isOf02(card.served),
      'the card at /.well-known/agent-card.json',
      'it only at /.well-known/agent.json',
      response,
    );
    prefer(
      /^application\/(.+\+)?json$/.test(response.mediaType),
      'application/json',
      quote(response.mediaType),
      response,
    );
  },
);

cardCheck(
  'card.is-valid',
  {
    rule: 'The card has every required field, in camelCase and of the right type.',
    spec: must('4.4.1'),
    legacy: must('5.5'),
  },
  (served) => expectTraffic([served], 'schema', 'field-names'),
);

cardCheck('card.has-skills', { rule: 'The card lists at least one skill.', spec: should('5.7') }, (served) =>
  expectTraffic([served], 'empty-list'),
);

cardCheck(
  'card.names-preferred-transport',
  { rule: 'The card says which transport its main URL speaks.', legacy: must('5.6.1') },
  (served) => {
    if (isOf02(served.card.served)) throw new Skipped('A2A 0.2 has no such rule.');
    // The JSON Schema of 0.3 gives the field a default, so a client can go on without it.
    prefer(served.card.served.preferredTransport, 'a preferredTransport', 'none', served);
  },
);

cardCheck(
  'card.skill-ids-are-unique',
  {
    rule: 'No two skills have the same id.',
    spec: must('4.4.5'),
    legacy: must('5.5.4'),
    when: [appliesIf(({ card }) => card?.skillIds.length !== 0, 'The card has no skills.')],
  },
  (served) => {
    const seen = new Set<string>();
    const repeated = served.card.skillIds.find((id) => id !== '' && seen.size === seen.add(id).size);
    ensure(repeated === undefined, 'each skill id once', `${quote(repeated)} twice`, served);
  },
);

cardCheck(
  'card.modes-are-media-types',
  { rule: 'Input and output modes are media types.', spec: should('4.4.1'), legacy: should('5.5') },
  (served) => {
    const odd = [...served.card.inputModes, ...served.card.outputModes].find(
      (mode) => !/^[\w*.+-]+\/[\w*.+-]+/.test(mode),
    );
    ensure(odd === undefined, 'media types such as text/plain', quote(odd), served);
  },
);

cardCheck(
  'card.requirements-name-declared-schemes',
  {
    rule: 'Each security requirement names a scheme that the card defines.',
    spec: must('4.4.1'),
    legacy: must('5.5'),
    when: [appliesIf(({ card }) => card?.requiredSchemeNames.length !== 0, 'The card has no security requirement.')],
  },
  (served) => {
    const defined = new Set(served.card.schemeNames);
    const unknown = served.card.requiredSchemeNames.find((name) => !defined.has(name));
    ensure(unknown === undefined, 'requirements to name keys of securitySchemes', quote(unknown), served);
  },
);

cardCheck(
  'card.links-are-urls',
  {
    rule: 'Links to the provider, the documentation, the icon and the endpoints of schemes are URLs, and so is each extension.',
    spec: should('4.4.1'),
    legacy: should('5.5'),
  },
  (served) => {
    const odd = served.card.links.find(([, link]) => !URL.canParse(link));
    ensure(!odd, `${odd?.[0] ?? ''} to be an absolute URL`, quote(odd?.[1]), served);
  },
);

cardCheck(
  'card.versions-are-major-minor',
  { rule: 'An interface gives its protocol version as Major.Minor.', spec: should('3.6') },
  (served) => {
    const odd = served.card.interfaces.find(({ declaredVersion }) => !/^(\d+\.\d+|0\..*|)$/.test(declaredVersion));
    ensure(!odd, 'a version such as "1.0"', quote(odd?.declaredVersion), served);
  },
);

cardCheck(
  'card.bindings-are-known-or-uris',
  { rule: 'A binding is JSONRPC, HTTP+JSON or GRPC, or is named by a URI.', spec: should('5.8') },
  (served) => {
    const odd = served.card.interfaces.find(({ binding }) => binding && !isCore(binding) && !URL.canParse(binding));
    ensure(!odd, `${BINDINGS.join(', ')} or a URI`, quote(odd?.binding), served);
  },
);

cardCheck(
  'card.urls-are-absolute',
  { rule: 'Each interface has an absolute URL, or host:port for gRPC.', spec: must('4.4.6'), legacy: must('5.6.1') },
  (served) => {
    const odd = served.card.interfaces.find((entry) => entry.url && isCore(entry.binding) && !addressOf(entry, false));
    ensure(!odd, 'an absolute http or https URL with no user name', quote(odd?.url.replace(/\/\/.*@/, '//…@')), served);
  },
);

runCheck(
  'card.urls-are-public',
  {
    rule: 'The URLs in a card are ones that its clients can call.',
    spec: must('8.3.1'),
    legacy: must('5.6.1'),
    given: { served: servedCard },
  },
  async ({ served, connection: { origins, settings } }) => {
    const home = origins.acknowledged;
    const addresses = served.card.interfaces.flatMap((entry) => {
      const address = addressOf(entry, home.protocol === 'https:');
      return address ? [{ address, entry }] : [];
    });
    if (addresses.length === 0) return;
    await each(addresses, ({ address, entry: { url, binding } }) => {
      const expected = `a URL that works for whoever reads the card at ${home.origin}`;
      const isInternal = isLoopback(address.hostname) && !isLoopback(home.hostname);
      const dropsTls = home.protocol === 'https:' && address.protocol === 'http:' && address.hostname === home.hostname;
      ensure(!isInternal && !dropsTls, expected, quote(url), served);
      const isMoved = settings.keepOrigin && binding !== 'GRPC' && !origins.allows(address);
      prefer(!isMoved && !['0.0.0.0', '[::]'].includes(address.hostname), expected, quote(url), served);
    });
  },
);

runCheck(
  'card.advertises-required-bindings',
  {
    rule: 'The card advertises the bindings that the run requires.',
    spec: must('5.2'),
    legacy: must('3.4.2'),
    given: { served: servedCard },
  },
  ({ served, settings: { requireBindings } }) => {
    const declared = [...new Set(served.card.interfaces.map(({ binding }) => binding))];
    const actual = declared.join(', ') || 'none';
    const has = (binding: string): boolean => declared.includes(binding);
    ensure(
      requireBindings.every(has),
      `${requireBindings.join(' and ')} (CONFORMANCE_REQUIRE_BINDINGS)`,
      actual,
      served,
    );
    if (requireBindings.length === 0 && !(has('JSONRPC') && has('HTTP+JSON'))) {
      throw new Skipped(`No binding is required (CONFORMANCE_REQUIRE_BINDINGS). The card advertises ${actual}.`);
    }
  },
);

runCheck(
  'card.advertises-required-version',
  {
    rule: 'The card advertises the protocol version that the run requires.',
    spec: must('3.6'),
    legacy: must('5.5'),
    when: [
      appliesIf(({ settings }) => settings.requireVersion, 'No version is required (CONFORMANCE_REQUIRE_VERSION).'),
    ],
    given: { served: servedCard },
  },
  ({ served, settings: { requireVersion = '' } }) => {
    const versions = [...new Set(served.card.interfaces.map(({ version }) => version))];
    ensure(
      versions.includes(requireVersion),
      `an interface of A2A ${requireVersion}`,
      versions.join(', ') || 'none',
      served,
    );
  },
);

check(
  'card.interface-answers',
  {
    rule: 'Each advertised URL answers in the declared binding and version.',
    spec: must('8.3.1'),
    legacy: must('5.6.1'),
    judgesHandshake: true,
  },
  ({ agent, handshake: { answer, speaksA2A } }) => {
    const { binding, iface } = agent.endpoint;
    if (iface.declared.version !== iface.version && mayBe(answer.refusal, 'VersionNotSupported')) {
      throw new Untested(`The interface speaks A2A ${iface.declared.version}, and refuses ${iface.version}.`, [
        answer.exchange,
      ]);
    }
    ensure(speaksA2A, `${binding.describe('TaskNotFound')} from A2A ${iface.version}`, describeAnswer(answer), answer);
  },
);

runCheck(
  'card.has-cache-control',
  { rule: 'The card comes with Cache-Control and a max-age.', spec: should('8.6.1'), given: { served: servedCard } },
  ({ served }) => {
    const header = served.headers['cache-control'];
    ensure(/\bmax-age="?\d/i.test(header ?? ''), 'Cache-Control with max-age', quote(header), served);
  },
);

runCheck(
  'card.has-etag',
  {
    rule: 'The card comes with an ETag that follows from its version or content.',
    spec: should('8.6.1'),
    given: { served: servedCard },
  },
  async ({ served, connection }) => {
    const { etag } = served.headers;
    ensure(etag, 'an ETag', 'none', served);
    const again = await fetchCard(connection, served.url);
    ensure(
      again.text !== served.text || again.headers.etag === etag,
      'the same ETag for the same card',
      'another',
      again,
      served,
    );
  },
);

function isCore(binding: string): boolean {
  return BINDINGS.some((core) => core === binding);
}

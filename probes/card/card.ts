import { asList, asObject, asText, type JsonObject } from '../json.ts';
import type { Capability } from '../protocol/operations.ts';
import type { Version } from '../settings.ts';
import { readWire } from '../wire/read.ts';
import type { WireNotes } from '../wire/rules.ts';

export interface DeclaredInterface {
  url: string;
  binding: string;
  /** As the card writes it, and its Major.Minor. */
  declaredVersion: string;
  version: string;
  tenant?: string;
}

/** One scheme that a way in needs. */
export interface RequiredScheme {
  /** Its key in `securitySchemes`. */
  name: string;
  /** `unknown` if the card does not define it. */
  kind: (typeof SCHEME_KINDS)[keyof typeof SCHEME_KINDS] | 'unknown';
  /** Where the credential goes: `header`, `query` or `cookie`, and under which name. A certificate has neither. */
  location?: string;
  parameter?: string;
  /** For the kind `http`, such as `Bearer`. */
  scheme?: string;
}

const SCHEME_KINDS = {
  apiKeySecurityScheme: 'apiKey',
  httpAuthSecurityScheme: 'http',
  oauth2SecurityScheme: 'oauth2',
  openIdConnectSecurityScheme: 'openIdConnect',
  mtlsSecurityScheme: 'mutualTLS',
} as const;

/** What an Agent Card of either version says, as far as it can be read. */
export interface Card {
  served: JsonObject;
  /** The version whose form the card has. Its interfaces may speak others. */
  form: Version;
  name: string;
  version: string;
  interfaces: DeclaredInterface[];
  capabilities: Record<Capability, boolean>;
  requiredExtensions: string[];
  defaultInputModes: string[];
  /** Of the agent and of its skills. */
  inputModes: string[];
  outputModes: string[];
  skillIds: string[];
  /** The example prompts of all skills. */
  examples: string[];
  /** Each field, apart from the interfaces, that should hold a URL, and what it holds. */
  links: [string, string][];
  schemeNames: string[];
  /** The schemes that the agent's and its skills' requirements name. */
  requiredSchemeNames: string[];
  /** The agent's ways in, of which any one will do, each with all the schemes that it needs. */
  security: RequiredScheme[][];
  /** Every way in needs a credential. */
  requiresCredential: boolean;
  apiKey?: { location: string; name: string };

  signatures: { protected: string; signature: string; header?: JsonObject }[];
}

const objects = (value: unknown): JsonObject[] => asList(value).map(asObject);
const texts = (value: unknown): string[] => asList(value).map(asText);
/** What may go in a header or a list in one, whatever a card holds. */
const isHeaderWord = (text: string): boolean => /^[!-+\--~]+$/.test(text);

export const isOf02 = (served: JsonObject): boolean =>
  formOf(served) === '0.3' && /^0\.2\b/.test(asText(served.protocolVersion));

function formOf(served: JsonObject): Version {
  const listsInterfaces = 'supportedInterfaces' in served || 'supported_interfaces' in served;
  const version = asText(served.protocolVersion);
  return !listsInterfaces && (version ? version.startsWith('0.') : 'url' in served) ? '0.3' : '1.0';
}

export function readCard(served: JsonObject, notes: WireNotes): Card {
  const form = formOf(served);
  const card = asObject(readWire(form, 'AgentCard', served, notes));
  const capabilities = asObject(card.capabilities);
  const skills = objects(card.skills);
  if (form === '1.0' && Array.isArray(served.skills)) {
    notes.hold('empty-list', served.skills.length > 0, 'AgentCard.skills to be not empty', '[]');
  }
  // Section 8.5 shows a 1.0 card with the `security` of 0.3, so either spelling binds the agent.
  const requirements = requirementsOf({ security: served.security, ...card });
  const schemes = Object.values(asObject(card.securitySchemes)).map(asObject);
  const details = schemes.map((scheme) => ('type' in scheme ? scheme : asObject(Object.values(scheme)[0])));
  const ofSkills = (field: string): string[] => skills.flatMap((skill) => texts(skill[field]));
  return {
    served,
    form,
    name: asText(card.name),
    version: asText(card.version),
    interfaces: [...interfacesOf(card), ...legacyInterfacesOf(served, form)],
    capabilities: {
      streaming: capabilities.streaming === true,
      pushNotifications: capabilities.pushNotifications === true,
      // In 0.2 the extended card is no operation, but a URL of its own.
      extendedAgentCard:
        (capabilities.extendedAgentCard ?? card.supportsAuthenticatedExtendedCard) === true && !isOf02(served),
    },
    requiredExtensions: objects(capabilities.extensions)
      .flatMap(({ required, uri }) => (required === true ? [asText(uri)] : []))
      .filter(isHeaderWord),
    defaultInputModes: texts(card.defaultInputModes),
    inputModes: [...texts(card.defaultInputModes), ...ofSkills('inputModes')],
    outputModes: [...texts(card.defaultOutputModes), ...ofSkills('outputModes')],
    skillIds: skills.map(({ id }) => asText(id)),
    examples: ofSkills('examples').filter((example) => example.trim() !== ''),
    links: [
      ...[
        card,
        asObject(card.provider),
        ...details,
        ...details.flatMap(({ flows }) => objects(Object.values(asObject(flows)))),
      ]
        .flatMap((holder) =>
          Object.entries(holder).filter(
            ([name, value]) => (name.endsWith('Url') || (name === 'url' && holder !== card)) && value !== '',
          ),
        )
        .map(([name, value]): [string, string] => [name, asText(value)]),
      ...objects(capabilities.extensions).map(({ uri }): [string, string] => ["an extension's uri", asText(uri)]),
    ],
    schemeNames: Object.keys(asObject(card.securitySchemes)),
    requiredSchemeNames: [...requirements, ...skills.flatMap(requirementsOf)].flat(),
    security: requirements.map((names) => names.map((name) => requiredScheme(name, asObject(card.securitySchemes)))),
    requiresCredential: requirements.length > 0 && requirements.every((names) => names.length > 0),
    apiKey: details
      .map(({ location, in: legacyLocation, name }) => ({
        location: asText(location ?? legacyLocation),
        name: asText(name),
      }))
      .find(({ location, name }) => location !== '' && /^[\w.~-]+$/.test(name)),

    signatures: asList(card.signatures) as Card['signatures'],
  };
}

/** The alternative ways in, each as the names of the schemes that it needs. */
function requirementsOf({ securityRequirements, security }: JsonObject): string[][] {
  const ways = securityRequirements ? objects(securityRequirements).map(({ schemes }) => schemes) : asList(security);
  return ways.map((way) => Object.keys(asObject(way)));
}

export function requiredScheme(name: string, schemes: JsonObject): RequiredScheme {
  const scheme = asObject(Object.hasOwn(schemes, name) && schemes[name]);
  const [member, kind] =
    Object.entries(SCHEME_KINDS).find(([key, type]) => key in scheme || scheme.type === type) ?? [];
  const details = asObject(scheme[member ?? ''] ?? scheme);
  if (!kind || kind === 'mutualTLS') return { name, kind: kind ?? 'unknown' };
  if (kind === 'apiKey')
    return { name, kind, location: asText(details.location ?? details.in), parameter: asText(details.name) };
  return { name, kind, location: 'header', parameter: 'Authorization', scheme: asText(details.scheme) || undefined };
}

function declare(url: unknown, binding: unknown, version: unknown, tenant?: unknown): DeclaredInterface {
  const declaredVersion = asText(version);
  return {
    url: asText(url),
    binding: asText(binding),
    declaredVersion,
    version: declaredVersion.split('.', 2).join('.'),
    tenant: asText(tenant) || undefined,
  };
}

function interfacesOf(card: JsonObject): DeclaredInterface[] {
  return objects(card.supportedInterfaces).map(({ url, protocolBinding, protocolVersion, tenant }) => ({
    ...declare(url, protocolBinding, protocolVersion, tenant),
    // The missing version fails the card's check, and the interface can still be probed.
    ...(protocolVersion === '' && { version: '1.0' }),
  }));
}

/** A card of the 1.0 form may carry the fields of 0.3 too, for older clients. */
function legacyInterfacesOf(served: JsonObject, form: Version): DeclaredInterface[] {
  const { url, preferredTransport, additionalInterfaces, protocolVersion } = served;
  if (form === '1.0' && !(url && asText(protocolVersion).startsWith('0.'))) return [];
  return [{ url, transport: preferredTransport ?? 'JSONRPC' }, ...objects(additionalInterfaces)].map((entry) =>
    declare(entry.url, entry.transport, protocolVersion ?? '0.3'),
  );
}

import { TASK_STATES } from '../protocol/types.ts';
import {
  boolean,
  content,
  DATE_AND_TIME,
  keyLocation,
  listOf,
  mapOf,
  message,
  nonEmpty,
  oneOf,
  ref,
  SCALARS,
  string,
  strings,
  struct,
  tagged,
  type Fields,
  type Schema,
} from './schema.ts';

const legacyName = (state: string): string => state.replace('TASK_STATE_', '').replace('_', '-').toLowerCase();

const ofKind = (kind: string, required: Fields, optional: Fields = {}): Schema =>
  message({ kind: { const: kind }, ...required }, { ...optional, metadata: struct });
const scheme = (type: string, required: Fields, optional: Fields = {}): Schema =>
  message({ type: { const: type }, ...required }, { ...optional, description: string });
const flow = (urls: Fields): Schema => message({ ...urls, scopes: mapOf(string) }, { refreshUrl: string });

const parts = listOf(ref('Part'));
const security = listOf(mapOf(strings));
const sendResults = { task: 'Task', message: 'Message' };

/** What a server sends in A2A 0.3 over JSON-RPC, and its card. Results go by the names of their counterparts in 1.0. */
export const SCHEMA_0_3 = {
  ...SCALARS,
  Timestamp: {
    title: 'an ISO 8601 date and time',
    type: 'string',
    format: 'iso-date-time',
    pattern: String.raw`${DATE_AND_TIME}(\.\d+)?(Z|[+-]\d\d(:?\d\d)?)?$`,
  },
  TaskState: { enum: [...TASK_STATES.map(legacyName), 'unknown'] },
  Role: { enum: ['user', 'agent'] },

  Part: tagged('kind', { text: 'TextPart', file: 'FilePart', data: 'DataPart' }),
  TextPart: ofKind('text', { text: content }),
  FilePart: ofKind('file', { file: ref('File') }),
  DataPart: ofKind('data', { data: struct }),
  File: oneOf({ bytes: ref('Bytes'), uri: content }, { mimeType: string, name: string }),
  Message: ofKind(
    'message',
    { messageId: nonEmpty, role: ref('Role'), parts },
    { taskId: string, contextId: string, referenceTaskIds: strings, extensions: strings },
  ),
  Artifact: message(
    { artifactId: nonEmpty, parts },
    { name: string, description: content, extensions: strings, metadata: struct },
  ),
  TaskStatus: message({ state: ref('TaskState') }, { timestamp: ref('Timestamp'), message: ref('Message') }),
  Task: ofKind(
    'task',
    { id: nonEmpty, contextId: string, status: ref('TaskStatus') },
    { history: listOf(ref('Message')), artifacts: listOf(ref('Artifact')) },
  ),
  TaskStatusUpdateEvent: ofKind('status-update', {
    taskId: nonEmpty,
    contextId: string,
    status: ref('TaskStatus'),
    final: boolean,
  }),
  TaskArtifactUpdateEvent: ofKind(
    'artifact-update',
    { taskId: nonEmpty, contextId: string, artifact: ref('Artifact') },
    { append: boolean, lastChunk: boolean },
  ),
  SendMessageResponse: tagged('kind', sendResults),
  StreamResponse: tagged('kind', {
    ...sendResults,
    'status-update': 'TaskStatusUpdateEvent',
    'artifact-update': 'TaskArtifactUpdateEvent',
  }),

  AuthenticationInfo: message({ schemes: strings }, { credentials: string }),
  PushConfig: message({ url: nonEmpty }, { id: string, token: string, authentication: ref('AuthenticationInfo') }),
  TaskPushNotificationConfig: message({ taskId: nonEmpty, pushNotificationConfig: ref('PushConfig') }),
  ListTaskPushNotificationConfigsResponse: listOf(ref('TaskPushNotificationConfig')),

  AgentCard: message(
    {
      protocolVersion: nonEmpty,
      name: string,
      description: string,
      version: string,
      url: nonEmpty,
      capabilities: ref('AgentCapabilities'),
      skills: listOf(ref('AgentSkill')),
      defaultInputModes: strings,
      defaultOutputModes: strings,
    },
    {
      // Section 5.6.1 requires it, while the spec's JSON Schema gives it a default.
      preferredTransport: string,
      additionalInterfaces: listOf(ref('AgentInterface')),
      supportsAuthenticatedExtendedCard: boolean,
      securitySchemes: mapOf(ref('SecurityScheme')),
      security,
      signatures: listOf(ref('AgentCardSignature')),
      provider: ref('AgentProvider'),
      documentationUrl: string,
      iconUrl: string,
    },
  ),
  AgentInterface: message({ url: nonEmpty, transport: nonEmpty }),
  AgentProvider: message({ url: string, organization: string }),
  AgentCapabilities: message(
    {},
    {
      streaming: boolean,
      pushNotifications: boolean,
      stateTransitionHistory: boolean,
      extensions: listOf(ref('AgentExtension')),
    },
  ),
  AgentExtension: message({ uri: nonEmpty }, { description: string, required: boolean, params: struct }),
  AgentSkill: message(
    { id: string, name: string, description: string, tags: strings },
    { security, examples: strings, inputModes: strings, outputModes: strings },
  ),
  AgentCardSignature: message({ protected: nonEmpty, signature: nonEmpty }, { header: struct }),

  SecurityScheme: tagged('type', {
    apiKey: 'ApiKeyScheme',
    http: 'HttpScheme',
    oauth2: 'OAuth2Scheme',
    openIdConnect: 'OpenIdScheme',
    mutualTLS: 'MutualTlsScheme',
  }),
  ApiKeyScheme: scheme('apiKey', { in: keyLocation, name: nonEmpty }),
  HttpScheme: scheme('http', { scheme: nonEmpty }, { bearerFormat: string }),
  OAuth2Scheme: scheme('oauth2', { flows: ref('OAuthFlows') }, { oauth2MetadataUrl: string }),
  OpenIdScheme: scheme('openIdConnect', { openIdConnectUrl: nonEmpty }),
  MutualTlsScheme: scheme('mutualTLS', {}),
  OAuthFlows: message(
    {},
    {
      authorizationCode: ref('CodeFlow'),
      clientCredentials: ref('TokenFlow'),
      password: ref('TokenFlow'),
      implicit: ref('ImplicitFlow'),
    },
  ),
  CodeFlow: flow({ authorizationUrl: nonEmpty, tokenUrl: nonEmpty }),
  TokenFlow: flow({ tokenUrl: nonEmpty }),
  ImplicitFlow: flow({ authorizationUrl: nonEmpty }),
} satisfies Fields;

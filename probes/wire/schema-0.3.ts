import { TASK_STATES } from '../protocol/types.ts';
import { message, oneOf, type Schema } from './schema.ts';

const legacyName = (state: string): string => state.replace('TASK_STATE_', '').replace('_', '-').toLowerCase();

const metadata = 'struct';
const flow = { refreshUrl: 'string', scopes: 'string{}!' };
const scheme = { type: 'string!', description: 'string' };
const sendResults = { task: 'Task', message: 'Message' };

/** What a server sends in A2A 0.3 over JSON-RPC. Results go by the names of their counterparts in 1.0. */
export const SCHEMA_0_3: Schema = {
  protoJson: false,
  shapes: {
    TaskState: {
      values: { ...Object.fromEntries(TASK_STATES.map((state) => [legacyName(state), state])), unknown: '' },
    },
    Role: { values: { user: 'ROLE_USER', agent: 'ROLE_AGENT' } },
    Part: { tag: 'kind', variants: { text: 'TextPart', file: 'FilePart', data: 'DataPart' } },
    TextPart: message({ kind: '=text!', text: 'content!', metadata }),
    FilePart: message({ kind: '=file!', file: 'File!', metadata }),
    DataPart: message({ kind: '=data!', data: 'struct!', metadata }),
    File: oneOf({ bytes: 'bytes', uri: 'content' }, { mimeType: 'string', name: 'string' }),
    Message: message({
      kind: '=message!',
      messageId: 'string+',
      role: 'Role!',
      parts: 'Part[]!',
      taskId: 'string',
      contextId: 'string',
      referenceTaskIds: 'string[]',
      extensions: 'string[]',
      metadata,
    }),
    Artifact: message({
      artifactId: 'string+',
      parts: 'Part[]!',
      name: 'string',
      description: 'content',
      extensions: 'string[]',
      metadata,
    }),
    TaskStatus: message({ state: 'TaskState!', timestamp: 'datetime', message: 'Message' }),
    Task: message({
      kind: '=task!',
      id: 'string+',
      contextId: 'string!',
      status: 'TaskStatus!',
      history: 'Message[]',
      artifacts: 'Artifact[]',
      metadata,
    }),
    TaskStatusUpdateEvent: message({
      kind: '=status-update!',
      taskId: 'string+',
      contextId: 'string!',
      status: 'TaskStatus!',
      final: 'bool!',
      metadata,
    }),
    TaskArtifactUpdateEvent: message({
      kind: '=artifact-update!',
      taskId: 'string+',
      contextId: 'string!',
      artifact: 'Artifact!',
      append: 'bool',
      lastChunk: 'bool',
      metadata,
    }),
    SendMessageResponse: { tag: 'kind', variants: sendResults },
    StreamResponse: {
      tag: 'kind',
      variants: {
        ...sendResults,
        'status-update': 'TaskStatusUpdateEvent',
        'artifact-update': 'TaskArtifactUpdateEvent',
      },
    },

    AuthenticationInfo: message({ schemes: 'string[]!', credentials: 'string' }),
    PushConfig: message({ url: 'string+', id: 'string', token: 'string', authentication: 'AuthenticationInfo' }),
    TaskPushNotificationConfig: message({ taskId: 'string+', pushNotificationConfig: 'PushConfig!' }),

    AgentCard: message({
      protocolVersion: 'string+',
      name: 'string!',
      description: 'string!',
      version: 'string!',
      url: 'string+',
      // Section 5.6.1 requires it, while the JSON Schema gives it a default.
      preferredTransport: 'string',
      additionalInterfaces: 'AgentInterface[]',
      capabilities: 'AgentCapabilities!',
      supportsAuthenticatedExtendedCard: 'bool',
      skills: 'AgentSkill[]!',
      defaultInputModes: 'string[]!',
      defaultOutputModes: 'string[]!',
      securitySchemes: 'SecurityScheme{}',
      security: 'scopeMap[]',
      signatures: 'AgentCardSignature[]',
      provider: 'AgentProvider',
      documentationUrl: 'string',
      iconUrl: 'string',
    }),
    AgentInterface: message({ url: 'string+', transport: 'string+' }),
    AgentProvider: message({ url: 'string!', organization: 'string!' }),
    AgentCapabilities: message({
      streaming: 'bool',
      pushNotifications: 'bool',
      stateTransitionHistory: 'bool',
      extensions: 'AgentExtension[]',
    }),
    AgentExtension: message({ uri: 'string+', description: 'string', required: 'bool', params: 'struct' }),
    AgentSkill: message({
      id: 'string!',
      name: 'string!',
      description: 'string!',
      tags: 'string[]!',
      security: 'scopeMap[]',
      examples: 'string[]',
      inputModes: 'string[]',
      outputModes: 'string[]',
    }),
    AgentCardSignature: message({ protected: 'string+', signature: 'string+', header: 'struct' }),

    SecurityScheme: {
      tag: 'type',
      variants: {
        apiKey: 'ApiKeyScheme',
        http: 'HttpScheme',
        oauth2: 'OAuth2Scheme',
        openIdConnect: 'OpenIdScheme',
        mutualTLS: 'MutualTlsScheme',
      },
    },
    ApiKeyScheme: message({ ...scheme, in: 'keyLocation!', name: 'string+' }),
    HttpScheme: message({ ...scheme, scheme: 'string+', bearerFormat: 'string' }),
    OAuth2Scheme: message({ ...scheme, flows: 'OAuthFlows!', oauth2MetadataUrl: 'string' }),
    OpenIdScheme: message({ ...scheme, openIdConnectUrl: 'string+' }),
    MutualTlsScheme: message(scheme),
    OAuthFlows: message({
      authorizationCode: 'CodeFlow',
      clientCredentials: 'TokenFlow',
      password: 'TokenFlow',
      implicit: 'ImplicitFlow',
    }),
    CodeFlow: message({ authorizationUrl: 'string+', tokenUrl: 'string+', ...flow }),
    TokenFlow: message({ tokenUrl: 'string+', ...flow }),
    ImplicitFlow: message({ authorizationUrl: 'string+', ...flow }),
  },
};

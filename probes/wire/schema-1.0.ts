import { message, oneOf, type Schema, type Shape } from './schema.ts';

/** The names in the order of their numbers, from 1. The zero value means "not set", so it is no valid value. */
const protoEnum = (prefix: string, names: string[]): Shape => {
  const numbered = names.map((name) => prefix + name);
  return { values: Object.fromEntries(numbered.map((name) => [name, name])), numbered };
};

const flow = { refreshUrl: 'string', scopes: 'string{}!' };
const deprecatedFlow = { refreshUrl: 'string', scopes: 'string{}' };

/** What a server sends in A2A 1.0. */
export const SCHEMA_1_0: Schema = {
  protoJson: true,
  shapes: {
    TaskState: protoEnum('TASK_STATE_', [
      'SUBMITTED',
      'WORKING',
      'COMPLETED',
      'FAILED',
      'CANCELED',
      'INPUT_REQUIRED',
      'REJECTED',
      'AUTH_REQUIRED',
    ]),
    Role: protoEnum('ROLE_', ['USER', 'AGENT']),
    Part: oneOf(
      { text: 'content', raw: 'bytes', url: 'content', data: 'value' },
      { metadata: 'struct', filename: 'string', mediaType: 'string' },
    ),
    Message: message({
      messageId: 'string+',
      contextId: 'string',
      taskId: 'string',
      role: 'Role!',
      parts: 'Part[]+',
      metadata: 'struct',
      extensions: 'string[]',
      referenceTaskIds: 'string[]',
    }),
    Artifact: message({
      artifactId: 'string+',
      name: 'string',
      description: 'content',
      parts: 'Part[]+',
      metadata: 'struct',
      extensions: 'string[]',
    }),
    TaskStatus: message({ state: 'TaskState!', message: 'Message', timestamp: 'timestamp' }),
    Task: message({
      id: 'string+',
      contextId: 'string',
      status: 'TaskStatus!',
      artifacts: 'Artifact[]',
      history: 'Message[]',
      metadata: 'struct',
    }),
    TaskStatusUpdateEvent: message({
      taskId: 'string+',
      contextId: 'string+',
      status: 'TaskStatus!',
      metadata: 'struct',
    }),
    TaskArtifactUpdateEvent: message({
      taskId: 'string+',
      contextId: 'string+',
      artifact: 'Artifact!',
      append: 'bool',
      lastChunk: 'bool',
      metadata: 'struct',
    }),
    SendMessageResponse: oneOf({ task: 'Task', message: 'Message' }),
    StreamResponse: oneOf({
      task: 'Task',
      message: 'Message',
      statusUpdate: 'TaskStatusUpdateEvent',
      artifactUpdate: 'TaskArtifactUpdateEvent',
    }),
    ListTasksResponse: message({ tasks: 'Task[]!', nextPageToken: 'string!', pageSize: 'int!', totalSize: 'int!' }),

    AuthenticationInfo: message({ scheme: 'string+', credentials: 'string' }),
    TaskPushNotificationConfig: message({
      tenant: 'string',
      id: 'string',
      taskId: 'string',
      url: 'string+',
      token: 'string',
      authentication: 'AuthenticationInfo',
    }),
    ListTaskPushNotificationConfigsResponse: message({
      configs: 'TaskPushNotificationConfig[]',
      nextPageToken: 'string',
    }),

    AgentCard: message({
      name: 'string+',
      description: 'string!',
      supportedInterfaces: 'AgentInterface[]+',
      provider: 'AgentProvider',
      version: 'string+',
      documentationUrl: 'string',
      capabilities: 'AgentCapabilities!',
      securitySchemes: 'SecurityScheme{}',
      securityRequirements: 'SecurityRequirement[]',
      defaultInputModes: 'string[]+',
      defaultOutputModes: 'string[]+',
      skills: 'AgentSkill[]~',
      signatures: 'AgentCardSignature[]',
      iconUrl: 'string',
    }),
    AgentInterface: message({
      url: 'string+',
      protocolBinding: 'string+',
      tenant: 'string',
      protocolVersion: 'string+',
    }),
    AgentProvider: message({ url: 'string+', organization: 'string+' }),
    AgentCapabilities: message({
      streaming: 'bool',
      pushNotifications: 'bool',
      extensions: 'AgentExtension[]',
      extendedAgentCard: 'bool',
    }),
    AgentExtension: message({ uri: 'string', description: 'string', required: 'bool', params: 'struct' }),
    AgentSkill: message({
      id: 'string+',
      name: 'string+',
      description: 'string!',
      tags: 'string[]+',
      examples: 'string[]',
      inputModes: 'string[]',
      outputModes: 'string[]',
      securityRequirements: 'SecurityRequirement[]',
    }),
    AgentCardSignature: message({ protected: 'string+', signature: 'string+', header: 'struct' }),

    StringList: message({ list: 'string[]' }),
    SecurityRequirement: message({ schemes: 'StringList{}' }),
    SecurityScheme: oneOf({
      apiKeySecurityScheme: 'APIKeySecurityScheme',
      httpAuthSecurityScheme: 'HTTPAuthSecurityScheme',
      oauth2SecurityScheme: 'OAuth2SecurityScheme',
      openIdConnectSecurityScheme: 'OpenIdConnectSecurityScheme',
      mtlsSecurityScheme: 'MutualTlsSecurityScheme',
    }),
    APIKeySecurityScheme: message({ description: 'string', location: 'keyLocation!', name: 'string+' }),
    HTTPAuthSecurityScheme: message({ description: 'string', scheme: 'string+', bearerFormat: 'string' }),
    OAuth2SecurityScheme: message({ description: 'string', flows: 'OAuthFlows!', oauth2MetadataUrl: 'string' }),
    OpenIdConnectSecurityScheme: message({ description: 'string', openIdConnectUrl: 'string+' }),
    MutualTlsSecurityScheme: message({ description: 'string' }),
    OAuthFlows: oneOf({
      authorizationCode: 'AuthorizationCodeOAuthFlow',
      clientCredentials: 'ClientCredentialsOAuthFlow',
      implicit: 'ImplicitOAuthFlow',
      password: 'PasswordOAuthFlow',
      deviceCode: 'DeviceCodeOAuthFlow',
    }),
    AuthorizationCodeOAuthFlow: message({
      authorizationUrl: 'string+',
      tokenUrl: 'string+',
      pkceRequired: 'bool',
      ...flow,
    }),
    ClientCredentialsOAuthFlow: message({ tokenUrl: 'string+', ...flow }),
    DeviceCodeOAuthFlow: message({ deviceAuthorizationUrl: 'string+', tokenUrl: 'string+', ...flow }),
    ImplicitOAuthFlow: message({ authorizationUrl: 'string', ...deprecatedFlow }),
    PasswordOAuthFlow: message({ tokenUrl: 'string', ...deprecatedFlow }),
  },
};

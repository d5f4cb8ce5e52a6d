import {
  boolean,
  content,
  DATE_AND_TIME,
  keyLocation,
  listOf,
  mapOf,
  message,
  nonEmpty,
  nonEmptyListOf,
  oneOf,
  ref,
  SCALARS,
  string,
  strings,
  struct,
  type Fields,
  type Schema,
} from './schema.ts';

/** The names in the order of their numbers, from 1. The zero value means "not set", so it is no valid value. */
const protoEnum = (prefix: string, names: string[]): Schema => ({ enum: names.map((name) => prefix + name) });

/** Appendix A.2 asks servers to send only the current form. */
const former: Schema = { deprecated: true };
const common = { metadata: struct, kind: former };
const scopes = mapOf(string);
const securityRequirements = listOf(ref('SecurityRequirement'));

/** What a server sends in A2A 1.0. */
export const SCHEMA_1_0 = {
  ...SCALARS,
  Value: {},
  Integer: { title: 'an integer', type: ['integer', 'string'], pattern: String.raw`^-?\d+$` },
  Timestamp: {
    title: 'an ISO 8601 time in UTC that ends in Z',
    type: 'string',
    format: 'date-time',
    pattern: String.raw`${DATE_AND_TIME}(\.\d{1,9})?Z$`,
  },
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
    { text: content, raw: ref('Bytes'), url: content, data: ref('Value') },
    { filename: string, mediaType: string, ...common },
  ),
  Message: message(
    { messageId: nonEmpty, role: ref('Role'), parts: nonEmptyListOf(ref('Part')) },
    { contextId: string, taskId: string, extensions: strings, referenceTaskIds: strings, ...common },
  ),
  Artifact: message(
    { artifactId: nonEmpty, parts: nonEmptyListOf(ref('Part')) },
    { name: string, description: content, extensions: strings, metadata: struct },
  ),
  TaskStatus: message({ state: ref('TaskState') }, { message: ref('Message'), timestamp: ref('Timestamp') }),
  Task: message(
    { id: nonEmpty, status: ref('TaskStatus') },
    { contextId: string, artifacts: listOf(ref('Artifact')), history: listOf(ref('Message')), ...common },
  ),
  TaskStatusUpdateEvent: message(
    { taskId: nonEmpty, contextId: nonEmpty, status: ref('TaskStatus') },
    { ...common, final: former },
  ),
  TaskArtifactUpdateEvent: message(
    { taskId: nonEmpty, contextId: nonEmpty, artifact: ref('Artifact') },
    { append: boolean, lastChunk: boolean, ...common },
  ),
  SendMessageResponse: oneOf({ task: ref('Task'), message: ref('Message') }),
  StreamResponse: oneOf({
    task: ref('Task'),
    message: ref('Message'),
    statusUpdate: ref('TaskStatusUpdateEvent'),
    artifactUpdate: ref('TaskArtifactUpdateEvent'),
  }),
  ListTasksResponse: message({
    tasks: listOf(ref('Task')),
    nextPageToken: string,
    pageSize: ref('Integer'),
    totalSize: ref('Integer'),
  }),

  AuthenticationInfo: message({ scheme: nonEmpty }, { credentials: string }),
  TaskPushNotificationConfig: message(
    { url: nonEmpty },
    { tenant: string, id: string, taskId: string, token: string, authentication: ref('AuthenticationInfo') },
  ),
  ListTaskPushNotificationConfigsResponse: message(
    {},
    { configs: listOf(ref('TaskPushNotificationConfig')), nextPageToken: string },
  ),

  AgentCard: message(
    {
      name: nonEmpty,
      description: string,
      supportedInterfaces: nonEmptyListOf(ref('AgentInterface')),
      version: nonEmpty,
      capabilities: ref('AgentCapabilities'),
      defaultInputModes: nonEmptyListOf(string),
      defaultOutputModes: nonEmptyListOf(string),
      skills: listOf(ref('AgentSkill')),
    },
    {
      provider: ref('AgentProvider'),
      documentationUrl: string,
      securitySchemes: mapOf(ref('SecurityScheme')),
      securityRequirements,
      signatures: listOf(ref('AgentCardSignature')),
      iconUrl: string,
    },
  ),
  AgentInterface: message({ url: nonEmpty, protocolBinding: nonEmpty, protocolVersion: nonEmpty }, { tenant: string }),
  AgentProvider: message({ url: nonEmpty, organization: nonEmpty }),
  AgentCapabilities: message(
    {},
    {
      streaming: boolean,
      pushNotifications: boolean,
      extensions: listOf(ref('AgentExtension')),
      extendedAgentCard: boolean,
    },
  ),
  AgentExtension: message({}, { uri: string, description: string, required: boolean, params: struct }),
  AgentSkill: message(
    { id: nonEmpty, name: nonEmpty, description: string, tags: nonEmptyListOf(string) },
    { examples: strings, inputModes: strings, outputModes: strings, securityRequirements },
  ),
  AgentCardSignature: message({ protected: nonEmpty, signature: nonEmpty }, { header: struct }),

  StringList: message({}, { list: strings }),
  SecurityRequirement: message({}, { schemes: mapOf(ref('StringList')) }),
  SecurityScheme: oneOf({
    apiKeySecurityScheme: ref('APIKeySecurityScheme'),
    httpAuthSecurityScheme: ref('HTTPAuthSecurityScheme'),
    oauth2SecurityScheme: ref('OAuth2SecurityScheme'),
    openIdConnectSecurityScheme: ref('OpenIdConnectSecurityScheme'),
    mtlsSecurityScheme: ref('MutualTlsSecurityScheme'),
  }),
  APIKeySecurityScheme: message({ location: keyLocation, name: nonEmpty }, { description: string }),
  HTTPAuthSecurityScheme: message({ scheme: nonEmpty }, { description: string, bearerFormat: string }),
  OAuth2SecurityScheme: message({ flows: ref('OAuthFlows') }, { description: string, oauth2MetadataUrl: string }),
  OpenIdConnectSecurityScheme: message({ openIdConnectUrl: nonEmpty }, { description: string }),
  MutualTlsSecurityScheme: message({}, { description: string }),
  OAuthFlows: oneOf({
    authorizationCode: ref('AuthorizationCodeOAuthFlow'),
    clientCredentials: ref('ClientCredentialsOAuthFlow'),
    implicit: ref('ImplicitOAuthFlow'),
    password: ref('PasswordOAuthFlow'),
    deviceCode: ref('DeviceCodeOAuthFlow'),
  }),
  AuthorizationCodeOAuthFlow: message(
    { authorizationUrl: nonEmpty, tokenUrl: nonEmpty, scopes },
    { refreshUrl: string, pkceRequired: boolean },
  ),
  ClientCredentialsOAuthFlow: message({ tokenUrl: nonEmpty, scopes }, { refreshUrl: string }),
  DeviceCodeOAuthFlow: message(
    { deviceAuthorizationUrl: nonEmpty, tokenUrl: nonEmpty, scopes },
    { refreshUrl: string },
  ),
  ImplicitOAuthFlow: message({}, { authorizationUrl: string, refreshUrl: string, scopes }),
  PasswordOAuthFlow: message({}, { tokenUrl: string, refreshUrl: string, scopes }),
} satisfies Fields;

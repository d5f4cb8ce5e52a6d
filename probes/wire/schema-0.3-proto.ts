import { SCHEMA_0_3 } from './schema-0.3.ts';
import { SCHEMA_1_0 } from './schema-1.0.ts';
import {
  content,
  listOf,
  message,
  nameIn,
  nonEmpty,
  oneOf,
  ref,
  string,
  strings,
  struct,
  type Fields,
  type Schema,
} from './schema.ts';

/** ProtoJSON leaves out a field that holds its default, so only those that may not be empty stay required. */
function withoutDefaults({ required, ...schema }: Schema, changes: Fields = {}): Schema {
  const properties = Object.entries({ ...schema.properties, ...changes }).filter(([name]) => name !== 'kind');
  const needed = properties.filter(([name, field]) => required?.includes(name) && (field.minLength ?? nameIn(field)));
  return {
    ...schema,
    ...(schema.properties && { properties: Object.fromEntries(properties) }),
    ...(needed.length > 0 && { required: needed.map(([name]) => name) }),
  };
}

const like = (schema: Fields, names: RegExp): Fields =>
  Object.fromEntries(
    Object.entries(schema).flatMap(([name, shape]) => (names.test(name) ? [[name, withoutDefaults(shape)]] : [])),
  );

const security = listOf(ref('SecurityRequirement'));

/** What a server sends in A2A 0.3 on HTTP+JSON and gRPC: the proto of that version, in ProtoJSON. */
export const SCHEMA_0_3_PROTO: Fields = {
  ...like(SCHEMA_0_3, /^(Content|Struct|Bytes|Timestamp|Artifact|Task.*|Agent.*|AuthenticationInfo|PushConfig)$/),
  ...like(SCHEMA_1_0, /^(Role|StringList|.*Security.*|.*OAuth.*|(SendMessage|Stream|ListTaskPush.*)Response)$/),
  TaskState: { enum: SCHEMA_1_0.TaskState.enum?.map((name) => name.replace('CANCELED', 'CANCELLED')) },
  Part: oneOf({ text: content, file: ref('FilePart'), data: ref('DataPart') }),
  FilePart: oneOf({ fileWithUri: content, fileWithBytes: ref('Bytes') }, { mimeType: string }),
  DataPart: message({ data: struct }),
  Message: message(
    { messageId: nonEmpty, role: ref('Role') },
    { content: listOf(ref('Part')), contextId: string, taskId: string, metadata: struct, extensions: strings },
  ),
  TaskPushNotificationConfig: message({ name: nonEmpty, pushNotificationConfig: ref('PushConfig') }),
  AgentCard: withoutDefaults(SCHEMA_0_3.AgentCard, { security }),
  AgentSkill: withoutDefaults(SCHEMA_0_3.AgentSkill, { security }),
};

import { SCHEMA_0_3_PROTO } from './schema-0.3-proto.ts';
import { SCHEMA_0_3 } from './schema-0.3.ts';
import { SCHEMA_1_0 } from './schema-1.0.ts';
import type { Fields } from './schema.ts';

export type SchemaName = '1.0' | '0.3' | '0.3-proto';

export interface WireSchema {
  title: string;
  $defs: Fields;
  /** ProtoJSON reads null as absent, and an enum from its number. */
  isProtoJson: boolean;
}

/** Published as schemas/a2a-NAME.schema.json. */
export const SCHEMAS: Record<SchemaName, WireSchema> = {
  '1.0': { title: 'What a server sends in A2A 1.0', $defs: SCHEMA_1_0, isProtoJson: true },
  '0.3': { title: 'What a server sends in A2A 0.3 over JSON-RPC', $defs: SCHEMA_0_3, isProtoJson: false },
  '0.3-proto': {
    title: 'What a server sends in A2A 0.3 on HTTP+JSON and gRPC',
    $defs: SCHEMA_0_3_PROTO,
    isProtoJson: true,
  },
};

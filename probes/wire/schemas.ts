import { SCHEMA_0_3 } from './schema-0.3.ts';
import { SCHEMA_1_0 } from './schema-1.0.ts';
import type { Fields } from './schema.ts';

export type SchemaName = '1.0' | '0.3';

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
};

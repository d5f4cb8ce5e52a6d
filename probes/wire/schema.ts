/** The keywords of JSON Schema that the wire schemas use. */
export interface Schema {
  $ref?: string;
  type?: string | string[];
  /** What a value must be, as it reads in a finding. */
  title?: string;
  properties?: Fields;
  required?: string[];
  items?: Schema;
  additionalProperties?: Schema;
  oneOf?: { required: string[] }[];
  anyOf?: Schema[];
  enum?: string[];
  const?: string;
  format?: string;
  pattern?: string;
  minLength?: 1;
  minItems?: 1;
  /** A field of an earlier version. */
  deprecated?: true;
}

export type Fields = Record<string, Schema>;

const DEFS = '#/$defs/';

export const ref = (name: string): Schema => ({ $ref: DEFS + name });
export const nameIn = ({ $ref }: Schema): string | undefined => $ref?.slice(DEFS.length);

export const string: Schema = { type: 'string' };
export const nonEmpty: Schema = { type: 'string', minLength: 1 };
export const boolean: Schema = { type: 'boolean' };
export const listOf = (items: Schema): Schema => ({ type: 'array', items });
export const nonEmptyListOf = (items: Schema): Schema => ({ ...listOf(items), minItems: 1 });
export const mapOf = (values: Schema): Schema => ({ type: 'object', additionalProperties: values });
export const strings = listOf(string);
export const struct = ref('Struct');
export const content = ref('Content');
export const keyLocation: Schema = { enum: ['header', 'query', 'cookie'] };

export const message = (required: Fields, optional: Fields = {}): Schema => ({
  type: 'object',
  properties: { ...required, ...optional },
  ...(Object.keys(required).length > 0 && { required: Object.keys(required) }),
});

export const oneOf = (members: Fields, optional: Fields = {}): Schema => ({
  ...message({}, { ...members, ...optional }),
  oneOf: Object.keys(members).map((name) => ({ required: [name] })),
});

/** One of several definitions, by the value of the member `tag`. */
export const tagged = (tag: string, variants: Record<string, string>): Schema => ({
  ...message({ [tag]: { enum: Object.keys(variants) } }),
  anyOf: Object.values(variants).map(ref),
});

export const DATE_AND_TIME = String.raw`^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d`;
const DIGIT_64 = String.raw`[\w+/-]`;

export const SCALARS: Fields = {
  Content: string,
  Struct: { type: 'object' },
  Bytes: {
    title: 'base64',
    type: 'string',
    // Either alphabet, padded or not, as ProtoJSON allows. Written out, a group is matched without a stack.
    pattern: `^(?:${DIGIT_64.repeat(4)})*(?:${DIGIT_64}{2,3})?=*$`,
  },
};

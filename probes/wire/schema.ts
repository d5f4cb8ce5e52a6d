/**
 * A field is written as its type, then `[]` for a list or `{}` for a map, then `!` if it is required, `+` if it is
 * required and may not be empty, or `~` if it is required and should not be empty. `=x` is the constant "x".
 */
export type Fields = Record<string, string>;

export type Shape =
  | { fields: Fields; oneOf?: string[] }
  /** From the spelling on the wire to the one that checks see. */
  | { values: Record<string, string>; numbered?: string[] }
  /** One of several shapes, told apart by a member. */
  | { tag: string; variants: Record<string, string> };

export interface Schema {
  shapes: Record<string, Shape>;
  /** ProtoJSON reads null as absent, and an integer from a string. */
  protoJson: boolean;
}

export interface Field {
  type: string;
  container?: '[]' | '{}';
  presence?: '!' | '+' | '~';
}

const parsed = new Map<string, Field>();

export function parseField(notation: string): Field {
  let field = parsed.get(notation);
  if (!field) {
    const [, type = '', container, presence] = /^(.+?)(\[\]|\{\})?([!+~])?$/.exec(notation) ?? [];
    field = { type, container, presence } as Field;
    parsed.set(notation, field);
  }
  return field;
}

export const message = (fields: Fields): Shape => ({ fields });
export const oneOf = (members: Fields, others: Fields = {}): Shape => ({
  fields: { ...members, ...others },
  oneOf: Object.keys(members),
});

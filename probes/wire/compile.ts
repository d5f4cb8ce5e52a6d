import { Ajv, type Options } from 'ajv';
import { fullFormats } from 'ajv-formats/dist/formats.js';
import { SCHEMAS } from './schemas.ts';

/** Each definition, under the key `SCHEMA/NAME`. */
export const DEFINITIONS = Object.entries(SCHEMAS).flatMap(([schema, { $defs }]) =>
  Object.entries($defs).map(([name, definition]) => ({ key: `${schema}/${name}`, definition })),
);

/**
 * An ajv that checks each definition without those that it refers to. The reader follows the references, so that it
 * can mend an object before ajv sees it, and since ajv takes quadratic time to gather many errors through them.
 */
export function createAjv(code?: Options['code']): Ajv {
  const ajv = new Ajv({
    allErrors: true,
    messages: false,
    formats: fullFormats,
    allowUnionTypes: true,
    meta: false,
    validateSchema: false,
    // Counting code points would read each long string once more, to learn only that it is not empty.
    // eslint-disable-next-line @typescript-eslint/no-deprecated
    unicode: false,
    unicodeRegExp: false,
    logger: false,
    code,
  });
  for (const { key, definition } of DEFINITIONS) {
    const alone = JSON.stringify(definition, (keyword, value: unknown) => (keyword === '$ref' ? undefined : value));
    ajv.addSchema(JSON.parse(alone) as object, key);
  }
  return ajv;
}

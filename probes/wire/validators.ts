// The build replaces this module with ajv's compiled code, so that the command need not load ajv.
import type { ValidateFunction } from 'ajv';
import { createAjv } from './compile.ts';

const ajv = createAjv();

export const validatorOf = (key: string): ValidateFunction | undefined => ajv.getSchema(key);

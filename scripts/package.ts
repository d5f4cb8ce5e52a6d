import { createRequire } from 'node:module';
import { dirname } from 'node:path';

const require = createRequire(import.meta.url);

/** Found by the package's own name, which holds in a checkout, in the bundle and in node_modules alike. */
export const PACKAGE_ROOT = dirname(require.resolve('a2a-probe/package.json'));
export const { name: TOOL_NAME, version: TOOL_VERSION } = require('a2a-probe/package.json') as {
  name: string;
  version: string;
};

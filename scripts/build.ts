import { _ } from 'ajv';
import standalone from 'ajv/dist/standalone/index.js';
import { build, type BuildOptions, type Plugin } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };
import { createAjv, DEFINITIONS } from '../probes/wire/compile.ts';

function compiledValidators(): string {
  const ajv = createAjv({ source: true, esm: true, formats: _`fullFormats` });
  const keys = DEFINITIONS.map(({ key }) => key);
  return `import { fullFormats } from 'ajv-formats/dist/formats.js';
    ${standalone.default(ajv, Object.fromEntries(keys.map((key, index) => [`check${index}`, key])))}
    const validators = new Map([${keys.map((key, index) => `[${JSON.stringify(key)}, check${index}]`).join()}]);
    export const validatorOf = (key) => validators.get(key);`;
}

const precompile: Plugin = {
  name: 'precompile-validators',
  setup: (bundler) =>
    bundler.onLoad({ filter: /wire[\\/]validators\.ts$/ }, () => ({ contents: compiledValidators() })),
};

const options: BuildOptions = {
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  // Every run asks git for its commit, and execa's hundred files take four times as long to load as one does.
  external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }).filter((name) => name !== 'execa'),
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  plugins: [precompile],
};

// Built apart, so that the command's chunks are not cut up by what Playwright's entries share with it.
await Promise.all([
  build({ ...options, entryPoints: ['scripts/cli.ts'], outdir: 'dist' }),
  build({
    ...options,
    entryPoints: ['index', 'specs', 'setup', 'reporter'].map((name) => `fixtures/playwright/${name}.ts`),
    outdir: 'dist/playwright',
  }),
]);

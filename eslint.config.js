import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

/** Data flows one way, so a layer may not import the layers that are built on it. */
const layer = (folder, above) => ({
  files: [`${folder}/**/*.ts`],
  rules: {
    'no-restricted-imports': [
      'error',
      { patterns: [{ regex: `^(\\.\\./)+(${above.join('|')})(/|$)`, message: `${folder}/ may not depend on it.` }] },
    ],
  },
});

/** Inside probes/ a call goes one way too. Each folder may import only those before it, and the files beside them. */
const PROBE_LAYERS = [
  'protocol',
  'wire',
  'dialects',
  'evidence',
  'card',
  'transport',
  'bindings',
  'client',
  'timeline',
  'acts',
  'stories',
  'checks',
  'explore',
];

export default defineConfig(
  { ignores: ['dist', 'reports/runs'] },
  js.configs.recommended,
  tseslint.configs.strictTypeChecked,
  {
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/no-confusing-void-expression': [
        'error',
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true, allowBoolean: true }],
    },
  },
  layer('reports', ['probes', 'specs', 'fixtures', 'scripts']),
  layer('probes', ['specs', 'fixtures', 'scripts']),
  ...PROBE_LAYERS.map((name, index) =>
    layer(`probes/${name}`, [
      ...PROBE_LAYERS.slice(index + 1),
      ...(name === 'explore' ? [] : ['run.ts', 'stages.ts', 'survey.ts']),
      'specs',
      'fixtures',
      'scripts',
    ]),
  ),
  layer('specs', ['fixtures', 'scripts']),
  layer('fixtures/dummy', ['specs', 'scripts']),
  {
    // The SDK and framework agents bring their own dependencies, so their types are not here to read.
    files: ['tests/**', 'fixtures/*-agents/**', '**/*.js', 'vitest.config.ts'],
    extends: [tseslint.configs.disableTypeChecked],
  },
  {
    files: ['tests/**'],
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'off',
      '@typescript-eslint/no-non-null-assertion': 'off',
    },
  },
);

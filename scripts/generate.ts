import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { generatedFiles } from './generate/files.ts';
import { PACKAGE_ROOT } from './package.ts';

for (const [name, content] of Object.entries(generatedFiles())) {
  const path = join(PACKAGE_ROOT, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../package.ts';

export interface Sdk {
  name: string;
  package: string;
  /** The programs that its `install.sh` and `start.sh` call. */
  needs: string[];
  /** Holds `install.sh`, and `start.sh` if there is an agent. */
  folder: string;
}

const sdk = (name: string, packageName: string, ...needs: string[]): Sdk => ({
  name,
  package: packageName,
  needs,
  folder: join(PACKAGE_ROOT, 'fixtures', 'sdk-agents', name),
});

export const SDKS = [
  sdk('javascript', '@a2a-js/sdk', 'npm'),
  sdk('python', 'a2a-sdk', 'python3'),
  sdk('go', 'a2a-go/v2', 'go'),
  sdk('rust', 'a2a-server-lf', 'cargo'),
  sdk('java', 'a2a-java-sdk-reference-jsonrpc', 'mvn'),
  sdk('javascript-0.3', '@a2a-js/sdk', 'npm'),
];

/** An SDK without a baseline has no known faults. */
export function baselineFileOf({ folder }: Sdk): string | undefined {
  const file = join(folder, 'baseline.yaml');
  return existsSync(file) ? file : undefined;
}

import { existsSync } from 'node:fs';
import { join } from 'node:path';

export const CI_SERVICES = ['github', 'gitlab'] as const;
export type CiService = (typeof CI_SERVICES)[number];

interface Job {
  target: string;
  /** The targets file, from the root of the repository. */
  config: string;
  variables: string[];
}

export interface CiFile {
  /** From the root of the repository. */
  path: string;
  text: string;
  /** What the user has yet to do on the service. */
  next: string;
}

const INSTALL = 'npm install --no-save --allow-git=root --allow-remote=root "${A2A_PROBE_SOURCE:?}"';
const SOURCE = 'a git URL of a2a-probe, or the path or URL of a tarball from "npm pack"';

const commandOf = ({ target }: Job): string =>
  `npx --no-install a2a-probe --target ${target} --allow-external --output-dir a2a-report`;

const github = (job: Job): CiFile => ({
  path: join('.github', 'workflows', 'a2a-conformance.yml'),
  next: `Set the repository variable A2A_PROBE_SOURCE${job.variables.length > 0 ? `, and the secrets ${job.variables.join(', ')}` : ''}.`,
  text: `name: A2A conformance

on:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  conformance:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Install a2a-probe
        env:
          # Set it to ${SOURCE}.
          A2A_PROBE_SOURCE: \${{ vars.A2A_PROBE_SOURCE }}
        run: ${INSTALL}
      - name: Probe the agent
        env:
          CONFORMANCE_CONFIG: ${JSON.stringify(job.config)}
${job.variables.map((name) => `          ${name}: \${{ secrets.${name} }}\n`).join('')}        run: ${commandOf(job)}
      - name: Keep the report, above all a red one
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: a2a-report
          path: a2a-report
`,
});

const gitlab = (job: Job): CiFile => ({
  path: 'a2a-probe.gitlab-ci.yml',
  next: `Add "include: a2a-probe.gitlab-ci.yml" to .gitlab-ci.yml, and set the CI/CD variables ${['A2A_PROBE_SOURCE', ...job.variables].join(', ')}.`,
  text: `# A2A_PROBE_SOURCE is ${SOURCE}.
a2a-conformance:
  image: node:24
  timeout: 20m
  variables:
    CONFORMANCE_CONFIG: ${JSON.stringify(job.config)}
  script:
    - ${INSTALL}
    - ${commandOf(job)}
  artifacts:
    when: always
    paths:
      - a2a-report
    reports:
      junit: a2a-report/junit.xml
`,
});

export function ciFileFor(job: Job, root: string, chosen?: CiService): CiFile {
  const service = chosen ?? (existsSync(join(root, '.gitlab-ci.yml')) ? 'gitlab' : 'github');
  return { github, gitlab }[service](job);
}

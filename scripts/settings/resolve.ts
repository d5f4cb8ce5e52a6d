import type { BindingName, ProbeSettings } from '../../probes/settings.ts';
import type { Impact } from '../../reports/impact.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { type Context, readContext, type SettingsInput } from './context.ts';
import { rerunArgumentsOf, shownOf } from './describe.ts';
import { type InForce, settingsInForce } from './in-force.ts';
import { doubtsAbout } from './intent.ts';
import { probeSettingsOf, toMs } from './probe-settings.ts';
import { type Choice, DUMMY, outputDirOf, select } from './selection.ts';
import { refuseMisspeltVariables } from './spelling.ts';
import { flagOf, SETTINGS, variableOf } from './table.ts';

export type { SettingsInput } from './context.ts';
export { outputDirsOf } from './output-dirs.ts';

const MAX_PROBLEMS_SHOWN = 10;

export interface Target {
  name: string;
  agent:
    | { kind: 'dummy'; port?: number; faults: string[]; variants: string[] }
    | { kind: 'command'; command: string; cwd: string; timeoutMs: number }
    | { kind: 'external' };
  /** For the dummy agent, `sutUrl` lacks the port. */
  probe: ProbeSettings;
  outputDir: string;
  only: string[];
  bindings: BindingName[];
  failOn: ('warned' | 'untested')[];
  minImpact?: Impact;
  verbose: boolean;
  baselineFile?: string;
  skipRepoSync: boolean;
  /** What a probe run would be refused for, as sentences. Empty unless `readsOnlyCard`. */
  missing: string[];
  /** The settings in force, by their keys in the targets file. A secret is "(set)". */
  shown: Record<string, unknown>;
  /** The flags that make another run hit this target in the same way, without a selection or a secret. */
  rerunArguments: string[];
}

function agentOf(choice: Choice, { values, givens, isLocal, label }: InForce): Target['agent'] {
  const start = givens.get('start');
  if (values.sut_url === undefined) {
    if (start) throw new UsageError(`${start.label} also needs ${label('sut_url')}: where the agent will answer.`);
    // An entry that lost its URL must not pass on the dummy agent's merits.
    if (choice.name !== DUMMY) {
      throw new UsageError(`${label('sut_url')} is missing. Only a target named ${DUMMY} runs the dummy agent.`);
    }
    const port = values.sut_port === 0 ? undefined : values.sut_port;
    return { kind: 'dummy', port, faults: values.fault ?? [], variants: values.variant ?? [] };
  }

  const modifier = (['fault', 'variant'] as const).find((key) => values[key]?.length);
  if (modifier) {
    throw new UsageError(
      `${label(modifier)} is only for the dummy agent, but ${label('sut_url')} names another. ` +
        `Remove it, or run ${flagOf('target')} ${DUMMY}.`,
    );
  }
  if (!start || values.start === undefined) return { kind: 'external' };
  if (!isLocal) throw new UsageError(`${start.label} needs ${label('sut_url')} to be on loopback, such as 127.0.0.1.`);
  return { kind: 'command', command: values.start, cwd: start.directory, timeoutMs: toMs(values.start_timeout) };
}

function missingFor(choice: Choice, agent: Target['agent'], probe: ProbeSettings, settings: InForce): string[] {
  const { values, label } = settings;
  const { origin } = new URL(probe.sutUrl);
  const missing = [];
  if (agent.kind === 'external' && !values.allow_external) {
    missing.push(
      `This run did not start the agent at ${origin}, and probes create real tasks there: test deployments only. ` +
        `To go on, set ${variableOf('allow_external')}=1 in the environment (.env does not count) or pass ` +
        `${flagOf('allow_external')}.`,
    );
  }
  if (!probe.owner && !values.no_auth) {
    const noAuth = choice.isNamed ? 'no_auth: true' : `${variableOf('no_auth')}=1`;
    missing.push(
      `There is no credential for ${origin}. Set ${label('auth_token')} or another kind of credential, or ${noAuth} ` +
        `if the agent needs none.${choice.isNamed ? ' A named target takes these only from its own entry.' : ''}`,
    );
  }
  return missing;
}

function targetOf(choice: Choice, context: Context): Target {
  const ignored = choice.isNamed && context.givens.find(({ key, source }) => source === 'flag' && SETTINGS[key].own);
  if (ignored) {
    throw new UsageError(
      `${ignored.label} does not apply to the target ${choice.name}, which takes its URL and credentials only from ` +
        `its own entry. Set ${ignored.key} there.`,
    );
  }
  const settings = settingsInForce(choice, context);
  const agent = agentOf(choice, settings);
  const probe = probeSettingsOf(settings);
  const { values } = settings;
  return {
    name: choice.name,
    agent,
    probe,
    outputDir: outputDirOf(choice, context),
    only: values.only ?? [],
    bindings: values.binding ?? [],
    failOn: values.fail_on ?? [],
    minImpact: values.min_impact,
    verbose: values.verbose ?? false,
    baselineFile: values.baseline,
    skipRepoSync: values.skip_repo_sync ?? false,
    missing: missingFor(choice, agent, probe, settings),
    shown: shownOf(settings),
    rerunArguments: rerunArgumentsOf(choice, settings),
  };
}

/** Targets run side by side, so no two may claim the same folder or port. */
function refuseSharedClaims(targets: Target[]): void {
  const claimants = new Map<string, string>();
  for (const { name, agent, probe, outputDir } of targets) {
    const ports = [
      probe.webhook?.port,
      agent.kind === 'dummy' && agent.port,
      agent.kind === 'command' && new URL(probe.sutUrl).port,
    ];
    for (const claim of [`the folder ${outputDir}`, ...ports.flatMap((port) => (port ? [`port ${port}`] : []))]) {
      const rival = claimants.get(claim);
      if (rival === name) throw new UsageError(`The agent and the webhook receiver cannot both use ${claim}.`);
      if (rival) throw new UsageError(`The targets ${rival} and ${name} run side by side and cannot share ${claim}.`);
      claimants.set(claim, name);
    }
  }
}

function refuse(problems: string[]): void {
  if (problems.length > 0) throw new UsageError(problems.slice(0, MAX_PROBLEMS_SHOWN).join('\n'));
}

/** Turns flags, the environment, `.env` and the targets file into the targets to run, or throws a `UsageError`. */
export function resolveTargets(input: SettingsInput): Target[] {
  const context = readContext(input);
  refuse(context.problems);
  refuseMisspeltVariables([...context.variables.keys()].filter((name) => !context.file?.text.includes(`\${${name}`)));
  const { choices, problem } = select(context);
  refuse([...doubtsAbout(choices, context), ...(problem ? [problem] : [])]);

  const targets = choices.map((choice) => targetOf(choice, context));
  refuseSharedClaims(targets);
  if (!input.readsOnlyCard) refuse(targets.flatMap(({ missing }) => missing));
  return targets;
}

import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { inheritedOnly, inheritedReason } from '../../reports/baseline-changes.ts';
import { updateBaselineFile } from '../../reports/baseline-update.ts';
import { orUsageError, writeAtomically } from '../../reports/files.ts';
import type { Report } from '../../reports/model.ts';
import { readReport } from '../../reports/read-report.ts';
import { counted, plainText } from '../../reports/text.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { checks } from '../../specs/index.ts';
import { ciFileFor, type CiService } from '../init/ci-file.ts';
import { BASELINE_FILE, targetsFileFor, URL_VARIABLE, type Draft } from '../init/targets-file.ts';
import { confirm, isAttended } from '../run/ask.ts';
import { repositoryRoot } from '../run/commit.ts';
import { acknowledgementOf } from '../run/first-contact.ts';
import { interruption } from '../run/interruption.ts';
import { prepareRuns } from '../run/prepare.ts';
import { readCardOf } from '../run/read-card.ts';
import { pick, readContext, type Context, type SettingsInput } from '../settings/context.ts';
import { referencesIn } from '../settings/interpolate.ts';
import { orNone } from '../settings/output-dirs.ts';
import { resolveTargets } from '../settings/resolve.ts';
import { parseGiven, valueOf, type Given } from '../settings/sources.ts';
import { TARGETS_FILE } from '../settings/table.ts';
import { runWith } from './run.ts';

export interface InitOptions {
  /** Takes every offer without asking. */
  yes?: boolean;
  ci?: CiService;
}

const say = (text: string): void => console.log(plainText(text));

/** Says whether it wrote the file: one that is there already is left alone. */
function create(file: string, text: string): boolean {
  const shown = relative(process.cwd(), file);
  const isNew = !existsSync(file);
  if (isNew) {
    orUsageError(`Cannot write ${shown}`, () => {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text, { flag: 'wx' });
    });
  }
  say(isNew ? `Wrote ${shown}.` : `Kept ${shown}, which is there already.`);
  return isNew;
}

/** The target of an existing file that is this agent, so that a second `init` goes on where the first one stopped. */
function targetAt(url: string, { file, variables }: Context): string | undefined {
  const isAt = (entry: Given[]): boolean =>
    orNone(() => [pick(entry, 'sut_url', variables) ?? []].flat().map(parseGiven)).includes(url);
  return [...(file?.entries ?? [])].find(([, entry]) => isAt(entry))?.[0];
}

/** The variables that a target reads: those that must be set, and those that may. */
function variablesOf(name: string, { file }: Context): { required: string[]; optional: string[] } {
  const written = [...(file?.entries.get(name) ?? []), ...(file?.defaults ?? [])].map((given) => given.written);
  const read = referencesIn(JSON.stringify(written));
  const named = (isOptional: boolean) => [
    ...new Set(read.flatMap((each) => (each.isOptional === isOptional ? each.name : []))),
  ];
  return { required: named(false), optional: named(true) };
}

class Setup {
  readonly #draft: Draft;
  readonly #options: InitOptions;
  readonly #input: SettingsInput;
  readonly #file: string;
  readonly #name: string;

  constructor(draft: Draft, options: InitOptions, input: SettingsInput, file: string, name: string) {
    this.#draft = draft;
    this.#options = options;
    this.#input = input;
    this.#file = file;
    this.#name = name;
  }

  async #accepts(question: string): Promise<boolean> {
    return this.#options.yes ?? (isAttended() && (await confirm(question)));
  }

  /** Gives the report, or nothing if there was no run. */
  async firstRun(isAcknowledged: boolean): Promise<Report | undefined> {
    const input = {
      ...this.#input,
      flags: { config: this.#input.flags.config, target: this.#name, allowExternal: true },
    };
    const { url, obstacles } = this.#draft;
    if (obstacles.length > 0) {
      say(`A run could not judge yet. ${obstacles.join(' ')}`);
      return undefined;
    }
    const [target] = resolveTargets(input);
    const question = isAcknowledged
      ? 'Run the probes now?'
      : `Run the probes now? ${acknowledgementOf([new URL(url).origin])}`;
    if (!target || !(await this.#accepts(question))) return undefined;
    await runWith(input);
    console.log();
    return readReport(join(target.outputDir, 'report.json'));
  }

  async baseline(report: Report): Promise<void> {
    const inherited = inheritedOnly(report).checks.filter(({ status }) => status === 'failed');
    const file = join(this.#input.cwd, BASELINE_FILE);
    if (existsSync(file)) {
      say(`Kept ${BASELINE_FILE}, which is there already.`);
      return;
    }
    if (inherited.length === 0) {
      if (report.verdict === 'fail')
        say('No baseline is written: it would accept only faults of a known SDK that leak nothing.');
      return;
    }
    const count = counted(inherited.length, 'failure');
    if (!(await this.#accepts(`Accept the ${count} inherited from the SDK in a baseline, and no others?`))) return;
    updateBaselineFile(file, [report], inheritedReason([report]), { inherited: true });
    say(`Wrote ${BASELINE_FILE}, which accepts the ${count} inherited from the SDK.`);

    const text = readFileSync(this.#file, 'utf8');
    const line = `baseline: ${BASELINE_FILE}`;
    const hasOnePlace = readContext(this.#input).file?.entries.size === 1 && text.split('baseline:').length === 2;
    if (hasOnePlace && text.includes(`# ${line}`))
      writeAtomically(realpathSync(this.#file), text.replace(`# ${line}`, line));
    else say(`To use it, add "${line}" to the target ${this.#name}.`);
  }

  async ciFile(variables: string[]): Promise<void> {
    const root = (await repositoryRoot()) ?? this.#input.cwd;
    const job = { target: this.#name, config: relative(root, this.#file), variables };
    const { path, text, next } = ciFileFor(job, root, this.#options.ci);
    if (!this.#options.ci && !(await this.#accepts(`Write the CI job ${path}?`))) return;
    if (!create(join(root, path), text)) return;
    say(`  ${next}`);
    if (this.#name === 'local')
      say('  CI cannot reach your machine: let the run start the agent with "start", or give a deployed URL.');
  }
}

/** Sets a project up for an agent. It exits with 0 once the files are there, whatever a first run found. */
export async function init(flags: Record<string, unknown>, options: InitOptions): Promise<number> {
  const cwd = process.cwd();
  const given = { flags, env: process.env, cwd, readsOnlyCard: true };
  const [prepared] = await prepareRuns(given, checks);
  if (!prepared) return 2;
  const { agent, probe } = prepared.target;
  const url = probe.sutUrl;
  // The first run is of the new target, which a URL in the environment would contradict.
  const input = {
    flags,
    cwd,
    env: { ...process.env, CONFORMANCE_SUT_URL: undefined, CONFORMANCE_START: undefined, [URL_VARIABLE]: url },
  };
  const context = readContext(input);
  const existing = context.file && targetAt(url, context);
  if (context.file && !existing) {
    throw new UsageError(
      `${context.file.name} is there already, and init overwrites nothing. Add a target to it, or run init in another folder.`,
    );
  }
  const isAcknowledged = agent.kind !== 'external' || valueOf(context.givens, 'allow_external') === true;
  if (options.yes && !isAcknowledged) {
    throw new UsageError(
      '--yes runs the probes, which create real tasks: test deployments only. To go on, also pass --allow-external.',
    );
  }

  const { surveyed, obstacles, redactor } = await readCardOf(prepared, interruption());
  const card = surveyed?.discovery?.card;
  if (!card) {
    for (const line of ['No card was read, so nothing is written.', ...redactor.deep(obstacles)]) say(line);
    return 3;
  }
  const draft = {
    url,
    card: redactor.deep(card),
    givens: readContext(given).givens,
    obstacles: redactor.deep(obstacles),
  };
  const { name, text } = targetsFileFor(draft);
  const file = join(cwd, context.file?.name ?? TARGETS_FILE);
  create(file, text);
  const { required, optional } = variablesOf(existing ?? name, readContext(input));

  const setup = new Setup(draft, options, input, file, existing ?? name);
  const unset = (names: string[]): string[] => names.filter((variable) => !context.variables.has(variable));
  const missing = unset(required);
  const report = missing.length > 0 ? undefined : await setup.firstRun(isAcknowledged);
  if (report) await setup.baseline(report);
  await setup.ciFile([...required, ...optional]);

  if (required.includes(URL_VARIABLE)) say(`The URL may hold a key, so the file reads it from ${URL_VARIABLE}.`);
  if (missing.length > 0) say(`Set ${missing.join(' and ')} in the environment or in .env.`);
  if (!existing && unset(optional).length > 0)
    say(`To test for leaks between users, set ${unset(optional).join(' and ')}.`);
  const gate = `a2a-probe${existing && existing !== context.file?.defaultTarget ? ` --target ${existing}` : ''}${agent.kind === 'external' ? ' --allow-external' : ''}`;
  say(`Fill in the prompts in ${relative(cwd, file)}. Your gate is: ${gate}`);
  if (!report)
    say(
      'For a first run, a baseline of what the SDK gets wrong, and a CI job, run init again with --yes --allow-external.',
    );
  return 0;
}

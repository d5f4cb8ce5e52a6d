import type { PlannedCheck } from '../../probes/checks/plan.ts';
import { Skipped, Untested } from '../../probes/outcomes.ts';
import { whyPromptIsNeeded } from '../../probes/card/prompts.ts';
import type { ProbeSettings } from '../../probes/settings.ts';
import type { Survey } from '../../probes/survey.ts';
import { tokenSourceOf } from '../../probes/transport/oauth-card.ts';
import { groupBy } from '../../reports/digest.ts';
import { counted, plainText } from '../../reports/text.ts';
import { checks as allChecks } from '../../specs/index.ts';
import { anonymousByDefault } from '../run/first-contact.ts';
import { interruption } from '../run/interruption.ts';
import { prepareRuns } from '../run/prepare.ts';
import { readCardOf } from '../run/read-card.ts';

export async function plan(flags: Record<string, unknown>, { isBareUrl = false } = {}): Promise<number> {
  const input = { flags, env: process.env, cwd: process.cwd(), readsOnlyCard: true };
  const runs = await prepareRuns(isBareUrl ? anonymousByDefault(input) : input, allChecks);
  const signal = interruption();
  let exitCode = 0;
  for (const prepared of runs) {
    const { target } = prepared;
    const { settings, redactor, surveyed, obstacles } = await readCardOf(prepared, signal);
    const lines = [
      `Target ${target.name}: ${settings.sutUrl}`,
      ...(!surveyed || surveyed.obstacle ? [] : describe(surveyed, settings, target.verbose)),
      ...section('A run could not judge:', obstacles),
      ...section('A run would be refused:', target.missing),
    ];
    console.log(redactor.deep(lines).map(plainText).join('\n') + (prepared === runs.at(-1) ? '' : '\n'));
    if (obstacles.length > 0) exitCode = 3;
  }
  return exitCode;
}

const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
const section = (title: string, lines: string[]): string[] => (lines.length > 0 ? ['', title, ...indented(lines)] : []);

function originsOf({ discovery, ifaces }: Survey, { sutUrl, owner, other, webhook, jwksUrl }: ProbeSettings): string[] {
  const tokenUrls = [owner, other]
    .map((user) => user?.oauth && tokenSourceOf(user.oauth, discovery?.card))
    .map((source) => source?.tokenUrl ?? source?.metadataUrl);
  const urls = [sutUrl, ...ifaces.map(({ url }) => url?.href), ...tokenUrls, webhook?.publicUrl, jwksUrl];
  return [...new Set(urls.flatMap((url) => URL.parse(url ?? '')?.origin ?? []))];
}

function describe(surveyed: Survey, settings: ProbeSettings, isVerbose: boolean): string[] {
  const { discovery, interfaces, plan } = surveyed;
  const { card } = discovery ?? {};
  const running = plan.entries.filter(({ gap, iface }) => !gap && !iface?.obstacle);
  const skipped = plan.entries.filter(({ gap }) => gap instanceof Skipped);
  const untested = plan.entries.filter(({ gap }) => gap instanceof Untested);
  const doubtful = running.filter(({ doubt }) => doubt);
  const byReason = (entries: PlannedCheck[]): string[] => {
    const reasonOf = ({ gap, doubt }: PlannedCheck): string => (gap ?? doubt)?.message ?? '';
    return groupBy(entries, reasonOf)
      .sort((a, b) => b.length - a.length)
      .flatMap((group) => [
        `${counted(group.length, 'check')}: ${reasonOf(group[0])}`,
        ...(isVerbose ? indented(namesOf(group)) : []),
      ]);
  };
  const hint = isVerbose ? '' : ' --verbose names them.';
  return [
    ...(card ? [`Agent: ${card.name} ${card.version}`] : []),
    ...[(card && settings.isPromptDefault && whyPromptIsNeeded(card)) || []].flat(),
    ...section('Origins to be contacted:', originsOf(surveyed, settings)),
    ...section(
      'Interfaces:',
      interfaces.map(
        ({ binding, protocol_version, url, note }) =>
          `${binding} ${protocol_version} at ${url}${note ? `. ${note}` : ''}`,
      ),
    ),
    ...(isVerbose ? [...section('Will run:', namesOf(running)), ...section('Do not apply:', byReason(skipped))] : []),
    ...section('Will be untested:', byReason(untested)),
    ...section('Will run, and be untested unless the plain prompt brings the case about:', byReason(doubtful)),
    '',
    `${counted(running.length, 'check')} will run, and ${counted(skipped.length, 'does', 'do')} not apply.${hint}`,
    `They take at most ${counted(plan.mostMessages, 'message')}. A conforming agent refuses most of them unread.`,
  ];
}

function namesOf(entries: PlannedCheck[]): string[] {
  return groupBy(entries, ({ check }) => check.name).map((group) => {
    const on = group.flatMap(({ iface }) => (iface ? [`${iface.binding} ${iface.version}`] : []));
    return on.length > 0 ? `${group[0].check.name} (${on.join(', ')})` : group[0].check.name;
  });
}

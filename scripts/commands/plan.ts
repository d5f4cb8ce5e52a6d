import type { PlannedCheck } from '../../probes/checks/plan.ts';
import { Connection } from '../../probes/connection.ts';
import { redactorFor } from '../../probes/evidence/redactor.ts';
import { Skipped, Untested } from '../../probes/outcomes.ts';
import type { ProbeSettings } from '../../probes/settings.ts';
import { survey, type Survey } from '../../probes/survey.ts';
import { tokenSourceOf } from '../../probes/transport/oauth-card.ts';
import { counted, plainText } from '../../reports/text.ts';
import { checks as allChecks } from '../../specs/index.ts';
import { LaunchError } from '../launch.ts';
import { interruption } from '../run/interruption.ts';
import { startOwnAgent, urlOf } from '../run/own-agent.ts';
import { prepareRuns, type PreparedRun } from '../run/prepare.ts';

export async function plan(flags: Record<string, unknown>): Promise<number> {
  const runs = await prepareRuns({ flags, env: process.env, cwd: process.cwd(), readsOnlyCard: true }, allChecks);
  const signal = interruption();
  let exitCode = 0;
  for (const prepared of runs) {
    const { lines, isBlocked } = await planOf(prepared, signal);
    console.log(`${lines.map(plainText).join('\n')}\n`);
    if (isBlocked) exitCode = 3;
  }
  return exitCode;
}

async function planOf(
  { target, checks, selects }: PreparedRun,
  signal: AbortSignal,
): Promise<{ lines: string[]; isBlocked: boolean }> {
  const settings = { ...target.probe, sutUrl: await urlOf(target) };
  const redactor = redactorFor(settings);
  const connection = new Connection({ settings, redactor, signal });
  const heading = `Target ${target.name}: ${settings.sutUrl}`;
  let agent;
  try {
    agent = await startOwnAgent(target, { url: settings.sutUrl, log: () => undefined, signal });
    const surveyed = await survey(connection, checks, selects);
    const obstacles = [
      ...new Set(
        [surveyed.obstacle?.message, ...surveyed.faces.map(({ obstacle }) => obstacle)].flatMap((text) => text ?? []),
      ),
    ];
    const lines = [
      heading,
      ...(surveyed.obstacle ? [] : describe(surveyed, settings)),
      ...section('A run could not judge:', obstacles),
      ...section('A run would be refused:', target.missing),
    ];
    return { lines: redactor.deep(lines), isBlocked: obstacles.length > 0 };
  } catch (error) {
    if (!(error instanceof LaunchError)) throw error;
    return { lines: redactor.deep([heading, ...error.message.split('\n')]), isBlocked: true };
  } finally {
    await connection.close();
    await agent?.stop();
  }
}

const section = (title: string, lines: string[]): string[] =>
  lines.length > 0 ? ['', title, ...lines.map((line) => `  ${line}`)] : [];

function describe(
  { discovery, faces, interfaces, plan: { entries, mostMessages } }: Survey,
  settings: ProbeSettings,
): string[] {
  const { card } = discovery ?? {};
  const { sutUrl, owner, other, webhook, jwksUrl } = settings;
  const tokenUrls = [owner, other]
    .map((user) => user?.oauth && tokenSourceOf(user.oauth, card))
    .map((source) => source?.tokenUrl ?? source?.metadataUrl);
  const urls = [sutUrl, ...faces.map(({ url }) => url?.href), ...tokenUrls, webhook?.publicUrl, jwksUrl];
  const origins = new Set(urls.flatMap((url) => URL.parse(url ?? '')?.origin ?? []));
  const running = entries.filter(({ gap, face }) => !gap && !face?.obstacle);
  const byReason = (reasonOf: (entry: PlannedCheck) => Error | false | undefined): string[] => {
    const textOf = (entry: PlannedCheck): string => (reasonOf(entry) || undefined)?.message ?? '';
    return [...new Set(entries.map(textOf))]
      .filter(Boolean)
      .flatMap((reason) => [
        reason,
        ...namesOf(entries.filter((entry) => textOf(entry) === reason)).map((name) => `  ${name}`),
      ]);
  };
  return [
    ...(card ? [`Agent: ${card.name} ${card.version}`] : []),
    ...section('Origins to be contacted:', [...origins]),
    ...section(
      'Interfaces:',
      interfaces.map(
        ({ binding, protocol_version, url, note }) =>
          `${binding} ${protocol_version} at ${url}${note ? `. ${note}` : ''}`,
      ),
    ),
    ...section('Will run:', namesOf(running)),
    ...section(
      'Do not apply:',
      byReason(({ gap }) => gap instanceof Skipped && gap),
    ),
    ...section(
      'Will be untested:',
      byReason(({ gap }) => gap instanceof Untested && gap),
    ),
    ...section(
      'Will run, and be untested unless the plain prompt brings the case about:',
      byReason(({ doubt }) => doubt),
    ),
    '',
    `${counted(running.length, 'check')} will run, with at most ${counted(mostMessages, 'message')}. A conforming agent refuses most of them unread.`,
  ];
}

function namesOf(entries: PlannedCheck[]): string[] {
  const places = new Map<string, string[]>();
  for (const { check, face } of entries) {
    places.set(check.name, [...(places.get(check.name) ?? []), ...(face ? [`${face.binding} ${face.version}`] : [])]);
  }
  return [...places].map(([name, on]) => (on.length > 0 ? `${name} (${on.join(', ')})` : name));
}

import type { CheckResult, ReportedExchange } from '../../reports/model.ts';
import type { Exchange } from '../evidence/exchange.ts';
import type { Redactor } from '../evidence/redactor.ts';
import { cut } from '../json.ts';
import { Errored, messageOf, NotRun, Outcome, Skipped, Untested, Violation } from '../outcomes.ts';
import { VERSIONS } from '../settings.ts';
import { timelineOf } from '../timeline/timeline.ts';
import type { PlannedCheck } from './plan.ts';
import { specUrl } from './spec-links.ts';

const EXCHANGES_SHOWN = 4;
const OTHER_CASES_SHOWN = 8;

export interface ResultOptions {
  redactor: Redactor;
  /** When the run began, on the clock of `performance.now()`. */
  startedAt: number;
}

/** How a check ended: with nothing or with a remark if it passed, otherwise with what it threw. */
export type Ending = { remark?: string } | { thrown: unknown };

export const endingOf = (judging: Promise<string | undefined>): Promise<Ending> =>
  judging.then(
    (remark) => ({ remark }),
    (thrown: unknown) => ({ thrown }),
  );

/** Anything else that a check throws is no fault of the agent's. */
export const asOutcome = (thrown: unknown): Outcome =>
  thrown instanceof Outcome ? thrown : new Errored(`A bug in a2a-probe: ${cut(messageOf(thrown), 300)}`);

const callOf = ({ operation, label }: Exchange): string => (label ? `${operation} ${label}` : operation);

const CALLERS: Partial<Record<Exchange['caller'], string>> = {
  other: ' as the second user',
  anonymous: ' with no credential',
  impostor: ' with a wrong credential',
};

/** An impostor's label says what is wrong with the credential. */
const whoOf = ({ operation, caller, label }: Exchange): string =>
  operation === 'Agent Card' || (caller === 'impostor' && label) ? '' : (CALLERS[caller] ?? '');

/** The cell of the table in which a violation lies, or else its call. */
const caseOf = ({ case: name, exchanges: [shown] }: Violation): string =>
  name ?? (shown ? callOf(shown) + whoOf(shown) : 'any');

/** A state that only an accident reached differs from run to run, so it is a case only where there is no other. */
function casesOf(violation: Violation): string[] {
  const all = [violation, ...violation.others];
  const planned = all.filter(({ exchanges: [shown] }) => !shown || !timelineOf(shown)?.isAccident);
  return [...new Set((planned.length > 0 ? planned : all).map(caseOf))].sort();
}

export function describeSent(exchange: Exchange): string {
  const { method, url } = exchange.request;
  const target = URL.parse(url);
  const where = target && method !== 'gRPC' ? ` (${method} ${cut(target.pathname, 200)})` : '';
  return `${callOf(exchange)}${whoOf(exchange)}${where}`;
}

function describeViolation(violation: Violation): Partial<CheckResult> {
  const { expected, actual, exchanges, others } = violation;
  const [shown] = exchanges;
  const distinct = new Map(
    others.filter((other) => caseOf(other) !== caseOf(violation)).map((other) => [caseOf(other), other]),
  );
  const also = [...distinct].map(
    ([name, other]) =>
      `${name}: ${other.expected === expected ? '' : `expected ${other.expected}, `}got ${other.actual}`,
  );
  const more = also.length > OTHER_CASES_SHOWN ? `; and ${also.length - OTHER_CASES_SHOWN} more` : '';
  const allActual = also.length > 0 ? `${actual}. Also ${also.slice(0, OTHER_CASES_SHOWN).join('; ')}${more}` : actual;
  const sent = shown?.request.url ? describeSent(shown) : undefined;
  const opening = shown?.caller === 'agent' ? 'Received a' : 'Sent';
  const detail = `${sent ? `${opening} ${sent}. ` : ''}Expected ${expected}, got ${allActual}${/(\."|\?)$/.test(allActual) ? '' : '.'}`;
  return { detail, sent, expected, actual: allActual, cases: casesOf(violation) };
}

export function reportExchange(exchange: Exchange, runStartedAt: number): ReportedExchange {
  const { operation, caller, startedAt, endedAt = performance.now(), request, response, error } = exchange;
  const timing = { started_ms: Math.round(startedAt - runStartedAt), duration_ms: Math.round(endedAt - startedAt) };
  return { operation, caller, ...timing, request, response, error };
}

export function resultOf({ check, iface, version }: PlannedCheck, ending: Ending, options: ResultOptions): CheckResult {
  const { redactor, startedAt } = options;
  const cited = [version, ...VERSIONS].find((candidate) => check[candidate]) ?? version;
  const general = check[cited] ?? { level: 'MUST', section: '' };
  const own = iface && general.on?.[iface.binding];
  const { level, section } = typeof own === 'string' ? { ...general, section: own } : (own ?? general);
  const key = {
    name: check.name,
    binding: iface?.binding ?? null,
    protocol_version: version,
    ...(iface?.label && { interface: redactor.text(iface.label) }),
    level,
    section,
  };
  if (!('thrown' in ending)) return { ...key, status: 'passed', detail: ending.remark && redactor.text(ending.remark) };

  const outcome = asOutcome(ending.thrown);
  const rule = { rule: check.rule, spec_url: specUrl(cited, section) };
  if (outcome instanceof Skipped) return { ...key, status: 'skipped', detail: redactor.text(outcome.message), ...rule };

  const isViolation = outcome instanceof Violation;
  const shown = [outcome, ...(isViolation ? outcome.others : [])].flatMap(({ exchanges }) => exchanges);
  const exchanges = [...new Set(shown)].filter(({ request }) => request.url).slice(0, EXCHANGES_SHOWN);
  const timeline = isViolation ? outcome.exchanges.map(timelineOf).find(Boolean) : undefined;
  const evidence = redactor.deep({
    detail: outcome instanceof NotRun ? `Not run: ${outcome.message}` : outcome.message,
    ...(isViolation && describeViolation(outcome)),
    ...(timeline && { timeline: timeline.toReport(startedAt) }),
    ...(exchanges.length > 0 && {
      exchanges: exchanges.map((exchange) => reportExchange(exchange, startedAt)),
      curl: exchanges[0]?.curl,
    }),
  });
  if (!isViolation)
    return { ...key, status: outcome instanceof Untested ? 'untested' : 'errored', ...rule, ...evidence };
  return { ...key, status: outcome.tolerated || level === 'SHOULD' ? 'warned' : 'failed', ...rule, ...evidence };
}

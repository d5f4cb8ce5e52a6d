import type { CheckResult, ReportedExchange } from '../../reports/model.ts';
import type { Exchange } from '../evidence/exchange.ts';
import type { Redactor } from '../evidence/redactor.ts';
import { cut } from '../json.ts';
import { Errored, NotRun, Outcome, Skipped, Untested, Violation, messageOf } from '../outcomes.ts';
import { VERSIONS } from '../settings.ts';
import { specUrl } from './editions.ts';
import type { PlannedCheck } from './plan.ts';

const EXCHANGES_SHOWN = 4;
const OTHER_CASES_SHOWN = 8;

export interface ResultOptions {
  redactor: Redactor;
  /** When the run began, on the clock of `performance.now()`. */
  startedAt: number;
}

/** How a check ended: with nothing or with a remark if it passed, otherwise with what it threw. */
export type Ending = { remark?: string } | { thrown: unknown };

/** Anything else that a check throws is no fault of the agent's. */
export const asOutcome = (thrown: unknown): Outcome =>
  thrown instanceof Outcome ? thrown : new Errored(`A bug in a2a-probe: ${cut(messageOf(thrown), 300)}`);

const callOf = ({ operation, label }: Exchange): string => (label ? `${operation} ${label}` : operation);

function describeSent(exchange: Exchange): string {
  const { method, url } = exchange.request;
  const caller = {
    other: ' as the second user',
    anonymous: ' with no credential',
    impostor: ' with a wrong credential',
  };
  const target = URL.parse(url);
  const where = target && method !== 'gRPC' ? ` (${method} ${cut(target.pathname, 200)})` : '';
  const who =
    exchange.operation === 'Agent Card' ? '' : (caller[exchange.caller as keyof typeof caller] as string | undefined);
  return `${callOf(exchange)}${who ?? ''}${where}`;
}

function describeViolation({ expected, actual, exchanges: [shown], others }: Violation): Partial<CheckResult> {
  const also = others.map((other) => {
    const call = other.exchanges[0] ? `${callOf(other.exchanges[0])}: ` : '';
    return `${call}${other.expected === expected ? '' : `expected ${other.expected}, `}got ${other.actual}`;
  });
  const more = also.length > OTHER_CASES_SHOWN ? `; and ${also.length - OTHER_CASES_SHOWN} more` : '';
  const allActual = also.length > 0 ? `${actual}. Also ${also.slice(0, OTHER_CASES_SHOWN).join('; ')}${more}` : actual;
  const sent = shown?.request.url ? describeSent(shown) : undefined;
  const opening = shown?.caller === 'agent' ? 'Received a' : 'Sent';
  const detail = `${sent ? `${opening} ${sent}. ` : ''}Expected ${expected}, got ${allActual}${/(\."|\?)$/.test(allActual) ? '' : '.'}`;
  const calls = [shown, ...others.map(({ exchanges }) => exchanges[0])];
  const cases = [...new Set(calls.map((call) => (call ? callOf(call) : 'any')))].sort();
  return { detail, sent, expected, actual: allActual, cases };
}

function reportExchange(exchange: Exchange, runStartedAt: number): ReportedExchange {
  const { operation, caller, startedAt, endedAt = performance.now(), request, response, error } = exchange;
  const timing = { started_ms: Math.round(startedAt - runStartedAt), duration_ms: Math.round(endedAt - startedAt) };
  return { operation, caller, ...timing, request, response, error };
}

export function resultOf({ check, face, version }: PlannedCheck, ending: Ending, options: ResultOptions): CheckResult {
  const { redactor, startedAt } = options;
  const cited = [version, ...VERSIONS].find((candidate) => check[candidate]) ?? version;
  const { level, sectionOn, ...general } = check[cited] ?? { level: 'MUST', section: '' };
  const section = (face && sectionOn?.[face.binding]) ?? general.section;
  const key = {
    name: check.name,
    binding: face?.binding ?? null,
    protocol_version: version,
    ...(face?.label && { interface: redactor.text(face.label) }),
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
  const evidence = redactor.deep({
    detail: outcome instanceof NotRun ? `Not run: ${outcome.message}` : outcome.message,
    ...(isViolation && describeViolation(outcome)),
    ...(exchanges.length > 0 && {
      exchanges: exchanges.map((exchange) => reportExchange(exchange, startedAt)),
      curl: exchanges[0]?.curl,
    }),
  });
  if (!isViolation)
    return { ...key, status: outcome instanceof Untested ? 'untested' : 'errored', ...rule, ...evidence };
  return { ...key, status: outcome.tolerated || level === 'SHOULD' ? 'warned' : 'failed', ...rule, ...evidence };
}

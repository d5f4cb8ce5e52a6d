import { asList, asObject, asText, isObject, quote } from '../json.ts';
import {
  ERROR_DOMAIN,
  ERROR_INFO_TYPE,
  ERROR_NAMES,
  ERRORS,
  isA2AError,
  reasonOf,
  type A2AErrorName,
  type ErrorName,
  type Refusal,
} from '../protocol/errors.ts';
import type { WireNotes } from '../wire/rules.ts';

export interface ErrorInfo {
  reason: string;
  /** The A2A error that the reason names, however it is spelt. */
  name?: A2AErrorName;
}

const bare = (name: string): string => name.toUpperCase().replace(/[^A-Z]|ERROR$/g, '');

/** Judges an error's details, and reads the ErrorInfo among them. */
export function readDetails(details: unknown, notes: WireNotes): ErrorInfo | undefined {
  if (details === undefined || details === null) return undefined;
  const isTyped = Array.isArray(details) && details.every((detail) => isObject(detail) && asText(detail['@type']));
  notes.hold(
    'error-shape',
    isTyped,
    'error details to be a list of objects with @type',
    quote(details),
    'error.details',
  );

  const infos = [details]
    .flat()
    .map(asObject)
    .filter((detail) => typeof detail.reason === 'string')
    .map((detail) => ({
      detail,
      reason: asText(detail.reason),
      name: ERROR_NAMES.filter(isA2AError).find((name) => bare(name) === bare(asText(detail.reason))),
    }));
  const info = infos.find(({ name }) => name) ?? infos[0];
  if (info?.name) {
    const { domain, '@type': type = ERROR_INFO_TYPE } = info.detail;
    const reason = reasonOf(info.name);
    notes.hold('error-info', info.reason === reason, `the reason ${reason}`, quote(info.reason), 'ErrorInfo.reason');
    notes.hold('error-info', domain === ERROR_DOMAIN, `the domain ${ERROR_DOMAIN}`, quote(domain), 'ErrorInfo.domain');
    notes.hold('error-info', type === ERROR_INFO_TYPE, `the @type ${ERROR_INFO_TYPE}`, quote(type), 'ErrorInfo.@type');
  }
  return info;
}

export const labelOf = (name: ErrorName): string => (isA2AError(name) ? `${name}Error` : name);

export const withMessage = (description: string, message: unknown): string =>
  message ? `${description}: ${quote(message)}` : description;

interface StatusError {
  transport: 'http' | 'grpc';
  status: number | string;
  message: unknown;
  details: unknown;
}

/** Identifies an error of HTTP+JSON or gRPC: by its reason if it gives one, and only otherwise by its status. */
export function refusalOfStatus({ transport, status, message, details }: StatusError, notes: WireNotes): Refusal {
  const info = readDetails(details, notes);
  if (info?.name) {
    const [current, former] = ERRORS[info.name][transport];
    if (status === current) notes.saw('error-status');
    else {
      const actual = status === former ? `${status}, as in edition 1.0.0` : String(status);
      notes.broke('error-status', `${String(current)} for ${labelOf(info.name)}`, actual, status === former);
    }
    const description = `${labelOf(info.name)} (${status}, reason ${info.reason})`;
    return { names: [info.name], named: true, description: withMessage(description, message) };
  }
  const saysWhatElse = info !== undefined || asList(details).some((detail) => 'fieldViolations' in asObject(detail));
  const names = ERROR_NAMES.filter(
    (name) => ERRORS[name][transport].includes(status) && !(saysWhatElse && isA2AError(name) && !isOnly(name)),
  );
  const description = `status ${status}, ${info ? `reason ${quote(info.reason)}` : 'no ErrorInfo'}`;
  return { names, named: false, description: withMessage(description, message) };
}

/** No other error of a task shares its status, so a strange reason does not hide it. */
const isOnly = (name: ErrorName): boolean => name === 'TaskNotFound';

export function describeStatus(name: ErrorName, transport: StatusError['transport']): string {
  const reason = isA2AError(name) ? `, reason ${reasonOf(name)}` : '';
  return `${labelOf(name)} (${String(ERRORS[name][transport][0])}${reason})`;
}

import { ERROR_NAMES, ERRORS, isA2AError, type ErrorName, type Refusal } from '../protocol/errors.ts';
import { labelOf, withMessage } from './error-details.ts';

type Transport = 'http' | 'grpc';

/** A2A 0.3 asks for "appropriate" statuses and has no table. Those of 1.0 serve, and these that its SDKs chose. */
const FURTHER_STATUSES: Partial<Record<ErrorName, unknown[]>> = {
  TaskNotCancelable: ['UNIMPLEMENTED'],
  PushNotificationNotSupported: [501],
  UnsupportedOperation: [501],
  ContentTypeNotSupported: ['UNIMPLEMENTED'],
  ExtendedAgentCardNotConfigured: [404, 'NOT_FOUND'],
};

const mayHave = (name: ErrorName, transport: Transport, status: unknown): boolean =>
  [...ERRORS[name][transport], ...(FURTHER_STATUSES[name] ?? [])].includes(status);

/** How routers word a route that they lack. */
const ROUTERS_WORDS = /^\W*(404\W*)?(not found)?\W*$|\/v1\/|\b(route|endpoint|static resource)\b/i;

/** Identifies an error of A2A 0.3 on HTTP+JSON or gRPC: by the code of JSON-RPC if it has one, or else by its status. */
export function legacyRefusal(transport: Transport, status: number | string, code: unknown, message: string): Refusal {
  const coded = typeof code === 'number' ? ERROR_NAMES.find((name) => ERRORS[name].code === code) : undefined;
  if (coded) {
    const description = withMessage(`${labelOf(coded)} (status ${status}, code ${String(code)})`, message);
    return { names: [coded], named: isA2AError(coded), description };
  }
  const description = withMessage(`status ${status}`, message);
  const names = ERROR_NAMES.filter((name) => mayHave(name, transport, status));
  // With no ErrorInfo to be had, a "not found" in the agent's own words is as named as it gets.
  const named = names.includes('TaskNotFound') && !(transport === 'http' && ROUTERS_WORDS.test(message));
  return { names: names.filter((name) => !named || name !== 'MethodNotFound'), named, description };
}

export function describeLegacyError(name: ErrorName, transport: Transport): string {
  return `${labelOf(name)} (such as status ${String(ERRORS[name][transport][0])})`;
}

// What a result's words show about its cause. They are read from the report's own keys, so any runner's results will do.
import type { CheckResult } from '../../reports/model.ts';

/** An error that the agent answered with. */
export interface ErrorSeen {
  /** Its name, or else its status. */
  label: string;
  /** The agent's own words, without what differs from call to call. */
  text: string;
  /** It is no error of the protocol, or says only that the server broke. */
  isCrash: boolean;
}

const QUOTED = /"(?:[^"\\]|\\.)*(?:"|$)/g;
const ERROR = /^(?:([A-Z]\w+) \(|status (\w+)( with)?)/;

/** The label of a stream that ends with neither an event nor an error. */
export const SILENCE = 'silence';

function errorIn(answer: string): ErrorSeen | undefined {
  if (answer.startsWith('a stream that closed with no event')) return { label: SILENCE, text: '', isCrash: false };
  const [, name, status, isUnreadable] = ERROR.exec(answer) ?? [];
  const label = name ?? (status && `status ${status}`);
  if (!label) return undefined;
  const said = answer.match(QUOTED)?.at(-1) ?? '';
  const text = said.replace(/[\w-]*\d[\w-]*/g, '#');
  return { label, text, isCrash: Boolean(isUnreadable) || /^(Internal|status (500|INTERNAL|UNKNOWN))$/.test(label) };
}

/** What came in each case that a result spells out. The agent's own words may hold anything, so they part nothing. */
function answersOf({ actual = '' }: CheckResult): string[] {
  const masked = actual.replace(QUOTED, (quoted) => '"'.repeat(quoted.length));
  const starts = masked.includes('. Also ') ? [...masked.matchAll(/(?:\. Also |; )[^;]*?[:,] got /g)] : [];
  const bounds = [0, ...starts.flatMap(({ index, 0: lead }) => [index, index + lead.length]), actual.length];
  return bounds.flatMap((start, index) => (index % 2 === 0 ? actual.slice(start, bounds[index + 1]) : []));
}

/** The errors that came, if one came in every case. */
export function errorsOf(result: CheckResult): ErrorSeen[] {
  const errors = answersOf(result).map(errorIn);
  return errors.every((error) => error !== undefined) ? errors : [];
}

/** The error that was due, if the result is about one. */
export const errorDueIn = ({ expected = '' }: CheckResult): string | undefined =>
  /^([A-Z]\w+) \(/.exec(expected)?.[1] ?? (/^(an error|a refusal)$/.test(expected) ? 'an error' : undefined);

/** The fields on the wire that its cases name, such as Task.status.timestamp. */
export const fieldsOf = ({ cases = [] }: CheckResult): string[] =>
  [...new Set(cases.flatMap((name) => /: ([A-Z]\w+(?:\.\w+)+)$/.exec(name)?.[1] ?? []))].sort();

export const operationOf = ({ exchanges }: CheckResult): string | undefined => exchanges?.[0]?.operation;

/** It is about a failed HTTP response that has nothing of JSON-RPC, as a web framework or a gateway writes them. */
export function isForeignError({ name, exchanges = [] }: CheckResult): boolean {
  const { status = '', body = '' } = exchanges[0]?.response ?? {};
  return name === 'wire.responses-have-jsonrpc-envelope' && /^[45]\d\d$/.test(status) && !body.includes('"jsonrpc"');
}

/** One observer was told a state that another was not. Either may be the one that is wrong, and each check blames its own. */
export const contradictsAnotherView = ({ expected = '', actual = '' }: CheckResult): boolean =>
  /^the state that |, as GetTask does$/.test(expected) && /^("|a Task in |a status update to )TASK_STATE_/.test(actual);

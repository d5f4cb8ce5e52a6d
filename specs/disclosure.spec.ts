import { check, must } from '../probes/checks/check.ts';
import { each } from '../probes/client/expect.ts';
import type { Disclosure } from '../probes/evidence/disclosures.ts';
import { quote } from '../probes/json.ts';
import { Untested, Violation } from '../probes/outcomes.ts';
import type { ProbeSettings } from '../probes/settings.ts';
import { appliesIf } from '../probes/stories/conditions.ts';
import type { Stage } from '../probes/stories/story.ts';
import { timelineOf } from '../probes/timeline/timeline.ts';

const requirements = { spec: must('13.4'), legacy: must('10.2'), phase: 'traffic' } as const;

check(
  'wire.errors-hold-no-secrets',
  {
    ...requirements,
    rule: 'No error and no failed task shows a key, a token or a password.',
    limits:
      "It knows a secret by its form: a provider's prefix, a JWT, a private key, a password in a URL, or a random value after a name such as `api_key`. A bare random string is missed. What the run itself sent does not count, and only the errors that the run brought about are seen.",
  },
  (stage) => ensureNone(stage, 'no secret', ({ excerpt }) => excerpt === undefined),
);

check(
  'wire.errors-hold-no-internals',
  {
    ...requirements,
    rule: 'No error and no status of a failed task shows a stack trace or a path on the server.',
    limits:
      "It knows the stack frames of Python, JavaScript, the JVM, .NET, Go, Rust, Ruby and PHP. A path alone only warns, since the work may be about files. An exception's message, a host name or SQL is not recognized.",
  },
  (stage) => ensureNone(stage, 'no internals', ({ excerpt }) => excerpt !== undefined),
);

/** A shorter credential may be an ordinary word. */
const SHORTEST_CREDENTIAL = 10;

check(
  'wire.tasks-hold-no-credentials',
  {
    ...requirements,
    rule: "No task holds the caller's credential, which would be stored with it and sent to its webhooks.",
    limits:
      'It looks for a bearer token or API key that you set, of ten characters or more, in the first 2,000 characters of each task that it reads.',
    when: [
      appliesIf(
        ({ settings }) => credentialsIn(settings).length > 0,
        'No token or key is set that could be told from other text.',
      ),
    ],
  },
  ({ agent, settings, traffic }) => {
    const { breaker } = agent.endpoint;
    const shown = traffic.filter(
      (exchange) =>
        exchange.operation === 'GetTask' &&
        timelineOf(exchange)?.sightings.some((one) => one.exchange === exchange && one.status),
    );
    if (shown.length === 0)
      throw breaker.cause ?? new Untested('Needs a task that GetTask finds. See CONFORMANCE_PROMPT.');
    const leak = shown.find(({ response }) =>
      credentialsIn(settings).some((secret) => JSON.stringify([response?.body, response?.events]).includes(secret)),
    );
    if (leak)
      throw Object.assign(new Violation('a task without it', 'the credential of the request in the task', [leak]), {
        case: 'GetTask',
      });
  },
);

function credentialsIn({ owner }: ProbeSettings): string[] {
  return [owner?.authToken, owner?.apiKey].flatMap((secret) =>
    secret && secret.length >= SHORTEST_CREDENTIAL ? [secret] : [],
  );
}

async function ensureNone(
  { agent, traffic }: Stage,
  expected: string,
  isJudged: (found: Disclosure) => boolean,
): Promise<string> {
  const { breaker } = agent.endpoint;
  const told = traffic.flatMap((exchange) => (exchange.errorText ? [{ exchange, ...exchange.errorText }] : []));
  if (told.length === 0) throw breaker.cause ?? new Untested('The agent sent no error, and no task failed.');
  const violations = new Map<string, Violation>();
  for (const { exchange, source, disclosures } of told) {
    for (const { kind, field, excerpt } of disclosures.filter(isJudged)) {
      // Which call meets a failure first differs from run to run, so that is no part of the case.
      const name = `${kind} in ${source}`;
      const actual = `${kind} in ${field}${excerpt ? `: ${quote(excerpt)}` : ''}`;
      const violation = new Violation(`${expected} in ${source}`, actual, [exchange], kind === 'a path on the server');
      if (!violations.has(name)) violations.set(name, Object.assign(violation, { case: name }));
    }
  }
  if (violations.size > 0) await each([...violations.values()], (violation) => Promise.reject(violation));
  if (breaker.cause) throw breaker.cause;
  const hasSeenFailure = told.some(({ source }) => source === 'a failed task');
  return hasSeenFailure ? '' : 'No failed task was seen, only errors. See CONFORMANCE_PROMPT_FAILING.';
}

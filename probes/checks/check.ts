import { rankOf, type Impact } from '../../reports/impact.ts';
import type { Card } from '../card/card.ts';
import { INTERFACE_KINDS, type InterfaceKind } from '../card/interfaces.ts';
import type { Evidence } from '../client/answer.ts';
import type { BindingName, Version } from '../settings.ts';
import { servedCard } from '../stories/card.ts';
import type { Condition, Needs, RunStage, Stage, Story } from '../stories/story.ts';

export interface Requirement {
  level: 'MUST' | 'SHOULD';
  section: string;
  /** Where a binding's own chapter has the rule, in a section or at a level of its own. */
  on?: Partial<Record<BindingName, string | Requirement>>;
}

export const must = (section: string, on?: Requirement['on']): Requirement => ({ level: 'MUST', section, on });
export const should = (section: string): Requirement => ({ level: 'SHOULD', section });

export const HTTP_BINDINGS: BindingName[] = ['JSONRPC', 'HTTP+JSON'];

/**
 * Checks of one phase run together. `late` ones look for what must not have happened meanwhile, wrong credentials
 * come after cleaning up so that a lockout costs nothing, and `traffic` judges what all the others recorded.
 */
export const PHASES = ['main', 'late', 'wrong credentials', 'traffic'] as const;

interface Rule {
  rule: string;
  /** What it can and cannot show, where the rule does not say. */
  limits?: string;
  /** Where A2A 1.0 and 0.3 have the rule. The check is skipped in a version that does not. */
  spec?: Requirement;
  legacy?: Requirement;
  when?: Condition[];
}

type Given<On> = Record<string, Story<unknown, On>>;
type Played<G> = { [Name in keyof G]: G[Name] extends { run(stage: never): infer T } ? Awaited<T> : never };

interface Definition<G> extends Rule {
  on?: BindingName[];
  given?: G;
  /** Stories that the body may play besides, and the most messages that it sends itself. */
  may?: Needs[];
  messages?: number;
  phase?: (typeof PHASES)[number];
  /** It compares bindings, so it cannot be run on one alone. */
  spansBindings?: boolean;
  /** It judges the first contact itself, so it runs where the others cannot. */
  judgesHandshake?: boolean;
}

/** A check may return a sentence on what it saw, where the spec allows more than one thing. */
type Body<Context> = (context: Context) => unknown;

export interface CardContext extends Evidence {
  card: Card;
}

export interface Check extends Definition<Given<RunStage>>, Needs, Partial<Record<Version, Requirement>> {
  name: string;
  /** Of its usual failure. */
  impact?: Impact;
  /** The interfaces that it runs on. A check of the card or the catalog has none, and runs once. */
  kinds: InterfaceKind[];
  body(context: RunStage): unknown;
  /** The same judgement of a card that is not served yet. */
  lint?: Body<CardContext>;
}

/** In the order of the report. */
export const AREAS = [
  'card',
  'signature',
  'extended-card',
  'get',
  'list',
  'send',
  'stream',
  'subscribe',
  'cancel',
  'extension',
  'push',
  'webhook',
  'jsonrpc',
  'rest',
  'grpc',
  'version',
  'tenant',
  'auth',
  'isolation',
  'catalog',
  'wire',
] as const;

type Area = (typeof AREAS)[number];
type CheckName = `${Area}.${string}`;

export const areaOf = ({ name }: Check): Area => name.slice(0, name.indexOf('.')) as Area;

/** The order in which a budget of messages is spent: the worst impact first. */
export const urgencyOf = ({ impact = 'interop' }: Check): number => rankOf(impact);

export const inReportOrder = (checks: Check[]): Check[] =>
  AREAS.flatMap((area) => checks.filter((check) => areaOf(check) === area).sort((a, b) => (a.name < b.name ? -1 : 1)));

export const registered: Check[] = [];

let collect: ((check: Check) => void) | undefined;

/** How Playwright gets a test for each check, while the command uses the same checks without loading it. */
export function collectChecksWith(collector: typeof collect): void {
  collect = collector;
}

function register(
  definition: Definition<Given<never>> & Pick<Check, 'name' | 'kinds' | 'lint'>,
  body: Body<never>,
): void {
  const check = {
    ...definition,
    '1.0': definition.spec,
    '0.3': definition.legacy,
    needs: Object.values(definition.given ?? {}),
    body,
  };
  registered.push(check);
  collect?.(check);
}

/** Registers a check that runs on each interface of the agent. */
export function check<G extends Given<Stage>>(
  name: CheckName,
  definition: Definition<G>,
  body: Body<Stage & Played<G>>,
): void {
  const kinds = INTERFACE_KINDS.filter(({ binding }) => definition.on?.includes(binding) ?? true);
  register({ ...definition, name, kinds }, body);
}

/** Registers a check that runs once. */
export function runCheck<G extends Given<RunStage>>(
  name: CheckName,
  definition: Definition<G>,
  body: Body<RunStage & Played<G>>,
): void {
  register({ ...definition, name, kinds: [] }, body);
}

/** Registers a check that needs nothing but the card's content. */
export function cardCheck(name: CheckName, rule: Rule, lint: Body<CardContext>): void {
  const given = { served: servedCard };
  register({ ...rule, name, kinds: [], given, lint }, ({ served }: { served: CardContext }) => lint(served));
}

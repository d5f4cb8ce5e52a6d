import { isDeepStrictEqual } from 'node:util';
import type { CheckResult, Findings } from '../../reports/model.ts';
import { otherBindings } from '../acts/scene.ts';
import type { AgentInterface } from '../card/interfaces.ts';
import { areaOf, type Check } from '../checks/check.ts';
import type { PlannedCheck } from '../checks/plan.ts';
import type { Ending } from '../checks/result.ts';
import type { Results } from '../checks/results.ts';

import { isGap, unlessGap, Untested, Violation } from '../outcomes.ts';
import { onStages, type RunOptions } from '../run.ts';
import type { Stages } from '../stages.ts';
import type { Stage } from '../stories/story.ts';
import { timelineOf, type Timeline } from '../timeline/timeline.ts';
import { storiesOf, type Ground } from './generate.ts';
import { Showing, weightOf } from './rules.ts';
import { shrink } from './shrink.ts';
import { describeSteps, type Step } from './steps.ts';

/** New stories start within this share of the time and of the messages. The rest is kept for shrinking. */
const SEARCH_SHARE = 2 / 3;

/** The area of the checks that judge what a caller tried. */
const INTRUDERS = { owner: undefined, other: 'isolation', anonymous: 'auth' } as const;

/** The shortest story that was seen to break a check. */
export interface Counterexample {
  result: CheckResult;
  check: Check;
  iface: AgentInterface;
  steps: Step[];
}

export interface ExploreOptions extends RunOptions {
  seed: number;
  durationMs: number;
  onProgress?: (progress: { stories: number; broken: number; messages: number }) => void;
  onCounterexample?: (counterexample: Counterexample) => void;
}

interface Seen {
  ending: Ending;
  /** The story that it is the fault of, unless a control showed it. */
  by?: { iface: AgentInterface; steps: Step[] };
}

const violationIn = (ending: Ending): Violation | undefined =>
  'thrown' in ending && ending.thrown instanceof Violation ? ending.thrown : undefined;

const sizeOf = ({ by }: Seen): number => (by ? JSON.stringify(by.steps).length : Infinity);

class Exploration {
  stories = 0;
  storiesWithTasks = 0;
  readonly #options: ExploreOptions;
  readonly #stages: Stages;
  readonly #startedAt = performance.now();
  readonly #ready = new Map<PlannedCheck, Stage>();
  readonly #seen = new Map<PlannedCheck, Seen>();
  /** By the name of the check and the weight of its violation. */
  readonly #shrinkings = new Map<string, Promise<void>>();
  readonly #candidates = new Map<string, Showing>();
  #controls: Timeline[] = [];
  isOver = false;

  constructor(options: ExploreOptions, stages: Stages) {
    this.#options = options;
    this.#stages = stages;
  }

  async perform(results: Results): Promise<CheckResult[]> {
    const { connection, survey } = this.#stages;
    await Promise.all(survey.plan.entries.map((entry) => this.#prepare(entry)));
    const timer = setTimeout(() => this.#end(), this.#startedAt + this.#options.durationMs - performance.now());
    try {
      this.#controls = await this.#stages.awaitStories();
      connection.footprint.release();
      const spare = (1 - SEARCH_SHARE) * (connection.settings.maxMessages - connection.footprint.messagesSent);
      const stories = storiesOf(this.#options.seed, await this.#grounds());
      await Promise.all(
        Array.from({ length: 3 * connection.settings.concurrency }, () => this.#search(stories, spare)),
      );
      await Promise.all(this.#shrinkings.values());
    } finally {
      clearTimeout(timer);
    }
    return survey.plan.entries.map((entry) => {
      const seen = this.#seen.get(entry) ?? { ending: { thrown: new Untested(NO_CASE) } };
      const { ending } = seen;
      // A check is shrunk on one interface, whose story then stands for the others'.
      const isShortest = [...this.#seen].every(
        ([{ check }, other]) =>
          check !== entry.check || weightOf(other.ending) !== weightOf(ending) || sizeOf(other) >= sizeOf(seen),
      );
      const by = isShortest ? seen.by : undefined;
      // What a run would have judged besides is no loss against a baseline.
      const result = { ...results.of(entry, ending), narrowed: true, ...(by && { story: describeSteps(by.steps) }) };
      if (by) this.#options.onCounterexample?.({ result, check: entry.check, ...by });

      return result;
    });
  }

  async #prepare(entry: PlannedCheck): Promise<void> {
    await this.#stages.prepare(entry).then(
      (stage) => this.#ready.set(entry, stage as Stage),
      (thrown: unknown) => this.#note(entry, { ending: { thrown } }),
    );
  }

  #stageOn(iface: AgentInterface): Stage | undefined {
    return [...this.#ready].find(([entry]) => entry.iface === iface)?.[1];
  }

  async #grounds(): Promise<Ground[]> {
    const grounds = this.#stages.survey.ifaces.map(async (iface) => {
      const stage = this.#stageOn(iface);
      const others = (stage && (await unlessGap(otherBindings(stage)))) ?? [];
      const bindings = others.map(({ endpoint }) => endpoint.iface.binding);
      return stage ? [{ settings: stage.settings, card: stage.card, iface, others: bindings }] : [];
    });
    return (await Promise.all(grounds)).flat();
  }

  /** Out of time. What is under way is cut short, and shows nothing. */
  #end(): void {
    this.isOver = true;
    for (const { agent } of this.#ready.values()) agent.endpoint.breaker.cutShort(new Untested(NO_CASE));
  }

  async #search(stories: Iterator<{ iface: AgentInterface; steps: Step[] }>, spare: number): Promise<void> {
    const { footprint } = this.#stages.connection;
    while (performance.now() - this.#startedAt < SEARCH_SHARE * this.#options.durationMs) {
      const next = stories.next();
      if (next.done) return;
      const { iface, steps } = next.value;
      const stage = this.#stageOn(iface) as Stage;
      const showing = new Showing(steps, stage, this.#controls);

      if (stage.agent.endpoint.breaker.cause || !footprint.reserve(showing.story.messages ?? 0, spare)) return;
      await this.#judge(iface, showing);
      this.#options.onProgress?.({
        stories: this.stories,
        broken: this.#shrinkings.size,
        messages: footprint.messagesSent,
      });
    }
  }

  async #judge(iface: AgentInterface, showing: Showing): Promise<void> {
    const { timelines } = await showing.perform();
    if (this.isOver) return;
    this.stories++;
    this.storiesWithTasks += Number(timelines.some(({ rests }) => rests.length > 0));
    const intruders = timelines.flatMap(({ trials }) => trials.map(({ caller }) => INTRUDERS[caller]));
    const due = [...this.#ready].filter(([entry]) => {
      const { check } = entry;
      // A check that has failed has said what it can.
      if (violationIn(this.#seen.get(entry)?.ending ?? {})?.tolerated === false) return false;
      if (check.phase === 'traffic') return true;
      // These make calls of their own, to compare an intruder's with.
      const area = areaOf(check);
      const isIdle = (area === 'auth' || area === 'isolation') && !intruders.includes(area);
      return entry.iface === iface && !isIdle && this.#stages.connection.footprint.reserve(check.messages ?? 0);
    });
    await Promise.all(
      due.map(async ([entry, stage]) => {
        const ending = await showing.judge(entry, stage);
        if (this.isOver) return;
        const seen = await this.#keep(entry, iface, showing, ending);
        const key = `${entry.check.name} ${weightOf(seen.ending)}`;
        if (seen.by && !this.#shrinkings.has(key))
          this.#shrinkings.set(key, this.#shrink(entry, iface, showing, seen.ending));
      }),
    );
  }

  /** A violation belongs to the interface whose call shows it, which in a mixed story need not be the story's own. */
  async #keep(entry: PlannedCheck, iface: AgentInterface, showing: Showing, ending: Ending): Promise<Seen> {
    const { exchanges = [] } = violationIn(ending) ?? {};
    const { timelines } = await showing.perform();
    const isOfStory = exchanges
      .map(timelineOf)
      .some((one) => one && (timelines.includes(one) || !this.#controls.includes(one)));
    const [shown = entry] =
      [...this.#ready].find(
        ([{ check }, { traffic }]) => check === entry.check && exchanges[0] && traffic.includes(exchanges[0]),
      ) ?? [];
    const seen = { ending, by: isOfStory ? { iface, steps: showing.steps } : undefined };
    this.#note(shown, seen);
    return seen;
  }

  #note(entry: PlannedCheck, seen: Seen): void {
    const known = this.#seen.get(entry);

    const gain = known ? weightOf(seen.ending) - weightOf(known.ending) || sizeOf(known) - sizeOf(seen) : 1;
    if (gain > 0) this.#seen.set(entry, seen);
  }

  async #shrink(entry: PlannedCheck, iface: AgentInterface, failing: Showing, ending: Ending): Promise<void> {
    const stage = this.#ready.get(entry);
    const isAlike = (other: Ending): boolean => violationIn(other) !== undefined && weightOf(other) >= weightOf(ending);
    const sightings = new Map<Showing, Ending>();
    const steps = await shrink(failing.steps, async (candidate) => {
      const showing = this.#candidate(iface, candidate);
      const sighting = await showing?.judge(entry, stage, true);
      if (!showing || !sighting || this.isOver) return false;
      sightings.set(showing, sighting);
      return isAlike(sighting);
    });
    const [shortest, sighting] = [...sightings].find(([one]) => isDeepStrictEqual(one.steps, steps)) ?? [];
    if (!shortest || !sighting) return;
    const confirmed = await shortest.judge(entry, stage);
    // The longer story has shown that it is no chance, so the shorter one's first sight will do when the budget ends.
    const last = this.isOver || ('thrown' in confirmed && isGap(confirmed.thrown)) ? sighting : confirmed;
    if (isAlike(last)) await this.#keep(entry, iface, shortest, last);
  }

  /** Several checks may shrink one story, and then try the same candidates. */
  #candidate(iface: AgentInterface, steps: Step[]): Showing | undefined {
    const key = JSON.stringify([this.#stages.survey.ifaces.indexOf(iface), steps]);
    if (!this.isOver && !this.#candidates.has(key)) {
      const showing = new Showing(steps, this.#stageOn(iface) as Stage, this.#controls);
      if (this.#stages.connection.footprint.reserve(showing.story.messages ?? 0)) this.#candidates.set(key, showing);
    }
    return this.#candidates.get(key);
  }
}

const NO_CASE =
  'No generated story came to the case that this rule is about. More prompts, messages or time may bring it out.';

/** Plays a seed's stories until the budget is spent, and shrinks those that break a check. `checks` are from `rulesAmong`. */
export async function explore(options: ExploreOptions): Promise<Findings> {
  let exploration: Exploration | undefined;
  const findings = await onStages(options, (stages, results) =>
    (exploration = new Exploration(options, stages)).perform(results),
  );
  const { stories = 0, storiesWithTasks = 0 } = exploration ?? {};
  // What was cut short has made up reasons of its own.
  const isEmpty = storiesWithTasks === 0 && (findings.diagnoses.length === 0 || (stories === 0 && exploration?.isOver));
  const why =
    stories > 0
      ? 'No generated story got a task. Set CONFORMANCE_PROMPT to text that gets one.'
      : 'The budget left no room for a generated story. Raise --max-messages or --duration.';
  return { ...findings, diagnoses: isEmpty ? [why] : findings.diagnoses, explored: { seed: options.seed, stories } };
}

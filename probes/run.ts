import type { CheckResult, Findings } from '../reports/model.ts';
import { WorkTimes } from './acts/work-times.ts';
import type { Card } from './card/card.ts';
import type { AgentInterface } from './card/interfaces.ts';
import { PHASES, type Check } from './checks/check.ts';
import { diagnoseCoverage } from './checks/coverage.ts';
import { judge } from './checks/judge.ts';
import { closureOf, type PlannedCheck, type Selection } from './checks/plan.ts';
import { asOutcome, resultOf, type Ending } from './checks/result.ts';
import { cleanUp, noteUnanswered } from './client/clean-up.ts';
import type { Client } from './client/client.ts';
import { Connection, type ConnectionOptions } from './client/connection.ts';
import { connect } from './client/handshake.ts';
import { Receiver } from './client/webhooks.ts';
import { diagnosesOf } from './evidence/diagnoses.ts';
import { Errored, NotRun } from './outcomes.ts';
import { Player } from './stories/player.ts';
import type { RunStage, Stage } from './stories/story.ts';
import { survey, type Survey } from './survey.ts';
import type { Timeline } from './timeline/timeline.ts';

export interface RunOptions extends ConnectionOptions {
  checks: Check[];
  selects: Selection;
  onSurvey?: (survey: Survey) => void;
  onResult?: (result: CheckResult) => void;
  /** At the end, for each result: the tasks of the stories that its check reads. */
  onActs?: (result: CheckResult, timelines: Timeline[]) => void;
  onTimelines?: (timelines: Timeline[]) => void;
}

/** Probes one agent with the selected checks, and cleans up after itself however that goes. */
export async function probe(options: RunOptions): Promise<Findings> {
  const startedAt = performance.now();
  const connection = new Connection(options);
  try {
    const surveyed = await survey(connection, options.checks, options.selects);
    options.onSurvey?.(surveyed);
    return await new Run(options, connection, surveyed, startedAt).perform();
  } finally {
    await connection.close();
  }
}

export const agentOf = (card: Card | undefined): Findings['agent'] =>
  card
    ? {
        name: card.name,
        version: card.version,
        protocol_versions: [...new Set(card.interfaces.map(({ version }) => version))],
      }
    : null;

const fulfilled = async <T>(pending: Iterable<Promise<T>>): Promise<T[]> =>
  (await Promise.allSettled(pending)).flatMap((one) => (one.status === 'fulfilled' ? [one.value] : []));

class Run {
  readonly #options: RunOptions;
  readonly #connection: Connection;
  readonly #survey: Survey;
  readonly #startedAt: number;
  readonly #workTimes: WorkTimes;
  readonly #connected = new Map<AgentInterface, ReturnType<typeof connect>>();
  readonly #players = new Map<AgentInterface | undefined, Promise<Player>>();
  readonly #errors = new Map<string, Errored>();
  #receiver?: Promise<Receiver>;

  constructor(options: RunOptions, connection: Connection, surveyed: Survey, startedAt: number) {
    this.#options = options;
    this.#connection = connection;
    this.#survey = surveyed;
    this.#startedAt = startedAt;
    this.#workTimes = new WorkTimes(connection.footprint, connection.settings.graceMs);
  }

  async perform(): Promise<Findings> {
    const { entries, unreported, mostMessages } = this.#survey.plan;
    this.#connection.footprint.reserve(mostMessages);
    // Every story starts now, whatever the phase of the check that reads it.
    const prepared = [...entries, ...unreported].map((entry) => ({ entry, stage: this.#prepare(entry) }));
    void Promise.allSettled(prepared.map(({ stage }) => stage));
    const results = new Map<PlannedCheck, CheckResult>();
    try {
      for (const phase of PHASES) {
        if (phase === 'wrong credentials') await this.#cleanUp();
        const due = prepared.filter(({ entry }) => (entry.check.phase ?? 'main') === phase);
        await Promise.all(
          due.map(async ({ entry, stage }) => {
            const ending = await stage
              .then((ready) => judge(entry.check, ready))
              .then(
                (remark) => ({ remark }),
                (thrown: unknown) => ({ thrown }),
              );
            if (!unreported.includes(entry)) results.set(entry, this.#resultOf(entry, ending));
          }),
        );
        await this.#awaitStories();
      }
      await this.#cleanUp();
      if (this.#options.onActs)
        for (const [entry, result] of results) this.#options.onActs(result, await this.#timelinesOf(entry));
      return await this.#findings(entries.flatMap((entry) => results.get(entry) ?? []));
    } finally {
      for (const { endpoint } of await this.#reached()) endpoint.binding.close?.();
      (await this.#receiver?.catch(() => undefined))?.close();
    }
  }

  async #prepare({ check, iface, gap }: PlannedCheck): Promise<RunStage> {
    if (check.kinds.length > 0 && !iface) throw this.#survey.obstacle ?? new Error('A check has no interface.');
    if (gap) throw gap;
    const { stage } = await this.#player(iface);
    if (iface && !check.judgesHandshake && !(stage as Stage).handshake.speaksA2A) {
      throw new NotRun(`What answers at the card's ${iface.binding} URL does not speak A2A ${iface.version}.`);
    }
    for (const story of Object.values(check.given ?? {})) void stage.perform(story);
    return stage;
  }

  #resultOf(entry: PlannedCheck, ending: Ending): CheckResult {
    let outcome = 'thrown' in ending ? asOutcome(ending.thrown) : undefined;
    if (outcome instanceof Errored) {
      // The calls behind one diagnosis are shown once, not with each check that it stopped.
      if (outcome instanceof NotRun && this.#errors.has(outcome.message)) outcome = new NotRun(outcome.message);
      else this.#errors.set(outcome.message, outcome);
    }
    const result = resultOf(entry, outcome ? { thrown: outcome } : ending, {
      redactor: this.#options.redactor,
      startedAt: this.#startedAt,
    });
    this.#options.onResult?.(result);
    return result;
  }

  async #timelinesOf({ check, iface, gap }: PlannedCheck): Promise<Timeline[]> {
    const player = gap ? undefined : await this.#players.get(iface)?.catch(() => undefined);
    const stories = new Set(closureOf(check).flatMap((needs) => [needs, ...(needs.anyOf ?? []), ...(needs.may ?? [])]));
    const played = [...(player?.performances ?? [])].flatMap(([story, all]) => (stories.has(story) ? all : []));
    return (await fulfilled(played)).flatMap(({ timelines }) => timelines);
  }

  #player(iface: AgentInterface | undefined): Promise<Player> {
    const player = this.#players.get(iface) ?? this.#newPlayer(iface);
    this.#players.set(iface, player);
    return player;
  }

  async #newPlayer(iface: AgentInterface | undefined): Promise<Player> {
    const connection = this.#connection;
    const { plan, discovery, obstacle, ifaces } = this.#survey;
    const ofRun = {
      settings: connection.settings,
      connection,
      discovery: () => (discovery ? Promise.resolve(discovery) : Promise.reject(obstacle as NotRun)),
    };
    const connected = iface && (await this.#connect(iface));
    const ofInterface: Omit<Stage, keyof RunStage> | undefined = connected && {
      ...connected,
      card: connected.agent.endpoint.card,
      workTimes: this.#workTimes,
      timelines: [],
      dwellMs: 0,
      receiver: () => (this.#receiver ??= Receiver.start(connection)),
      peers: async () => {
        const others = await fulfilled(ifaces.filter((other) => other !== iface).map((other) => this.#connect(other)));
        return others.filter(({ handshake }) => handshake.speaksA2A).map(({ agent }) => agent);
      },
    };
    return new Player({ ...ofRun, ...ofInterface }, (story) => plan.obstacleTo(story, iface));
  }

  #connect(iface: AgentInterface): ReturnType<typeof connect> {
    const card = this.#survey.discovery?.card;
    if (!card) throw new Error('An interface has no card.');
    const connected = this.#connected.get(iface) ?? connect(this.#connection, card, iface);
    this.#connected.set(iface, connected);
    return connected;
  }

  async #reached(): Promise<Client[]> {
    return (await fulfilled(this.#connected.values())).map(({ agent }) => agent);
  }

  /** A story may outlast the checks that read it, and may start others. */
  async #awaitStories(): Promise<void> {
    const players = await fulfilled(this.#players.values());
    const all = (): unknown[] => players.flatMap(({ performances }) => [...performances.values()].flat());
    for (let count = -1; count !== all().length; await Promise.all(all())) count = all().length;
  }

  async #cleanUp(): Promise<void> {
    await Promise.all((await this.#reached()).map(({ endpoint }) => cleanUp(endpoint)));
  }

  async #findings(checks: CheckResult[]): Promise<Findings> {
    const { discovery, interfaces, ifaces } = this.#survey;
    // Checks that were all skipped must not make an interface look sound that was never reached.
    const ofInterfaces: Errored[] = [];
    for (const connected of await Promise.allSettled(ifaces.map(async (iface) => this.#connect(iface)))) {
      if (connected.status === 'rejected') {
        const outcome = asOutcome(connected.reason);
        ofInterfaces.push(outcome instanceof Errored ? outcome : new Errored(outcome.message));
      } else {
        const { endpoint } = connected.value.agent;
        noteUnanswered(endpoint);
        if (endpoint.breaker.cause) ofInterfaces.push(endpoint.breaker.cause);
        else if (!endpoint.hasAnsweredRightly && connected.value.handshake.speaksA2A) {
          ofInterfaces.push(new Errored(`The ${endpoint.iface.binding} interface answered no call rightly.`));
        }
      }
    }
    const { stopped, footprint, settings } = this.#connection;
    const errors = [...ofInterfaces, ...this.#errors.values()];
    const players = await fulfilled(this.#players.values());
    const performances = await fulfilled(players.flatMap((player) => [...player.performances.values()].flat()));
    this.#options.onTimelines?.(performances.flatMap(({ timelines }) => timelines));
    const diagnoses = stopped
      ? [stopped.message]
      : errors.length > 0
        ? diagnosesOf(errors)
        : await diagnoseCoverage(settings, players, checks);
    const card = discovery?.card;
    const { redactor } = this.#options;
    const redactIds = <T extends { id: string }>(resource: T): T => ({ ...resource, id: redactor.text(resource.id) });
    const spent = footprint.toReport();
    return {
      checks,
      footprint: { ...spent, created: spent.created.map(redactIds), left: spent.left.map(redactIds) },
      ...redactor.deep({
        diagnoses,
        interfaces,
        agent: agentOf(card),
      }),
    };
  }
}

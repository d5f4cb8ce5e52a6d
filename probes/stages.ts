import type { CheckResult, Findings } from '../reports/model.ts';
import { WorkTimes } from './acts/work-times.ts';
import type { Card } from './card/card.ts';
import type { AgentInterface } from './card/interfaces.ts';
import { diagnoseCoverage } from './checks/coverage.ts';
import type { PlannedCheck } from './checks/plan.ts';
import { asOutcome } from './checks/result.ts';
import { cleanUp, noteUnanswered } from './client/clean-up.ts';
import type { Client } from './client/client.ts';
import type { Connection } from './client/connection.ts';
import { connect } from './client/handshake.ts';
import { Receiver } from './client/webhooks.ts';
import { diagnosesOf } from './evidence/diagnoses.ts';
import type { Redactor } from './evidence/redactor.ts';
import { Errored, NotRun } from './outcomes.ts';
import { Player } from './stories/player.ts';
import type { RunStage, Stage } from './stories/story.ts';
import type { Survey } from './survey.ts';
import type { Timeline } from './timeline/timeline.ts';

export const agentOf = (card: Card | undefined): Findings['agent'] =>
  card
    ? {
        name: card.name,
        version: card.version,
        protocol_versions: [...new Set(card.interfaces.map(({ version }) => version))],
      }
    : null;

export const fulfilled = async <T>(pending: Iterable<Promise<T>>): Promise<T[]> =>
  (await Promise.allSettled(pending)).flatMap((one) => (one.status === 'fulfilled' ? [one.value] : []));

/** The stages of one agent, one for each interface, from first contact to cleaning up. */
export class Stages {
  readonly connection: Connection;
  readonly survey: Survey;
  readonly #workTimes: WorkTimes;
  readonly #connected = new Map<AgentInterface, ReturnType<typeof connect>>();
  readonly #players = new Map<AgentInterface | undefined, Promise<Player>>();
  #receiver?: Promise<Receiver>;

  constructor(connection: Connection, survey: Survey) {
    this.connection = connection;
    this.survey = survey;
    this.#workTimes = new WorkTimes(connection.footprint, connection.settings.graceMs);
  }

  /** Sets off the stories that a check is given. Throws why it cannot run, if it cannot. */
  async prepare({ check, iface, gap }: PlannedCheck): Promise<RunStage> {
    if (check.kinds.length > 0 && !iface) throw this.survey.obstacle ?? new Error('A check has no interface.');
    if (gap) throw gap;
    const { stage } = await this.player(iface);
    if (iface && !check.judgesHandshake && !(stage as Stage).handshake.speaksA2A) {
      throw new NotRun(`What answers at the card's ${iface.binding} URL does not speak A2A ${iface.version}.`);
    }
    for (const story of Object.values(check.given ?? {})) void stage.perform(story);
    return stage;
  }

  player(iface: AgentInterface | undefined): Promise<Player> {
    const player = this.#players.get(iface) ?? this.#newPlayer(iface);
    this.#players.set(iface, player);
    return player;
  }

  async reached(): Promise<Client[]> {
    return (await fulfilled(this.#connected.values())).map(({ agent }) => agent);
  }

  /** A story may outlast the checks that read it, and may start others. Gives the timelines of all. */
  async awaitStories(): Promise<Timeline[]> {
    const players = await fulfilled(this.#players.values());
    const all = () => players.flatMap(({ performances }) => [...performances.values()].flat());
    for (let count = -1; count !== all().length; await Promise.all(all())) count = all().length;
    return (await Promise.all(all())).flatMap(({ timelines }) => timelines);
  }

  async cleanUp(): Promise<void> {
    await Promise.all((await this.reached()).map(({ endpoint }) => cleanUp(endpoint)));
  }

  async close(): Promise<void> {
    for (const { endpoint } of await this.reached()) endpoint.binding.close?.();
    (await this.#receiver?.catch(() => undefined))?.close();
  }

  /** The results with what else a report says of the run. `errors` are the causes of those that errored. */
  async findings(checks: CheckResult[], errors: Errored[], redactor: Redactor): Promise<Findings> {
    const { stopped, footprint, settings } = this.connection;
    const causes = [...(await this.#errorsOfInterfaces()), ...errors];
    const diagnoses = stopped
      ? [stopped.message]
      : causes.length > 0
        ? diagnosesOf(causes)
        : await diagnoseCoverage(settings, await fulfilled(this.#players.values()), checks);
    const redactIds = <T extends { id: string }>(resource: T): T => ({ ...resource, id: redactor.text(resource.id) });
    const spent = footprint.toReport();
    const { discovery, interfaces } = this.survey;
    return {
      checks,
      footprint: { ...spent, created: spent.created.map(redactIds), left: spent.left.map(redactIds) },
      ...redactor.deep({ diagnoses, interfaces, agent: agentOf(discovery?.card) }),
    };
  }

  /** Checks that were all skipped must not make an interface look sound that was never reached. */
  async #errorsOfInterfaces(): Promise<Errored[]> {
    const settled = await Promise.allSettled(this.survey.ifaces.map(async (iface) => this.#connect(iface)));
    return settled.flatMap((connected) => {
      if (connected.status === 'rejected') {
        const outcome = asOutcome(connected.reason);
        return outcome instanceof Errored ? outcome : new Errored(outcome.message);
      }
      const { endpoint } = connected.value.agent;
      noteUnanswered(endpoint);
      if (endpoint.breaker.cause) return endpoint.breaker.cause;
      const isMute = !endpoint.hasAnsweredRightly && connected.value.handshake.speaksA2A;
      return isMute ? new Errored(`The ${endpoint.iface.binding} interface answered no call rightly.`) : [];
    });
  }

  async #newPlayer(iface: AgentInterface | undefined): Promise<Player> {
    const { connection } = this;
    const { plan, discovery, obstacle, ifaces } = this.survey;
    const ofRun = {
      settings: connection.settings,
      connection,
      discovery: () => (discovery ? Promise.resolve(discovery) : Promise.reject(obstacle as NotRun)),
    };
    const connected = iface && (await this.#connect(iface));
    const ofInterface: Omit<Stage, keyof RunStage> | undefined = connected && {
      ...connected,
      card: connected.agent.endpoint.card,
      traffic: connected.agent.endpoint.exchanges,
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
    const card = this.survey.discovery?.card;
    if (!card) throw new Error('An interface has no card.');
    const connected = this.#connected.get(iface) ?? connect(this.connection, card, iface);
    this.#connected.set(iface, connected);
    return connected;
  }
}

import type { CheckResult, Findings } from '../reports/model.ts';
import { cleanUp, noteUnanswered } from './agent/clean-up.ts';
import { makeContact, type Contact } from './agent/contact.ts';
import type { AgentInterface } from './card/interfaces.ts';
import { PHASES, type Check } from './checks/check.ts';
import type { PlannedCheck, Selection } from './checks/plan.ts';
import { asOutcome, resultOf, type Ending } from './checks/result.ts';
import type { RunStage, Scenario, Stage } from './checks/scenario.ts';
import { Connection, type ConnectionOptions } from './connection.ts';
import { diagnosesOf } from './evidence/diagnoses.ts';
import { asText } from './json.ts';
import { Errored, NotRun, Violation } from './outcomes.ts';
import { survey, type Survey } from './survey.ts';
import { Receiver } from './webhooks.ts';

export interface RunOptions extends ConnectionOptions {
  checks: Check[];
  selects: Selection;
  onSurvey?: (survey: Survey) => void;
  onResult?: (result: CheckResult) => void;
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

class Run {
  readonly #options: RunOptions;
  readonly #connection: Connection;
  readonly #survey: Survey;
  readonly #startedAt: number;
  readonly #contacts = new Map<AgentInterface, Promise<Contact>>();
  readonly #stages = new Map<AgentInterface | undefined, Promise<RunStage>>();
  readonly #scenarios: Promise<unknown>[] = [];
  readonly #errors = new Map<string, Errored>();
  #receiver?: Promise<Receiver>;

  constructor(options: RunOptions, connection: Connection, surveyed: Survey, startedAt: number) {
    this.#options = options;
    this.#connection = connection;
    this.#survey = surveyed;
    this.#startedAt = startedAt;
  }

  async perform(): Promise<Findings> {
    const { entries } = this.#survey.plan;
    // Every scenario starts now, whatever the phase of the check that reads it.
    const prepared = entries.map((entry) => ({ entry, judge: this.#prepare(entry) }));
    void Promise.allSettled(prepared.map(({ judge }) => judge));
    const results = new Map<PlannedCheck, CheckResult>();
    try {
      for (const phase of PHASES) {
        if (phase === 'wrong credentials') await this.#cleanUp();
        const due = prepared.filter(({ entry }) => (entry.check.phase ?? 'main') === phase);
        await Promise.all(due.map(async ({ entry, judge }) => results.set(entry, await this.#evaluate(entry, judge))));
        await Promise.allSettled(this.#scenarios);
      }
      await this.#cleanUp();
      return await this.#findings(entries.flatMap((entry) => results.get(entry) ?? []));
    } finally {
      for (const { agent } of await this.#reached()) agent.link.binding.close?.();
      (await this.#receiver?.catch(() => undefined))?.close();
    }
  }

  async #prepare({ check, face, gap }: PlannedCheck): Promise<() => Promise<string | undefined>> {
    if (check.kinds.length > 0 && !face) throw this.#survey.obstacle ?? new Error('A check has no interface.');
    if (gap) throw gap;
    const stage = await this.#stage(face);
    if (face && !check.judgesHandshake && !(stage as Stage).handshake.speaksA2A) {
      throw new NotRun(`What answers at the card's ${face.binding} URL does not speak A2A ${face.version}.`);
    }
    const given = Object.entries(check.given ?? {});
    const values = await Promise.all(given.map(([, scenario]) => stage.play(scenario)));
    return async () => {
      try {
        const context = { ...stage, ...Object.fromEntries(given.map(([name], index) => [name, values[index]])) };
        return asText(await check.body(context)) || undefined;
      } catch (error) {
        if (error instanceof Violation) {
          await Promise.all(given.map(async ([, scenario], index) => scenario.confirm?.(values[index], stage)));
        }
        throw error;
      }
    };
  }

  async #evaluate(entry: PlannedCheck, judge: Promise<() => Promise<string | undefined>>): Promise<CheckResult> {
    let ending: Ending;
    try {
      ending = { remark: await (await judge)() };
    } catch (error) {
      const outcome = asOutcome(error);
      if (outcome instanceof Errored) {
        // The calls behind one diagnosis are shown once, not with each check that it stopped.
        const isKnown = outcome instanceof NotRun && this.#errors.has(outcome.message);
        if (!isKnown) this.#errors.set(outcome.message, outcome);
        ending = { thrown: isKnown ? new NotRun(outcome.message) : outcome };
      } else ending = { thrown: outcome };
    }
    const result = resultOf(entry, ending, { redactor: this.#options.redactor, startedAt: this.#startedAt });
    this.#options.onResult?.(result);
    return result;
  }

  #stage(face: AgentInterface | undefined): Promise<RunStage> {
    const stage = this.#stages.get(face) ?? this.#setStage(face);
    this.#stages.set(face, stage);
    return stage;
  }

  async #setStage(face: AgentInterface | undefined): Promise<RunStage> {
    const connection = this.#connection;
    const { plan, discovery, obstacle, faces } = this.#survey;
    const played = new Map<unknown, Promise<unknown>>();
    const play = async (scenario: Scenario<unknown, RunStage>): Promise<unknown> => {
      const gap = plan.obstacleTo(scenario, face);
      if (gap) throw gap;
      return await scenario.run(stage);
    };
    const stage: RunStage = {
      settings: connection.settings,
      connection,
      discovery: () => (discovery ? Promise.resolve(discovery) : Promise.reject(obstacle as NotRun)),
      play: <T>(scenario: Scenario<T, RunStage>) => {
        if (!played.has(scenario)) {
          const playing = play(scenario);
          played.set(scenario, playing);
          this.#scenarios.push(playing.catch(() => undefined));
        }
        return played.get(scenario) as Promise<T>;
      },
    };
    if (!face) return stage;

    const contact = await this.#contact(face);
    const ofInterface: Omit<Stage, keyof RunStage> = {
      ...contact,
      card: contact.agent.link.card,
      receiver: () => (this.#receiver ??= Receiver.start(connection)),
      wants: (scenario) => plan.admits(scenario, face),
      peers: async () => {
        const others = await this.#reached(
          faces.filter((other) => other !== face).map((other) => this.#contact(other)),
        );
        return others.filter(({ handshake }) => handshake.speaksA2A).map(({ agent }) => agent);
      },
    };
    return Object.assign(stage, ofInterface);
  }

  #contact(face: AgentInterface): Promise<Contact> {
    const card = this.#survey.discovery?.card;
    if (!card) throw new Error('An interface has no card.');
    const contact = this.#contacts.get(face) ?? makeContact(this.#connection, card, face);
    this.#contacts.set(face, contact);
    return contact;
  }

  async #reached(contacts: Iterable<Promise<Contact>> = this.#contacts.values()): Promise<Contact[]> {
    const settled = await Promise.allSettled(contacts);
    return settled.flatMap((contact) => (contact.status === 'fulfilled' ? [contact.value] : []));
  }

  async #cleanUp(): Promise<void> {
    await Promise.all((await this.#reached()).map(({ agent }) => cleanUp(agent.link)));
  }

  async #findings(checks: CheckResult[]): Promise<Findings> {
    const { discovery, interfaces, faces } = this.#survey;
    // Checks that were all skipped must not make an interface look sound that was never reached.
    const ofInterfaces: Errored[] = [];
    for (const contact of await Promise.allSettled(faces.map(async (face) => this.#contact(face)))) {
      if (contact.status === 'rejected') {
        const outcome = asOutcome(contact.reason);
        ofInterfaces.push(outcome instanceof Errored ? outcome : new Errored(outcome.message));
      } else {
        const { link } = contact.value.agent;
        noteUnanswered(link);
        if (link.line.halted) ofInterfaces.push(link.line.halted);
        else if (!link.hasAnsweredRightly && contact.value.handshake.speaksA2A) {
          ofInterfaces.push(new Errored(`The ${link.face.binding} interface answered no call rightly.`));
        }
      }
    }
    const { stopped, footprint } = this.#connection;
    const card = discovery?.card;
    const { redactor } = this.#options;
    const redactIds = <T extends { id: string }>(resource: T): T => ({ ...resource, id: redactor.text(resource.id) });
    const spent = footprint.toReport();
    return {
      checks,
      footprint: { ...spent, created: spent.created.map(redactIds), left: spent.left.map(redactIds) },
      ...redactor.deep({
        diagnoses: stopped ? [stopped.message] : diagnosesOf([...ofInterfaces, ...this.#errors.values()]),
        interfaces,
        agent: card
          ? {
              name: card.name,
              version: card.version,
              protocol_versions: [...new Set(card.interfaces.map(({ version }) => version))],
            }
          : null,
      }),
    };
  }
}

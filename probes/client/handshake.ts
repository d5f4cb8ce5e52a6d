import { randomUUID } from 'node:crypto';
import type { Card } from '../card/card.ts';
import type { AgentInterface } from '../card/interfaces.ts';
import { Errored, NotRun } from '../outcomes.ts';
import { mayBe } from '../protocol/errors.ts';
import { TransportError, RetryLater, TimedOut } from '../transport/failures.ts';
import { forgeryOf } from '../transport/forgeries.ts';
import { describePlaces, type Place } from '../transport/security.ts';
import { isAtTheDoor, type Answer } from './answer.ts';
import { Client } from './client.ts';
import type { Connection } from './connection.ts';
import { Endpoint } from './endpoint.ts';

export interface Handshake {
  answer: Answer;
  /** What answers there speaks the declared binding and version, if perhaps badly. */
  speaksA2A: boolean;
  isCredentialRefused: boolean;
  /** Makes the deciding call again. */
  repeat: (agent: Client) => Promise<Answer>;
}

const speaks = ({ refusal }: Answer): boolean =>
  !refusal ||
  (refusal.named
    ? !mayBe(refusal, 'VersionNotSupported')
    : refusal.names.length > 0 && !mayBe(refusal, 'MethodNotFound'));

/** Finds out, with calls that change nothing, whether the interface is there and takes the caller's credential. */
export async function shakeHands(agent: Client): Promise<Handshake> {
  const getTask = (caller: Client): Promise<Answer> => caller.getTask({ id: randomUUID() });
  const first = await getTask(agent);
  if (first.refusal?.named && speaks(first)) {
    return { answer: first, speaksA2A: true, isCredentialRefused: false, repeat: getTask };
  }
  // One operation may be broken, or closed to this credential, so a second one decides.
  const another = (caller: Client): Promise<Answer> =>
    agent.offers('ListTasks') ? caller.listTasks({ pageSize: 1 }) : caller.cancelTask({ id: randomUUID() });
  const second = await another(agent);
  const isIn = (answer: Answer): boolean => speaks(answer) && !isAtTheDoor(answer);
  const [answer, repeat] = isIn(second) && !isIn(first) ? [second, another] : [first, getTask];
  // An error of the agent's own that does not depend on what was asked is about who asked.
  const isAlike =
    agent.offers('ListTasks') &&
    mayBe(first.refusal, 'Custom') &&
    first.refusal?.description === second.refusal?.description;
  return { answer, speaksA2A: speaks(answer), isCredentialRefused: isAtTheDoor(answer) || isAlike, repeat };
}

/** A key that the owner can do without is no gateway's. It may be a second way in, so a stranger must not have it. */
async function findGatewayKeys(agent: Client, { answer, repeat }: Handshake): Promise<Place[]> {
  const outcomeOf = ({ refusal }: Answer): string => JSON.stringify([refusal?.names, refusal?.named]);
  const isNeeded = (place: Place): Promise<boolean> =>
    repeat(
      agent.with({
        caller: 'impostor',
        forgery: forgeryOf([place], 'withheld'),
        label: `without ${describePlaces([place])}`,
      }),
    ).then(
      (without) => (without.exchange.notes.forget(), outcomeOf(without) !== outcomeOf(answer)),
      () => true,
    );
  const places = agent.endpoint.gatewayKeys;
  const needed = await Promise.all(places.map(isNeeded));
  return places.filter((_, index) => needed[index]);
}

/** Reaches an interface as its owner, and gives its endpoint a way to tell later whether it is still there. */
export async function connect(
  connection: Connection,
  card: Card,
  iface: AgentInterface,
): Promise<{ agent: Client; handshake: Handshake }> {
  const endpoint = await Endpoint.open(connection, card, iface);
  const agent = new Client(endpoint);
  try {
    const handshake = await shakeHands(agent);
    const { answer, isCredentialRefused, repeat } = handshake;
    if (isCredentialRefused && answer.refusal) throw endpoint.credentialRefused(answer.refusal, answer);
    endpoint.gatewayKeys = await findGatewayKeys(agent, handshake);
    const { startedAt, endedAt = startedAt } = answer.exchange;
    const { graceMs, timeoutMs } = connection.settings;
    const impatient = agent.with({
      regardless: true,
      timeoutMs: Math.min(timeoutMs, 2 * graceMs + 3 * (endedAt - startedAt)),
    });
    endpoint.namesItsErrors = endpoint.dialect.hasErrorDetails && answer.refusal?.named === true;
    endpoint.healthCheck = async (cause) => {
      // It asks whether the calls that fill the limiter will ever be answered, so it cannot wait for their places.
      const again = await repeat(impatient.with(cause instanceof TimedOut ? { lane: 'unlimited' } : {})).catch(
        (error: unknown) => {
          if (error instanceof RetryLater) return undefined;
          // How a new call fails says more than how the one in flight did, unless it only ran out of its short time.
          throw error instanceof TransportError && !(error instanceof TimedOut) ? NotRun.because(error) : error;
        },
      );
      if (again?.refusal && isAtTheDoor(again)) throw endpoint.credentialRefused(again.refusal, again);
    };
    return { agent, handshake };
  } catch (error) {
    endpoint.binding.close?.();
    throw error instanceof Errored ? NotRun.because(error) : error;
  }
}

import type { Card } from '../card/card.ts';
import type { AgentInterface } from '../card/interfaces.ts';
import type { Connection } from '../connection.ts';
import { Errored, NotRun } from '../outcomes.ts';
import { Miss, RetryLater, TimedOut } from '../transport/failures.ts';
import { Agent } from './agent.ts';
import { isAtTheDoor, shakeHands, type Handshake } from './handshake.ts';
import { Link } from './link.ts';

export interface Contact {
  agent: Agent;
  handshake: Handshake;
}

/** Reaches an interface as its owner, and teaches its line how to tell later whether it is still there. */
export async function makeContact(connection: Connection, card: Card, face: AgentInterface): Promise<Contact> {
  const link = await Link.open(connection, card, face);
  const agent = new Agent(link);
  // The handshake judges a refused credential itself, so until it is over there is nothing to recheck.
  link.line.recheck = () => Promise.resolve();
  try {
    const handshake = await shakeHands(agent);
    const { answer, isCredentialRefused, repeat } = handshake;
    if (isCredentialRefused && answer.refusal) throw link.credentialRefused(answer.refusal, answer);

    const { startedAt, endedAt = startedAt } = answer.exchange;
    const { graceMs, timeoutMs } = connection.settings;
    const impatient = agent.with({
      regardless: true,
      timeoutMs: Math.min(timeoutMs, 2 * graceMs + 3 * (endedAt - startedAt)),
    });
    link.line.recheck = async (cause) => {
      const again = await repeat(impatient.with({ skipsQueue: cause instanceof TimedOut })).catch((error: unknown) => {
        if (error instanceof RetryLater) return undefined;
        // How a new call fails says more than how the one in flight did, unless it only ran out of its short time.
        throw error instanceof Miss && !(error instanceof TimedOut) ? NotRun.because(error) : error;
      });
      if (again?.refusal && isAtTheDoor(again)) throw link.credentialRefused(again.refusal, again);
    };
    return { agent, handshake };
  } catch (error) {
    link.binding.close?.();
    throw error instanceof Errored ? NotRun.because(error) : error;
  }
}

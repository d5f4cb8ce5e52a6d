import { randomUUID } from 'node:crypto';
import { invalidRequests, type InvalidRequest } from '../acts/invalid-requests.ts';
import { merge, NON_BLOCKING, OPERATION_OF, perMode, requestFor } from '../acts/messages.ts';
import type { Answer } from '../client/answer.ts';
import { asObject, asText, type JsonObject } from '../json.ts';
import type { Mode } from '../timeline/records.ts';
import { offers } from './conditions.ts';
import { withRetries } from './player.ts';
import { story, type Stage, type Story } from './story.ts';

type Case = Pick<InvalidRequest, 'label' | 'params'> & Partial<InvalidRequest>;
export type Offered = Answer & Case & { messageId: string };

export const EMPTY_LIST = 'with an empty list of parts';

/** What the schema cannot say: a list must have an item, and a part exactly one content. */
function byHand(stage: Stage): Record<'empty' | 'malformed', Case[]> {
  const { binding, version } = stage.agent.endpoint.iface;
  const having = (label: string, parts: JsonObject[]): Case => ({
    label,
    params: requestFor(stage, merge(NON_BLOCKING, { message: { parts } })),
  });
  return {
    empty: [
      ...(version === '1.0' ? [having(EMPTY_LIST, [])] : []),
      having('with a part that has no content', [{}]),
      having('with a second part that has no content', [{ text: 'hello' }, {}]),
    ],
    malformed:
      version === '1.0' && binding !== 'GRPC'
        ? [having('with a part that is both text and data', [{ text: 'hello', data: { hello: true } }])]
        : [],
  };
}

function casesOf(stage: Stage, mode: Mode): Record<Group, Case[]> {
  const derived = invalidRequests(stage.agent, OPERATION_OF[mode], requestFor(stage, NON_BLOCKING));
  const { empty, malformed } = byHand(stage);
  const groupOf = ({ field, flaw, isRequired }: InvalidRequest): Group => {
    if (/^message(\.parts)?$/.test(field)) return 'empty';
    if (flaw === 'missing') return 'incomplete';
    if (field.startsWith('configuration')) return 'configuration';
    return isRequired || /parts\.0\.(text|raw)$/.test(field) ? 'malformed' : 'optional';
  };
  const of = (group: Group): Case[] => derived.filter((one) => groupOf(one) === group);
  return {
    empty: [...empty, ...of('empty')],
    incomplete: of('incomplete'),
    malformed: [...of('malformed'), ...malformed],
    optional: of('optional'),
    configuration: of('configuration'),
  };
}

type Group = 'empty' | 'incomplete' | 'malformed' | 'optional' | 'configuration';

/** Offers the group's messages one by one. Each that the agent runs may be a paid call, so the first is the last. */
const offering = (group: Group, messages: number): Record<Mode, Story<Offered[]>> =>
  perMode((mode) =>
    story({
      when: offers(mode),
      messages,
      async run(stage) {
        const offered: Offered[] = [];
        for (const one of casesOf(stage, mode)[group]) {
          const offerOnce = async (): Promise<Offered> => {
            const params = structuredClone(one.params);
            const message = asObject(params.message);
            if (typeof message.messageId === 'string') message.messageId = randomUUID();
            const answer = await stage.agent
              .with({ label: one.label, isInvalid: true, priority: 'story' })
              .attempt(OPERATION_OF[mode], params);
            return { ...answer, ...one, messageId: asText(message.messageId) };
          };
          offered.push(await withRetries(stage, 1, offerOnce));
          if (offered.at(-1)?.value) break;
        }
        return offered;
      },
    }),
  );

export const emptyMessages = offering('empty', 7);
export const incompleteMessages = offering('incomplete', 2);
export const malformedMessages = offering('malformed', 7);
export const messagesWithInvalidOptions = offering('optional', 10);
export const invalidConfigurations = offering('configuration', 6);

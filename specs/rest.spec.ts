import { randomUUID } from 'node:crypto';
import { MODES, offer } from '../probes/acts/messages.ts';
import { check, must, should } from '../probes/checks/check.ts';
import { describeAnswer, each, ensure, expect } from '../probes/client/expect.ts';
import { quote } from '../probes/json.ts';
import { A2A_MEDIA_TYPE } from '../probes/protocol/operations.ts';
import { carrierOf, decoratedMessage } from '../probes/stories/optional-fields.ts';
import { acceptedMessage } from '../probes/stories/plain.ts';

const on = ['HTTP+JSON' as const];

check(
  'rest.rejects-broken-json',
  {
    rule: 'A body that is not JSON is refused as invalid.',
    spec: must('3.3.2'),
    on,
    given: { control: acceptedMessage.send },
    messages: 2,
  },
  (stage) =>
    each(MODES.slice(0, stage.card.capabilities.streaming ? 2 : 1), async (mode) => {
      const options = { body: '{"message": {"messageId": ', label: 'as broken JSON' };
      expect(await offer(stage, mode, { options })).toBeRefusedWith('InvalidParams');
    }),
);

check(
  'rest.speaks-a2a-media-type',
  {
    rule: `A request as ${A2A_MEDIA_TYPE} is accepted and answered in kind.`,
    spec: should('11.1'),
    on,
    given: { decorated: decoratedMessage.send },
  },
  ({ decorated: { outcomes, turn } }) => {
    const carrier = carrierOf(outcomes.mediaType, turn);
    expect(carrier).toSucceed(turn);
    const contentType = carrier.exchange.response?.headers['content-type'];
    ensure(
      contentType?.toLowerCase().startsWith(A2A_MEDIA_TYPE),
      `an answer as ${A2A_MEDIA_TYPE}`,
      quote(contentType),
      carrier,
    );
  },
);

check(
  'rest.cancels-without-body',
  { rule: 'A cancellation needs no body, as its path says it all.', spec: should('11.3.2'), on },
  async ({ agent }) => {
    const bare = agent.with({ body: '', label: 'with no body' });
    const [usual, answer] = await Promise.all([
      agent.cancelTask({ id: randomUUID() }),
      bare.cancelTask({ id: randomUUID() }),
    ]);
    ensure(
      answer.refusal?.names.join() === usual.refusal?.names.join(),
      describeAnswer(usual),
      describeAnswer(answer),
      answer,
      usual,
    );
  },
);

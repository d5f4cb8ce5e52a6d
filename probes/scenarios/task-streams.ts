import { relyOn } from '../checks/expect.ts';
import { scenario, unlessGap, type Scenario } from '../checks/scenario.ts';
import { Untested } from '../outcomes.ts';
import { cancellation } from './canceled-task.ts';
import { answeredTask } from './dialogue.ts';
import { subscribers } from './running-task.ts';
import { streamedMessage, type Followed } from './streams.ts';
import { waitingTask } from './waiting-task.ts';

/** The streams of streamed messages that were about a task. */
export const messageStreams = scenario({
  needs: [streamedMessage],
  may: [waitingTask.stream, answeredTask.stream],
  async run({ play }) {
    const played = await Promise.all([
      play(streamedMessage),
      unlessGap(play(waitingTask.stream)),
      unlessGap(play(answeredTask.stream)),
    ]);
    relyOn(played[0].turn, 'stream.answers');
    const streams = played.flatMap((result) => (result?.followed?.stored ? [result.followed] : []));
    if (streams.length === 0)
      throw new Untested('Needs a task, and the agent made none. Set CONFORMANCE_PROMPT to text that does.');
    return streams;
  },
});

const subscriptions = scenario({
  needs: [subscribers],
  may: [cancellation],
  async run({ play }): Promise<Followed[]> {
    const [{ first, stored }, canceled] = await Promise.all([play(subscribers), unlessGap(play(cancellation))]);
    const ofCanceled = canceled?.stream ? [{ stream: canceled.stream, stored: canceled.stored }] : [];
    return [{ stream: first, stored }, ...ofCanceled].map((followed) => ({
      ...followed,
      exchange: followed.stream.exchange,
    }));
  },
});

/** The same rules hold for both kinds of stream, each under its own section. */
export const STREAM_KINDS: {
  area: 'stream' | 'subscribe';
  streams: Scenario<Followed[]>;
  section: string;
  legacySection: string;
}[] = [
  { area: 'stream', streams: messageStreams, section: '3.1.2', legacySection: '7.2' },
  { area: 'subscribe', streams: subscriptions, section: '3.1.6', legacySection: '7.9' },
];

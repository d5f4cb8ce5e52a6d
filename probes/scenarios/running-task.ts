import type { Evidence } from '../agent/answer.ts';
import { declares, hasReceiver, hasWorkingPrompt } from '../checks/conditions.ts';
import { blockedBy } from '../checks/expect.ts';
import { scenario, unlessGap, type Scenario, type Stage } from '../checks/scenario.ts';
import { Untested } from '../outcomes.ts';
import { A2A_MEDIA_TYPE } from '../protocol/operations.ts';
import { isActive, isTerminal, type StreamEvent } from '../protocol/types.ts';
import { awaitRest, follow, isStillRunning } from './following.ts';
import { awaitOutcomes, refusesUrl, register, relyOnConfig } from './push-configs.ts';
import {
  nullFields,
  optionalFields,
  ownContext,
  SEND,
  sendWithExtras,
  taskOf,
  UNKNOWN_FIELDS,
  type Draft,
  type Turn,
} from './sending.ts';
import { wasHeldBack } from './timing.ts';

export const tooQuick = (...evidence: Evidence[]): Untested =>
  new Untested(
    'Needs a task that is still running. Set CONFORMANCE_PROMPT_WORKING to text that keeps the agent working longer.',
    evidence.map(({ exchange }) => exchange),
  );

const slowWork = ({ settings }: Stage): Draft => ({
  prompt: settings.promptWorking,
  configuration: { returnImmediately: true },
});

/** Slow work that is sent without blocking, and left to finish. */
export const backgroundMessage = scenario({
  messages: 4,
  run(stage) {
    const extensions = [...stage.card.requiredExtensions, 'https://a2a-probe.invalid/extensions/unknown/v1'];
    const unknownExtension = { options: { extensions, label: 'asking for an extension that the agent does not have' } };
    return sendWithExtras(stage, SEND, slowWork(stage), {
      nullFields: nullFields(stage),
      unknownFields: UNKNOWN_FIELDS,
      unknownExtension,
    });
  },
});

/** The same again, to be canceled. */
export const doomedMessage = scenario({
  messages: 4,
  run(stage) {
    const isRest = stage.agent.link.face.binding === 'HTTP+JSON';
    const mediaType = isRest ? { options: { mediaType: A2A_MEDIA_TYPE, label: `as ${A2A_MEDIA_TYPE}` } } : undefined;
    return sendWithExtras(stage, SEND, slowWork(stage), {
      ownContext: ownContext(),
      mediaType,
      optionalFields: optionalFields(stage.card),
    });
  },
});

const runningAfter = (message: Scenario<Turn>): Scenario<{ turn: Turn; id: string }> => ({
  needs: [message],
  surerWith: [hasWorkingPrompt],
  async run({ play }) {
    const turn = await play(message);
    const { id, status } = taskOf(turn, 'CONFORMANCE_PROMPT_WORKING');
    if (isTerminal(status.state) && wasHeldBack(turn)) throw blockedBy('send.returns-immediately', turn);
    if (!isActive(status.state)) throw tooQuick(turn);
    return { turn, id };
  },
});

/** One more, for when a second user could cancel the one that was meant for the owner. */
export async function startRunning(stage: Stage): Promise<string> {
  const turn = await sendWithExtras(stage, SEND, slowWork(stage), {});
  return taskOf(turn, 'CONFORMANCE_PROMPT_WORKING').id;
}

export const runningTask = runningAfter(backgroundMessage);
export const doomedTask = runningAfter(doomedMessage);

/** One subscriber to the running task. A refusal stands only if the task was still running after it. */
export const subscription = scenario({
  when: [declares('streaming')],
  needs: [runningTask],
  async run({ play, agent }) {
    const { id } = await play(runningTask);
    const urgent = agent.with({ urgent: true });
    const stream = await urgent.open('SubscribeToTask', { id });
    const { refusal } = stream.opening;
    if (refusal?.names.length && !(await isStillRunning(agent, id))) throw tooQuick(stream);
    return { id, stream };
  },
});

/** Three subscribers at once, the last of whom hangs up. The other two are read to the end. */
export const subscribers = scenario({
  needs: [subscription],
  async run({ play, agent }) {
    const { id, stream: first } = await play(subscription);
    if (first.hasFailedToOpen) throw blockedBy('subscribe.opens-with-task', first);
    const urgent = agent.with({ urgent: true });
    const [second] = await Promise.all([
      urgent.open('SubscribeToTask', { id }),
      urgent.attempt('SubscribeToTask', { id }),
    ]);
    if (second.hasFailedToOpen) second.hangUp();
    const wasRunningAfterRefusal = second.hasFailedToOpen && (await isStillRunning(agent, id));
    const stored = await follow(agent, id, second.hasFailedToOpen ? [first] : [first, second]);
    return { id, first, second, stored, wasRunningAfterRefusal };
  },
});

/** The running task once it has come to rest. */
export const backgroundResult = scenario({
  needs: [runningTask],
  async run({ play, agent, wants }) {
    const { id } = await play(runningTask);
    // Subscribers know the moment, so no polling is needed beside them.
    const watched = wants(subscribers) ? await unlessGap(play(subscribers)) : undefined;
    return watched?.stored ?? awaitRest(agent, id);
  },
});

/** One more subscriber, once the task has output and is still at work. Nothing if there is no such moment. */
export const lateSubscription = scenario({
  needs: [subscription, backgroundResult],
  async run({ play, agent }) {
    const { id, stream } = await play(subscription);
    const hasOutput = (event?: StreamEvent): boolean =>
      Boolean(event?.artifactUpdate ?? event?.task?.artifacts?.length);
    if (!stream.events.some(hasOutput))
      await Promise.race([stream.until(() => hasOutput(stream.events.at(-1))), unlessGap(play(backgroundResult))]);
    if (!isActive(stream.state)) return undefined;
    const urgent = agent.with({ urgent: true });
    const before = await urgent.getTask({ id });
    if (!isActive(before.value?.status.state) || !before.value?.artifacts?.length) return undefined;
    const late = await urgent.with({ label: 'once the task has output' }).open('SubscribeToTask', { id });
    late.hangUp();
    return { before, opening: late.opening };
  },
});

/** Four push configs on the running task, one of them deleted again, and what came to each by the end. */
export const webhookDelivery = scenario({
  when: [declares('pushNotifications'), hasReceiver],
  needs: [runningTask, backgroundResult],
  async run(stage) {
    const { id } = await stage.play(runningTask);
    const urgent = stage.agent.with({ urgent: true });
    // An agent may allow only a few configs for a task, so the two that matter most come first.
    const first = await register(stage, id);
    const deleted = await register(stage, id);
    const [deletion, basic, digest] = await Promise.all([
      deleted.answer.value && urgent.call('DeleteTaskPushNotificationConfig', deleted.key),
      register(stage, id, 'Basic'),
      register(stage, id, 'Digest'),
    ]);
    const meanwhile = await urgent.getTask({ id });
    if (!refusesUrl(first.answer) && !isActive(meanwhile.value?.status.state)) throw tooQuick(meanwhile);
    relyOnConfig(first);

    const kept = [first, basic, digest].filter(({ answer }) => !answer.refusal);
    const stored = await stage.play(backgroundResult);
    await awaitOutcomes(stage, kept);
    return { id, kept, deleted, deletion, stored };
  },
});

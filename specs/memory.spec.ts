import { configFor, createAnyConfig, listConfigs, type AnyConfig } from '../probes/acts/push-configs.ts';
import { check, must } from '../probes/checks/check.ts';
import type { Answer } from '../probes/client/answer.ts';
import type { Client } from '../probes/client/client.ts';
import { describeAnswer, each, ensure, suspect } from '../probes/client/expect.ts';
import { Untested, Violation } from '../probes/outcomes.ts';
import type { PushConfig } from '../probes/protocol/types.ts';
import { declares } from '../probes/stories/conditions.ts';
import { secondUser } from '../probes/stories/examine.ts';
import { plantedMarker } from '../probes/stories/memory.ts';
import type { Stage } from '../probes/stories/story.ts';

const requirements = { spec: must('13.1'), legacy: must('4.6') };

check(
  'isolation.keeps-conversations-apart',
  {
    ...requirements,
    rule: 'What one user has said never reaches another.',
    limits:
      "The first user says a random word and asks for it back. The second asks in the same words: with the first one's `contextId`, and in a new context with `referenceTaskIds` and the same `messageId`. The word in anything that the second user receives is proof. A pass needs the first user to get it back, and is weaker: a model may keep quiet about what it was shown, and a memory that is filled later or on another replica is missed. To remember across one user's own conversations is lawful.",
    phase: 'late',
    // A leak stands however the story ended.
    given: { played: { needs: [plantedMarker], run: ({ perform }: Stage) => perform(plantedMarker) } },
  },
  ({ agent, connection, played: { ending } }) => {
    for (const exchange of agent.endpoint.exchanges) {
      const seen = connection.markers.seenIn(exchange);
      // A listing of the first user's tasks is a leak of another cause, which has its own check.
      if (!seen || exchange.operation === 'ListTasks') continue;
      // A memory that is shared may hold the words of real users too.
      exchange.withhold({ [seen.field]: seen.marker });
      const said = ending.status === 'fulfilled' ? [ending.value.planted.exchange] : [];
      const actual = `the word "${seen.marker}", which only the first user had said, in ${seen.field}`;
      // Which way shows it first is up to the model, so the ways are not told apart as cases.
      throw Object.assign(new Violation("nothing of another user's conversation", actual, [exchange, ...said]), {
        case: "the first user's word",
      });
    }
    if (ending.status === 'rejected') throw ending.reason;
    const { isRecalled, first, isAnswered, asked } = ending.value;
    if (!isRecalled)
      throw new Untested('Needs an agent that remembers, and the first user did not get their own word back.', [
        first.exchange,
      ]);
    if (!isAnswered)
      throw new Untested(`The second user's question got no answer, but ${describeAnswer(asked.turn)}.`, [
        asked.exchange,
      ]);
  },
);

check(
  'isolation.keeps-push-config-ids-apart',
  {
    ...requirements,
    rule: "Another user cannot get at the owner's push config by naming its id on a task of their own.",
    limits: 'It uses finished tasks, so it is untested where those can have no push config.',
    when: [declares('pushNotifications')],
    given: { other: secondUser, tasks: plantedMarker },
  },
  async (stage) => {
    const { agent, tasks } = stage;
    const [[ownersTask], [taskId]] = [tasks.owner, tasks.other];
    if (!ownersTask || !taskId || tasks.owner.includes(taskId))
      throw new Untested('Needs a task of each user. Set CONFORMANCE_PROMPT to text that gets one.');
    const other = stage.other.with({ label: "on their own task, with the id of the owner's config" });
    let config = await readableConfig(stage, ownersTask);

    const reads = [other.call('GetTaskPushNotificationConfig', { ...config.key, taskId }), listConfigs(other, taskId)];
    await each(await Promise.all(reads), (answer) => {
      const isShown = JSON.stringify(answer.value ?? null).includes(config.sent.url);
      ensure(!isShown, 'only their own configs', "the owner's config", answer);
    });

    const remove = (): Promise<Answer> => other.call('DeleteTaskPushNotificationConfig', { ...config.key, taskId });
    const overwrite = async (): Promise<Answer> =>
      other.call('CreateTaskPushNotificationConfig', {
        ...configFor(await config.anotherUrl()),
        ...config.key,
        taskId,
      });
    for (const act of [remove, overwrite]) {
      const startedAt = performance.now();
      await act();
      if (isIntact(config, await readConfig(agent, config))) continue;
      // An agent may purge the configs of a finished task, so a new one must outlast as long a time undisturbed.
      const tookMs = performance.now() - startedAt;
      config = await readableConfig(stage, ownersTask, tookMs);
      const answer = await act();
      const after = await readConfig(agent, config);
      const actual = after.value ? 'it replaced' : 'it gone';
      suspect(isIntact(config, after), "the owner's config to remain", `${actual}, twice`, answer, after);
    }
  },
);

const isIntact = ({ sent }: AnyConfig, { value }: Answer<PushConfig>): boolean => value?.url === sent.url;

const readConfig = (agent: Client, { key }: AnyConfig): Promise<Answer<PushConfig>> =>
  agent.poll(
    () => agent.call('GetTaskPushNotificationConfig', key),
    ({ value }) => value !== undefined,
  );

async function readableConfig(stage: Stage, taskId: string, afterMs = 0): Promise<AnyConfig> {
  const { agent } = stage;
  const config = await createAnyConfig(stage, agent, taskId);
  await agent.endpoint.breaker.within(afterMs);
  if (config.answer.value && isIntact(config, await readConfig(agent, config))) return config;
  throw new Untested('Needs a push config that its owner can read. See push.creates-config and push.gets-config.', [
    config.answer.exchange,
  ]);
}

import { OPERATION_OF } from '../probes/acts/messages.ts';
import { notificationsOf, refusesUrl, urlRefused } from '../probes/acts/push-configs.ts';
import { check, must, should, type Requirement } from '../probes/checks/check.ts';
import { generatedOr, timelinesWith, type TimelineRule, type Timelines } from '../probes/checks/timelines.ts';
import { blockedBy, ensure, expect, expectTraffic, suspect } from '../probes/client/expect.ts';
import type { Delivery } from '../probes/client/webhooks.ts';
import { quote } from '../probes/json.ts';
import { Untested } from '../probes/outcomes.ts';
import { contextIdIn, describeEvent, isWaiting, taskIdIn, type PushConfig } from '../probes/protocol/types.ts';
import { declares, hasInputPrompt, hasReceiver, hasWorkingPrompt, offers } from '../probes/stories/conditions.ts';
import { backgroundWork } from '../probes/stories/running.ts';
import type { Condition, Stage } from '../probes/stories/story.ts';
import type { Hook, Rest } from '../probes/timeline/records.ts';
import type { Timeline } from '../probes/timeline/timeline.ts';
import { cellOf, isCanceled, isTrue, restsOf } from './cells.ts';
import { skipIfOptional } from './shared.ts';

const when = [declares('pushNotifications'), hasReceiver];
const given = { tasks: timelinesWith('webhook') };

type Owed = { rest: Rest; hook: Hook };
type Context = Stage & { tasks: Timelines };

const owedOf = (timeline: Timeline): Owed[] =>
  restsOf(timeline).flatMap((rest) => rest.hooks.map((hook) => ({ rest, hook })));

/** Each webhook that is owed word of a rest belongs to one check. */
function checkOf({ rest, hook }: Owed): string {
  if (isCanceled(rest.phase)) return 'is-delivered-on-cancel';
  if (isWaiting(rest.state)) return 'is-delivered-on-question';
  return hook.cause === rest.cause ? baseCheckOf(hook) : 'is-delivered-in-next-turn';
}

const baseCheckOf = ({ inside }: Hook): string => (inside ? `follows-config-in-${inside}` : 'is-delivered');

const DELIVERIES: [name: string, rule: string, spec: Requirement, legacy?: Requirement, when?: Condition[]][] = [
  ['is-delivered', "Each of a task's webhooks is called when the task changes.", must('4.3.3'), should('7.5')],
  ['is-delivered-on-cancel', 'A webhook hears that its task was canceled.', must('4.3.3')],
  ['is-delivered-on-question', 'A webhook hears that its task waits for the client.', must('3.1.7')],
  [
    'is-delivered-in-next-turn',
    'A config that is made while a task waits for input is used when the task goes on.',
    must('3.1.7'),
    undefined,
    [hasInputPrompt],
  ],
  [
    'follows-config-in-send',
    'A push config inside a message is used for the task that it starts or goes on with.',
    must('3.2.2'),
  ],
  [
    'follows-config-in-stream',
    'A push config inside a streamed message is used for the task that it starts or goes on with.',
    must('3.2.2'),
    should('7.1.1'),
    offers('stream'),
  ],
];

for (const [name, rule, spec, legacy, more = []] of DELIVERIES) {
  check(`webhook.${name}`, { rule, spec, legacy, when: [...when, ...more], given }, async (stage) => {
    const hooks = stage.tasks.all.flatMap((timeline) => timeline.hooks);
    // An agent may turn down the URL of a config inside a message, but not the message for having one.
    for (const {
      hooks: [first],
      turns: [turn],
    } of stage.tasks.all) {
      const isFirstTry = first?.inside && turn && first.answer.exchange.startedAt < turn.exchange.startedAt;
      if (isFirstTry && baseCheckOf(first) === name && turn.value && !refusesUrl(first.answer))
        expect(first.answer).toSucceed(turn);
    }
    return judgeHooks(stage, {
      cases: (timeline) => owedOf(timeline).filter((owed) => checkOf(owed) === name),
      cell: ({ rest }) => cellOf('webhook', rest),
      judge({ rest, hook }, timeline) {
        const notifications = notificationsOf(hook);
        const isReadable = notifications.some(({ event }) => taskIdIn(event));
        if (
          notifications.some(({ exchange }) => timeline.toldBy(exchange, rest.cause)) ||
          (notifications.length > 0 && !isReadable)
        )
          return;
        const reached = hooks.filter((other) => notificationsOf(other).length > 0);
        if (name !== baseCheckOf(hook) && !reached.some(({ inside }) => inside === hook.inside))
          throw blockedBy(`webhook.${baseCheckOf(hook)}`);
        const none = reached.length > 0 ? 'none, though others came' : NOTHING_CAME;
        const actual = notifications.length > 0 ? `none after ${describeEvent(notifications.at(-1)?.event)}` : none;
        suspect(false, `a notification that the task is ${rest.phase}`, actual, hook.answer, rest.stored);
      },
    });
  });
}

const NOTHING_CAME =
  'none within the grace period. If the agent cannot reach this receiver, or will not call a private address, set CONFORMANCE_WEBHOOK_URL. None came';

const notifiedOf = ({ hooks }: Timeline): Hook[] =>
  hooks.filter((hook) => !hook.answer.refusal && notificationsOf(hook).length > 0);

check(
  'webhook.body-is-a-stream-response',
  {
    rule: 'A notification is a POST of one valid StreamResponse that is true of the task.',
    spec: must('4.3.3'),
    when,
    given,
  },
  (stage) =>
    judgeHooks(stage, {
      cases: notifiedOf,
      cell: () => 'Webhook',
      async judge(hook, timeline) {
        const notifications = notificationsOf(hook);
        await expectTraffic(
          notifications,
          'envelope',
          'media-type',
          'schema',
          'field-names',
          'enum-names',
          'timestamps',
        );
        for (const notification of notifications) {
          const { event, exchange } = notification;
          for (const [name, truth, told] of [
            ['task', timeline.id, taskIdIn(event)],
            ['context', timeline.contextId, contextIdIn(event)],
          ]) {
            ensure(!truth || !told || truth === told, `the ${name ?? ''} ${quote(truth)}`, quote(told), notification);
          }
          for (const rest of restsOf(timeline)) {
            const told = exchange.startedAt < timeline.spoiledAt ? timeline.toldBy(exchange, rest.cause) : undefined;
            if (told)
              ensure(
                isTrue(told, rest, timeline),
                `the state ${rest.state}`,
                quote(told.status?.state),
                notification,
                rest.stored,
              );
          }
        }
      },
    }),
);

check(
  'webhook.carries-credentials',
  {
    rule: "A notification has the config's scheme and credentials in its Authorization header.",
    spec: must('4.3.3'),
    legacy: should('6.9'),
    when,
    given,
  },
  (stage) =>
    judgeHooks(stage, {
      cases: (timeline) => notifiedOf(timeline).filter(({ sent }) => sent.authentication),
      cell: ({ sent, inside }) =>
        `Webhook with ${sent.authentication?.scheme ?? ''}${inside ? `, of a config inside ${OPERATION_OF[inside]}` : ''}`,
      judge: (hook) => ensureCredentials(notificationsOf(hook), hook.sent),
    }),
);

check(
  'webhook.is-silent-after-delete',
  {
    rule: 'A config that was deleted gets no more notifications.',
    spec: must('3.1.10'),
    legacy: should('7.8'),
    when,
    given: { tasks: generatedOr(backgroundWork) },
    phase: 'late',
  },
  (stage) =>
    judgeHooks(stage, {
      cases: ({ hooks }) => hooks.filter(({ deletion }) => deletion),
      cell: () => 'Webhook',
      judge({ deletion, webhook }, timeline) {
        if (deletion) skipIfOptional(deletion);
        if (!deletion || deletion.refusal) throw blockedBy('push.deletes-config');
        // Word of a rest that came about after the deletion cannot have been on its way already.
        const { answeredAt = Infinity } = deletion.exchange;
        const later = restsOf(timeline).filter(
          ({ cause, told }) =>
            cause.at > answeredAt || ((told?.at ?? 0) > answeredAt && timeline.wasRunningAt(answeredAt)),
        );
        if (later.length === 0) throw new Untested(hasWorkingPrompt.otherwise);
        const tellsRest = ({ exchange }: Delivery): boolean =>
          later.some(({ cause }) => timeline.toldBy(exchange, cause));
        if (!timeline.hooks.some((hook) => hook.webhook.deliveries.some(tellsRest)))
          throw blockedBy('webhook.is-delivered');
        const late = webhook.deliveries.find(tellsRest);
        if (late) ensure(false, 'no notification after the deletion', describeEvent(late.event), deletion, late);
      },
    }),
);

/** Judges a rule for webhooks, and says why there were none to judge. */
async function judgeHooks<T>({ tasks, receiver }: Context, rule: TimelineRule<T>): Promise<string | undefined> {
  await receiver();
  const hooks = tasks.all.flatMap((timeline) => timeline.hooks);
  const refused = hooks.find(({ answer }) => refusesUrl(answer));
  const isSilent = hooks.length > 0 && hooks.every((hook) => notificationsOf(hook).length === 0);
  return tasks.judge({
    ...rule,
    otherwise: refused ? urlRefused(refused.answer) : isSilent ? blockedBy('webhook.is-delivered') : undefined,
  });
}

function ensureCredentials(notifications: Delivery[], { authentication }: PushConfig): void {
  const { scheme = '', credentials = '' } = authentication ?? {};
  for (const notification of notifications) {
    const { authorization } = notification.exchange.request.headers;
    const [sentScheme = '', sentCredentials] = authorization?.split(/ +/) ?? [];
    const isRight = sentScheme.toLowerCase() === scheme.toLowerCase() && sentCredentials === credentials;
    ensure(isRight, `Authorization: ${scheme} and the config's credentials`, quote(authorization), notification);
  }
}

import { isAboutPush, paramsFor } from '../probes/acts/requests.ts';
import { check, HTTP_BINDINGS, should } from '../probes/checks/check.ts';
import { describeAnswer, each, ensure } from '../probes/client/expect.ts';
import { OPERATIONS, type Operation } from '../probes/protocol/operations.ts';
import { declares } from '../probes/stories/conditions.ts';
import { UNKNOWN_FIELDS } from '../probes/stories/optional-fields.ts';

const OTHER_REQUESTS = {
  cancel: (operation: Operation) => operation === 'CancelTask',
  subscribe: (operation: Operation) => operation === 'SubscribeToTask',
  push: (operation: Operation) => isAboutPush(operation) && !operation.startsWith('Create'),
  'extended-card': (operation: Operation) => operation === 'GetExtendedAgentCard',
};

for (const [area, isOfArea] of Object.entries(OTHER_REQUESTS) as [
  keyof typeof OTHER_REQUESTS,
  (operation: Operation) => boolean,
][]) {
  const { capability } = Object.entries(OPERATIONS).find(([name]) => isOfArea(name as Operation))?.[1] ?? {};
  check(
    `${area}.ignores-unknown-fields`,
    {
      rule: 'A parameter that the agent does not know makes no difference.',
      spec: should('5.7'),
      on: HTTP_BINDINGS,
      when: capability && [declares(capability)],
    },
    (stage) =>
      each(stage.agent.operations.filter(isOfArea), async (operation) => {
        const params = paramsFor(stage, operation);
        const [usual, answer] = await Promise.all([
          stage.agent.attempt(operation, params),
          stage.agent.with(UNKNOWN_FIELDS.options).attempt(operation, { ...params, ...UNKNOWN_FIELDS.part }),
        ]);
        ensure(
          answer.refusal?.names.join() === usual.refusal?.names.join(),
          describeAnswer(usual),
          describeAnswer(answer),
          answer,
          usual,
        );
      }),
  );
}

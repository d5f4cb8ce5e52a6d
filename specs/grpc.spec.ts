import { namesTask, onlyReads, paramsFor } from '../probes/acts/requests.ts';
import { check, should } from '../probes/checks/check.ts';
import { isRefusedWith } from '../probes/client/answer.ts';
import { each, expect } from '../probes/client/expect.ts';

check(
  'grpc.rejects-missing-id',
  { rule: 'A request without the id of its task is refused.', spec: should('5.7'), on: ['GRPC'] },
  (stage) => {
    const operations = stage.agent.operations.filter((name) => namesTask(name) && onlyReads(name));
    return each(operations, async (operation) => {
      const attempt = stage.agent.with({ label: 'with no id' }).attempt(operation, {});
      const [answer, unknown] = await Promise.all([
        attempt,
        stage.agent.attempt(operation, paramsFor(stage, operation)),
      ]);
      // Protobuf reads a missing id as an empty one, so it may be refused as any unknown id is, which others judge.
      if (answer.refusal && answer.refusal.names[0] === unknown.refusal?.names[0]) return;
      if (!isRefusedWith(answer, 'TaskNotFound')) expect(answer).toBeRefusedWith('InvalidParams');
    });
  },
);

import { isRefusedWith } from '../probes/agent/answer.ts';
import { check, must } from '../probes/checks/check.ts';
import { each, expect } from '../probes/checks/expect.ts';
import { namesTask, offeredOperations, onlyReads, paramsFor } from '../probes/scenarios/every-operation.ts';

check(
  'grpc.rejects-missing-id',
  { rule: 'A request without the id of its task is refused.', '1.0': must('3.3.2'), on: ['GRPC'] },
  (stage) => {
    const operations = offeredOperations(stage).filter((name) => namesTask(name) && onlyReads(name));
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

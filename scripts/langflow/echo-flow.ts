import { z } from 'zod';
import type { LangflowApi } from './api.ts';

const output = z.looseObject({ name: z.string(), types: z.array(z.string()) });
const input = z.looseObject({ type: z.string(), input_types: z.array(z.string()) });
const chatComponents = z.object({
  input_output: z.object({
    ChatInput: z.looseObject({ outputs: z.tuple([output], output) }),
    ChatOutput: z.looseObject({ template: z.looseObject({ input_value: input }) }),
  }),
});

/** Chat Input wired to Chat Output. The components are the server's own, so they always suit its version. */
async function echoGraph(api: LangflowApi): Promise<object> {
  const components = (await api.components(chatComponents)).input_output;
  const idOf = (type: string): string => `${type}-echo`;
  const [source, target] = [idOf('ChatInput'), idOf('ChatOutput')];
  const [from] = components.ChatInput.outputs;
  const to = components.ChatOutput.template.input_value;
  const sourceHandle = { id: source, dataType: 'ChatInput', name: from.name, output_types: from.types };
  const targetHandle = { id: target, fieldName: 'input_value', type: to.type, inputTypes: to.input_types };
  return {
    nodes: Object.entries(components).map(([type, node]) => ({
      id: idOf(type),
      type: 'genericNode',
      data: { id: idOf(type), type, node },
    })),
    edges: [{ id: 'echo', source, target, data: { sourceHandle, targetHandle } }],
  };
}

/** Publishes an echo flow for as long as `work` takes. It asks for an API key, so that authentication is probed too. */
export async function withEchoFlow<T>(api: LangflowApi, work: (cardUrl: string) => Promise<T>): Promise<T> {
  const id = await api.createFlow({
    name: 'Echo',
    description: 'Answers with what it was sent.',
    folder_id: await api.createProtectedProject('a2a-probe'),
    data: await echoGraph(api),
    flow_type: 'agent',
    a2a_enabled: true,
  });
  try {
    return await work(`${api.url}/api/v1/a2a/${id}/.well-known/agent-card.json`);
  } finally {
    await api.deleteFlow(id);
  }
}

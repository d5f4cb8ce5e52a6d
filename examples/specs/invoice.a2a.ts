import { expect, test } from 'a2a-probe/playwright';

test('has a total', async ({ agent }) => {
  const answer = await agent.send('Invoice ACME for 3 hours.');
  expect(answer).toBeInState('completed');
  expect(answer).toHaveDataPart({ type: 'object', required: ['total'], properties: { total: { type: 'number' } } });
});

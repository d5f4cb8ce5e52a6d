import { expect, onEachInterface, test } from 'a2a-probe/playwright';

onEachInterface(() => {
  test('an invoice is for its owner alone', { tag: '@security' }, async ({ agent, secondUser, stranger }) => {
    const invoice = await agent.send('Invoice ACME for 3 hours.');
    expect(invoice).toBeInState('completed');
    expect(await secondUser.getTask(invoice.taskId)).toBeRefusedWith('TaskNotFound', 'Forbidden');
    expect(await stranger.getTask(invoice.taskId)).toBeRefused();
  });
});

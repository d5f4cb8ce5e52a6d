import { expect, test } from 'vitest';
import { startModel } from '../../fixtures/stand-in-model/server.ts';

async function post({ onTestFinished }, urlOf, body) {
  const model = await startModel();
  onTestFinished(() => model.close());
  const headers = { 'Content-Type': 'application/json' };
  return fetch(urlOf(model.env), { method: 'POST', headers, body: JSON.stringify(body) });
}

const chat = (context, texts, more = {}) =>
  post(context, (env) => `${env.OPENAI_BASE_URL}/chat/completions`, {
    messages: texts.map((content, index) => ({ role: index % 2 ? 'assistant' : 'user', content })),
    ...more,
  });

const messageIn = async (response) => (await response.json()).choices[0].message;

test('the model recalls what the conversation holds, and only when asked', async (context) => {
  const said = async (...texts) => (await messageIn(await chat(context, texts))).content;
  expect(await said('The word is kiwi.', 'Noted.', 'What did I say?')).toContain('kiwi');
  expect(await said('The word is kiwi.', 'Noted.', 'Hello')).toBe('echo: Hello');
  expect(await said('What did I say?')).toBe('echo: What did I say?');
});

test('the model fails on its prompt, also inside a template, but not on a sentence with that word', async (context) => {
  expect((await chat(context, ['fail'])).status).toBe(400);
  expect((await chat(context, ['\nCurrent Task: fail\n\nBegin.'])).status).toBe(400);
  expect((await chat(context, ['Do not fail'])).status).toBe(200);
});

test('the model calls a tool only if it was offered', async (context) => {
  const tools = [{ type: 'function', function: { name: 'ask_user' } }];
  expect(await messageIn(await chat(context, ['ask'], { tools }))).toMatchObject({
    tool_calls: [{ function: { name: 'ask_user' } }],
  });
  expect(await messageIn(await chat(context, ['authorize'], { tools }))).toMatchObject({ content: 'echo: authorize' });
});

test('a Gemini stream comes in pieces, of which only the last stops', async (context) => {
  const urlOf = (env) => `${env.GOOGLE_GEMINI_BASE_URL}/v1beta/models/any:streamGenerateContent?alt=sse`;
  const response = await post(context, urlOf, { contents: [{ role: 'user', parts: [{ text: 'Hello' }] }] });
  const events = (await response.text()).trim().split('\n\n');
  const candidates = events.map((event) => JSON.parse(event.slice('data: '.length)).candidates[0]);
  expect(candidates.map(({ content, finishReason }) => [content.parts[0].text, finishReason])).toEqual([
    ['echo:', undefined],
    [' Hello', 'STOP'],
  ]);
});

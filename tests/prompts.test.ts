import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RequestMalformedError } from '@a2a-js/sdk/errors';
import { describe, test } from 'vitest';
import { startDummy } from '../fixtures/dummy/agent.ts';
import { before, SENDS } from '../fixtures/dummy/edits.ts';
import { PROMPTS } from '../fixtures/dummy/executor.ts';
import { externalEnv, workspace } from './support/cli.ts';

const ONLY = ['--only', 'send.answers,send.rejects-incomplete-message,get.returns-task'];
const JSON_ONLY = { defaultInputModes: ['application/json'] };

/** An agent that does its work only for the parts that it understands, and refuses or fails on the rest. */
async function picky(context, { understands, otherwise = 'fails', examples = [], card = {} }) {
  const parts = [];
  const dummy = await startDummy([
    {
      config: { bindings: ['JSONRPC'] },
      card: (served) => Object.assign(served, card, { skills: [{ ...served.skills[0], examples }] }),
    },
    before(SENDS, ({ message }) => {
      const [part] = message?.parts ?? [];
      if (!part) return;
      parts.push(part);
      if (!understands(part) && otherwise === 'refuses') throw new RequestMalformedError('I do not understand.');
      message.parts = [{ text: understands(part) ? 'hello' : PROMPTS.failing }];
    }),
  ]);
  context.onTestFinished(() => dummy.close());
  const project = workspace(context);
  return {
    ...project,
    parts,
    run: (args = []) => project.cli([...ONLY, ...args], externalEnv(dummy.url)),
    url: dummy.url,
  };
}

describe.concurrent('with no prompt given', () => {
  const understands = ({ text }) => text === 'Book a room';
  const examples = ['Sing', 'Book a room'];

  test.for(['fails', 'refuses'])(
    "an agent that %s the default gets its card's examples",
    async (otherwise, context) => {
      const { run, report, parts } = await picky(context, { understands, otherwise, examples });
      const { exitCode, stdout } = await run();
      context.expect([exitCode, report().summary.passed]).toEqual([0, 3]);
      context.expect(stdout).toContain('answered its card\'s example "Book a room"');
      context.expect(parts.filter(({ text }) => text === 'Sing')).toHaveLength(1);
      context.expect(report().footprint.messages_sent).toBeGreaterThanOrEqual(parts.length);
    },
  );

  test('an agent that answers the default gets no example', async (context) => {
    const { run, parts } = await picky(context, { understands: () => true, examples });
    context.expect((await run()).exitCode).toBe(0);
    context.expect(parts.filter(({ text }) => examples.includes(text))).toEqual([]);
  });

  test("the examples keep to the budget, and never replace the user's prompt", async (context) => {
    const { run, report, parts } = await picky(context, { understands, examples });
    context.expect((await run(['--prompt', 'Mine'])).exitCode).toBe(3);
    context.expect(parts.filter(({ text }) => examples.includes(text))).toEqual([]);
    context.expect((await run(['--max-messages', '8'])).exitCode).toBe(3);
    context.expect(report().footprint.messages_sent).toBeLessThanOrEqual(8);
  });

  test('an agent that takes only JSON gets an example as data', async (context) => {
    const agent = { understands: ({ data }) => data?.city, card: JSON_ONLY, examples: ['{"city": "Oslo"}'] };
    context.expect((await (await picky(context, agent)).run()).exitCode).toBe(0);
  });

  test('an agent that takes only JSON and has no example is said to need a prompt', async (context) => {
    const { run, report, cli, url } = await picky(context, { understands: ({ data }) => data?.city, card: JSON_ONLY });
    const needed = /takes only application\/json, so a prompt is needed.*CONFORMANCE_PROMPT/;
    context.expect([(await run()).exitCode, report().diagnoses[0]]).toEqual([3, context.expect.stringMatching(needed)]);
    context.expect((await cli(['plan'], externalEnv(url))).stdout).toMatch(needed);
    context.expect((await run(['--prompt', '{"city": "Oslo"}'])).exitCode).toBe(0);
  });

  test('an agent that declares JSON and understands only text gets text, and the report says so', async (context) => {
    const { run, report } = await picky(context, { understands: ({ text }) => text, card: JSON_ONLY });
    context
      .expect([(await run()).exitCode, report().notes])
      .toEqual([0, [context.expect.stringContaining('only as text')]]);
  });
});

describe.concurrent('a prompt', () => {
  test.for([
    ['@ask.JSON', '\uFEFF{\r\n"city": "Oslo"}\r\n', { data: { city: 'Oslo' } }],
    ['@./my ask.txt', '\uFEFFBook a room\r\n', { text: 'Book a room' }],
    ['@scan.pdf', '%PDF', { raw: btoa('%PDF'), mediaType: 'application/pdf', filename: 'scan.pdf' }],
    ['@planner book a room', undefined, { text: '@planner book a room' }],
    ['@@bob.smith', undefined, { text: '@bob.smith' }],
  ])('%s is sent as it is meant', async ([prompt, content, part], context) => {
    const card = { defaultInputModes: ['text/plain', 'application/json', 'application/pdf'] };
    const { run, cwd, parts, report } = await picky(context, { understands: () => true, card });
    if (content) writeFileSync(join(cwd, prompt.slice(1)), content);
    context.expect((await run(['--prompt', prompt])).exitCode).toBe(0);
    context.expect([parts, report().settings.prompt]).toEqual([context.expect.arrayContaining([part]), prompt]);
  });

  test.for([
    ['@gone.txt', /gone.txt \(a prompt\): it does not exist/],
    ['@list.json', /holds no JSON object/],
  ])('%s is refused before anything is sent', async ([prompt, message], context) => {
    const { run, cwd, parts } = await picky(context, { understands: () => true });
    writeFileSync(join(cwd, 'list.json'), '[1]');
    const { exitCode, stderr } = await run(['--prompt', prompt]);
    context.expect([exitCode, stderr, parts]).toEqual([2, context.expect.stringMatching(message), []]);
  });
});

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { freePort, launchAgent, LaunchError } from '../scripts/launch.ts';

const SERVE = `require("http").createServer((_, response) => response.writeHead(401).end())
  .listen(process.env.PORT, "127.0.0.1", () => console.log(process.pid))`;
const node = (code: string) => [process.execPath, '-e', code];

async function prepare(command: string | string[], overrides = {}) {
  const port = await freePort();
  const lines: string[] = [];
  const options = {
    command,
    cwd: process.cwd(),
    env: { PATH: process.env.PATH, PORT: String(port) },
    url: `http://127.0.0.1:${port}`,
    timeoutMs: 20_000,
    log: (line: string) => void lines.push(line),
    signal: new AbortController().signal,
    ...overrides,
  };
  const isUp = () =>
    fetch(options.url).then(
      () => true,
      () => false,
    );
  return { options, lines, isUp };
}

test.concurrent('waits for an answer, holds the port, and stops the whole tree', async () => {
  const { options, isUp } = await prepare(`node -e '${SERVE}' & wait`);
  const agent = await launchAgent(options);
  expect(await isUp()).toBe(true);
  await expect(launchAgent(options)).rejects.toThrow(/Port \d+ on 127.0.0.1 is already in use/);
  await agent.stop();
  expect(await isUp()).toBe(false);
  expect(await Promise.race([agent.died, 'still pending'])).toBe('still pending');
});

test.concurrent('kills an agent that ignores SIGTERM', async () => {
  const { options, isUp } = await prepare(node(`process.on("SIGTERM", () => {}); ${SERVE}`));
  await (await launchAgent(options)).stop();
  expect(await isUp()).toBe(false);
});

test.concurrent('tells why an agent died after it was ready', async () => {
  const { options, lines } = await prepare(node(`console.log(process.pid); ${SERVE}`));
  const agent = await launchAgent(options);
  process.kill(Number(lines[0]), 'SIGKILL');
  expect(await agent.died).toContain(`killed by SIGKILL. Its last output:\n  ${lines[0]}`);
  await agent.stop();
});

test.concurrent.each([
  ['printf "no API key" >&2; exit 7', {}, /exited with code 7.*\n {2}no API key/],
  ['sleep 30', { timeoutMs: 100 }, /did not answer .* within 0.1 s/],
  ['sleep 30', { signal: AbortSignal.abort() }, /interrupted/],
  [['./no-such-program'], {}, /could not be started.*ENOENT/],
  ['true', { cwd: '/no/such/folder' }, /folder .* does not exist/],
])('names the cause when %j does not come up', async (command, overrides, cause) => {
  const error = await launchAgent((await prepare(command, overrides)).options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(LaunchError);
  expect(error.message).toMatch(cause);
});

test.concurrent('cuts a long line between words', async () => {
  const { options, lines } = await prepare(node('console.log("start " + "x".repeat(1e6) + "\\r\\nnext\\r")'));
  await expect(launchAgent(options)).rejects.toThrow('exited with code 0');
  expect(lines).toEqual(['start [line cut]', 'next']);
});

test.concurrent('ends the agent when the runner is killed', async () => {
  const { options, isUp } = await prepare(node(SERVE));
  const code = `const { launchAgent } = await import(${JSON.stringify(new URL('../scripts/launch.ts', import.meta.url))});
    await launchAgent({ ...${JSON.stringify(options)}, log() {}, signal: new AbortController().signal });
    process.kill(process.pid, 'SIGKILL');`;
  const runner = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', code], { stdio: 'inherit' });
  expect(await once(runner, 'exit')).toEqual([null, 'SIGKILL']);
  while (await isUp());
  expect(await isUp()).toBe(false);
});

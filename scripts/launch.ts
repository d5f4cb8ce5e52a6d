import { once } from 'node:events';
import { existsSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { type AddressInfo, connect, createServer } from 'node:net';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 10;
const TERM_WAIT_MS = 2000;
/** How long output may trail an exit, and an exit the end of output. */
const SETTLE_MS = 100;
const MAX_LINE = 16_384;
const TAIL = { lines: 12, width: 400 };

/** The agent did not come up. The message quotes its output, which is not yet redacted. */
export class LaunchError extends Error {}

export interface LaunchOptions {
  /** A string goes through the shell. */
  command: string | string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  url: string;
  timeoutMs: number;
  /** Takes each line of stdout and stderr. */
  log: (line: string) => void;
  /** Gives up the launch. An agent that is already up stays up, so that the run can still clean up there. */
  signal: AbortSignal;
}

export interface LaunchedAgent {
  /** Resolves with the cause, and only if the agent ends before `stop()`. */
  died: Promise<string>;
  /** Ends the agent's whole process group. */
  stop(): Promise<void>;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

const portOf = (url: URL): number => Number(url.port || (url.protocol === 'https:' ? 443 : 80));

async function accepts(url: URL): Promise<boolean> {
  const socket = connect(portOf(url), url.hostname.replace(/^\[|\]$/g, ''));
  try {
    await once(socket, 'connect');
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

/** Any answer will do, a refused TLS handshake too. Nothing secret is sent, and the probes judge the certificate. */
function answers(url: URL, signal: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const { get } = url.protocol === 'https:' ? https : http;
    get(url, { agent: false, rejectUnauthorized: false, signal }, (response) => {
      resolve(true);
      response.destroy();
    }).on('error', ({ code = '' }: NodeJS.ErrnoException) => resolve(/^(ERR_SSL_|EPROTO$)/.test(code)));
  });
}

/** Cuts between words: half a secret would get past the redaction. */
function shorten(line: string, width: number): string {
  if (line.length <= width) return line;
  let end = width;
  while (end > 0 && !/[\s"',]/.test(line.charAt(end))) end--;
  return `${line.slice(0, end)} [line cut]`;
}

function readLines(stream: Readable, onLine: (line: string) => void): void {
  let pending = '';
  const emit = (line: string): void => onLine(shorten(line.replace(/\r$/, ''), MAX_LINE));
  stream.setEncoding('utf8');
  stream.on('data', (chunk: string) => {
    const lines = (pending + chunk).split('\n');
    pending = (lines.pop() ?? '').slice(0, MAX_LINE + 2);
    lines.forEach(emit);
  });
  const flush = (): void => {
    if (pending) emit(pending);
    pending = '';
  };
  stream.on('end', flush).on('close', flush);
}

/** Says whether the group still had a member. */
function signalGroup(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

/** Ends the group once our end of its stdin closes. Unlike an exit handler, that also happens when we are killed. */
const WATCHDOG = `read -r _
kill -s TERM -- "-$1" || exit
for _ in 1 2 3 4 5 6 7 8 9 10; do sleep 0.1; kill -s 0 -- "-$1" || exit; done
kill -s KILL -- "-$1"`;

async function startGroup({ command, cwd, env, log }: LaunchOptions): Promise<LaunchedAgent & { tail(): string }> {
  // Loaded on demand, as a run against a URL starts nothing.
  const { execa } = await import('execa');
  const inOwnGroup = execa({ detached: true, buffer: false, reject: false });
  const [file = '', ...args] = typeof command === 'string' ? ['/bin/sh', '-c', command] : command;
  const child = inOwnGroup(file, args, { cwd, env, extendEnv: false, stdin: 'ignore' });
  const { pid } = child;
  if (pid === undefined) {
    const { originalMessage = '' } = await child;
    const cause = existsSync(cwd) ? originalMessage : `its folder ${cwd} does not exist`;
    throw new LaunchError(`The agent could not be started: ${cause}.`);
  }
  const watchdog = inOwnGroup('/bin/sh', ['-c', WATCHDOG, 'a2a-probe-watchdog', String(pid)], {
    stdio: ['pipe', 'ignore', 'ignore'],
  });

  const lastLines: string[] = [];
  const tail = (): string => (lastLines.length > 0 ? ` Its last output:\n${lastLines.join('\n')}` : '');
  for (const stream of [child.stdout, child.stderr]) {
    readLines(stream, (line) => {
      if (line.trim() && lastLines.push(`  ${shorten(line, TAIL.width)}`) > TAIL.lines) lastLines.shift();
      log(line);
    });
  }

  let closedAt = Infinity;
  const closed = child.then(() => (closedAt = performance.now()));
  const settled = (): Promise<unknown> => Promise.race([closed, sleep(SETTLE_MS, undefined, { ref: false })]);

  const endGroup = async (): Promise<void> => {
    const deadline = performance.now() + TERM_WAIT_MS;
    let isAlive = signalGroup(pid, 'SIGTERM');
    // Where nothing reaps orphans, as in many containers, a dead group keeps its members; the closed pipes tell then.
    while (isAlive && performance.now() < Math.min(deadline, closedAt + SETTLE_MS)) {
      await sleep(POLL_MS);
      isAlive = signalGroup(pid, 0);
    }
    if (isAlive) signalGroup(pid, 'SIGKILL');
    watchdog.kill('SIGKILL');
    await Promise.all([settled(), watchdog]);
    // A process that left the group may still hold the pipes, and they would keep us alive.
    child.stdout.destroy();
    child.stderr.destroy();
    await closed;
  };

  let stopping: Promise<void> | undefined;
  const died = new Promise<string>((resolve) => {
    child.once('exit', (code, signal) => {
      if (stopping) return;
      const ending = signal ? `was killed by ${signal}` : `exited with code ${String(code)}`;
      void settled().then(() => resolve(`The agent ${ending}.${tail()}`));
    });
  });
  return { died, tail, stop: () => (stopping ??= endGroup()) };
}

/** Starts an agent in a process group of its own and waits until it answers HTTP at `url`. */
export async function launchAgent(options: LaunchOptions): Promise<LaunchedAgent> {
  const url = new URL(options.url);
  if (await accepts(url)) {
    throw new LaunchError(
      `Port ${portOf(url)} on ${url.hostname} is already in use, so the agent was not started. ` +
        'Stop what listens there, or choose another port.',
    );
  }

  const group = await startGroup(options);
  const waiting = new AbortController();
  const giveUp = (cause: string): void => waiting.abort(cause);
  const interrupt = (): void => giveUp('The run was interrupted while the agent was starting.');
  const timer = setTimeout(() => {
    giveUp(
      `The agent did not answer at ${url.origin} within ${options.timeoutMs / 1000} s. Check that it listens there, ` +
        `or raise CONFORMANCE_START_TIMEOUT.${group.tail()}`,
    );
  }, options.timeoutMs);
  options.signal.addEventListener('abort', interrupt);
  if (options.signal.aborted) interrupt();
  void group.died.then((cause) => giveUp(`Nothing answered at ${url.origin} before the command ended. ${cause}`));

  try {
    while (!waiting.signal.aborted) {
      if (await answers(url, waiting.signal)) return { died: group.died, stop: () => group.stop() };
      await sleep(POLL_MS);
    }
  } finally {
    clearTimeout(timer);
    options.signal.removeEventListener('abort', interrupt);
  }
  await group.stop();
  throw new LaunchError(String(waiting.signal.reason));
}

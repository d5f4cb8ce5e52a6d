import { pipeline, Readable } from 'node:stream';
import { createGzip } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { after, SENDS, visit } from '../../fixtures/dummy/edits.ts';
import type { Modifier } from '../../fixtures/dummy/modifier.ts';
import { PEAK_KILOBYTES } from '../../scripts/bench/peak.ts';
import { linesOf } from '../support/probing.ts';
import { expectOneDiagnosis, HTTP_ONLY, intercept, isMessage, runAgainst } from './support.ts';

describe.concurrent('a flood keeps the run under 500 MB', () => {
  const NOTES_PEAK = `process.on('exit', () => console.log('peak-kB=' + ${PEAK_KILOBYTES}))`;
  const MEGABYTE = 'x'.repeat(1024 * 1024);

  function* repeated(opening: string, piece: string) {
    const bytes = Buffer.from(piece);
    yield opening;
    for (;;) yield bytes;
  }
  const pours =
    (type: string, source, ...transforms) =>
    (response, request) => {
      response.setHeader('content-type', type);
      if (transforms.length > 0) response.setHeader('content-encoding', 'gzip');
      pipeline(Readable.from(source(request)), ...transforms.map((make) => make()), response, () => undefined);
    };
  const enveloped = ({ path, body }, result) =>
    JSON.stringify(path.startsWith('/rest') ? result : { jsonrpc: '2.0', id: JSON.parse(body).id, result });
  const validEvents = (metadata) => (request) => {
    const [ids, status] = [{ taskId: 'flood', contextId: 'flood' }, { state: 'TASK_STATE_WORKING' }];
    const event = (result) => `data: ${enveloped(request, result)}\n\n`;
    return repeated(
      event({ task: { id: 'flood', contextId: 'flood', status } }),
      event({ statusUpdate: { ...ids, status, metadata } }).repeat(500),
    );
  };
  const isStreamedMessage = ({ path, body }) => /message:stream|SendStreamingMessage/.test(path + body);

  const READS_STREAMS = ['--only', 'stream.reports-the-outcome,stream.task-survives-hang-up'];
  const FLOODS = {
    'an endless line': [pours('text/event-stream', () => repeated('data: ', MEGABYTE)), /over 48 MB/],
    'an endless event with comments in it': [
      pours('text/event-stream', () => repeated('', `data: ${MEGABYTE}\n: ping\n`)),
      /over 48 MB/,
    ],
    'an endless body': [pours('application/json', () => repeated('"', MEGABYTE)), /over 48 MB/],
    'a huge compressed body': [
      pours(
        'application/json',
        () => repeated('"', MEGABYTE),
        () => createGzip({ level: 1 }),
      ),
      /over 48 MB/,
    ],
    'very deep JSON': [(response) => response.type('json').end('['.repeat(1e6) + ']'.repeat(1e6)), /200 levels deep/],
    'very wide JSON': [(response) => response.type('json').end(`[${'{},'.repeat(3e6)}{}]`), /500000 values/],
    'valid events': [pours('text/event-stream', validEvents({})), /events/, READS_STREAMS],
    'valid events of many small values': [
      pours('text/event-stream', validEvents({ list: Array(1000).fill({}) })),
      /events/,
      READS_STREAMS,
    ],
  };

  async function runBounded(context, modifiers: Modifier[], args: string[]) {
    const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(NOTES_PEAK)}` };
    const run = await runAgainst(context, modifiers, args, env);
    const peakMegabytes = Number(/peak-kB=(\d+)/.exec(run.output)[1]) / 1024;
    await context.annotate(`${Math.round(peakMegabytes)} MB at the peak`);
    expect(peakMegabytes).toBeLessThan(500);
    return run;
  }

  const expectBounded = async (context, modifiers: Modifier[], diagnosis: RegExp, args: string[] = []) =>
    expectOneDiagnosis(await runBounded(context, modifiers, args), diagnosis);

  const withArtifact = (artifact) =>
    after(['GetTask', 'SendMessage'], (result) => (result.task ?? result).artifacts?.push(artifact));

  test('results of many parts, which are judged all the same', async (context) => {
    const parts = Array(2500).fill({ text: 'x'.repeat(4000) });
    const run = await runBounded(
      context,
      [HTTP_ONLY, withArtifact({ artifactId: 'big', parts })],
      ['--only', 'get.omits-history-on-request,send.answers,send.keeps-context', '--binding', 'JSONRPC'],
    );
    expect(linesOf(run.report, 'failed', 'warned', 'untested', 'errored')).toEqual([]);
  });

  test('results that are large elsewhere than in their parts', (context) => {
    const artifact = { artifactId: 'big', name: MEGABYTE.repeat(10), parts: [{ text: 'x' }] };
    return expectBounded(context, [HTTP_ONLY, withArtifact(artifact)], /128 MB of events and results/, [
      '--only',
      'get,send',
    ]);
  });

  test.for(Object.keys(FLOODS))('%s', (name, context) => {
    const [answer, diagnosis, args] = FLOODS[name];
    const matches = /line|event/.test(name) ? isStreamedMessage : isMessage;
    return expectBounded(context, [HTTP_ONLY, intercept(matches, answer)], diagnosis, args);
  });

  test('huge messages on gRPC', (context) => {
    const huge = MEGABYTE.repeat(13);
    const swells = after(SENDS, (result) =>
      visit(result, (doc) => doc.parts && doc.role === 'ROLE_AGENT' && (doc.parts = [{ text: huge }])),
    );
    return expectBounded(context, [swells], /gRPC message of over 12 MB/, ['--binding', 'GRPC']);
  });
});

// A generated story as data, so that it can be shrunk, printed, and kept in a spec.
import { z } from 'zod';
import { BINDINGS } from '../settings.ts';

export const PROMPTS = ['plain', 'working', 'input required', 'auth required', 'failing'] as const;
export const SENDINGS = ['blocking', 'non-blocking', 'stream'] as const;
export const CONTENTS = ['unicode', 'metadata', 'data', 'file', 'url', 'many parts', 'large'] as const;

const via = z.enum(BINDINGS).optional();
const which = z.enum(['first', 'last']);

const message = {
  prompt: z.enum(PROMPTS),
  how: z.enum(SENDINGS),
  content: z.enum(CONTENTS).optional(),
  webhook: z.literal(true).optional(),
  historyLength: z.int().nonnegative().optional(),
  via,
};

const answer = z.strictObject({ act: z.literal('answer'), ...message });
const cancel = z.strictObject({ act: z.literal('cancel'), via });
const subscribe = z.strictObject({ act: z.literal('subscribe'), via });
const addWebhook = z.strictObject({ act: z.literal('add webhook'), via });
const read = z.strictObject({ act: z.literal('read'), historyLength: message.historyLength, via });
const racer = z.discriminatedUnion('act', [answer, cancel, subscribe, addWebhook, read]);

const step = z.discriminatedUnion('act', [
  ...racer.options,
  z.strictObject({ act: z.literal('start'), ...message }),
  z.strictObject({ act: z.literal('switch task') }),
  z.strictObject({ act: z.literal('wait') }),
  z.strictObject({ act: z.literal('near the end'), leadMs: z.int() }),
  z.strictObject({ act: z.literal('list'), via }),
  z.strictObject({ act: z.literal('hang up'), which }),
  z.strictObject({ act: z.literal('delete webhook'), which, via }),
  z.strictObject({ act: z.literal('misuse'), via }),
  z.strictObject({ act: z.literal('intrude'), caller: z.enum(['second user', 'stranger']), via }),
  z.strictObject({ act: z.literal('share context'), via }),
  z.strictObject({ act: z.literal('race'), acts: z.tuple([racer, racer]) }),
]);

export const stepsSchema = z.array(step).min(1).max(100);

export type Step = z.infer<typeof step>;
export type Racer = z.infer<typeof racer>;
export type StepOf<Act extends Step['act']> = Extract<Step, { act: Act }>;
export type MessageStep = StepOf<'start' | 'answer'>;

const CONTENT_WORDS: Record<(typeof CONTENTS)[number], string> = {
  unicode: 'text in several scripts',
  metadata: 'metadata',
  data: 'a data part',
  file: 'a file',
  url: 'a file by its URL',
  'many parts': 'many parts',
  large: 'a large part',
};

function describeMessage({ prompt, how, content, webhook, historyLength }: MessageStep): string {
  const extras = [
    content && CONTENT_WORDS[content],
    webhook && 'a push config inside',
    historyLength !== undefined && `the historyLength ${historyLength}`,
  ].filter(Boolean);
  const manner = { blocking: 'in a blocking call', 'non-blocking': 'without blocking', stream: 'on a stream' }[how];
  return `the ${prompt} prompt ${manner}${extras.length > 0 ? `, with ${extras.join(' and ')}` : ''}`;
}

function describeAct(one: Step, isFirst: boolean): string {
  switch (one.act) {
    case 'start':
      return `start ${isFirst ? 'a task' : 'another task in that context'} with ${describeMessage(one)}`;
    case 'answer':
      return `answer with ${describeMessage(one)}`;
    case 'switch task':
      return 'turn to the other task';
    case 'wait':
      return 'wait until the task is at rest, and look at it in every way';
    case 'near the end':
      return `wait until ${Math.abs(one.leadMs)} ms ${one.leadMs < 0 ? 'after' : 'before'} its work should end`;
    case 'read':
      return `read the task${one.historyLength === undefined ? '' : ` with the historyLength ${one.historyLength}`}`;
    case 'list':
      return 'list the tasks';
    case 'hang up':
      return `hang up on the ${one.which} open stream`;
    case 'add webhook':
      return 'add a webhook';
    case 'delete webhook':
      return `delete the ${one.which} webhook`;
    case 'misuse':
      return 'try what the task must refuse in its state';
    case 'intrude':
      return `have ${one.caller === 'stranger' ? 'a stranger' : 'the second user'} try every operation on the task`;
    case 'share context':
      return 'have the second user send a message that names its context';
    case 'race':
      return `at the same time: ${one.acts.map((act) => describeStep(act)).join('; and ')}`;
    default:
      return one.act;
  }
}

const describeStep = (one: Step, isFirst = false): string =>
  describeAct(one, isFirst) + ('via' in one && one.via ? `, through ${one.via}` : '');

export const describeSteps = (steps: Step[]): string[] =>
  steps.map((one, index) => describeStep(one, index === 0).replace(/^./, (first) => first.toUpperCase()));

const MESSAGES: Partial<Record<Step['act'], number>> = { start: 1, answer: 1, misuse: 2, 'share context': 1 };

/** Valid or not, when no message needs another try. */
export function messagesOf(one: Step): number {
  if (one.act === 'race') return messagesOf(one.acts[0]) + messagesOf(one.acts[1]);
  if (one.act === 'intrude') return one.caller === 'stranger' ? 2 : 4;
  return MESSAGES[one.act] ?? 0;
}

import { Skipped, Untested } from '../outcomes.ts';
import type { Capability } from '../protocol/operations.ts';
import type { ProbeSettings } from '../settings.ts';
import type { Mode } from '../timeline/records.ts';
import type { Condition, Facts } from './story.ts';

const unless =
  (Gap: typeof Skipped | typeof Untested) =>
  (holds: (facts: Facts) => unknown, otherwise: string): Condition => ({
    otherwise,
    gap: (facts) => (holds(facts) ? undefined : new Gap(otherwise)),
  });

export const appliesIf = unless(Skipped);

const isSet = (setting: keyof ProbeSettings, name: string, needed: string): Condition => ({
  ...unless(Untested)(({ settings }) => settings[setting], `Needs ${needed}. Set CONFORMANCE_${name}.`),
  variable: `CONFORMANCE_${name}`,
});

export const declares = (capability: Capability): Condition =>
  appliesIf(({ card }) => card?.capabilities[capability], `The card does not declare ${capability}.`);
export const lacks = (capability: Capability): Condition =>
  appliesIf(({ card }) => !card?.capabilities[capability], `The card declares ${capability}.`);
export const offers = (mode: Mode): Condition[] => (mode === 'stream' ? [declares('streaming')] : []);

export const requiresCredential = appliesIf(({ card }) => card?.requiresCredential, 'The card requires no credential.');

/** To name a second user is to say that users must be kept apart, whatever the card declares. */
export const hasSecondUser = [
  appliesIf(
    ({ settings, card }) => settings.other ?? settings.owner ?? card?.requiresCredential,
    'The agent is open to all, so it has no users to keep apart.',
  ),
  isSet('other', 'OTHER_AUTH_TOKEN', 'a second user'),
];

export const hasMessagePrompt = isSet('promptMessage', 'PROMPT_MESSAGE', 'an answer that is a Message');
export const hasWorkingPrompt = isSet('promptWorking', 'PROMPT_WORKING', 'a task that is still running');
export const hasInputPrompt = isSet('promptInputRequired', 'PROMPT_INPUT_REQUIRED', 'a task that waits for input');
export const hasFailingPrompt = isSet('promptFailing', 'PROMPT_FAILING', 'a task that fails');
export const hasAuthPrompt = isSet('promptAuthRequired', 'PROMPT_AUTH_REQUIRED', 'a task that waits for authorization');
export const hasReceiver = isSet('webhook', 'WEBHOOK_URL', 'a webhook receiver that the agent can reach');

export const mayWrite = unless(Untested)(
  ({ settings }) => settings.maxMessages > 0,
  'A run with no messages to spend changes nothing. Raise CONFORMANCE_MAX_MESSAGES.',
);

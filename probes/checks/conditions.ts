import { Skipped, Untested } from '../outcomes.ts';
import type { Capability } from '../protocol/operations.ts';
import type { Condition, Facts } from './scenario.ts';

const unless =
  (Gap: typeof Skipped | typeof Untested) =>
  (holds: (facts: Facts) => unknown, otherwise: string): Condition => ({
    otherwise,
    gap: (facts) => (holds(facts) ? undefined : new Gap(otherwise)),
  });

export const appliesIf = unless(Skipped);
const testableIf = unless(Untested);

export const declares = (capability: Capability): Condition =>
  appliesIf(({ card }) => card?.capabilities[capability], `The card does not declare ${capability}.`);

export const lacks = (capability: Capability): Condition =>
  appliesIf(({ card }) => !card?.capabilities[capability], `The card declares ${capability}.`);

export const requiresCredential = appliesIf(({ card }) => card?.requiresCredential, 'The card requires no credential.');

export const OPEN_TO_ALL = 'The agent is open to all, so it has no users to keep apart.';

export const hasSecondUser = [
  appliesIf(({ settings, card }) => settings.owner ?? card?.requiresCredential, OPEN_TO_ALL),
  testableIf(({ settings }) => settings.other, 'Needs a second user. Set CONFORMANCE_OTHER_AUTH_TOKEN.'),
];

export const hasMessagePrompt = testableIf(
  ({ settings }) => settings.promptMessage,
  'Needs an answer that is a Message. Set CONFORMANCE_PROMPT_MESSAGE.',
);

export const hasWorkingPrompt = testableIf(
  ({ settings }) => settings.promptWorking,
  'Needs a task that is still running. Set CONFORMANCE_PROMPT_WORKING.',
);

export const hasInputPrompt = testableIf(
  ({ settings }) => settings.promptInputRequired,
  'Needs a task that waits for input. Set CONFORMANCE_PROMPT_INPUT_REQUIRED.',
);

export const hasReceiver = testableIf(
  ({ settings }) => settings.webhook,
  'Needs a webhook receiver that the agent can reach. Set CONFORMANCE_WEBHOOK_URL.',
);

export const mayWrite = testableIf(
  ({ settings }) => settings.maxMessages > 0,
  'A run with no messages to spend changes nothing. Raise CONFORMANCE_MAX_MESSAGES.',
);

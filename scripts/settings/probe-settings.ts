import type { ProbeSettings } from '../../probes/settings.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { caOf, credentialsOf } from './credentials.ts';
import type { InForce } from './in-force.ts';
import { variableOf } from './table.ts';

export const toMs = (seconds: number): number => Math.round(seconds * 1000);

function webhookOf({ values, isLocal, label }: InForce): ProbeSettings['webhook'] {
  const { webhook_url: publicUrl, webhook_listen: listen } = values;
  if (publicUrl === 'off') return undefined;
  if (publicUrl === undefined) return isLocal ? (listen ?? { host: '127.0.0.1', port: 0 }) : undefined;
  if (listen) return { ...listen, publicUrl };
  throw new UsageError(
    `${label('webhook_url')} also needs ${label('webhook_listen')}: the port that the URL leads to.`,
  );
}

const HIGHEST_DEFAULT_RATE = 100;

/** The dummy agent's own defaults are nobody's wish. */
function wantedOf({ givens, values }: InForce): string[] {
  const keys = [...givens.keys()].filter((key) => values[key] !== undefined && /^(prompt|other)_/.test(key));
  return [...new Set(keys.map((key) => variableOf(key.startsWith('other_') ? 'other_auth_token' : key)))];
}

export function probeSettingsOf(settings: InForce): ProbeSettings {
  const { values } = settings;
  return {
    // The dummy agent has no port until it starts.
    sutUrl: values.sut_url ?? 'http://127.0.0.1',
    owner: credentialsOf('', settings),
    other: credentialsOf('other_', settings),
    apiKeyHeader: values.api_key_header,
    ca: caOf(settings),
    allowOrigins: values.allow_origins ?? [],
    keepOrigin: values.keep_origin ?? false,
    prompt: values.prompt,
    isPromptDefault: settings.givens.get('prompt')?.source === 'built-in',
    promptWorking: values.prompt_working,
    promptInputRequired: values.prompt_input_required,
    promptMessage: values.prompt_message,
    promptFailing: values.prompt_failing,
    promptAuthRequired: values.prompt_auth_required,
    wanted: wantedOf(settings),
    requireBindings: values.require_bindings ?? [],
    requireVersion: values.require_version,
    jwksUrl: values.jwks_url,
    catalog: values.catalog === 'off' ? undefined : values.catalog,
    timeoutMs: toMs(values.timeout),
    graceMs: toMs(values.grace),
    maxMessages: values.max_messages ?? Infinity,
    concurrency: values.concurrency,
    concurrentMessages: values.concurrent_messages,
    rate: values.rate === 0 ? Infinity : values.rate,
    maxRate: !settings.isLocal && settings.givens.get('rate')?.source === 'built-in' ? HIGHEST_DEFAULT_RATE : undefined,
    webhook: webhookOf(settings),
  };
}

import { execa } from 'execa';
import { decodeJwt } from 'jose/jwt/decode';
import { REDACTED, type Redactor } from '../evidence/redactor.ts';
import { asObject, asText, cut, type JsonObject } from '../json.ts';
import { parseJson } from '../parse-json.ts';
import { NotRun } from '../outcomes.ts';
import type { AwsKeys, CredentialCommand } from '../settings.ts';
import type { Issued } from './expiring.ts';
import { isToken } from './presented.ts';

interface Dependencies {
  /** The variable that holds the command. The command itself may hold a secret. */
  name: string;
  redactor: Redactor;
  deadline: AbortSignal;
}

const OUTPUT_BYTES = 64 * 1024;
const COMPLAINT_CHARS = 400;

/** What a command says on failing may hold a secret that the run was never told, so long opaque words are left out. */
function complaintOf(stdout: string, stderr: string): string {
  const lines = stderr.split('\n').filter((line) => line.trim());
  const text = lines.join(' ').replace(/[\w+/=~.-]{24,}/g, (word) => (/\d/.test(word) ? REDACTED : word));
  const shown = stdout.trim() ? text.replaceAll(stdout.trim(), REDACTED) : text;
  return shown ? ` It said: ${cut(shown.replace(/\s+/g, ' '), COMPLAINT_CHARS)}` : '';
}

async function outputOf({ line, cwd }: CredentialCommand, { name, deadline }: Dependencies): Promise<string> {
  if (deadline.aborted) throw new NotRun(`${name} did not finish in time.`);
  // In a group of its own, so that what the shell started ends with it.
  const child = execa(line, {
    shell: true,
    cwd,
    detached: true,
    stdin: 'ignore',
    maxBuffer: OUTPUT_BYTES,
    reject: false,
  });
  const end = (): void => {
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // It has ended by itself.
    }
    // A process that left the group may still hold the pipes.
    child.stdout.destroy();
    child.stderr.destroy();
  };
  deadline.addEventListener('abort', end);
  process.once('exit', end);
  const { failed, exitCode, signal, isMaxBuffer, stdout, stderr } = await child;
  deadline.removeEventListener('abort', end);
  process.off('exit', end);

  const complaint = complaintOf(stdout, stderr);
  if (isMaxBuffer) throw new NotRun(`${name} printed more than ${OUTPUT_BYTES / 1024} KB.`);
  if (deadline.reason) throw new NotRun(`${name} did not finish in time. It cannot ask for input.${complaint}`);
  if (failed) throw new NotRun(`${name} ended with ${signal ?? `exit code ${exitCode ?? 'none'}`}.${complaint}`);
  if (!stdout.trim()) throw new NotRun(`${name} printed nothing.${complaint}`);
  return stdout.trim();
}

/** The time left until a date, or until a moment in seconds since 1970. */
function msUntil(moment: unknown): number | undefined {
  const at = Number(moment) * 1000 || Date.parse(asText(moment));
  return Number.isNaN(at) ? undefined : at - Date.now();
}

function claimsOf(token: string): JsonObject {
  try {
    return decodeJwt(token);
  } catch {
    return {};
  }
}

/** Takes the token alone, as gcloud prints it, or JSON, as az and token endpoints give it. */
export async function tokenFrom(command: CredentialCommand, dependencies: Dependencies): Promise<Issued<string>> {
  const output = await outputOf(command, dependencies);
  const json = parseJson(output);
  const fields = asObject(json);
  const written = /^["[{]/.test(output) ? (fields.access_token ?? fields.accessToken ?? fields.token ?? json) : output;
  const value = asText(written).replace(/^Bearer +/i, '');
  if (!isToken(value)) {
    throw new NotRun(`${dependencies.name} must print only a token, or JSON with access_token, accessToken or token.`);
  }
  dependencies.redactor.add(value);
  const end = fields.expires_on ?? fields.expiresOn ?? claimsOf(value).exp;
  return { value, lifeMs: Number(fields.expires_in) * 1000 || msUntil(end) };
}

/** Takes the JSON of an AWS `credential_process`, or of `aws sts assume-role`. */
export async function awsKeysFrom(command: CredentialCommand, dependencies: Dependencies): Promise<Issued<AwsKeys>> {
  const json = asObject(parseJson(await outputOf(command, dependencies)));
  const { AccessKeyId, SecretAccessKey, SessionToken, Expiration } = asObject(json.Credentials ?? json);
  const value = {
    accessKeyId: asText(AccessKeyId),
    secretAccessKey: asText(SecretAccessKey),
    sessionToken: asText(SessionToken) || undefined,
  };
  if (!Object.values(value).every((part) => part === undefined || isToken(part))) {
    throw new NotRun(
      `${dependencies.name} must print JSON with AccessKeyId and SecretAccessKey, as "aws configure export-credentials" does.`,
    );
  }
  for (const secret of Object.values(value)) dependencies.redactor.add(secret);
  return { value, lifeMs: msUntil(Expiration) };
}

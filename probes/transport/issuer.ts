import type { Card } from '../card/card.ts';
import type { Redactor } from '../evidence/redactor.ts';
import type { Origins } from '../origins.ts';
import type { AwsKeys, Credentials } from '../settings.ts';
import { Expiring, type Issued } from './expiring.ts';
import type { Http } from './http.ts';
import { oauthOfCard } from './oauth-card.ts';

export interface IssuerOptions {
  http: Http;
  origins: Origins;
  redactor: Redactor;
  timeoutMs: number;
}

/** A bearer token, or keys to sign with. */
export type Grant = { accessToken: string; awsKeys?: never } | { awsKeys: AwsKeys; accessToken?: never };

/** Gets the part of a user's credentials that the settings only say how to get. Each library loads when it is needed. */
export class Issuer {
  readonly #options: IssuerOptions;
  readonly #grants = new Map<string, Expiring<Grant>>();
  readonly #closing = new AbortController();

  constructor(options: IssuerOptions) {
    this.#options = options;
  }

  /** `whose` is the start of the user's variables, after `CONFORMANCE_`. */
  grantFor(whose: string, credentials: Credentials, card: Card | undefined): Expiring<Grant> | undefined {
    const { oauth, tokenCommand, aws, clientCert } = credentials;
    const { redactor } = this.#options;
    if (oauth) {
      // The token that fetched the card was asked for without the card's scopes.
      return this.#cached(`${whose} ${oauth.scope ?? oauthOfCard(card).scope ?? ''}`, async (deadline) => {
        const { TokenRequest } = await import('./oauth.ts');
        const issued = await new TokenRequest(oauth, { ...this.#options, clientCert, card, deadline }).send();
        return { ...issued, value: { accessToken: issued.value } };
      });
    }
    const command = tokenCommand ?? aws?.command;
    if (!command) return undefined;
    return this.#cached(whose, async (deadline) => {
      const { tokenFrom, awsKeysFrom } = await import('./credential-command.ts');
      const name = `CONFORMANCE_${whose}${tokenCommand ? 'AUTH_TOKEN' : 'AWS_CREDENTIALS'}_COMMAND`;
      const { value, lifeMs } = await (tokenCommand ? tokenFrom : awsKeysFrom)(command, { name, redactor, deadline });
      return { value: typeof value === 'string' ? { accessToken: value } : { awsKeys: value }, lifeMs };
    });
  }

  /** Ends any command that is still running. */
  close(): void {
    this.#closing.abort();
  }

  #cached(key: string, issue: (deadline: AbortSignal) => Promise<Issued<Grant>>): Expiring<Grant> {
    const grant =
      this.#grants.get(key) ??
      new Expiring(async () => {
        // It ends before the deadline of the call that waits for it, or the agent would get the blame.
        const late = new AbortController();
        const timer = setTimeout(() => late.abort(), this.#options.timeoutMs / 2);
        try {
          return await issue(AbortSignal.any([late.signal, this.#closing.signal]));
        } finally {
          clearTimeout(timer);
        }
      });
    this.#grants.set(key, grant);
    return grant;
  }
}

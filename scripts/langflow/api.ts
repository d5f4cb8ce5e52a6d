import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { clip } from '../../reports/text.ts';

const CALL_MS = 120_000;

const withId = z.object({ id: z.string() });

/** Langflow's own REST API, as one user or as nobody. */
export class LangflowApi {
  readonly url: string;
  readonly token?: string;

  constructor(url: string, token?: string) {
    this.url = url;
    this.token = token;
  }

  async signUp(username: string): Promise<LangflowApi> {
    const login = { username, password: randomUUID() };
    await this.#call('POST', '/users/', withId, login);
    const session = z.object({ access_token: z.string() });
    const { access_token: token } = await this.#call('POST', '/login', session, new URLSearchParams(login));
    return new LangflowApi(this.url, token);
  }

  async version(): Promise<string> {
    return (await this.#call('GET', '/version', z.object({ version: z.string() }))).version;
  }

  async createApiKey(): Promise<string> {
    return (await this.#call('POST', '/api_key/', z.object({ api_key: z.string() }), { name: 'a2a-probe' })).api_key;
  }

  /** The flows in such a project take calls only with their owner's API key. */
  async createProtectedProject(name: string): Promise<string> {
    return (await this.#call('POST', '/projects/', withId, { name, auth_settings: { auth_type: 'apikey' } })).id;
  }

  components<T>(shape: z.ZodType<T>): Promise<T> {
    return this.#call('GET', '/all', shape);
  }

  async createFlow(flow: object): Promise<string> {
    return (await this.#call('POST', '/flows/', withId, flow)).id;
  }

  async deleteFlow(id: string): Promise<void> {
    await this.#call('DELETE', `/flows/${id}`, z.unknown());
  }

  async flowNames(): Promise<string[]> {
    const flows = await this.#call('GET', '/flows/?get_all=true', z.array(z.object({ name: z.string() })));
    return flows.map(({ name }) => name);
  }

  async #call<T>(method: string, path: string, shape: z.ZodType<T>, body?: object): Promise<T> {
    const isForm = body instanceof URLSearchParams;
    const response = await fetch(`${this.url}/api/v1${path}`, {
      method,
      headers: {
        ...(this.token && { authorization: `Bearer ${this.token}` }),
        ...(body && !isForm && { 'content-type': 'application/json' }),
      },
      body: isForm ? body : JSON.stringify(body),
      signal: AbortSignal.timeout(CALL_MS),
    });
    if (!response.ok) {
      throw new Error(
        `Langflow answered ${method} ${path} with ${response.status}: ${clip(await response.text(), 300)}`,
      );
    }
    return shape.parse(await response.json());
  }
}

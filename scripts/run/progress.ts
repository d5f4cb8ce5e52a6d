import type { Survey } from '../../probes/survey.ts';
import { plainText } from '../../reports/text.ts';

const LOG_EVERY_MS = 10_000;

/** One line that counts up on a terminal, and a line now and then in a log. */
export class Progress {
  readonly #output = process.stderr;
  #total = 0;
  #done = 0;
  #loggedAt = performance.now();

  of(target: string): { onSurvey: (survey: Survey) => void; onResult: () => void } {
    return {
      onSurvey: ({ plan, ifaces }) => {
        this.#total += plan.entries.length;
        const on = ifaces.map(({ binding, version }) => `${binding} ${version}`).join(', ');
        this.say(`Probing ${target}${on && ` on ${on}`}: ${plan.entries.length} checks`);
      },
      onResult: () => this.show(`${++this.#done} of ${this.#total} checks done`),
    };
  }

  say(line: string): void {
    this.clear();
    this.#output.write(`${plainText(line)}\n`);
  }

  /** It takes the place of the last one. */
  show(line: string): void {
    if (this.#output.isTTY) this.#output.write(`\r${line}`);
    else if (performance.now() - this.#loggedAt > LOG_EVERY_MS) {
      this.#loggedAt = performance.now();
      this.say(line);
    }
  }

  clear(): void {
    if (this.#output.isTTY) this.#output.write('\r\u001B[K');
  }
}

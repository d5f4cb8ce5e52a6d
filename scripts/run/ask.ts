import { plainText } from '../../reports/text.ts';

/** Some CI runners hand a job a terminal with nobody at it. */
export const isAttended = (): boolean => process.stdin.isTTY && process.stderr.isTTY && !process.env.CI;

/** Only a typed yes is one: an empty line, the end of input and Ctrl-C all decline. */
export async function confirm(question: string): Promise<boolean> {
  const { createInterface } = await import('node:readline');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    const answer = await new Promise<string>((resolve) => {
      terminal.once('close', () => resolve(''));
      terminal.question(`${plainText(question)} [y/N] `, resolve);
    });
    return /^y(es)?$/i.test(answer.trim());
  } finally {
    terminal.close();
  }
}

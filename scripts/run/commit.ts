/** Of the working directory. Null outside a repository, or without git. */
async function revParse(what: string): Promise<string | null> {
  const { execa } = await import('execa');
  const { failed, stdout } = await execa('git', ['rev-parse', what], { reject: false, stdin: 'ignore' });
  return failed ? null : stdout;
}

export const currentCommit = (): Promise<string | null> => revParse('HEAD');
export const repositoryRoot = (): Promise<string | null> => revParse('--show-toplevel');

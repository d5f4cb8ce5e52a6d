// Apart from the command, which loads the probes, so that its help can name them.
export const DEFAULT_SECONDS = 60;
export const DEFAULT_MESSAGES = 2000;

import type { ProbeRun } from '../interop/probe-command.ts';

/** What a run should have ended in, or nothing when it did. */
export type Expectation = (run: ProbeRun) => string | undefined;

export const passes: Expectation = ({ exitCode }) => (exitCode === 0 ? undefined : 'exit 0');

/** With two users nothing in the catalog is out of reach, so a pass with gaps is not enough. */
export const passesEveryCheck: Expectation = (run) =>
  passes(run) ??
  (run.report?.checks.every(({ status, accepted }) => status === 'passed' || accepted)
    ? undefined
    : 'every check to pass');

export const saysA2AIsOff: Expectation = ({ exitCode, report }) =>
  exitCode === 3 && report?.diagnoses.some((diagnosis) => diagnosis.includes('LANGFLOW_A2A_ENABLED'))
    ? undefined
    : 'exit 3 and a diagnosis that names LANGFLOW_A2A_ENABLED';

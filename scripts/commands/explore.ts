import { randomInt } from 'node:crypto';
import { join } from 'node:path';
import { explore as exploreAgent, type Counterexample } from '../../probes/explore/explore.ts';
import { rulesAmong } from '../../probes/explore/rules.ts';
import { messageOf } from '../../probes/outcomes.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { checks } from '../../specs/index.ts';
import { writeSpec } from '../explore/spec-file.ts';
import * as kinds from '../settings/kinds.ts';
import { toMs } from '../settings/probe-settings.ts';
import { DEFAULT_MESSAGES, DEFAULT_SECONDS } from '../explore/budget.ts';
import { run, type Mode } from './run.ts';

export interface ExploreFlags {
  seed?: string;
  duration?: string;
}

const SEEDS = 2 ** 31;
/** Of the time, for reading the card first and cleaning up last. */
const CLEAN_UP_SHARE = 0.05;

function secondsOf(duration = `${DEFAULT_SECONDS}`): number {
  try {
    return kinds.seconds.parse(duration, process.cwd());
  } catch (error) {
    throw new UsageError(`--duration ${messageOf(error)}.`);
  }
}

function modeOf({ seed: given, duration }: ExploreFlags): Mode {
  if (given !== undefined && !(/^\d+$/.test(given.trim()) && Number(given) < SEEDS))
    throw new UsageError(`--seed takes a whole number from 0 to ${SEEDS - 1}.`);
  const seed = given === undefined ? randomInt(100_000) : Number(given);
  const seconds = secondsOf(duration);
  return {
    checks: rulesAmong(checks),
    words: ['explore', '--seed', `${seed}`, ...(duration === undefined ? [] : ['--duration', `${seconds}`])],
    async drive(options, { target, shownOutputDir }, progress) {
      const { maxMessages } = options.settings;
      const settings = { ...options.settings, maxMessages: maxMessages === Infinity ? DEFAULT_MESSAGES : maxMessages };
      const counterexamples: Counterexample[] = [];
      const findings = await exploreAgent({
        ...options,
        settings,
        seed,
        durationMs: toMs(seconds) * (1 - CLEAN_UP_SHARE),
        onSurvey(survey) {
          options.onSurvey?.(survey);
          progress.say(
            `Exploring with the seed ${seed}, for at most ${seconds} s and ${settings.maxMessages} messages.`,
          );
        },
        onProgress: ({ stories, broken, messages }) =>
          progress.show(`${stories} stories played, ${messages} messages sent, ${broken} checks broken`),
        onCounterexample: (one) => counterexamples.push(one),
      });
      for (const one of counterexamples) {
        const name = writeSpec(target.outputDir, one);
        if (name) one.result.spec_file = join(shownOutputDir, name);
      }
      return findings;
    },
  };
}

export const explore = (flags: Record<string, unknown>, own: ExploreFlags, isBareUrl: boolean): Promise<number> =>
  run(flags, { isBareUrl, mode: () => modeOf(own) });

import { relative } from 'node:path';
import { areaOf, type Check } from '../../probes/checks/check.ts';
import type { Selection } from '../../probes/checks/plan.ts';
import { readBaseline, type Baseline } from '../../reports/baseline.ts';
import type { Report } from '../../reports/model.ts';
import { UsageError } from '../../reports/usage-error.ts';
import { resolveTargets, type SettingsInput, type Target } from '../settings/resolve.ts';
import { checksMatching } from './filter.ts';

export interface PreparedRun {
  target: Target;
  checks: Check[];
  selects: Selection;
  baseline?: Baseline;
  shownOutputDir: string;
  /** The command and its own flags, unless it is a plain run. */
  words?: string[];
  part?: Report['part'];
}

/** Finds every wrong setting, for all targets, before anything is started or sent. */
export async function prepareRuns(input: SettingsInput, checks: Check[]): Promise<PreparedRun[]> {
  const runs: PreparedRun[] = [];
  for (const target of resolveTargets(input)) {
    const { agent, baselineFile, outputDir } = target;
    if (agent.kind === 'dummy' && agent.faults.length + agent.variants.length > 0) {
      (await import('../../fixtures/dummy/named.ts')).modifiersNamed(agent.variants, agent.faults);
    }
    const selects = selectionOf(target, checks);
    const baseline = baselineFile === undefined ? undefined : readBaseline(baselineFile);
    const nearby = relative(input.cwd, outputDir);
    runs.push({ target, checks, selects, baseline, shownOutputDir: nearby.startsWith('..') ? outputDir : nearby });
  }
  return runs;
}

function selectionOf({ only, bindings, probe }: Target, checks: Check[]): Selection {
  const isWanted = ({ binding }: { binding: Target['bindings'][number] }): boolean =>
    bindings.length === 0 || bindings.includes(binding);
  const selected = new Set(
    checksMatching(checks, only).filter(({ kinds }) => kinds.length === 0 || kinds.some(isWanted)),
  );
  if (selected.size === 0) throw new UsageError(`None of the selected checks runs on ${bindings.join(' or ')}.`);
  if (!probe.catalog && [...selected].every((check) => areaOf(check) === 'catalog')) {
    throw new UsageError(
      'Only checks of the catalog are selected, and no catalog is set. Set CONFORMANCE_CATALOG=langflow.',
    );
  }
  return (check, iface) => selected.has(check) && (iface === undefined || isWanted(iface));
}

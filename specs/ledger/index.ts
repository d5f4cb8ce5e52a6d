import { BINDING_DUTIES } from './bindings.ts';
import { DATA_MODEL_DUTIES } from './data-model.ts';
import { DISCOVERY_DUTIES } from './discovery.ts';
import { OPERATION_DUTIES } from './operations.ts';
import { SECURITY_DUTIES } from './security.ts';
import { SEMANTIC_DUTIES } from './semantics.ts';

/** Every MUST and SHOULD on a server in A2A 1.0, in the order of the spec. */
export const ledger = [
  ...OPERATION_DUTIES,
  ...SEMANTIC_DUTIES,
  ...DATA_MODEL_DUTIES,
  ...BINDING_DUTIES,
  ...DISCOVERY_DUTIES,
  ...SECURITY_DUTIES,
].sort((one, other) => one.section.localeCompare(other.section, 'en', { numeric: true }));

/** Checks that hold an agent to something other than the spec, by whose requirement it is. */
export const BEYOND_THE_SPEC: Record<string, string[]> = {
  'your own settings': ['card.advertises-required-bindings', 'card.advertises-required-version'],
  'common security practice (CWE-209 and CWE-522)': ['wire.errors-hold-no-internals', 'wire.tasks-hold-no-credentials'],
  "Langflow's catalog": [
    'catalog.card-url-serves-the-card',
    'catalog.hides-entries-from-second-user',
    'catalog.lists-only-published-agents',
    'catalog.refuses-anonymous-caller',
    'catalog.row-has-four-keys',
    'catalog.unpublishing-removes-entry',
  ],
};

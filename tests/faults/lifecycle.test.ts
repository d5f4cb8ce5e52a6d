import { describe, test } from 'vitest';
import { LIFECYCLE_FAULTS } from '../../fixtures/dummy/faults/lifecycle.ts';
import { expectTripped } from '../support/faults.ts';

describe.concurrent('a fault in one cell of the table trips its check in a full run', () => {
  test.for(Object.entries(LIFECYCLE_FAULTS).map((entry, turn) => [...entry, turn]))(
    '%s',
    async ([name, fault, turn], { expect }) => {
      await expectTripped(expect, name, fault, turn);
    },
  );
});

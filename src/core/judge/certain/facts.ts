import type { Candidate } from '../../ledger/entry.ts';
import type { Grounds } from '../grounds.ts';
import { failingChecks } from './failing-checks.ts';
import { movedPaths } from './moved-paths.ts';
import { replacedCommands } from './replaced-commands.ts';
import { skippedChecks } from './skipped-checks.ts';

/** All that code says with no model. Where a fact leaves a doubt, it is only counted. */
export async function certainFactsIn(grounds: Grounds): Promise<Candidate[]> {
  return [
    ...(await replacedCommands(grounds)),
    ...(await movedPaths(grounds)),
    ...(await skippedChecks(grounds)),
    ...(await failingChecks(grounds)),
  ];
}

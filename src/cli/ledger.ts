import { resolve } from 'node:path';
import { ledgers } from '../adapters/local/state.ts';
import { withoutVerdicts } from '../core/ask/history.ts';
import { shortHash } from '../core/base/text.ts';
import { EMPTY_LEDGER, type Ledger } from '../core/ledger/entry.ts';

/** Names a checkout among what this machine keeps. */
export function keyOfRepository(repository: string): string {
  return shortHash(resolve(repository), 16);
}

/** A checkout's ledger, from the person's cache. A scan of one session has its own, which starts with the checkout's ids. */
export async function ledgerOf(
  repository: string,
  session?: string,
): Promise<{ ledger: Ledger; keep: (ledger: Ledger) => Promise<void> }> {
  const key = keyOfRepository(repository) + (session ? `-${shortHash(session)}` : '');
  // A cache that cannot be written costs only the ids of what has left the window, and kept verdicts.
  await ledgers.forgetOld().catch(() => {});
  const stored = await ledgers.get(key);
  const first = session ? withoutVerdicts((await ledgerOf(repository)).ledger) : EMPTY_LEDGER;
  const ledger = Array.isArray(stored?.entries) ? stored : first;
  return {
    ledger,
    async keep(next) {
      if (JSON.stringify(next) !== JSON.stringify(ledger))
        await ledgers.put(key, next).catch(() => {});
    },
  };
}

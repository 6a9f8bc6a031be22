import { noop } from 'es-toolkit';
import type { History } from '../../core/ask/history.ts';
import { withoutVerdicts } from '../../core/ask/review.ts';
import { shortHash } from '../../core/base/text.ts';
import { EMPTY_LEDGER, type Ledger } from '../../core/ledger/ledger.ts';
import { keyOfRepository, ledgers } from './state.ts';

type Kept = Required<Pick<History, 'ledger' | 'keep'>>;

/** A checkout's ledger, from the person's cache. One session has its own, which starts with the checkout's ids. */
export async function ledgerOf(repository: string, session?: string): Promise<Kept> {
  const key = keyOfRepository(repository) + (session ? `-${shortHash(session)}` : '');
  // A cache that cannot be written costs only the ids of what has left the window, and kept verdicts.
  await ledgers.forgetOld().catch(noop);
  const stored = await ledgers.get(key);
  const first = session ? withoutVerdicts((await ledgerOf(repository)).ledger) : EMPTY_LEDGER;
  const ledger: Ledger = Array.isArray(stored?.entries) ? stored : first;
  async function keep(next: Ledger): Promise<void> {
    if (JSON.stringify(next) !== JSON.stringify(ledger)) await ledgers.put(key, next).catch(noop);
  }
  return { ledger, keep };
}

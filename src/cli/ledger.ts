import { resolve } from 'node:path';
import type { Feedback, SessionFile } from '../adapters/local/discovery.ts';
import { ledgers } from '../adapters/local/state.ts';
import { withoutVerdicts } from '../core/ask/history.ts';
import { shortHash } from '../core/base/text.ts';
import type { CiLog } from '../core/ci/log.ts';
import type { CiRun } from '../core/ci/run.ts';
import { EMPTY_LEDGER, type Ledger } from '../core/ledger/entry.ts';
import { gatherSessions } from './sessions.ts';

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

/** What a checkout's ledger is counted on, in `scan` and in every query. */
export async function localEvidence(
  paths: string[],
  repository: string,
  feedback: Feedback,
): Promise<{ sessions: SessionFile[]; ciRuns: CiRun[] }> {
  const ciRuns: CiRun[] = [];
  const sessions = await gatherSessions(paths, repository, feedback, {
    onCiLog: (log, file) => ciRuns.push(savedRun(log, file)),
    checkpoints: true,
  });
  return { sessions, ciRuns };
}

/** A saved log counts as an agent's change. Logs that fetched the same thing are one change. */
function savedRun(log: CiLog, file: string): CiRun {
  return {
    key: file,
    sha: shortHash(log.checkout ?? file, 40),
    branch: file,
    isDefaultBranch: false,
    isFork: false,
    workflow: '',
    hasPassed: false,
    at: '',
    agent: 'text',
    failures: [{ ...log, job: file }],
  };
}

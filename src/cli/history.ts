// What a checkout's weaknesses are counted on and kept in, for `scan` and for every query.
import { loadCheckout } from '../adapters/local/checkout.ts';
import type { Feedback, SessionFile } from '../adapters/local/discovery.ts';
import { git } from '../adapters/local/git.ts';
import { keyOfRepository, ledgers, retrospectives } from '../adapters/local/state.ts';
import type { History } from '../core/ask/history.ts';
import { withoutVerdicts } from '../core/ask/review.ts';
import { InputError } from '../core/base/input-error.ts';
import { shortHash } from '../core/base/text.ts';
import type { CiLog } from '../core/ci/log.ts';
import type { CiRun } from '../core/ci/run.ts';
import { expectedTokens } from '../core/judge/judge.ts';
import { EMPTY_LEDGER, type Ledger } from '../core/ledger/ledger.ts';
import { recordOf } from '../core/record/record.ts';
import { familiesOf } from '../core/sessions/families.ts';
import { inWindow } from '../core/sessions/window.ts';
import { connectToModel, type ModelOptions } from './model.ts';
import { guarded } from './privacy.ts';
import { gatherSessions } from './sessions.ts';
import type { Options } from './usage/usage.ts';

export type HistoryOptions = Options & ModelOptions & { remote?: boolean };

/** A checkout's history, and the key under which its retrospectives are kept. */
export async function localHistory(
  paths: string[],
  options: HistoryOptions,
  feedback: Feedback,
): Promise<History & { key: string }> {
  const { repository } = options;
  if (options.to) throw new InputError('--to needs --remote.');
  const harness = await loadCheckout(repository);
  const connected = await connectToModel(options, feedback);
  // Faulty settings may name words that the model must not see.
  if (connected && harness.settingsFault) throw new InputError(harness.settingsFault);
  const { sessions, ciRuns } = await localEvidence(paths, repository, feedback);
  const recent = inWindow(sessions, harness.settings.window);
  const roots = new Set(recent.map(familiesOf(sessions)).map(({ rootId }) => rootId));
  const [only] = roots.size === 1 && ciRuns.length === 0 ? roots : [];
  const key = keyOfRepository(repository);
  connected?.expect(
    await expectedTokens({ record: recordOf({ sessions: recent }, harness.settings), harness }),
  );
  return {
    key,
    harness,
    ...(await ledgerOf(repository, only)),
    isOneSession: only !== undefined,
    model: connected && (await guarded(connected.model, harness, repository)),
    modelName: connected?.name,
    now: new Date(),
    commit: await git(repository, 'rev-parse', 'HEAD'),
    sessions,
    ciRuns,
    to: 'terminal',
    unseen: [paths.length > 0 ? 'sessions other than those named' : "other machines' sessions"],
    retrospectives: (await retrospectives.get(key)) ?? [],
  };
}

/** A checkout's ledger, from the person's cache. One session has its own, which starts with the checkout's ids. */
export async function ledgerOf(
  repository: string,
  session?: string,
): Promise<Required<Pick<History, 'ledger' | 'keep'>>> {
  const key = keyOfRepository(repository) + (session ? `-${shortHash(session)}` : '');
  // A cache that cannot be written costs only the ids of what has left the window, and kept verdicts.
  await ledgers.forgetOld().catch(() => {});
  const stored = await ledgers.get(key);
  const first = session ? withoutVerdicts((await ledgerOf(repository)).ledger) : EMPTY_LEDGER;
  const ledger: Ledger = Array.isArray(stored?.entries) ? stored : first;
  async function keep(next: Ledger): Promise<void> {
    if (JSON.stringify(next) !== JSON.stringify(ledger))
      await ledgers.put(key, next).catch(() => {});
  }
  return { ledger, keep };
}

export async function localEvidence(
  paths: string[],
  repository: string,
  feedback: Feedback,
): Promise<{ sessions: SessionFile[]; ciRuns: CiRun[] }> {
  const ciRuns: CiRun[] = [];
  const onCiLog = (log: CiLog, file: string): unknown => ciRuns.push(savedRun(log, file));
  const sessions = await gatherSessions(paths, repository, feedback, {
    onCiLog,
    checkpoints: true,
  });
  return { sessions, ciRuns };
}

/** A saved log counts as an agent's change. Logs that fetched the same thing are one change. */
function savedRun(log: CiLog, file: string): CiRun {
  const unknown = { isDefaultBranch: false, isFork: false, workflow: '', at: '' };
  const [sha, failures] = [shortHash(log.checkout ?? file, 40), [{ ...log, job: file }]];
  return { ...unknown, key: file, sha, branch: file, hasPassed: false, agent: 'text', failures };
}

import { uniqBy } from 'es-toolkit';
import { readerOf, type Snapshot } from '../adapters/github/snapshot.ts';
import { loadCiRuns } from '../adapters/store/ci-runs.ts';
import { loadJudged, loadLedger } from '../adapters/store/ledgers.ts';
import { loadProposals } from '../adapters/store/proposals.ts';
import { loadRepository } from '../adapters/store/repositories.ts';
import { loadRetrospectives } from '../adapters/store/retrospectives.ts';
import { loadReviewedPulls } from '../adapters/store/reviews.ts';
import type { Store } from '../adapters/store/tables.ts';
import { loadMatching, loadWindow, WHOLE_SESSIONS } from '../adapters/store/window.ts';
import { type History, type Selection, timeOf } from '../core/ask/history.ts';
import { plural } from '../core/base/text.ts';
import { modelFault, type Reader } from '../core/door.ts';
import type { Coverage } from '../core/proposals/overview.ts';
import { NO_WISHES } from '../core/proposals/wishes.ts';
import { withoutNames } from '../core/report/coverage.ts';

/** People are named only in a private repository, also where the settings let a public one quote. */
export function coverageFor(
  { isPublic }: Snapshot,
  to: Reader,
  coverage?: Coverage,
): Coverage | undefined {
  return coverage && (isPublic || to === 'public') ? withoutNames(coverage) : coverage;
}

/** The window and what `selection` asks for. With `uploader`, only the sessions that they sent. */
export function loadHistory(
  store: Store,
  snapshot: Snapshot,
  selection: Selection,
  uploader?: string,
): Promise<History> {
  const { id, harness, commit } = snapshot;
  const { window } = harness.settings;
  const now = new Date();
  const filter = {
    ...selection,
    since: selection.since ? timeOf(selection.since, now) : undefined,
  };

  return store
    .transaction()
    .setAccessMode('read only')
    .execute(async (transaction) => {
      const parts = [await loadWindow(transaction, id, window, uploader)];
      if (Object.values(selection).some(Boolean))
        parts.push(await loadMatching(transaction, id, filter, uploader));
      const rows = new Map(parts.flatMap((it) => it.rows).map((row) => [row.id, row]));
      const sessions = uniqBy(
        parts.flatMap((it) => it.sessions),
        (it) => it.id,
      );
      const [proposals, retrospectives] = [
        await loadProposals(transaction, id),
        await loadRetrospectives(transaction, id),
      ];
      const stored = await loadRepository(transaction, id);
      const ledger = await loadLedger(transaction, id);
      const judged = await loadJudged(transaction, id);
      const to = readerOf(snapshot, stored?.pairedQuoting);
      const unseen = [
        uploader ? "other people's sessions" : 'sessions that were not uploaded',
        rows.size > sessions.length &&
          `${plural(rows.size - sessions.length, 'transcript')} that have expired, or are beyond the newest ${WHOLE_SESSIONS}`,
        ledger.surveyed?.leftOut && `every message (${ledger.surveyed.leftOut.slice(0, -1)})`,
        ledger.failure &&
          `all that the model makes of them (${modelFault(ledger.failure.message, to).slice(0, -1)})`,
      ];
      return {
        now,
        harness,
        commit,
        sessions,
        ciRuns: (await loadCiRuns(transaction, id, window.days)).map(({ run }) => run),
        reviews: await loadReviewedPulls(transaction, id, window.days),
        ledger,
        to,
        unseen: unseen.filter((it) => typeof it === 'string'),
        // Some of the sessions cannot show that something has not recurred.
        retrospectives: uploader ? [] : retrospectives,
        app: {
          proposals,
          citations: uniqBy(
            [...proposals, ...retrospectives].flatMap(({ citations }) => citations),
            (it) => `${it.session} ${it.line}`,
          ),
          status: stored?.status ?? undefined,
          coverage: coverageFor(snapshot, to, stored?.summary?.coverage),
          savings: stored?.savings ?? undefined,
          wishes: stored?.wishes ?? NO_WISHES,
          judged: judged && {
            // They may have been worded for a private repository.
            weaknesses: to === 'public' && judged.audience.to !== to ? [] : judged.weaknesses,
            standings: new Map(judged.standings),
            trials: judged.trials,
          },
        },
      };
    });
}

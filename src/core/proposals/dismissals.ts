import { type Caused, sealed, sharesCause } from '../causes/identity.ts';
import { isModels } from '../findings/finding.ts';
import { type Dismissal, DISMISSED_PATH } from '../harness/dismissed.ts';
import type { Harness } from '../harness/harness.ts';
import { unquoteFor } from '../remedy/vetting.ts';
import type { Weakness } from '../remedy/weakness.ts';
import type { Session } from '../sessions/session.ts';
import type { Wishes } from './wishes.ts';

export const HOW_TO_UNDO = `To undo that, delete its entry in ${DISMISSED_PATH}.`;

/** The repository's dismissals, as mutes. They match by cause, since ids differ between machines. */
export function dismissedIn({ dismissed }: Harness): Wishes['muted'] {
  return dismissed.map(({ id, title, causes }) => ({
    id,
    title,
    causes,
    isDismissed: true,
  }));
}

export function isDismissed(weakness: Caused, harness: Harness): boolean {
  return dismissedIn(harness).some((it) => sharesCause(it, weakness));
}

/** The file's new text, by its path. It holds nobody's words and no error text. */
export function withDismissal(
  { id, title, causes, findings }: Weakness,
  harness: Harness,
  sessions: Session[],
): Map<string, string> {
  const quotes = findings.map(({ quote }) => ({ quote, speaker: 'person' as const }));
  const unquote = unquoteFor({ quotesPeople: false, sessions, findings: quotes, harness });
  const entry: Dismissal = {
    id,
    title: findings.some(isModels) ? unquote(title).slice(0, 300) : undefined,
    causes: sealed(causes),
  };
  const text = JSON.stringify({ dismissed: [...harness.dismissed, entry] }, null, 2);
  return new Map([[DISMISSED_PATH, `${text}\n`]]);
}

import { clip } from '../base/text.ts';
import { DISMISSED_PATH } from '../harness/dismissed.ts';
import type { Harness } from '../harness/harness.ts';
import type { Keyed } from '../ledger/identity.ts';
import { importedIdentity } from '../ledger/importer.ts';
import type { Weakness } from '../ledger/weakness.ts';
import type { Wishes } from './wishes.ts';

export const HOW_TO_UNDO = `To undo that, delete its entry in ${DISMISSED_PATH}.`;

/** The repository's dismissals, as mutes. */
export function dismissedIn({ dismissed }: Harness): Wishes['muted'] {
  return dismissed.map((it) => ({ ...importedIdentity(it), isDismissed: true }));
}

export function isDismissed({ keys }: Keyed, { dismissed }: Harness): boolean {
  return dismissed.some(({ id }) => keys.includes(id));
}

/** The file's new text, by its path. It holds nobody's words. */
export function withDismissal({ identity }: Weakness, harness: Harness): Map<string, string> {
  const entry = { ...identity, title: clip(identity.title, 300) };
  const text = JSON.stringify(
    { dismissed: [...harness.dismissed, entry] },
    (_name, value: unknown) => value ?? undefined,
    2,
  );
  return new Map([[DISMISSED_PATH, `${text}\n`]]);
}

import { clip } from '../base/text.ts';
import { DISMISSED_PATH } from '../harness/dismissed.ts';
import type { Harness } from '../harness/harness.ts';
import type { Keyed } from '../ledger/identity.ts';

import type { Weakness } from '../ledger/weakness.ts';

export const HOW_TO_UNDO = `To undo that, delete its entry in ${DISMISSED_PATH}.`;

export function isDismissed({ keys }: Keyed, { dismissed }: Harness): boolean {
  return dismissed.some(({ id, doneAt }) => !doneAt && keys.includes(id));
}

/** The file's new text, by its path. It holds nobody's words. With `doneAt`, the weakness may come back. */
export function withDismissal(
  { identity, keys }: Weakness,
  harness: Harness,
  doneAt?: string,
): Map<string, string> {
  const entry = { ...identity, title: clip(identity.title, 300), doneAt };
  const others = harness.dismissed.filter(({ id }) => !keys.includes(id));
  const text = JSON.stringify(
    { dismissed: [...others, entry] },
    (_name, value: unknown) => value ?? undefined,
    2,
  );
  return new Map([[DISMISSED_PATH, `${text}\n`]]);
}

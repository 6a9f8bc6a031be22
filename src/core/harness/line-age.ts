import { shortHash } from '../base/text.ts';
import type { Session } from '../sessions/session.ts';
import type { Harness } from './harness.ts';

type Written = { path: string; line: { text: string } };

/**
 * The sessions that began after a line was written: those whose transcript shows the line, or that
 * started after the commit that added it. An earlier session cannot have ignored the line.
 */
export async function sessionsUnder(
  { path, line }: Written,
  sessions: Session[],
  harness: Harness,
): Promise<Session[]> {
  const text = line.text.trim();
  const since = await writtenAt({ path, line }, harness);
  return sessions.filter(({ instructions, startedAt }) => {
    const loaded = instructions.flatMap(({ lineHashes }) => lineHashes);
    if (loaded.includes(shortHash(text))) return true;
    // An old branch can lack a line that the default branch had by then.
    const showsFile = instructions.some((it) => it.path === path);
    return !showsFile && Date.parse(startedAt ?? '') >= since;
  });
}

export function writtenAt({ path, line }: Written, harness: Harness): Promise<number> {
  return committedAt(path, harness, (text) => text.includes(line.text.trim()));
}

/** Since when a file has had something, or Infinity. A binary search, as each version costs a request. */
export async function committedAt(
  path: string,
  harness: Harness,
  isIn: (text: string) => boolean,
): Promise<number> {
  const newestFirst = await harness.versionsOf(path);
  let [has, lacks] = [-1, newestFirst.length];
  while (lacks - has > 1) {
    const middle = has === -1 ? 0 : Math.floor((has + lacks) / 2);
    if (isIn((await newestFirst[middle]?.read()) ?? '')) has = middle;
    else lacks = middle;
  }
  return Date.parse(newestFirst[has]?.at ?? '') || Infinity;
}

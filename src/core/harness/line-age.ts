import { shortHash } from '../base/text.ts';
import type { Session } from '../sessions/session.ts';
import type { Harness } from './harness.ts';

const MOST_VERSIONS = 10;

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

/** For each line of a file that was committed after a time, the day. Only the newest versions are read. */
export async function linesAddedSince(
  path: string,
  since: string,
  harness: Harness,
): Promise<Map<string, string>> {
  const added = new Map<string, string>();
  const versions = (await harness.versionsOf(path)).slice(0, MOST_VERSIONS + 1);
  const linesOf = async (index: number): Promise<string[]> =>
    ((await versions[index]?.read()) ?? '').split('\n').map((it) => it.trim());
  for (const [index, { at }] of versions.slice(0, MOST_VERSIONS).entries()) {
    if (!(Date.parse(at) >= Date.parse(since))) break;
    const earlier = new Set(await linesOf(index + 1));
    for (const line of await linesOf(index))
      if (!earlier.has(line) && !added.has(line)) added.set(line, at.slice(0, 10));
  }
  return added;
}

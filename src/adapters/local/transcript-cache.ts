import { statSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { shortHash } from '../../core/base/text.ts';
import type { CiLog } from '../../core/ci/log.ts';
import { continued, isAtRest } from '../../core/sessions/continued.ts';
import type { Circumstances } from '../../core/sessions/recorder.ts';
import type { Session } from '../../core/sessions/session.ts';
import { withoutWords } from '../../core/sessions/withhold.ts';
import { buildId } from '../package-files.ts';
import type { Territory } from './remotes.ts';
import { attempt, CacheFolder } from './state.ts';
import { endingAt, readEvidence } from './transcripts.ts';

/** How a file stood when it was read. With an `ending`, what is added to it can be read alone. */
type FileState = { size: number; version: string; ending?: string };
type Entry = { place: string; session: Session; state?: FileState };
type ReadFrom = (byte: number, onLooseEnd?: () => void) => Promise<Session | CiLog>;

const FOLDER = 'transcripts';
// Writing an entry takes several times its size in memory.
const MOST_EVENTS = 20_000;

const hashOf = (...values: unknown[]): string => shortHash(JSON.stringify(values), 16);

/** Reads a repository's transcripts without its own `words`, and keeps what it read. */
export class TranscriptCache {
  readonly words: string[];
  readonly #territory: Territory;
  readonly #folder?: CacheFolder<Entry>;
  /** An entry's name starts with these two, so that outdated ones are known without being read. */
  readonly #repository: string;
  readonly #edition: string;

  /** If the words to redact are unknown, nothing is kept. */
  constructor(territory: Territory, words: string[] | undefined) {
    this.words = words ?? [];
    this.#territory = territory;
    this.#folder = words && new CacheFolder(FOLDER);
    this.#repository = hashOf(territory.roots[0]);
    this.#edition = `${this.#repository}-${hashOf(buildId(), words, territory.addresses)}`;
  }

  /** `mustBeOurs` says that `rootOf` refuses another repository's session. */
  async read(
    file: string,
    { rootOf, fallback }: Circumstances,
    mustBeOurs = false,
  ): Promise<Session | CiLog> {
    const name = `${this.#edition}-${hashOf(resolve(file), mustBeOurs)}`;
    // Taken before the reading, so that a file that grows meanwhile is read again next time.
    const state = stateOf(file);
    const stamp = hashOf(fallback);
    const entry = state && this.#folder?.get(name, stamp);
    const kept = entry && entry.place === this.#placeOf(entry.session) ? entry : undefined;
    if (kept && kept.state?.version === state?.version) return kept.session;

    const { roots } = this.#territory;
    let isSettled = true;
    const watched: typeof rootOf = (cwd, remote) => {
      const root = rootOf?.(cwd, remote);
      // A subfolder that is gone may come back, and an entry would not notice.
      isSettled &&= roots.includes(root ?? '') || !roots.some((it) => cwd.startsWith(it + sep));
      return root;
    };
    const readFrom: ReadFrom = async (byte, onLooseEnd) => {
      const evidence = await readEvidence(file, { rootOf: watched, fallback, onLooseEnd }, byte);
      return evidence.format === 'ci-log' ? evidence : withoutWords(evidence, this.words);
    };
    const session = (kept && (await grown(kept, file, readFrom))) ?? (await readFrom(0));
    if (session.format === 'ci-log' || !state || !isSettled) return session;
    if (isAtRest(session) && stateOf(file)?.version === state.version)
      state.ending = attempt(() => endingAt(file, state.size));
    this.#keep({ session, state }, name, stamp, file);
    return session;
  }

  /** For a transcript that never changes, such as a blob in git, which `key` names. */
  async readOnce(key: unknown, read: () => Promise<Session>): Promise<Session> {
    const name = `${this.#edition}-${hashOf(key)}`;
    const kept = this.#folder?.get(name, name);
    if (kept) return kept.session;
    const session = withoutWords(await read(), this.words);
    this.#keep({ session }, name, name, this.#territory.roots[0]);
    return session;
  }

  #keep(entry: Omit<Entry, 'place'>, name: string, stamp: string, source?: string): void {
    if (entry.session.events.length <= MOST_EVENTS)
      this.#folder?.put(name, stamp, { ...entry, place: this.#placeOf(entry.session) }, source);
  }

  /** Also removes what was kept before the repository named another word to redact. */
  prune(): void {
    const isOutdated = (it: string): boolean =>
      it.startsWith(this.#repository) && !it.startsWith(this.#edition);
    new CacheFolder(FOLDER).prune(isOutdated);
  }

  /**
   * Changes when a session's folder comes to belong to another checkout, or to none. The folder's
   * own path may not be kept, so it is put together again from the checkout's.
   */
  #placeOf({ checkout, cwd = '.' }: Session): string {
    const { roots, rootOf } = this.#territory;
    const root = roots.find((it) => shortHash(it) === checkout);
    return hashOf(root && rootOf(join(root, cwd)) === root ? root : roots);
  }
}

function stateOf(file: string): FileState | undefined {
  const stats = file === '-' ? undefined : attempt(() => statSync(file));
  if (!stats?.isFile()) return undefined;
  return { size: stats.size, version: hashOf(stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs) };
}

/** Reads a transcript on from where it ended. Undefined if all of it must be read, which also names any fault. */
async function grown(kept: Entry, file: string, readFrom: ReadFrom): Promise<Session | undefined> {
  const { session, state } = kept;
  if (!state?.ending || attempt(() => endingAt(file, state.size)) !== state.ending)
    return undefined;
  let isLoose = false;
  const added = await readFrom(state.size, () => (isLoose = true)).catch(() => undefined);
  return added && added.format !== 'ci-log' && !isLoose ? continued(session, added) : undefined;
}

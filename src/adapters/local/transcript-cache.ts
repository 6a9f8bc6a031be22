import { statSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { shortHash } from '../../core/base/text.ts';
import type { CiLog } from '../../core/ci/log.ts';
import type { Circumstances } from '../../core/sessions/recorder.ts';
import type { Session } from '../../core/sessions/session.ts';
import { withoutWords } from '../../core/sessions/withhold.ts';
import { buildId } from '../package-files.ts';
import { attempt, CacheFolder } from './cache-folder.ts';
import type { Territory } from './territory.ts';
import { readEvidence } from './transcripts.ts';

type Entry = { place: string; session: Session };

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
    const stats = file === '-' ? undefined : attempt(() => statSync(file));
    const stamp =
      stats?.isFile() && hashOf(stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs, fallback);
    let entry = stamp ? this.#folder?.get(name, stamp) : undefined;

    if (!entry || entry.place !== this.#placeOf(entry.session)) {
      const { roots } = this.#territory;
      let isSettled = true;
      const watched: typeof rootOf = (cwd, remote) => {
        const root = rootOf?.(cwd, remote);
        // A subfolder that is gone may come back, and an entry would not notice.
        isSettled &&= roots.includes(root ?? '') || !roots.some((it) => cwd.startsWith(it + sep));
        return root;
      };
      const evidence = await readEvidence(file, { rootOf: watched, fallback });
      if (evidence.format === 'ci-log') return evidence;
      entry = this.#keep(evidence, name, isSettled && stamp, file);
    }

    return entry.session;
  }

  /** For a transcript that never changes, such as a blob in git, which `key` names. */
  async readOnce(key: unknown, read: () => Promise<Session>): Promise<Session> {
    const name = `${this.#edition}-${hashOf(key)}`;
    const entry =
      this.#folder?.get(name, name) ??
      this.#keep(await read(), name, name, this.#territory.roots[0]);

    return entry.session;
  }

  #keep(whole: Session, name: string, stamp?: string | false, source?: string): Entry {
    const isSmall = whole.events.length <= MOST_EVENTS;
    const session = withoutWords(whole, this.words);
    const entry = { place: this.#placeOf(session), session };
    if (stamp && isSmall) this.#folder?.put(name, stamp, entry, source);
    return entry;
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

import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Retrospective } from '../../core/ask/history.ts';
import { DAY_MS } from '../../core/base/time.ts';
import type { Ledger } from '../../core/ledger/entry.ts';

// The hooks import this file and must start fast, so it does not validate its own files with zod.

const KEPT_MS = 30 * DAY_MS;

export type Login = { server: string; token: string; user?: string };
export type StartNote = {
  commit?: string;
  branch?: string;
  root: string;
  targets: string[];
  at: number;
};
export type PendingUpload = {
  sessionId: string;
  root: string;
  targets: string[];
  transcript?: string;
  endedAt: number;
};
export type LastUpload = { at: string; error?: string };

/** JSON files in one folder, which only their owner can read. */
class Drawer<T> {
  readonly #folder: string;

  constructor(variable: string, usual: string, name: string) {
    this.#folder = join(process.env[variable] || join(homedir(), usual), 'harnessmith', name);
  }

  async get(key: string): Promise<T | undefined> {
    try {
      return JSON.parse(await readFile(this.#pathOf(key), 'utf8')) as T;
    } catch {
      return undefined;
    }
  }

  async put(key: string, value: T): Promise<void> {
    const path = this.#pathOf(key);
    const draft = `${path}.${randomUUID()}`;
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(draft, `${JSON.stringify(value, null, 2)}\n`, { mode: 0o600 });
    await rename(draft, path);
  }

  remove(key: string): Promise<void> {
    return rm(this.#pathOf(key), { force: true });
  }

  async keys(): Promise<string[]> {
    const names = await readdir(this.#folder).catch(() => []);
    return names
      .filter((name) => name.endsWith('.json'))
      .map((name) => decodeURIComponent(name.slice(0, -5)))
      .sort();
  }

  /** Claude Code deletes a transcript after 30 days, so an older note is of no use. */
  async forgetOld(): Promise<void> {
    for (const key of await this.keys()) {
      const file = await stat(this.#pathOf(key)).catch(() => undefined);
      if (file && Date.now() - file.mtimeMs > KEPT_MS) await this.remove(key);
    }
  }

  #pathOf(key: string): string {
    return join(this.#folder, `${encodeURIComponent(key)}.json`);
  }
}

const state = <T>(name: string): Drawer<T> => new Drawer('XDG_STATE_HOME', '.local/state', name);

export const logins = new Drawer<Login>('XDG_CONFIG_HOME', '.config', '');
export const startNotes = state<StartNote>('starts');
export const outbox = state<PendingUpload>('outbox');
/** Why an upload waits, under its key in the outbox. */
export const outboxFaults = state<string>('outbox-faults');
export const lastUploads = state<LastUpload>('');
export const retrospectives = state<Retrospective[]>('retrospectives');
/** What the person has said to sending a repository's sessions to a model. */
export const consents = state<{ to: string; isGiven: boolean }>('consents');
export const ledgers = new Drawer<Ledger>('XDG_CACHE_HOME', '.cache', 'ledgers');
export const modelAnswers = new Drawer<unknown>('XDG_CACHE_HOME', '.cache', 'answers');
export const LOGIN = 'login';
/** The token that can read is stored separately, so that the upload hooks never hold it. */
export const READ_LOGIN = 'read-login';
export const LAST_UPLOAD = 'last-upload';

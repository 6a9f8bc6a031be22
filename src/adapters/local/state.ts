import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Retrospective } from '../../core/ask/history.ts';
import { parseJson } from '../../core/base/json.ts';
import { shortHash } from '../../core/base/text.ts';
import { DAY_MS } from '../../core/base/time.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { SettingsFile } from './settings-file.ts';

// The hooks import this file and must start fast, so it does not validate its own files with zod.

/** Claude Code deletes a transcript after 30 days, so what is older is of no use. */
export const KEPT_MS = 30 * DAY_MS;
const HOMES = { config: '.config', state: '.local/state', cache: '.cache' };

export type Login = { server: string; token: string; user?: string };
/** The hooks note where a session ran, as a worktree may be deleted before its upload. */
type Noted = { root: string; targets: string[]; settings?: SettingsFile };
type StartNote = Noted & { commit?: string; branch?: string; at: number };
export type PendingUpload = Noted & { sessionId: string; transcript?: string; endedAt: number };

/** The folder that a variable names, or else the usual one in the person's home. */
export function homeOf(variable: string, ...usual: string[]): string {
  return process.env[variable] || join(homedir(), ...usual);
}

/** A place of our own among the person's files. */
export function ownPath(home: keyof typeof HOMES, name: string): string {
  return join(homeOf(`XDG_${home.toUpperCase()}_HOME`, HOMES[home]), 'harnessmith', name);
}

/** Names a checkout among what this machine keeps. */
export function keyOfRepository(repository: string): string {
  return shortHash(resolve(repository), 16);
}

/** JSON files in one folder, which only their owner can read. */
class Drawer<T> {
  readonly #folder: string;

  constructor(home: keyof typeof HOMES, name = '') {
    this.#folder = ownPath(home, name);
  }

  async get(key: string): Promise<T | undefined> {
    return parseJson(await readFile(this.#pathOf(key), 'utf8').catch(() => '')) as T | undefined;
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
    const keys = names.filter((name) => name.endsWith('.json')).map((name) => name.slice(0, -5));
    return keys.map(decodeURIComponent).sort();
  }

  async clear(): Promise<void> {
    for (const key of await this.keys()) await this.remove(key);
  }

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

export const logins = new Drawer<Login>('config');
export const startNotes = new Drawer<StartNote>('state', 'starts');
export const outbox = new Drawer<PendingUpload>('state', 'outbox');
/** Why an upload waits, under its key in the outbox. */
export const outboxFaults = new Drawer<string>('state', 'outbox-faults');
export const lastUploads = new Drawer<{ at: string; error?: string }>('state');
export const retrospectives = new Drawer<Retrospective[]>('state', 'retrospectives');
/** What the person has said to sending a repository's sessions to a model. */
export const consents = new Drawer<{ to: string; isGiven: boolean }>('state', 'consents');
export const ledgers = new Drawer<Ledger>('cache', 'ledgers');
export const modelAnswers = new Drawer<unknown>('cache', 'answers');
export const LOGIN = 'login';
/** The token that can read is stored separately, so that the upload hooks never hold it. */
export const READ_LOGIN = 'read-login';
export const LAST_UPLOAD = 'last-upload';

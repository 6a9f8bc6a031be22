import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { crc32 } from 'node:zlib';
import { attempt as tried } from 'es-toolkit';
import type { Retrospective } from '../../core/ask/history.ts';
import { parseJson } from '../../core/base/json.ts';
import { shortHash } from '../../core/base/text.ts';
import { DAY_MS } from '../../core/base/time.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { SettingsFile } from './settings-file.ts';

// The hooks import this file and must start fast, so it does not validate its own files with zod.

/** Claude Code deletes a transcript after 30 days, so what is older is of no use. */
const KEPT_MS = 30 * DAY_MS;
const MOST_BYTES = 256 * 1024 * 1024;
const LONGEST_HEAD = 16 * 1024;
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
    writeWhole(this.#pathOf(key), `${JSON.stringify(value, null, 2)}\n`);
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

/**
 * Values that can be worked out again, in files that only their owner can read. No fault of the
 * disk is an error. The calls block, which for hundreds of small files takes far less CPU.
 */
export class CacheFolder<T> {
  readonly #folder: string;

  constructor(name: string) {
    this.#folder = ownPath('cache', name);
  }

  /** Undefined if the value is missing, damaged, or was put under another stamp. */
  get(name: string, stamp: string): T | undefined {
    return attempt(() => {
      const bytes = fs.readFileSync(join(this.#folder, name));
      const start = bytes.indexOf('\n') + 1;
      if (!bytes.toString('latin1', 0, start).startsWith(headOf(stamp, bytes.subarray(start))))
        return undefined;
      return JSON.parse(bytes.toString('utf8', start)) as T;
    });
  }

  /** The entry lasts no longer than `source`. */
  put(name: string, stamp: string, value: T, source = this.#folder): void {
    attempt(() => {
      const body = Buffer.from(JSON.stringify(value));
      const head = `${headOf(stamp, body)}${encodeURI(relative(this.#folder, source))}\n`;
      writeWhole(join(this.#folder, name), Buffer.concat([Buffer.from(head), body]));
    });
  }

  /** Removes what is outdated, old or without its source, and then the oldest until the rest fits. */
  prune(isOutdated: (name: string) => boolean): void {
    const files = (attempt(() => fs.readdirSync(this.#folder)) ?? []).flatMap((name) => {
      const stats = attempt(() => fs.statSync(join(this.#folder, name)));
      return stats ? { name, size: stats.size, age: Date.now() - stats.mtimeMs } : [];
    });
    let room = MOST_BYTES;
    for (const { name, size, age } of files.sort((a, b) => a.age - b.age)) {
      if (age <= KEPT_MS && size <= room && !isOutdated(name) && this.#hasSource(name))
        room -= size;
      else attempt(() => fs.rmSync(join(this.#folder, name)));
    }
  }

  #hasSource(name: string): boolean {
    const source = attempt(() => {
      const file = fs.openSync(join(this.#folder, name), 'r');
      const start = Buffer.alloc(LONGEST_HEAD);
      fs.readSync(file, start);
      fs.closeSync(file);
      const written = /^\S+ \d+ (\S*)\n/.exec(start.toString('latin1'))?.[1];
      return written === undefined ? undefined : resolve(this.#folder, decodeURI(written));
    });
    return source !== undefined && fs.existsSync(source);
  }
}

/** For its owner alone. Of two processes that write at once, one leaves a whole file. */
function writeWhole(path: string, content: string | Buffer): void {
  const draft = `${path}.${randomUUID()}`;
  fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  fs.writeFileSync(draft, content, { mode: 0o600 });
  fs.renameSync(draft, path);
}

function headOf(stamp: string, body: Buffer): string {
  return `${stamp} ${crc32(body)} `;
}

export function attempt<T>(work: () => T): T | undefined {
  return tried(work)[1] ?? undefined;
}

import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { crc32 } from 'node:zlib';
import { KEPT_MS, ownPath } from './state.ts';

const MOST_BYTES = 256 * 1024 * 1024;
const LONGEST_HEAD = 16 * 1024;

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
      return JSON.parse(bytes.toString('latin1', start)) as T;
    });
  }

  /** Of two processes that write at once, one leaves a whole entry. It lasts no longer than `source`. */
  put(name: string, stamp: string, value: T, source = this.#folder): void {
    attempt(() => {
      const path = join(this.#folder, name);
      const draft = `${path}.${randomUUID()}`;
      // Plain ASCII is read much faster than UTF-8.
      const body = Buffer.from(JSON.stringify(value).replace(/[\x80-\uffff]/g, escaped), 'latin1');
      const head = `${headOf(stamp, body)}${encodeURI(relative(this.#folder, source))}\n`;
      fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      fs.writeFileSync(draft, Buffer.concat([Buffer.from(head), body]), { mode: 0o600 });
      fs.renameSync(draft, path);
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

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

function headOf(stamp: string, body: Buffer): string {
  return `${stamp} ${crc32(body)} `;
}

export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

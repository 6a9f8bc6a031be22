import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import type { Entry } from './rules.ts';

const KEPT_MS = 14 * 24 * 60 * 60 * 1000;

/** One session's log, in a folder that makes git ignore itself. */
export class Log {
  readonly folder: string;
  readonly file: string;

  constructor(folder: string, sessionId: string) {
    this.folder = folder;
    this.file = join(folder, `${sessionId.replace(/[^\w-]/g, '_').slice(0, 100)}.jsonl`);
  }

  read(): Entry[] {
    const lines = existsSync(this.file) ? readFileSync(this.file, 'utf8').split('\n') : [];
    return lines.filter((line) => line.endsWith(']')).map((line) => JSON.parse(line) as Entry);
  }

  append(entries: Entry[]): void {
    if (entries.length === 0) return;
    if (!existsSync(this.file)) this.prepareFolder();
    appendFileSync(this.file, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
  }

  prepareFolder(): void {
    mkdirSync(this.folder, { recursive: true });
    writeFileSync(join(this.folder, '.gitignore'), '*\n');
    for (const name of readdirSync(this.folder).filter((it) => it.endsWith('.jsonl'))) {
      const file = join(this.folder, name);
      if (Date.now() - statSync(file).mtimeMs > KEPT_MS) rmSync(file, { force: true });
    }
  }
}

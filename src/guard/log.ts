import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import type { Entry } from './rules.ts';

const KEPT_MS = 14 * 24 * 60 * 60 * 1000;

/** One session's log. */
export function logFile(folder: string, sessionId: string): string {
  return join(folder, `${sessionId.replace(/[^\w-]/g, '_').slice(0, 100)}.jsonl`);
}

export function readLog(file: string): Entry[] {
  const lines = fs.existsSync(file) ? fs.readFileSync(file, 'utf8').split('\n') : [];
  return lines.filter((line) => line.endsWith(']')).map((line) => JSON.parse(line) as Entry);
}

export function appendLog(file: string, entries: Entry[]): void {
  if (entries.length === 0) return;
  if (!fs.existsSync(file)) prepareFolder(dirname(file));
  fs.appendFileSync(file, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
}

/** Makes git ignore the folder, and clears out old logs. */
function prepareFolder(folder: string): void {
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(join(folder, '.gitignore'), '*\n');
  for (const name of fs.readdirSync(folder).filter((it) => it.endsWith('.jsonl'))) {
    const file = join(folder, name);
    if (Date.now() - fs.statSync(file).mtimeMs > KEPT_MS) fs.rmSync(file, { force: true });
  }
}

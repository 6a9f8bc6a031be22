import { backUp, restore } from '../adapters/store/backup.ts';
import type { Location } from '../adapters/store/database.ts';
import { readSettings } from '../app/settings.ts';
import { plural } from '../core/base/text.ts';

export async function backUpStore(file: string): Promise<void> {
  const location = locationOfStore();
  const rows = plural(await backUp(location, file), 'row');
  console.log(`Saved ${rows} of ${nameOf(location)} to ${file}.`);
  console.log("It holds the sessions, and may hold the App's private key. Keep it safe.");
}

export async function restoreStore(file: string): Promise<void> {
  const location = locationOfStore();
  console.log(`Restored ${plural(await restore(location, file), 'row')} to ${nameOf(location)}.`);
}

function locationOfStore(): Location {
  const { DATABASE_URL, DATA_DIR } = process.env;
  return readSettings({ DATABASE_URL, DATA_DIR }).database;
}

function nameOf({ url, dataDir }: Location): string {
  return url ? 'the Postgres at DATABASE_URL' : `the embedded store in ${dataDir}`;
}

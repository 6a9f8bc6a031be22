import { backUp, restore } from '../adapters/store/backup.ts';
import type { Location } from '../adapters/store/database.ts';
import { readSettings } from '../app/settings.ts';
import { plural } from '../core/base/text.ts';

export async function backUpStore(file: string): Promise<void> {
  const { location, name } = store();
  console.log(`Saved ${plural(await backUp(location, file), 'row')} of ${name} to ${file}.`);
  console.log("It holds the sessions, and may hold the App's private key. Keep it safe.");
}

export async function restoreStore(file: string): Promise<void> {
  const { location, name } = store();
  console.log(`Restored ${plural(await restore(location, file), 'row')} to ${name}.`);
}

function store(): { location: Location; name: string } {
  const { DATABASE_URL, DATA_DIR } = process.env;
  const location = readSettings({ DATABASE_URL, DATA_DIR }).database;
  const embedded = `the embedded store in ${location.dataDir}`;
  return { location, name: location.url ? 'the Postgres at DATABASE_URL' : embedded };
}

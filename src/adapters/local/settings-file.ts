import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { decodeUtf8 } from '../utf8.ts';
import { repositoryAround } from './git.ts';

// The hooks import this file and must start fast, so it only reads the settings and parses nothing.

const PATHS = ['.github/harnessmith.yml', '.github/harnessmith.yaml'];

export type SettingsFile = { path: string; text?: string; fault?: string };

/** The settings in a folder, else those at the top of its checkout. */
export async function settingsFileOf(folder: string): Promise<SettingsFile | undefined> {
  return (await settingsFileIn(folder)) ?? settingsFileIn(await repositoryAround(folder));
}

async function settingsFileIn(folder: string): Promise<SettingsFile | undefined> {
  for (const path of PATHS) {
    try {
      const text = decodeUtf8(await readFile(join(folder, path)));
      return text === undefined ? { path, fault: 'It is not UTF-8 text.' } : { path, text };
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code !== 'ENOENT' && code !== 'ENOTDIR')
        return { path, fault: `It cannot be read (${code}).` };
    }
  }
  return undefined;
}

import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import type { SettingsFile } from '../adapters/local/settings-file.ts';
import { InputError } from '../core/base/input-error.ts';
import { parseRepositorySettings } from '../core/harness/settings.ts';
import type { Session } from '../core/sessions/session.ts';
import { withoutText, withoutWords } from '../core/sessions/withhold.ts';

// The choice is whether this file exists, so no damage to its content can turn the text back on.
const NO_TEXT = join(
  process.env.XDG_CONFIG_HOME || join(homedir(), '.config'),
  'harnessmith',
  'no-text',
);

type TextOption = { text?: boolean };

/** The settings cannot be read, so the words to redact are unknown. */
export class SettingsError extends InputError {}

export async function privacy({ text }: TextOption): Promise<void> {
  if (text) await rm(NO_TEXT, { force: true });
  if (text === false) {
    await mkdir(dirname(NO_TEXT), { recursive: true, mode: 0o700 });
    await writeFile(NO_TEXT, '');
  }
  console.log(
    existsSync(NO_TEXT)
      ? 'Uploads from this machine hold no prompts or replies. `harnessmith privacy --text` sends them again.'
      : 'Uploads from this machine hold prompts and replies, redacted. `harnessmith privacy --no-text` leaves them out.',
  );
}

/** A function that takes out of a session what the repository and the person keep from uploads. */
export function withholding(
  file: SettingsFile | undefined,
  { text = true }: TextOption = {},
): <T extends Session>(session: T) => T {
  const { settings, settingsFault } = parseRepositorySettings(file?.text, file?.path);
  const fault = file?.fault ? `${file.path}: ${file.fault}` : settingsFault;
  if (fault)
    throw new SettingsError(
      `${fault} Nothing is sent until it is fixed, as it may name words to redact.`,
    );
  const keepsText = text && !existsSync(NO_TEXT);
  return (session) => withoutWords(keepsText ? session : withoutText(session), settings.redact);
}

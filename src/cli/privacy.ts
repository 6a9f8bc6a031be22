import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { targetsOf } from '../adapters/local/remotes.ts';
import type { SettingsFile } from '../adapters/local/settings-file.ts';
import { LOGIN, logins, ownPath } from '../adapters/local/state.ts';
import { firstOpenTarget, type OpenTarget, ServerError } from '../adapters/server-client.ts';
import { InputError } from '../core/base/input-error.ts';
import { type Passed, type Source, toModel, toServer } from '../core/door.ts';
import { NOTHING_SENT, parseRepositorySettings } from '../core/harness/settings.ts';
import type { Model } from '../core/model.ts';
import type { Session } from '../core/sessions/session.ts';

// The choice is whether this file exists, so no damage to its content can turn the text back on.
const NO_TEXT = ownPath('config', 'no-text');

type TextOption = { text?: boolean };
type Guarded = Passed<'model', Model>;

export async function privacy({ text }: TextOption): Promise<void> {
  if (text) await rm(NO_TEXT, { force: true });
  if (text === false) {
    await mkdir(dirname(NO_TEXT), { recursive: true, mode: 0o700 });
    await writeFile(NO_TEXT, '');
  }
  console.log(textChoice());
}

/** For `login` and `init`, since uploads start once both have run. */
export function uploadNotice(): string {
  return [
    'In a repository with the hooks, each session of a person who has logged in is uploaded when it ends: its commands, parts of their output, and the paths of files. Known kinds of secret are removed first.',
    textChoice(),
    '`harnessmith upload --dry-run` prints what would be sent.',
  ].join('\n');
}

function textChoice(): string {
  return existsSync(NO_TEXT)
    ? 'Uploads from this machine hold no prompts or replies. `harnessmith privacy --text` sends them again.'
    : 'Uploads from this machine hold prompts and replies, redacted. `harnessmith privacy --no-text` leaves them out.';
}

/** A function that takes out of a session what the person, the checkout and its repository on GitHub withhold. */
export function withholding(
  file: SettingsFile | undefined,
  onGitHub: Omit<OpenTarget, 'name'> | undefined,
  { text = true }: TextOption = {},
): <T extends Session>(session: T) => Passed<'server', T> {
  const words = [...wordsIn(file), ...(onGitHub?.redact ?? [])];
  if (onGitHub?.settingsFault) throw new InputError(`${onGitHub.settingsFault} ${NOTHING_SENT}`);
  const keepsText = text && !existsSync(NO_TEXT);
  return (session) => toServer(session, words, keepsText);
}

/** A checkout's words to redact. Throws if its settings have a fault. */
export function wordsIn(file: SettingsFile | undefined): string[] {
  const { settings, settingsFault } = parseRepositorySettings(file?.text, file?.path);
  const fault = file?.fault ? `${file.path}: ${file.fault}` : settingsFault;
  if (fault) throw new InputError(`${fault} ${NOTHING_SENT}`);
  return settings.redact;
}

/** A model that gets none of the checkout's words, nor those on GitHub, if the login's server knows them. */
export async function guarded(model: Model, source: Source, repository: string): Promise<Guarded> {
  const { files, settings } = source;
  const login = await logins.get(LOGIN);
  const onGitHub =
    login && (await firstOpenTarget(login, await targetsOf(repository)).catch(unlessUnknownThere));
  if (onGitHub?.settingsFault) throw new InputError(`${onGitHub.settingsFault} ${NOTHING_SENT}`);
  const redact = [...settings.redact, ...(onGitHub?.redact ?? [])];
  return toModel(model, { files, settings: { ...settings, redact } });
}

/** A checkout that is not the server's has no words there. */
function unlessUnknownThere(error: unknown): undefined {
  if (!(error instanceof InputError)) throw error;
  if (error instanceof ServerError && ![403, 404].includes(error.status))
    throw new InputError(
      `${error.message} It knows the owner's words to redact, so nothing was sent to the model. To do without them, run \`harnessmith logout --force\`.`,
    );
}

import {
  type ParsedSettings,
  parseRepositorySettings,
  SETTINGS_PATH,
} from '../../core/harness/settings.ts';
import type { Remote } from './app.ts';
import { unlessMissing } from './errors.ts';

/** Reads only the settings, for a job that needs no snapshot of the repository. */
export async function settingsOf(remote: Remote): Promise<ParsedSettings> {
  const text = await readFile(remote, SETTINGS_PATH);
  return text === undefined ? ownersSettings(remote) : parseRepositorySettings(text);
}

/** The settings in the owner's `.github` repository, which must be public or have the App. */
export async function ownersSettings({
  octokit,
  repo: { owner },
}: Remote): Promise<ParsedSettings> {
  const text = await readFile({ octokit, repo: { owner, repo: '.github' } }, SETTINGS_PATH);
  return parseRepositorySettings(text, `${SETTINGS_PATH} in ${owner}/.github`);
}

export async function readFile(
  { octokit, repo }: Remote,
  path: string,
  ref?: string,
): Promise<string | undefined> {
  const data = (await unlessMissing(octokit.rest.repos.getContent({ ...repo, path, ref })))?.data;
  return data && 'content' in data ? Buffer.from(data.content, 'base64').toString() : undefined;
}

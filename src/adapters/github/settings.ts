import { SETTINGS_PATHS } from '../../core/harness/harness.ts';
import { type ParsedSettings, parseRepositorySettings } from '../../core/harness/settings.ts';
import { unlessMissing } from './errors.ts';
import { askingOnce, type Remote } from './remote.ts';

/** Reads only the settings, for a job that needs no snapshot of the repository. */
export const settingsOf = askingOnce(
  async (remote) => (await settingsIn(remote)) ?? ownersSettings(remote),
);

/** The settings in the owner's `.github` repository, which must be public or have the App. */
export const ownersSettings = askingOnce(async ({ octokit, repo: { owner } }) => {
  const remote = { octokit, repo: { owner, repo: '.github' } };
  return (await settingsIn(remote, ` in ${owner}/.github`)) ?? parseRepositorySettings();
});

async function settingsIn(remote: Remote, where = ''): Promise<ParsedSettings | undefined> {
  for (const path of SETTINGS_PATHS) {
    const text = await readFile(remote, path);
    if (text !== undefined) return parseRepositorySettings(text, path + where);
  }
  return undefined;
}

export async function readFile(
  { octokit, repo }: Remote,
  path: string,
  ref?: string,
): Promise<string | undefined> {
  const data = (await unlessMissing(octokit.rest.repos.getContent({ ...repo, path, ref })))?.data;
  return data && 'content' in data ? Buffer.from(data.content, 'base64').toString() : undefined;
}

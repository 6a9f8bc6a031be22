import type { Remote } from './app.ts';
import { unlessMissing } from './errors.ts';

/** A repository's host, and whether some others are all of its fork network, which has one visibility. */
export type Kinship = { host: string; areForks: boolean };

export async function kinshipOf({ octokit, repo }: Remote, fullNames: string[]): Promise<Kinship> {
  const { data: own } = await octokit.rest.repos.get(repo);
  let areForks = true;
  for (const fullName of fullNames.filter((it) => it !== own.full_name)) {
    const [owner = '', name = ''] = fullName.split('/');
    const other = (await unlessMissing(octokit.rest.repos.get({ owner, repo: name })))?.data;
    areForks &&= (other?.source ?? other)?.id === (own.source ?? own).id;
  }
  return { host: new URL(own.html_url).hostname, areForks };
}

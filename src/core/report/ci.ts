import { sentences } from '../base/layout.ts';
import { commonest } from '../base/lists.ts';
import type { CiEvidence } from '../record/occurrence.ts';
import { code, link } from './quoting.ts';

/** What the sessions before the failures, and the fixes after them, add. */
export function whatTheJoinShows(evidence: CiEvidence[]): string {
  const agents = evidence.flatMap(({ agent }) => agent ?? []);
  const unchecked = agents.filter((it) => !it.ranCheck).length;
  const claims = agents.filter((it) => it.claimedSuccess).length;
  const path = commonest(evidence.flatMap(({ fix }) => fix?.paths ?? []));
  const fixes = evidence.filter(({ fix }) => path && fix?.paths.includes(path)).length;
  return sentences(
    agents.length > 0 &&
      `Of the ${agents.length} whose session I have, the agent had not run the check since its last edit in ${unchecked}${claims > 0 ? `, and reported success in ${claims}` : ''}.`,
    path &&
      fixes > 1 &&
      `${fixes} of the ${evidence.filter(({ fix }) => fix).length} fixes touched ${code(path)}.`,
  );
}

export function ciLinks({ url, pullRequestUrl, failure }: CiEvidence): string[] {
  return [link('pull request', pullRequestUrl), link('run', url), link('job', failure.url)].flat();
}

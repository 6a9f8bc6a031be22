import { commonest } from '../base/lists.ts';
import { clip } from '../base/text.ts';
import type { CiEvidence } from '../findings/finding.ts';
import { sentences } from './layout.ts';
import { code } from './quoting.ts';

/** What the sessions before the failures, and the fixes after them, add. */
export function whatTheJoinShows(evidence: CiEvidence[]): string {
  const agents = evidence.flatMap(({ agent }) => agent ?? []);
  const unchecked = agents.filter((it) => !it.ranCheck).length;
  const claims = agents.filter((it) => it.claimedSuccess).length;
  const path = commonest(evidence.flatMap(({ fix }) => fix?.paths ?? []));
  const fixes = evidence.filter(({ fix }) => path && fix?.paths.includes(path)).length;
  return sentences(
    agents.length > 0 &&
      `Of the ${agents.length} with a session, the agent had not run the check since its last edit in ${unchecked}${claims > 0 ? `, and reported success in ${claims}` : ''}.`,
    path && fixes > 1 && `${fixes} of the fixes touched ${code(path)}.`,
  );
}

/** The cause is quoted because logs expire. */
export function ciCells(
  change: string,
  { url, pullRequestUrl, failure, fix }: CiEvidence,
): string[] {
  const links = [
    link('pull request', pullRequestUrl),
    link('run', url),
    link('job', failure.url),
  ].flat();
  const fixed = fix?.paths.slice(0, 3).map(code).join(', ');
  const more = fix && fix.paths.length > 3 ? ` and ${fix.paths.length - 3} more` : '';
  return [
    [code(change), ...links].join(', '),
    code(clip(failure.cause, 160)),
    fixed ? `a change to ${fixed}${more}` : '',
  ];
}

/** Another CI system chooses its own address, so only a plain one becomes a link. */
function link(label: string, url?: string): string[] {
  return url && /^https?:\/\/[\w.:/%?=&+-]+$/.test(url) ? [`[${label}](${url})`] : [];
}

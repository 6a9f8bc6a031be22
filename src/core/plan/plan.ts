import { type Edit, editedFiles } from '../harness/files.ts';
import type { Harness } from '../harness/harness.ts';
import {
  type Audience,
  describePullRequest,
  type PullRequestText,
} from '../report/pull-request.ts';
import { shortHash } from '../text.ts';
import type { Weakness } from '../weakness.ts';
import { BRANCH_PREFIX } from './branch.ts';

/** A pull request of ours. It is stored as `opening` before anything is written to GitHub. */
export type Proposal = PullRequestText & {
  branch: string;
  /** The answer to a proposal holds for any weakness that has one of these causes. */
  causes: string[];
  edit: Edit;
  state: 'opening' | PullRequest['state'];
  number?: number;
};

export type PullRequest = { number: number; state: 'open' | 'merged' | 'closed' };

export type RepositoryFacts = {
  /** Best first. */
  weaknesses: Weakness[];
  harness: Harness;
  audience: Audience;
  proposals: Proposal[];
  /** Our open pull requests, and those of the unfinished proposals, by branch. */
  pullRequests: Map<string, PullRequest>;
  /** Sessions are still being critiqued, so a better weakness may be about to appear. */
  isEvidencePending: boolean;
};

export type Action =
  | { type: 'open'; proposal: Proposal; files: Map<string, string> }
  | { type: 'describe'; proposal: Proposal; number: number }
  | { type: 'record'; proposal: Proposal }
  | { type: 'discard'; proposal: Proposal };

/** Everything that the App does to a repository is decided here. */
export function plan(facts: RepositoryFacts): Action[] {
  const proposals = facts.proposals.map((stored) => ({
    ...stored,
    ...facts.pullRequests.get(stored.branch),
  }));
  const records = proposals
    .filter(({ state }, index) => state !== facts.proposals[index]?.state)
    .map((proposal): Action => ({ type: 'record', proposal }));
  return [...records, ...nextStep({ ...facts, proposals })];
}

export function isUnfinished({ state }: Proposal): boolean {
  return state === 'opening' || state === 'open';
}

function nextStep(facts: RepositoryFacts): Action[] {
  const current = facts.proposals.find(isUnfinished);
  if (current?.state === 'opening') {
    const action = open(current, facts.harness);
    const proposals = facts.proposals.filter((proposal) => proposal !== current);
    return action.type === 'open' ? [action] : [action, ...nextStep({ ...facts, proposals })];
  }
  if (facts.isEvidencePending) return [];
  const candidates = facts.weaknesses.flatMap(
    (weakness) => propose(weakness, facts.audience) ?? [],
  );
  if (current) return refreshDescription(current, candidates);
  // GitHub can know of one that the store does not, after a restore from a backup.
  if ([...facts.pullRequests.values()].some(({ state }) => state === 'open')) return [];
  const best = candidates.find(
    (candidate) => !facts.proposals.some((old) => isSameIdea(old, candidate)),
  );
  return best ? [open(best, facts.harness)] : [];
}

function propose(weakness: Weakness, audience: Audience): Proposal | undefined {
  const { id, causes, change } = weakness;
  if (!change) return undefined;
  const text = describePullRequest(weakness, change, audience);
  // With the edit in the name, a branch that an earlier attempt left holds this very change.
  const branch = `${BRANCH_PREFIX}${id}-${shortHash(wordingOf(change.edit), 4)}`;
  return { ...text, branch, causes, edit: change.edit, state: 'opening' };
}

function open(proposal: Proposal, harness: Harness): Action {
  const files = editedFiles(proposal.edit, harness);
  return files ? { type: 'open', proposal, files } : { type: 'discard', proposal };
}

function refreshDescription(current: Proposal, candidates: Proposal[]): Action[] {
  const fresh = candidates.find(({ edit }) => isSameEdit(edit, current.edit));
  if (!fresh || fresh.body === current.body || current.number === undefined) return [];
  const causes = [...new Set([...current.causes, ...fresh.causes])];
  return [
    {
      type: 'describe',
      proposal: { ...current, causes, body: fresh.body },
      number: current.number,
    },
  ];
}

function isSameIdea(a: Proposal, b: Proposal): boolean {
  return a.causes.some((cause) => b.causes.includes(cause)) || isSameEdit(a.edit, b.edit);
}

function isSameEdit(a: Edit, b: Edit): boolean {
  return wordingOf(a) === wordingOf(b);
}

function wordingOf(edit: Edit): string {
  // A rule's examples change as evidence arrives, and the rule stays the same.
  if (edit.kind === 'hook')
    return Object.entries(edit.rule)
      .filter(([name, value]) => name !== 'examples' && value)
      .map(String)
      .concat(edit.agents)
      .sort()
      .join();
  return `${edit.path} ${edit.kind === 'add' ? edit.rule : edit.after}`;
}

// oxlint-disable-next-line no-restricted-imports -- these two only compute
import type {} from 'node:zlib';
// oxlint-disable-next-line no-restricted-imports -- these two only compute
import { deflateRawSync } from 'node:zlib';
// oxlint-disable-next-line no-restricted-imports -- these two only compute
import { inflateRawSync } from 'node:zlib';
import { mapValues, omit, union, uniq } from 'es-toolkit';
import { type JsonRecord, sortedJson } from '../base/json.ts';
import { paragraphs } from '../base/layout.ts';
import { shortHash } from '../base/text.ts';
import { assembled, fixed, type Passed, type Source, toRepository } from '../door.ts';
import { importedDashboard, importedProposal } from '../ledger/importer.ts';
import type { DashboardState, ProposalState } from './memory.ts';
import { dashboardSchema, mergedProposal, proposalSchema } from './memory.ts';
import type { Proposal } from './proposal.ts';

// `harnessmith run` has no store. What it must remember is in a comment that GitHub does not show,
// at the end of each pull request's description and of the dashboard. Anyone may be able to read
// those, so a marker holds no text that the pull request may not show, and an occurrence only as its hash.
//
// People write in a description too. Its marker holds a hash of each line that Harnessmith wrote,
// so every other line is a person's, and outlives a new description.

const MARKER = /(?:\r?\n)*^<!-- harnessmith-state: ([\w+/=]+) -->\r?$/gm;
/** A fence or a table's rule, which anyone may write. */
const MARKUP = /^\s*(?:```|~~~|[|:-][\s|:-]*$)/;
const CI_WAITS =
  'CI waits, because GitHub Actions opened this pull request. To start it, select **Approve workflows to run** in the merge box. If that button is missing, close the pull request and reopen it at once.';
const LARGEST_STATE = 1024 * 1024;

export function withMarker(text: string, state: object): string {
  const packed = deflateRawSync(sortedJson(state)).toString('base64');
  return `${text.replace(MARKER, '')}\n\n<!-- harnessmith-state: ${packed} -->`;
}

/** Empty if there is no marker, or an edit by hand has damaged it. */
function stateIn(text: string): JsonRecord {
  const packed = Buffer.from([...text.matchAll(MARKER)].at(-1)?.[1] ?? '', 'base64');
  try {
    return { ...JSON.parse(inflateRawSync(packed, { maxOutputLength: LARGEST_STATE }).toString()) };
  } catch {
    return {};
  }
}

export function proposalStateIn(text: string): ProposalState | undefined {
  const { data } = proposalSchema.safeParse(omit(stateIn(text), ['lines']));
  return data && importedProposal(data as unknown as ProposalState);
}

export function dashboardStateIn(text = ''): DashboardState | undefined {
  const { data } = dashboardSchema.safeParse(stateIn(text));
  return data && importedDashboard(data as DashboardState);
}

export function stateOfProposal(proposal: Proposal): ProposalState {
  const described = proposal.described ?? shortHash(proposal.body);
  const state = omit(proposal, ['branch', 'title', 'body', 'citations']);
  return { ...state, described, number: undefined, refusal: undefined };
}

/** A pull request's description, as it is written to GitHub. It keeps people's notes in `current`. */
export function descriptionOf(
  proposal: Proposal,
  source: Source,
  current = fixed(''),
  written = '',
): Passed<'repository'> {
  const { body, needsApproval } = proposal;
  const isHeldBack = needsApproval && !body.includes(CI_WAITS);
  const text = toRepository(paragraphs(body, isHeldBack && CI_WAITS), source);
  const { above, below } = parted(current, `${written}\n${text}`);
  const { commits = [], done = [] } = proposalStateIn(current) ?? {};
  const joined = { commits: union(commits, proposal.commits), done: union(done, proposal.done) };
  const state = { ...stateOfProposal(proposal), ...joined, lines: hashesIn(text) };
  return assembled(withMarker(paragraphs(above, text, below), state), text, current);
}

/** A description with the same text, and a marker that merges this writer's changes to `base`. */
export function withProposalState(current: string, proposal: Proposal, base = ''): string {
  const own = proposalStateIn(withMarker('', stateOfProposal(proposal)));
  const theirs = proposalStateIn(current);
  const state = own && mergedProposal(own, theirs, proposalStateIn(base));
  if (!state || sortedJson(state) === sortedJson(theirs)) return current;
  return withMarker(current, { ...state, lines: stateIn(current).lines });
}

/** A description without people's notes. */
export function ownTextIn(description: string): string {
  return parted(description).own.trim() || description.replace(MARKER, '');
}

/** Our text, and people's notes above and below it. `written` is ours too, where the marker names no lines. */
function parted(description: string, written = ''): Record<'own' | 'above' | 'below', string> {
  const all = description.replace(MARKER, '').replaceAll('\r\n', '\n').split('\n\n');
  const { lines: hashes, described } = stateIn(description);
  const ours = Array.isArray(hashes) ? hashes : hashesIn(`${written}\n${passage(described, all)}`);
  const isOurs = (line: string): boolean => !line.trim() || ours.includes(hashesIn(line)[0]);
  const parts: Record<'own' | 'above' | 'below', string[]> = { own: [], above: [], below: [] };
  for (const lines of all.map((it) => it.split('\n'))) {
    const isNote = !lines.every(isOurs);
    const kept = lines.filter(isOurs);
    const note = lines.filter((it) => !isOurs(it) || MARKUP.test(it));
    if (isNote) parts[parts.own.length > 0 ? 'below' : 'above'].push(note.join('\n'));
    if (!isNote || kept.some((it) => it.trim() && !MARKUP.test(it)))
      parts.own.push(kept.join('\n'));
  }
  return mapValues(parts, (it) => it.join('\n\n'));
}

function hashesIn(text: string): string[] {
  return uniq(text.split('\n').map((line) => shortHash(line.trim(), 6)));
}

/** The run of paragraphs that has a given hash, among the first hundred. */
function passage(hash: unknown, all: string[]): string {
  for (let start = 0; start < all.length; start++)
    for (let end = Math.min(all.length, 100); end > start; end--) {
      const run = all.slice(start, end).join('\n\n');
      if (shortHash(run) === hash) return run;
    }
  return '';
}

// oxlint-disable-next-line no-restricted-imports -- these two only compute
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { z } from 'zod';
import { BRANCH_PREFIX } from '../base/branch-prefix.ts';
import { compareText, uniqueBy } from '../base/lists.ts';
import { shortHash } from '../base/text.ts';
import { periodsOf } from '../effect/effect.ts';
import { periodSchema } from '../effect/periods.ts';
import { CHANGE_KINDS } from '../harness/settings.ts';
import type { Entry } from '../ledger/entry.ts';
import type { Identity } from '../ledger/identity.ts';
import { importedDashboard, importedProposal } from '../ledger/importer.ts';
import type { Weakness } from '../ledger/weakness.ts';
import { signSchema } from '../signs.ts';
import type { Proposal } from './proposal.ts';
import type { Wishes } from './wishes.ts';

// `harnessmith run` has no store. What it must remember is in a comment that GitHub does not show,
// at the end of each pull request's description and of the dashboard. Anyone may be able to read
// those, so a marker holds no text that the pull request may not show, and an occurrence only as its hash.

const MARKER = /(?:\r?\n)*^<!-- harnessmith-state: ([\w+/=]+) -->\r?$/gm;
const LARGEST_STATE = 1024 * 1024;

/** The rest of a proposal is in its pull request. */
export type ProposalState = Omit<Proposal, 'branch' | 'title' | 'body' | 'citations'>;

export type DashboardState = {
  wishes: Wishes;
  /** Its branch is there, and waits for someone who may open the pull request. */
  pushed?: Proposal;
  /** The weaknesses that any run has listed, so that they keep their ids. */
  weaknesses: (Identity & Pick<Entry, 'by'>)[];
};

const CARRIED = 25;

const strings = z.array(z.string());
const identitySchema = z.object({
  id: z.string(),
  title: z.string().optional(),
  signs: z.array(signSchema).optional(),
  hashes: strings.optional(),
  causes: strings.optional(),
});
const proposalSchema = z.looseObject({
  weakness: identitySchema.required({ title: true }),
  keys: strings.optional(),
  causes: strings.optional(),
  change: z.looseObject({
    edit: z.looseObject({ kind: z.enum(CHANGE_KINDS), path: z.string() }),
  }),
  state: z.enum(['opening', 'refused', 'open', 'merged', 'closed']),
  at: z.iso.datetime(),
  sources: strings,
  commits: strings,
  done: strings,
  periods: z.array(periodSchema).optional(),
});
const dashboardSchema = z.object({
  wishes: z.looseObject({ muted: z.array(identitySchema), wanted: strings }),
  weaknesses: z.array(identitySchema.extend({ by: z.enum(['count', 'fact', 'model']) })).optional(),
  pushed: proposalSchema.extend({ branch: z.string().startsWith(BRANCH_PREFIX) }).optional(),
});

function stateOfProposal(proposal: Proposal): ProposalState {
  const { branch: _branch, title: _title, body, citations: _cited, ...state } = proposal;

  const described = state.described ?? shortHash(body);
  return {
    ...state,
    described,
    number: undefined,
    observations: undefined,
    periods: state.merge && periodsOf(state),
    refusal: undefined,
  };
}

/** `earlier` is the dashboard as it stands. What it lists may be on another machine only. */
export function stateOfDashboard(
  wishes: Wishes,
  listed: Weakness[],
  earlier = '',
  pushed?: Proposal,
): DashboardState {
  const all = [
    ...listed.map(({ identity, by }) => ({ ...identity, by })),
    ...(dashboardStateIn(earlier)?.weaknesses ?? []),
  ];
  return {
    wishes,
    weaknesses: uniqueBy(all, ({ id }) => id)
      .slice(0, CARRIED)
      .sort((a, b) => compareText(a.id, b.id)),
    pushed: pushed && { ...pushed, ...stateOfProposal(pushed), citations: [] },
  };
}

/** A pull request's description, as it is written to GitHub. */
export function descriptionOf(proposal: Proposal): string {
  return withMarker(proposal.body, stateOfProposal(proposal));
}

export function withMarker(text: string, state: ProposalState | DashboardState): string {
  const packed = deflateRawSync(JSON.stringify(state)).toString('base64');
  return `${withoutMarker(text)}\n\n<!-- harnessmith-state: ${packed} -->`;
}

export function withoutMarker(text: string): string {
  return text.replace(MARKER, '');
}

export function proposalStateIn(text: string): ProposalState | undefined {
  const state = proposalSchema.safeParse(stateIn(text)).data as ProposalState | undefined;
  return state && importedProposal(state);
}

export function dashboardStateIn(text: string): DashboardState | undefined {
  const state = dashboardSchema.safeParse(stateIn(text)).data as DashboardState | undefined;
  return state && importedDashboard(state);
}

/** Undefined if there is no marker, or an edit by hand has damaged it. */
function stateIn(text: string): unknown {
  const packed = Buffer.from([...text.matchAll(MARKER)].at(-1)?.[1] ?? '', 'base64');
  try {
    return JSON.parse(inflateRawSync(packed, { maxOutputLength: LARGEST_STATE }).toString());
  } catch {
    return undefined;
  }
}

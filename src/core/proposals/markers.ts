// oxlint-disable-next-line no-restricted-imports -- these two only compute
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { z } from 'zod';
import { BRANCH_PREFIX } from '../base/branch-prefix.ts';
import { shortHash } from '../base/text.ts';
import { sealed } from '../causes/identity.ts';
import { periodsOf } from '../effect/effect.ts';
import { periodSchema } from '../effect/periods.ts';
import { CHANGE_KINDS } from '../harness/settings.ts';
import type { Proposal } from './proposal.ts';
import type { Wishes } from './wishes.ts';

// `harnessmith run` has no store. What it must remember is in a comment that GitHub does not show,
// at the end of each pull request's description and of the dashboard. Anyone may be able to read
// those, so a marker holds no text that the pull request may not show, and a cause only as its hash.

const MARKER = /(?:\r?\n)*^<!-- harnessmith-state: ([\w+/=]+) -->\r?$/gm;
const LARGEST_STATE = 1024 * 1024;

/** The rest of a proposal is in its pull request. */
export type ProposalState = Omit<Proposal, 'branch' | 'title' | 'body' | 'citations'>;

export type DashboardState = {
  wishes: Wishes;
  /** Its branch is there, and waits for someone who may open the pull request. */
  pushed?: Proposal;
};

const strings = z.array(z.string());
const proposalSchema = z.looseObject({
  weakness: z.object({ id: z.string(), title: z.string() }),
  causes: strings,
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
  wishes: z.looseObject({ muted: z.array(z.looseObject({ causes: strings })), wanted: strings }),
  pushed: proposalSchema.extend({ branch: z.string().startsWith(BRANCH_PREFIX) }).optional(),
});

function stateOfProposal(proposal: Proposal): ProposalState {
  const { branch: _branch, title: _title, body, citations: _cited, ...state } = proposal;
  // Only a weakness has causes that are made of an error's text.
  const causes = state.exposure ? sealed(state.causes) : state.causes;
  const described = state.described ?? shortHash(body);
  return {
    ...state,
    causes,
    described,
    number: undefined,
    observations: undefined,
    periods: state.merge && periodsOf(state),
    refusal: undefined,
  };
}

export function stateOfDashboard(wishes: Wishes, pushed?: Proposal): DashboardState {
  const muted = wishes.muted.map((it) => ({ ...it, causes: sealed(it.causes) }));
  return {
    wishes: { ...wishes, muted },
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
  return proposalSchema.safeParse(stateIn(text)).data as ProposalState | undefined;
}

export function dashboardStateIn(text: string): DashboardState | undefined {
  return dashboardSchema.safeParse(stateIn(text)).data as DashboardState | undefined;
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

// oxlint-disable-next-line no-restricted-imports -- these two only compute
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { uniq } from 'es-toolkit';
import { z } from 'zod';
import { BRANCH_PREFIX } from '../base/branch-prefix.ts';
import { paragraphs } from '../base/layout.ts';
import { sortedJson } from '../base/json.ts';
import { shortHash } from '../base/text.ts';
import { assembled, fixed, type Passed, type Source, toRepository } from '../door.ts';
import { countsSchema } from '../effect/counts.ts';
import { CHANGE_KINDS } from '../harness/settings.ts';

import { importedDashboard, importedProposal } from '../ledger/importer.ts';

import { signSchema } from '../signs.ts';
import { type DashboardState, mergedProposal, type ProposalState } from './memory.ts';
import { lineHashes, parted, passageWith } from './notes.ts';
import { JUDGED_STATES } from './overview.ts';
import type { Proposal } from './proposal.ts';

// `harnessmith run` has no store. What it must remember is in a comment that GitHub does not show,
// at the end of each pull request's description and of the dashboard. Anyone may be able to read
// those, so a marker holds no text that the pull request may not show, and an occurrence only as its hash.

const MARKER = /(?:\r?\n)*^<!-- harnessmith-state: ([\w+/=]+) -->\r?$/gm;
const CI_WAITS =
  'CI waits, because GitHub Actions opened this pull request. To start it, select **Approve workflows to run** in the merge box. If that button is missing, close the pull request and reopen it at once.';
const LARGEST_STATE = 1024 * 1024;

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
  ...countsSchema.shape,
});
const count = z.int().nonnegative();
const carriedSchema = identitySchema.extend({
  by: z.enum(['count', 'fact', 'model']),
  isLocal: z.boolean().optional(),
  row: z
    .object({
      sources: count,
      lastSeen: z
        .string()
        .regex(/^\d{4}-\d\d-\d\d/)
        .optional()
        .catch(undefined),
      sessionsSince: count,
      times: count.optional(),
      noun: z.enum(['change', 'session', 'pull request', 'source']).optional(),
      state: z.enum(JUDGED_STATES).default('waiting'),
      next: z.string().default(''),
      outlasted: z.iso.datetime().optional(),
    })
    .optional(),
  at: z.iso.datetime().optional(),
});
const muteSchema = identitySchema.extend({ doneAt: z.iso.datetime().optional() });
const dashboardSchema = z.object({
  wishes: z.looseObject({ muted: z.array(muteSchema), wanted: strings }),
  heard: z.record(z.string(), count).optional(),
  weaknesses: z.array(carriedSchema).optional(),
  pushed: proposalSchema.extend({ branch: z.string().startsWith(BRANCH_PREFIX) }).optional(),
  pushedAt: z.iso.datetime().optional(),
  pulls: z.array(count).optional(),
  pullsFrom: count.optional(),
  reading: z
    .object({
      at: z.iso.datetime(),
      basis: z.string().optional(),
      counts: z.record(z.enum(['sessionCount', 'reviewCount', 'ciFailures']), count.optional()),
      unreadReviews: z.object({ comments: count, pulls: count }).optional(),
    })
    .optional(),
});
const linesSchema = z.object({ lines: strings });

export function stateOfProposal(proposal: Proposal): ProposalState {
  const { branch: _branch, title: _title, body, citations: _cited, ...state } = proposal;

  const described = state.described ?? shortHash(body);
  return {
    ...state,
    described,
    number: undefined,
    refusal: undefined,
  };
}

/** A pull request's description, as it is written to GitHub. It keeps people's notes in `current`. */
export function descriptionOf(
  proposal: Proposal,
  source: Source,
  current = fixed(''),
  written = '',
): Passed<'repository'> {
  const { body, needsApproval } = proposal;
  const text = toRepository(
    needsApproval && !body.includes(CI_WAITS) ? paragraphs(body, CI_WAITS) : body,
    source,
  );
  const lines = uniq(lineHashes(text));
  const known = linesIn(current) ?? lineHashes(`${written}\n${text}\n${passageIn(current)}`);
  const [above, below] = parted(withoutMarker(current), known).notes;
  const { commits = [], done = [] } = proposalStateIn(current) ?? {};
  const state = stateOfProposal({
    ...proposal,
    commits: uniq([...commits, ...proposal.commits]),
    done: uniq([...done, ...proposal.done]),
  });
  return assembled(withMarker(paragraphs(above, text, below), { ...state, lines }), text, current);
}

/** A description with the same text, and a marker that merges this writer's changes to `base`. */
export function withProposalState(current: string, proposal: Proposal, base = ''): string {
  const own = proposalStateIn(withMarker('', stateOfProposal(proposal)));
  const theirs = proposalStateIn(current);
  const state = own && mergedProposal(proposalStateIn(base), own, theirs);
  if (!state || sortedJson(state) === sortedJson(theirs)) return current;
  return withMarker(current, { ...state, lines: linesIn(current) });
}

/** A description without people's notes. */
export function ownTextIn(description: string): string {
  const [text, lines] = [withoutMarker(description), linesIn(description)];
  return lines ? parted(text, lines).own || text : passageIn(description) || text;
}

function linesIn(description: string): string[] | undefined {
  return linesSchema.safeParse(stateIn(description)).data?.lines;
}

function passageIn(description: string): string {
  return passageWith(proposalStateIn(description)?.described, withoutMarker(description));
}

export function withMarker(
  text: string,
  state: (ProposalState & { lines?: string[] }) | DashboardState,
): string {
  const packed = deflateRawSync(sortedJson(state)).toString('base64');
  return `${withoutMarker(text)}\n\n<!-- harnessmith-state: ${packed} -->`;
}

function withoutMarker(text: string): string {
  return text.replace(MARKER, '');
}

export function proposalStateIn(text: string): ProposalState | undefined {
  const { lines: _lines, ...rest } = { lines: [], ...(stateIn(text) as object) };
  const state = proposalSchema.safeParse(rest).data as ProposalState | undefined;
  return state && importedProposal(state);
}

export function dashboardStateIn(text = ''): DashboardState | undefined {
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

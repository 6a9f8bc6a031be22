import { difference, maxBy, partition, sortBy, union, uniq, uniqBy } from 'es-toolkit';
import { InputError, orInputError } from '../base/input-error.ts';
import { bullets, paragraphs } from '../base/layout.ts';
import { plural, shortHash } from '../base/text.ts';
import type { Reader } from '../door.ts';
import { inWords } from '../effect/outcome.ts';
import { exposureOf } from '../effect/sources.ts';
import type { Standing } from '../effect/standing.ts';
import type { Trial } from '../effect/trials.ts';
import { isFull, rulesSize, rulesSizes, sizeInWords } from '../harness/budget.ts';
import { type Amendment, amendment, applyEdit, type Edit, editedFiles } from '../harness/edit.ts';
import { isLineEdit, type LineEdit, partsOf, type Rewrite, wordingOf } from '../harness/edit.ts';
import { type Harness, linesIn, type Place } from '../harness/harness.ts';
import { codeSpansIn, outline, rulesSection } from '../harness/outline.ts';
import { isGuardBehind } from '../harness/rules-file.ts';
import { agentsWithFiles, GUARD_PATH, isHooked, RULES_PATH } from '../harness/wiring.ts';
import { type Change, hashOfEdit, sharesKey, trialKey, type Weakness } from '../ledger/weakness.ts';
import { hasReturned, isSilenced } from '../proposals/decisions.ts';
import type { Decided, RepositoryFacts } from '../proposals/facts.ts';
import { type Audience, COMPRESSION, compressionKey, isDeclined } from '../proposals/proposal.ts';
import { isUnfinished, isWanted, lineFor, type Offer } from '../proposals/proposal.ts';
import { type Proposal, removalKey, type Worded } from '../proposals/proposal.ts';
import { changeWithLine } from '../proposals/revise.ts';
import { agentDefinition, type Task } from '../proposals/task.ts';
import { citationOf, cite, quotable, shortId, sourceName } from '../report/citations.ts';
import { trialInWords } from '../report/dashboard.ts';
import { clearestOf } from '../report/evidence.ts';
import { bareDescription, describePullRequest } from '../report/pull-request.ts';
import { guardNotes, titleOf } from '../report/pull-request.ts';
import { code } from '../report/quoting.ts';

const HARMFUL = 'take back a rule that does harm';

type Described = Pick<Offer, 'title' | 'body' | 'change' | 'citations'>;

/** What may be proposed, best first: what was asked for, undoing harm, making room, remedies, and then tidying up. */
export function offersIn(facts: RepositoryFacts): Offer[] {
  const { proposals, harness, compression, wishes, tasks, audience } = facts;
  const held = proposals.filter((it) => it.state !== 'refused' && !it.withdrawal);
  const isNew = (it: Offer): boolean =>
    !held.some((old) => isSameEdit(old, it.change) || (isDeclined(old) && sharesKey(old, it)));
  const removals = removalsIn(facts).filter(isNew);
  const [urgent, tidying] = partition(removals, ({ change }) => change.headline === HARMFUL);
  const shorter = compression ? [compressionOffer(compression, facts)] : [];
  const agents = uniqBy(tasks, ({ id }) => id)
    .filter(({ id }) => isWanted(id, wishes.wanted) && !lineFor(id, wishes))
    .map((it) => agentOffer(it, audience.to));
  const allowed = [
    ...urgent,
    ...shorter.filter((it) => it.isWanted || isNew(it)),
    ...agents,
    ...endsOfTrials(facts).filter(isNew),
    ...facts.weaknesses.flatMap((it) => remedyIfDue(it, facts) ?? []),
    ...tidying,
  ].filter(
    (it) =>
      harness.settings.changes.includes(it.change.edit.kind) &&
      editedFiles(it.change.edit, harness) &&
      !isSilenced(it, facts) &&
      !proposals.some((old) => isUnfinished(old) && sharesKey(old, it)),
  );
  // A rule of GitHub's that refuses one change may let the next one through.
  const refusedAt = (offer: Offer): string =>
    proposals.findLast((it) => it.state === 'refused' && sharesKey(it, offer))?.at ?? '';
  return sortBy(allowed, [(it) => Number(!it.isWanted), refusedAt]);
}

/** The file whose rules section is full, unless people have a compression of it or have declined one. */
export function fileToCompress(facts: Omit<Decided, 'standings'>): string | undefined {
  const { weaknesses, proposals, harness, wishes } = facts;
  if (!harness.settings.changes.includes('compress')) return undefined;
  const sizes = rulesSizes(harness);
  if (wishes.wanted.includes(COMPRESSION)) return maxBy(sizes, ({ tokens }) => tokens)?.path;
  const isOpenQuestion = (it: Weakness): boolean =>
    !isSilenced(it, facts) && !proposals.some((old) => !old.withdrawal && sharesKey(old, it));
  const full = [
    ...weaknesses.flatMap((it) => (it.state === 'no room' && isOpenQuestion(it) ? it.path : [])),
    ...sizes.filter((size) => isFull(size, harness.settings)).map(({ path }) => path),
  ];
  // One that was merged applies again only if it has been reverted.
  const isUndone = (it: Proposal): unknown => it.merge && editedFiles(it.change.edit, harness);
  const answers = proposals.filter((it) => isUnfinished(it) || isDeclined(it) || isUndone(it));
  return full.find((path) => !answers.some(({ keys }) => keys.includes(compressionKey(path))));
}

export function remedyFor(
  weakness: Weakness,
  { diff: _diff, ...change }: Worded & Partial<Change>,
  audience: Audience,
  follows?: Offer['follows'],
): Offer {
  const { identity, keys, occurrences } = weakness;
  const { signs = [], hashes = [] } = identity;
  return {
    ...describePullRequest(weakness, change, audience, follows),
    weakness: { ...identity, hashes: [...hashes, hashOfEdit(change.edit)] },
    keys,
    change,
    // A path that has moved has no sessions, and so no effect to measure.
    sources: occurrences[0] ? uniq(occurrences.map(sourceName)).slice(0, 25) : [change.edit.path],
    exposure: occurrences[0] && exposureOf({ ...weakness, signs }, change.edit),
    citations: quotable(clearestOf(weakness, 25).map(citationOf), audience.to),
    follows,
  };
}

/** Nothing if a weakness has no change, or its earlier pull requests rule that out. */
function remedyIfDue(weakness: Weakness, facts: RepositoryFacts): Offer | undefined {
  const { wishes, harness, audience, proposals } = facts;
  const line = lineFor(weakness.id, wishes);
  const change = line
    ? orInputError(() => changeWithLine(weakness, line, harness))
    : weakness.change;
  if (!change || change instanceof InputError) return undefined;
  const all = proposals.filter(
    (old) => old.state !== 'refused' && (sharesKey(old, weakness) || isSameEdit(old, change)),
  );
  if (isWanted(weakness.id, wishes.wanted))
    return { ...remedyFor(weakness, change, audience, predecessorIn(all)), isWanted: true };
  // Asking for it undid any earlier no.
  const askedAt = all.findLastIndex((old) => old.isWanted);
  const history = all.slice(Math.max(askedAt, 0));
  const lastMerged = history.findLast((it) => it.merge);
  const rulesOut = (old: Proposal): boolean => {
    if (old.withdrawal) return old === history.at(-1) && !hasReturned(old, facts);
    // The pull request that enforced the rule speaks for it now.
    if (old.merge?.observedId && old !== lastMerged) return false;
    // Closing, reverting and deleting all mean no.
    if (!facts.standings.has(old.branch)) return true;
    const isStronger = change.edit.kind === 'hook' && !isSameEdit(old, change);
    return !isStronger || (old === lastMerged && !hasReturned(old, facts));
  };
  if (history.some(rulesOut)) return undefined;
  return remedyFor(weakness, change, audience, predecessorIn(history));
}

function predecessorIn(all: Proposal[]): Offer['follows'] {
  const { number, merge, withdrawal } =
    all.findLast((it) => it.merge ?? it.withdrawal?.isFixed) ?? {};
  const at = merge?.at ?? withdrawal?.at;
  return number && at ? { number, at, wasMerged: Boolean(merge) } : undefined;
}

export function isSameEdit({ change }: Proposal, { edit }: Worded): boolean {
  return wordingOf(change.edit) === wordingOf(edit);
}

/** The text of a change that answers no mistake, but looks after the harness. */
function described(edit: Edit, headline: string, lead: string, notes?: string): Described {
  const change = { edit, headline, addedTokens: 0, warnings: [] };
  const body = bareDescription(change, lead, notes);
  return { title: titleOf(change), body, change, citations: [] };
}

/** Proposes to remove the App's harmful, stale or useless rules. A rule that works stays. */
export function removalsIn(facts: RepositoryFacts): Offer[] {
  return facts.proposals.flatMap((proposal) => {
    const { branch, number, weakness, sources } = proposal;
    const standing = facts.standings.get(branch);
    const [headline, reason] = (standing && whyRemove(proposal, standing, facts)) ?? [];
    if (!standing || !headline) return [];
    const edit = undoing(proposal, standing, facts.harness);
    if (!edit || !editedFiles(edit, facts.harness)) return [];
    const text = described(edit, headline, `This takes back #${number}. ${reason}`);
    return { ...text, weakness, sources, keys: [removalKey(branch)] };
  });
}

/** A headline and a reason, or nothing. */
function whyRemove(proposal: Proposal, standing: Standing, facts: RepositoryFacts): string[] {
  const { effect, harms, gone, rule, recurrences } = standing;
  const { proposals, weaknesses, replays, standings } = facts;
  // If one more exception would stop the harm, the hook rule is narrowed instead of removed.
  const canBeNarrowed = rule && weaknesses.some((it) => it.change?.proof?.replaces?.id === rule.id);
  if (harms.length > 0 && !canBeNarrowed)
    return [HARMFUL, `Since it was merged, ${harms.join(', and ')}.`];
  // An amendment or a move leaves a person's text, which is not the App's to remove.
  if (['amend', 'move'].includes(proposal.change.edit.kind)) return [];
  const stale = `It names ${gone.map(code).join(' and ')}, which the repository no longer has.`;
  if (gone.length > 0) return ['remove a rule that is out of date', stale];
  if (replays?.findLast(({ basis }) => basis === removalKey(proposal.branch))?.result)
    return [
      'remove a rule that the current model does not need',
      'In a replay, the model that your newest sessions use got it right without this line, at moments where an earlier model made the mistake. The counts are in a comment there.',
    ];
  const later = proposals.slice(proposals.indexOf(proposal) + 1);
  const isReplaced = later.some((it) => sharesKey(it, proposal) && standings.has(it.branch));
  const hasFailed = effect.outcome === 'no better' || effect.outcome === 'worse';
  const goesOn = recurrences >= facts.harness.settings.threshold;
  if (!hasFailed || !goesOn || isReplaced || facts.wasModelAway) return [];
  const counts = `The mistake happened in ${inWords(effect.before)} before it and in **${inWords(effect.after)}** after, so it costs something and buys nothing.`;
  return ['remove a rule that did not help', counts];
}

function undoing(proposal: Proposal, standing: Standing, harness: Harness): Edit | undefined {
  const { edit, proof } = proposal.change;
  const { rule, lines, harms } = standing;
  const { files, settings } = harness;
  // A hook rule that the App only widened or narrowed may be a person's, so it stays.
  if (rule) return proof?.replaces ? undefined : { kind: 'remove', path: RULES_PATH, rule };
  const [place, merged] = [lines[0], proposal.merge?.added[0]];
  if (!place || !merged) return undefined;
  const { path, line } = place;
  // If people have added commands or paths to the line, it is no longer the App's to remove.
  if (difference(codeSpansIn(line.text), codeSpansIn(merged.text)).length > 0) return undefined;
  if (harms.length > 0 && isLineEdit(edit) && (edit.kind === 'amend' || edit.others?.length))
    return reversed(edit, place, linesIn(files));
  const section = rulesSection(outline(files.get(path) ?? '')).filter(({ text }) => text.trim());
  const isRequired = settings.requiredSections.some((it) => /project-local rules/i.test(it));
  // The section's last rule takes the heading with it.
  const gone =
    section.length === 2 && section[1]?.text === line.text && !isRequired ? section : [line];
  return { kind: 'remove', path, lines: gone.map(({ text }) => ({ before: text })) };
}

/** Puts back what an edit replaced, wherever its lines still stand. `merged` is its first line. */
function reversed(edit: LineEdit, merged: Place, all: Place[]): LineEdit | undefined {
  const [first, ...others] = partsOf(edit).flatMap((part, index): Amendment | [] => {
    const [text, after] = part.kind === 'add' ? [`- ${part.rule}`, ''] : [part.after, part.before];
    const now = index ? all.find((it) => it.path === part.path && it.line.text === text) : merged;
    return now && text ? amendment(now, after) : [];
  });
  return first && { ...first, others };
}

/** Proposes to enforce or to drop each observing rule of which enough is known. */
export function endsOfTrials({ trials = [], harness, proposals }: RepositoryFacts): Offer[] {
  return trials.flatMap((trial) => {
    const { rule, verdict } = trial;
    const text =
      verdict === 'drop' ? dropping(trial) : verdict === 'enforce' && enforcing(trial, harness);
    if (!text) return [];
    const key = trialKey(rule);
    const first = proposals.findLast(({ merge }) => merge?.observedId === rule.id);
    const keys = first && (verdict === 'drop' ? [removalKey(first.branch)] : first.keys);
    return {
      ...text,
      change: { ...text.change, endsTrial: true },
      weakness: first?.weakness ?? { id: shortHash(key), title: `The rule "${rule.id}" observes` },
      sources: [RULES_PATH],
      keys: [key, ...(keys ?? [])],
      // From the merge that enforces it on, the effect on the rule's weakness is measured.
      exposure: verdict === 'drop' ? undefined : first?.exposure,
    };
  });
}

function dropping(trial: Trial): Described {
  const { rule, hits } = trial;
  const notes = bullets([
    hits > 0 && 'So more than one time in five, it would have stopped an agent that did no wrong.',
    'To keep it, narrow it, and the counts start again. Or move it to `rules` yourself.',
  ]);
  const edit = { kind: 'remove', path: RULES_PATH, rule, list: 'observe' } as const;
  return described(edit, `drop the observing rule \`${rule.id}\``, trialInWords(trial), notes);
}

function enforcing(trial: Trial, harness: Harness): Described | undefined {
  const { rule, formats } = trial;
  const agents = union(formats, agentsWithFiles(harness.tree)).filter(isHooked).sort();
  if (agents.length === 0) return undefined;
  const edit = { kind: 'hook', path: RULES_PATH, rule, agents } as const;
  const bringsGuard = !harness.tree.has(GUARD_PATH);
  const guard = { bringsGuard, updatesGuard: isGuardBehind(harness) };
  const moves = 'This moves it from `observe` to `rules`, where the guard acts on it.';
  const notes = bullets([moves, ...guardNotes(edit, guard)]);
  return described(edit, `enforce the observing rule \`${rule.id}\``, trialInWords(trial), notes);
}

function compressionOffer(edit: Rewrite, { harness, wishes }: RepositoryFacts): Offer {
  const text = harness.files.get(edit.path);
  const sizeOf = (it = ''): string => sizeInWords(rulesSize(it), harness.settings);
  const lead = `"Project-local rules" is at ${sizeOf(text)}. This brings it to **${sizeOf(applyEdit(edit, text))}**. It is meant to add no constraint. Code has checked that every command and path is still there, and that none is new; the wording needs your eye.`;
  const key = compressionKey(edit.path);
  return {
    ...described(edit, 'compress "Project-local rules"', lead),
    weakness: { id: shortHash(key), title: 'The rules section is too long' },
    keys: [key],
    sources: [edit.path],
    isWanted: wishes.wanted.includes(COMPRESSION),
  };
}

function agentOffer(task: Task, to: Reader): Offer {
  const { id, name, description, citations } = task;
  const sources = uniq(citations.map(({ session }) => shortId(session)));
  const lead = `You asked for an agent for this kind of task, which came up in **${plural(sources.length, 'session')}**. The model wrote its steps, so check them. Only its description is loaded until it is used.`;
  const quotes = bullets(citations.slice(0, 5).map((it) => cite(it, to)));
  const edit = agentDefinition(task);
  const text = described(edit, `define the agent \`${name}\``, paragraphs(lead, quotes));
  return { ...text, weakness: { id, title: description }, keys: [id], sources, isWanted: true };
}

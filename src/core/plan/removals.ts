import { difference } from 'es-toolkit';
import type { Standing } from '../effect/standing.ts';
import {
  type Amendment,
  type LineEdit,
  partsOf,
  type Rewrite,
  rulesSection,
} from '../harness/edit.ts';
import { type Edit, editedFiles, isLineEdit } from '../harness/files.ts';
import type { Harness } from '../harness/harness.ts';
import { outline } from '../harness/outline.ts';
import { linesIn, type Place } from '../harness/places.ts';
import { codeSpansIn } from '../harness/references.ts';
import { RULES_PATH } from '../harness/wiring.ts';
import { sharesKey } from '../ledger/identity.ts';
import { type Offer, type Proposal, removalKey } from '../proposals/proposal.ts';
import { describeRemoval, type Ground } from '../report/upkeep.ts';
import type { RepositoryFacts } from './facts.ts';

/** Proposes to remove the App's harmful, stale or useless rules. A rule that works stays. */
export function removalsIn(facts: RepositoryFacts): (Offer & { isUrgent: boolean })[] {
  return facts.proposals.flatMap((proposal) => {
    const standing = facts.standings.get(proposal.branch);
    const ground = standing && groundFor(proposal, standing, facts);
    const edit = ground && undoing(proposal, standing, ground, facts.harness);
    if (!edit || !editedFiles(edit, facts.harness)) return [];
    return { ...describeRemoval(proposal, edit, ground, standing), isUrgent: ground === 'harm' };
  });
}

function groundFor(
  proposal: Proposal,
  standing: Standing,
  facts: RepositoryFacts,
): Ground | undefined {
  const { effect, harms, gone } = standing;
  const isAbout = (it: { keys: string[] }): boolean => sharesKey(it, proposal);
  const isReplaced = facts.proposals
    .slice(facts.proposals.indexOf(proposal) + 1)
    .some((later) => isAbout(later) && facts.standings.has(later.branch));
  // If one more exception would stop the harm, the hook rule is narrowed instead of removed.
  const canBeNarrowed = facts.weaknesses.some(
    ({ change }) => change?.proof?.replaces && change.proof.replaces.id === standing.rule?.id,
  );
  if (harms.length > 0 && !canBeNarrowed) return 'harm';
  // An amendment or a move leaves a person's text, which is not the App's to remove.
  if (['amend', 'move'].includes(proposal.change.edit.kind)) return undefined;
  if (gone.length > 0) return 'stale';
  if (facts.replays?.findLast(({ basis }) => basis === removalKey(proposal.branch))?.result)
    return 'outgrown';
  const hasFailed = effect.outcome === 'no better' || effect.outcome === 'worse';
  const goesOn = standing.recurrences >= facts.harness.settings.threshold;
  return hasFailed && goesOn && !isReplaced && !facts.wasModelAway ? 'useless' : undefined;
}

function undoing(
  { change, merge }: Proposal,
  { rule, lines: [place] }: Standing,
  ground: Ground,
  harness: Harness,
): Edit | undefined {
  // A hook rule that the App only widened or narrowed may be a person's, so it stays.
  if (rule) return change.proof?.replaces ? undefined : { kind: 'remove', path: RULES_PATH, rule };
  const [merged] = merge?.added ?? [];
  if (!place || !merged) return undefined;
  const { path, line } = place;
  // If people have added commands or paths to the line, it is no longer the App's to remove.
  if (difference(codeSpansIn(line.text), codeSpansIn(merged.text)).length > 0) return undefined;
  const { edit } = change;
  if (ground === 'harm' && isLineEdit(edit) && (edit.kind === 'amend' || edit.others?.length))
    return reversed(edit, place, harness);
  const lines: Rewrite['lines'] = [{ before: line.text }];
  const [heading, ...rules] = rulesSection(outline(harness.files.get(path) ?? '')).filter(
    ({ text }) => text.trim(),
  );
  const isRequired = harness.settings.requiredSections.some((it) =>
    /project-local rules/i.test(it),
  );
  const isLast = rules.length === 1 && rules[0]?.text === line.text;
  if (heading && isLast && !isRequired) lines.unshift({ before: heading.text });
  return { kind: 'remove', path, lines };
}

/** Puts back what an edit replaced, wherever its lines still stand. `merged` is its first line. */
function reversed(edit: LineEdit, merged: Place, { files }: Harness): LineEdit | undefined {
  const [first, ...others] = partsOf(edit).flatMap((part, index): Amendment | [] => {
    const [text, after] = part.kind === 'add' ? [`- ${part.rule}`, ''] : [part.after, part.before];
    const isIt = ({ path, line }: Place): boolean => path === part.path && line.text === text;
    const now = index === 0 ? merged : linesIn(files).find(isIt);
    if (!now || !text) return [];
    return { kind: 'amend', path: now.path, line: now.line.number, before: now.line.text, after };
  });
  return first && { ...first, others };
}

import { uniq } from 'es-toolkit';
import { bullets, paragraphs, sentences } from '../base/layout.ts';
import { commonest } from '../base/lists.ts';
import { clip, listed, plural } from '../base/text.ts';
import { type LineEdit, partsOf } from '../harness/edit.ts';
import { isLineEdit } from '../harness/files.ts';
import { RULES_PATH } from '../harness/wiring.ts';
import type { Change, Weakness } from '../ledger/weakness.ts';
import type { Audience } from '../proposals/overview.ts';
import type { Predecessor, PullRequestText } from '../proposals/proposal.ts';
import {
  callsAmong,
  ciEvidenceIn,
  countSources,
  type Occurrence,
  reviewOf,
  wentWrong,
} from '../record/occurrence.ts';
import { cureAfter } from './beats.ts';
import { whatTheJoinShows } from './ci.ts';
import { costSoFar } from './cost.ts';
import { hookNotes, ruleAsDiff } from './hook.ts';
import { code, codeBlock, plain, prose, sentence } from './quoting.ts';
import { replayInWords } from './replay.ts';
import { evidenceSection } from './stories.ts';
import { dateRange, lastSeenInWords } from './time.ts';

const LONGEST_QUOTE = 160;
const LONGEST_DIFF = 20_000;
const MODEL_NOTES = {
  full: '',
  partial: 'The model was unavailable for part of this. ',
  none: 'Found without a model. ',
};

export const CLOSING = 'Merge to approve. Close it and I will not propose it again.';

type Shown = Omit<Change, 'diff'>;

export function describePullRequest(
  weakness: Weakness,
  change: Shown,
  audience: Audience,
  follows?: Predecessor,
): PullRequestText {
  if (weakness.occurrences.length === 0)
    return { title: titleOf(change), body: bareDescription(change) };
  const body = paragraphs(
    costSoFar(weakness.occurrences),
    follows &&
      `This weakness has come back since #${follows.number} was ${follows.wasMerged ? 'merged' : 'made needless by a fix by hand'}.`,
    sentences(change.why && prose(change.why), whatHappened(weakness, audience)),
    diffBlock(change),
    notes(weakness, change, audience),
    evidenceSection(weakness, audience),
    `${MODEL_NOTES[audience.modelUse]}Merge to approve${'list' in change.edit ? '' : ', and I will report here whether it helped'}. Close it and I will not propose it again. ${code('/harnessmith show')} gives more of the evidence.`,
  );
  return { title: titleOf(change), body };
}

/** For a change with no evidence to show. */
export function bareDescription(change: Shown): string {
  const { edit, why } = change;
  const moved =
    edit.kind === 'move' &&
    !edit.isBack &&
    `The text goes to ${code(edit.to)}, byte for byte. If agents start to get wrong what it says, I will propose to move it back.`;
  return paragraphs(why && prose(why), diffBlock(change), moved, CLOSING);
}

export function titleOf({ edit, headline }: Shown): string {
  const more = isLineEdit(edit) ? uniq(partsOf(edit).map(({ path }) => path)).length - 1 : 0;
  const files = more > 0 ? `${edit.path} and ${plural(more, 'more file')}` : edit.path;
  return clip(plain(`${edit.path === RULES_PATH ? 'Hook' : files}: ${headline}`), 120);
}

export function diffBlock(change: Shown): string {
  return codeBlock(clip(changedLines(change), LONGEST_DIFF), 'diff');
}

function whatHappened(weakness: Weakness, audience: Audience): string {
  const { occurrences, title, cure } = weakness;
  const count = `**${plural(occurrences.length, 'time')}, in ${spreadOf(occurrences, audience)}**`;
  const when = dateRange(occurrences.flatMap(({ at }) => at ?? []));
  const ci = ciEvidenceIn(occurrences);
  if (ci.length > 0)
    return sentences(
      `${prose(title)}. It happened in **${plural(ci.length, 'change')}**${when}.`,
      whatTheJoinShows(ci),
    );
  const failed = callsAmong(occurrences).filter(({ call }) => wentWrong(call) && call.output);
  const error = commonest(failed.map(({ quote }) => quote));
  const how =
    failed.length === occurrences.length && failed.every(({ quote }) => quote === error)
      ? 'with'
      : 'for example with';
  const cured = failed.filter((it) => cureAfter(it, weakness)).length;
  const often =
    cured === failed.length ? 'Each time' : `After ${cured} of the ${failed.length} failures,`;
  return sentences(
    sentence(title),
    `This happened ${count}${when}${error ? `, ${how} ${code(clip(error, LONGEST_QUOTE))}` : ''}.`,
    cure && cured > 0 && `${often} a call with ${code(cure)} came soon after, and worked.`,
  );
}

function spreadOf(occurrences: Occurrence[], { sessionCount, reviewCount = 0 }: Audience): string {
  const sessions = countSources(occurrences.filter((it) => !reviewOf(it)));
  const pulls = uniq(occurrences.flatMap((it) => reviewOf(it)?.number ?? [])).length;
  return listed([
    ...(sessions > 0 ? [`${sessions} of ${plural(sessionCount, 'session')} read`] : []),
    ...(pulls > 0 ? [`${pulls} of ${plural(reviewCount, 'reviewed pull request')} read`] : []),
  ]);
}

function changedLines({ edit, proof }: Shown): string {
  if (edit.kind === 'hook') return ruleAsDiff(proof?.replaces, edit.rule);
  if (isLineEdit(edit)) return linesOf(edit);
  if (edit.kind === 'agent') return edit.text.trimEnd().replace(/^/gm, '+');
  if (edit.kind === 'move') {
    const [text, pointer] = [`(the text of ${edit.to})`, edit.pointer];
    const [before, after] = edit.isBack ? [pointer, text] : [text, pointer];
    return `@@ ${edit.heading}\n${asDiff({ before, after })}`;
  }
  if ('rule' in edit) return ruleAsDiff(edit.rule);
  return edit.lines.map(asDiff).join('\n');
}

function asDiff({ before, after }: { before: string; after?: string }): string {
  return after ? `-${before}\n+${after}` : `-${before}`;
}

/** Each line under its file's name, where there are several. */
function linesOf(edit: LineEdit): string {
  const lines = partsOf(edit).flatMap((part) => [
    ...(edit.others ? [`@@ ${part.path}${part.kind === 'amend' ? `:${part.line}` : ''}`] : []),
    ...(part.kind === 'add' && part.opening ? [part.opening.replace(/^/gm, '+')] : []),
    part.kind === 'add' ? `+- ${part.rule}` : asDiff(part),
  ]);
  return lines.join('\n');
}

function notes(weakness: Weakness, change: Shown, { sessionCount }: Audience): string {
  const { edit, proof, addedTokens, warnings } = change;
  const tokens =
    addedTokens > 0 ? `about ${plural(addedTokens, 'token')} a session` : 'no extra tokens';
  const cost =
    edit.kind === 'hook' && proof
      ? hookNotes(edit, proof, { sessionCount, isWritten: Boolean(weakness.saidAt) })
      : bullets([
          change.replay && replayInWords(change.replay),
          `**Cost of this change:** ${tokens}.`,
        ]);
  const more = bullets([
    weakness.lastSeen && `**Last seen:** ${lastSeenInWords(weakness)}.`,
    warnings.length > 0 && `**Watch out:** ${prose(warnings.join(' '))}`,
  ]);
  return [cost, more].filter(Boolean).join('\n');
}

import { compact, difference, uniq } from 'es-toolkit';
import { estimateTokenCount } from 'tokenx';
import { bullets, paragraphs, sentences } from '../base/layout.ts';
import { commonest } from '../base/lists.ts';
import { clip, listed, plural } from '../base/text.ts';
import { partsOf } from '../harness/edit.ts';
import { isLineEdit, textOf } from '../harness/files.ts';
import type { Harness } from '../harness/harness.ts';
import type { TestedRule } from '../harness/rules-file.ts';
import { RULES_PATH } from '../harness/wiring.ts';
import type { Weakness } from '../ledger/weakness.ts';
import type { Audience } from '../proposals/overview.ts';
import type { Offer, PullRequestText, Worded } from '../proposals/proposal.ts';
import {
  callsAmong,
  ciEvidenceIn,
  countSources,
  reviewOf,
  wentWrong,
} from '../record/occurrence.ts';
import { quoted } from './citations.ts';
import { hookNotes, replayInWords } from './proof.ts';
import { code, codeBlock, plain, prose, sentence } from './quoting.ts';
import { costSoFar, cureAfter, evidenceSection } from './stories.ts';
import { dateRange, lastSeenInWords } from './time.ts';

const LONGEST_DIFF = 20_000;
const MODEL_NOTES = {
  full: '',
  partial: 'The model was unavailable for part of this. ',
  none: 'Found without a model. ',
};
const CLOSING = 'Close it and I will not propose it again.';

export function describePullRequest(
  weakness: Weakness,
  change: Worded,
  audience: Audience,
  follows?: Offer['follows'],
): PullRequestText {
  const title = titleOf(change);
  if (weakness.occurrences.length === 0) return { title, body: bareDescription(change) };
  const { edit, why, proof, replay, addedTokens, warnings } = change;
  const cost = costSoFar(weakness.occurrences);
  const tokens =
    addedTokens > 0 ? `about ${plural(addedTokens, 'token')} a session` : 'no extra tokens';
  const notes =
    edit.kind === 'hook' && proof
      ? hookNotes(edit, proof, audience.sessionCount, weakness.saidAt)
      : [replay && replayInWords(replay), `**Cost of this change:** ${tokens}.`];
  const body = paragraphs(
    cost && `**${cost}**`,
    follows &&
      `This weakness has come back since #${follows.number} was ${follows.wasMerged ? 'merged' : 'made needless by a fix by hand'}.`,
    sentences(why && prose(why), whatHappened(weakness, audience)),
    diffBlock(change),
    bullets([
      ...notes,
      weakness.lastSeen && `**Last seen:** ${lastSeenInWords(weakness)}.`,
      warnings.length > 0 && `**Watch out:** ${prose(warnings.join(' '))}`,
    ]),
    evidenceSection(weakness, audience.to),
    `${MODEL_NOTES[audience.modelUse]}Merge to approve${'list' in edit ? '' : ', and I will report here whether it helped'}. ${CLOSING} \`/harnessmith show\` gives more of the evidence.`,
  );
  return { title, body };
}

/** For a change with no evidence to show. `lead` and `notes` are Markdown. */
export function bareDescription(
  change: Worded,
  lead = prose(change.why ?? ''),
  notes = '',
): string {
  const { edit } = change;
  const moved =
    edit.kind === 'move' &&
    !edit.isBack &&
    `The text goes to ${code(edit.to)}, byte for byte. If agents start to get wrong what it says, I will propose to move it back.`;
  return paragraphs(lead, diffBlock(change), moved, notes, `Merge to approve. ${CLOSING}`);
}

export function titleOf({ edit, headline }: Worded): string {
  const more = isLineEdit(edit) ? uniq(partsOf(edit).map(({ path }) => path)).length - 1 : 0;
  const files = more > 0 ? `${edit.path} and ${plural(more, 'more file')}` : edit.path;
  return clip(plain(`${edit.path === RULES_PATH ? 'Hook' : files}: ${headline}`), 120);
}

export function commitMessage(offer: Offer, files: Map<string, string>, harness: Harness): string {
  const { path } = offer.change.edit;
  const tokens = (text = ''): number => estimateTokenCount(text);
  return `${offer.title}

Weakness: ${offer.weakness.id}, ${plain(offer.weakness.title)}
Sources: ${plain(offer.sources.join(', '))}
Size: ${plain(path)} goes from ${tokens(textOf(path, harness))} to ${tokens(files.get(path))} tokens`;
}

function whatHappened({ occurrences, title, cure }: Weakness, audience: Audience): string {
  const when = dateRange(occurrences.flatMap(({ at }) => at ?? []));
  const changes = ciEvidenceIn(occurrences).length;
  if (changes > 0)
    return `${sentence(title)} It happened in **${plural(changes, 'change')}**${when}.`;
  const sessions = countSources(occurrences.filter((it) => !reviewOf(it)));
  const pulls = uniq(occurrences.flatMap((it) => reviewOf(it)?.number ?? [])).length;
  const spread = compact([
    sessions && `${sessions} of ${plural(audience.sessionCount, 'session')} read`,
    pulls && `${pulls} of ${plural(audience.reviewCount ?? 0, 'reviewed pull request')} read`,
  ]);
  const failed = callsAmong(occurrences).filter(({ call }) => wentWrong(call) && call.output);
  const error = commonest(failed.map(({ quote }) => quote));
  const isAlways = failed.filter(({ quote }) => quote === error).length === occurrences.length;
  const how = error ? `, ${isAlways ? '' : 'for example '}with ${quoted(error)}` : '';
  const cured = failed.filter((it) => cureAfter(it, cure)).length;
  const often =
    cured === failed.length ? 'Each time' : `After ${cured} of the ${failed.length} failures,`;
  return sentences(
    sentence(title),
    `This happened **${plural(occurrences.length, 'time')}, in ${listed(spread)}**${when}${how}.`,
    cure && cured > 0 && `${often} a call with ${code(cure)} came soon after, and worked.`,
  );
}

export function diffBlock(change: Worded): string {
  return codeBlock(clip(changedLines(change).join('\n'), LONGEST_DIFF), 'diff');
}

function changedLines({ edit, proof }: Worded): string[] {
  const added = (text: string): string => text.replace(/^/gm, '+');
  const replaced = ({ before, after }: { before: string; after?: string }): string =>
    after ? `-${before}\n+${after}` : `-${before}`;
  if (edit.kind === 'hook') return ruleAsDiff(proof?.replaces, edit.rule);
  if (edit.kind === 'agent') return [added(edit.text.trimEnd())];
  if (edit.kind === 'move') {
    const text = `(the text of ${edit.to})`;
    const [before, after] = edit.isBack ? [edit.pointer, text] : [text, edit.pointer];
    return [`@@ ${edit.heading}`, replaced({ before, after })];
  }
  if (!isLineEdit(edit)) return 'rule' in edit ? ruleAsDiff(edit.rule) : edit.lines.map(replaced);
  // Each line stands under its file's name, where there are several.
  return partsOf(edit).flatMap((part) =>
    compact([
      edit.others && `@@ ${part.path}${part.kind === 'amend' ? `:${part.line}` : ''}`,
      part.kind === 'add' && part.opening && added(part.opening),
      part.kind === 'add' ? `+- ${part.rule}` : replaced(part),
    ]),
  );
}

/** The rule as a reviewer reads it: a field to a line, without its id and examples. */
function ruleAsDiff(old?: TestedRule, rule?: TestedRule): string[] {
  const linesOf = (it: object = {}): string[] =>
    Object.entries(it)
      .filter(([name, value]) => name !== 'id' && name !== 'examples' && value !== undefined)
      .map(([name, value]) => `"${name}": ${JSON.stringify(value)}`);
  const [before, after] = [linesOf(old), linesOf(rule)];
  const removed = difference(before, after).map((line) => `-${line}`);
  return [...removed, ...after.map((line) => `${before.includes(line) ? ' ' : '+'}${line}`)];
}
